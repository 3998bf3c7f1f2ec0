"""The exact test: deal each task's values again between the arms.

A deal is held as one complex number, so that a single array operation carries both of its parts. The real part is
`D − D*`, what the deal takes off the observed difference. The imaginary part is `1 − k*`, what it would take off
for each unit of a true shift. Both add up over tasks, and their ratio is the shift at which the deal ties.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import combinations
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from planner.method.common import TOLERANCE, Floats, Integers
from planner.method.compare.samples import SINGLE_LOOK, TIE, Evidence, Level, Samples

MOST_DEALS = 100_000
FEWEST_DRAWN_DEALS = 10_000
DEALT_VALUES = 200_000_000
LARGEST_TABLE = 4096
TABLE_CELLS_AT_ONCE = 500_000
SEED = 0

Deals: TypeAlias = NDArray[np.complex128]


def exact_test(samples: Samples, level: Level = SINGLE_LOOK, *, most_deals: int = MOST_DEALS) -> Evidence:
    """Enumerates up to `most_deals` deals, and beyond that draws no more than as many."""
    shapes = zip(samples.baseline.counts.tolist(), samples.candidate.counts.tolist(), strict=True)
    if count_deals(shapes, most_deals) <= most_deals:
        others = _every_deal(samples)[1:]
    else:
        values = len(samples.baseline.values) + len(samples.candidate.values)
        others = _drawn_deals(samples, min(most_deals, _deals_to_draw(values, level)) - 1)
    deals = len(others) + 1
    as_extreme = 1 + int(min(np.count_nonzero(others.real <= TIE), np.count_nonzero(others.real >= -TIE)))

    moved = others[others.imag > 0]
    ties = np.sort(moved.real / moved.imag)
    unmoved = len(others) - len(moved)  # draws of the observed deal lie beyond both ends
    end, bound = (tail_size(deals, share) - unmoved for share in (level.alpha / 2, level.bound_alpha))
    return Evidence(
        p_value=min(1.0, 2 * as_extreme / deals),
        interval=(float(ties[end - 1]), float(ties[-end])) if end > 0 else None,
        lower_bound=float(ties[bound - 1]) if bound > 0 else None,
        deals=deals,
    )


def count_deals(shapes: Iterable[tuple[int, int]], enough: float) -> int:
    """The number of deals, given each task's results per arm. Counting stops once it is past `enough`."""
    deals = 1
    for baseline, candidate in shapes:
        deals *= math.comb(baseline + candidate, candidate)
        if deals > enough:
            break
    return deals


def tail_size(deals: int, share: float) -> int:
    return math.floor(deals * share + TOLERANCE)


def _deals_to_draw(values: int, level: Level) -> int:
    # The least p-value is 2 / deals, which must stay within reach of a first look's strict level.
    return max(DEALT_VALUES // values, FEWEST_DRAWN_DEALS, math.ceil(2 / level.alpha))


def _every_deal(samples: Samples) -> Deals:
    """The observed deal comes first."""
    deals = np.zeros(1, np.complex128)
    for baseline, candidate, leverage in _blocks(samples):
        for table in _tables(baseline, candidate, leverage):
            deals = np.add.outer(table, deals).ravel()
    return deals


def _drawn_deals(samples: Samples, draws: int) -> Deals:
    """Small tasks share a table of their joint deals, so that one random number deals several of them."""
    rng = np.random.default_rng(SEED)
    largest = min(LARGEST_TABLE, draws // 2)
    deals, joint = np.zeros(draws, np.complex128), np.zeros(1, np.complex128)
    for baseline, candidate, leverage in _blocks(samples):
        if count_deals([(baseline.shape[1], candidate.shape[1])], largest) > largest:
            for task in range(len(leverage)):
                deals += leverage[task] * _draw_one_task(baseline[task], candidate[task], draws, rng)
            continue
        for table in _tables(baseline, candidate, leverage):
            if len(joint) * len(table) > largest:
                deals += joint[rng.integers(len(joint), size=draws)]
                joint = table
            else:
                joint = np.add.outer(table, joint).ravel()
    return deals + joint[rng.integers(len(joint), size=draws)]


def _blocks(samples: Samples) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Tasks of one shape together: both arms' values, and how far swapping two values a unit apart moves `D`."""
    by_shape = defaultdict(list)
    for task, shape in enumerate(zip(samples.baseline.counts.tolist(), samples.candidate.counts.tolist(), strict=True)):
        by_shape[shape].append(task)
    leverage = samples.weights * samples.inverse_counts
    for tasks in map(np.array, by_shape.values()):
        yield samples.baseline.block(tasks), samples.candidate.block(tasks), leverage[tasks]


def _tables(baseline: Floats, candidate: Floats, leverage: Floats) -> Iterator[Deals]:
    """Every deal of each task, the observed one first. Only the smaller arm's hand is listed."""
    if candidate.shape[1] <= baseline.shape[1]:
        values, hand = np.concatenate((candidate, baseline), axis=1), candidate.shape[1]
    else:
        values, hand = -np.concatenate((baseline, candidate), axis=1), baseline.shape[1]
    positions, swapped = list_hands(values.shape[1], hand)
    step = max(1, TABLE_CELLS_AT_ONCE // positions.size)
    for start in range(0, len(values), step):
        sums = values[start : start + step, positions].sum(axis=2)
        yield from leverage[start : start + step, None] * (sums[:, :1] - sums + 1j * swapped)


@lru_cache(maxsize=16)
def list_hands(values: int, hand: int) -> tuple[Integers, Integers]:
    """Every choice of `hand` positions, and how many of each lie outside the first choice."""
    positions = np.array(list(combinations(range(values), hand)))
    return positions, np.count_nonzero(positions >= hand, axis=1)


def _draw_one_task(baseline: Floats, candidate: Floats, draws: int, rng: np.random.Generator) -> Deals:
    """Selection sampling, for all draws at once: each value in turn takes a place with the chance that is left."""
    values = np.concatenate((baseline, candidate))
    places, total = np.full(draws, float(len(candidate))), np.zeros(draws)
    taken = np.empty(draws)
    for position, value in enumerate(values):
        if position == len(baseline):
            swapped = len(candidate) - places
        rng.random(out=taken)
        taken *= len(values) - position
        np.less(taken, places, out=taken)
        places -= taken
        taken *= value
        total += taken
    return candidate.sum() - total + 1j * swapped
