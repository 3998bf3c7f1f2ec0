"""The exact test: a permutation test that reassigns each task's values between the arms."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from evalsvc.contract.verdict import Evidence
from planner.method.common import TOLERANCE
from planner.method.compare.permutations import Permutations, count_permutations, every_permutation, resample
from planner.method.compare.samples import SINGLE_LOOK, TIE, Level, Samples

MOST_PERMUTATIONS = 100_000
FEWEST_RESAMPLES = 10_000
PERMUTED_VALUES = 200_000_000


def exact_test(samples: Samples, level: Level = SINGLE_LOOK, *, most_deals: int = MOST_PERMUTATIONS) -> Evidence:
    """The p-value, interval and lower bound of the weighted difference, at `level`.

    Up to `most_deals` permutations are all enumerated. Beyond that, no more than as many are drawn.
    """
    return exact_tests([(samples, level)], most_deals)[0]


def exact_tests(tests: Sequence[tuple[Samples, Level]], most: int = MOST_PERMUTATIONS) -> list[Evidence]:
    """What `exact_test` gives for each. Those that would draw the same permutations draw them once."""
    alike = defaultdict(list)
    for at, (samples, level) in enumerate(tests):
        is_listed = count_permutations(samples.shapes, most) <= most
        alike[samples.shapes, None if is_listed else min(most, _resample_count(samples, level)) - 1].append(at)
    found: dict[int, Evidence] = {}
    for (_, draws), members in alike.items():
        batch = [tests[at][0] for at in members]
        others = every_permutation(batch)[1:] if draws is None else resample(batch, draws)
        found |= {at: _evidence(column, tests[at][1]) for at, column in zip(members, others.T, strict=True)}
    return [found[at] for at in range(len(tests))]


def tail_size(permutations: int, share: float) -> int:
    """How many of the permutations make up that share of them."""
    return math.floor(permutations * share + TOLERANCE)


def _resample_count(samples: Samples, level: Level) -> int:
    values = len(samples.baseline.values) + len(samples.candidate.values)
    # The least p-value is 2 / permutations, which must stay within reach of a first look's strict level.
    return max(PERMUTED_VALUES // values, FEWEST_RESAMPLES, math.ceil(2 / level.alpha))


def _evidence(others: Permutations, level: Level) -> Evidence:
    """`others` are the permutations beside the observed one."""
    permutations = len(others) + 1
    as_extreme = 1 + int(min(np.count_nonzero(others.real <= TIE), np.count_nonzero(others.real >= -TIE)))
    moved = others[others.imag > 0]
    ties = np.sort(moved.real / moved.imag)
    unmoved = len(others) - len(moved)  # Draws of the observed permutation lie beyond both ends.
    end, bound = (tail_size(permutations, share) - unmoved for share in (level.alpha / 2, level.bound_alpha))
    return Evidence(
        p_value=min(1.0, 2 * as_extreme / permutations),
        interval=(float(ties[end - 1]), float(ties[-end])) if end > 0 else None,
        lower_bound=float(ties[bound - 1]) if bound > 0 else None,
        deals=permutations,
    )
