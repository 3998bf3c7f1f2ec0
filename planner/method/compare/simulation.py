"""The exact test's power, by simulation.

A shift moves the test's interval by just that much. So one set of comparisons without a shift gives the whole curve:
each would have seen any shift that lifts the lower end of its interval above 0.
"""

import math
from dataclasses import dataclass

import numpy as np

from planner.method.common import Floats, Integers
from planner.method.compare.exact import SEED, count_deals, list_hands, tail_size
from planner.method.compare.noise import Spread
from planner.method.compare.rounds import level_after
from planner.method.compare.samples import TIE
from planner.method.compare.sensitivity import TARGET_POWER, Curve, Sensitivity

COMPARISONS = 1000
DEALS_IN_THE_TAIL = 25
MOST_DEALS = 4096
MOST_VALUES = 1000  # beyond it the difference is close to normal, and the closed form is as good


@dataclass(frozen=True, eq=False)
class SimulatedCurve:
    unseen: Floats  # for each comparison, the largest shift that it would have missed

    def power(self, effect: float) -> float:
        return float(np.mean(effect > self.unseen + TIE))

    def least_effect(self) -> float | None:
        return float(np.quantile(self.unseen, TARGET_POWER))


def simulated_curve(sensitivity: Sensitivity, runs: int) -> Curve | None:
    """Falls back on the closed form for a comparison that is too large, or a level too strict, to simulate."""
    closed_form = sensitivity.curve(runs)
    results = runs * sensitivity.repetitions
    if closed_form is None or 2 * results.sum() > MOST_VALUES:
        return closed_form
    alpha = level_after(sensitivity.rules, runs).alpha
    rng = np.random.default_rng(SEED)
    if (deals := count_deals(((n, n) for n in results.tolist()), MOST_DEALS)) <= MOST_DEALS:
        hands = _every_hand(results, deals)
    elif (deals := math.ceil(2 * DEALS_IN_THE_TAIL / alpha)) <= MOST_DEALS:
        hands = [rng.permuted(np.tile(np.arange(2 * n) < n, (deals - 1, 1)), axis=1) for n in results]
    else:
        return closed_form

    # A task's first `n` values are the candidate's. `moves` is +1 where one leaves that arm, and −1 where one enters.
    leverage = sensitivity.weights / results
    moves = np.hstack(
        [g * ((np.arange(2 * n) < n) - 1.0 * hand) for g, n, hand in zip(leverage, results, hands, strict=True)]
    )
    moved = moves.clip(min=0).sum(axis=1)
    end = tail_size(deals, alpha / 2) - np.count_nonzero(moved == 0)
    if end < 1:
        return closed_form
    values = np.hstack([_draw(sensitivity.spread, task, 2 * n, rng) for task, n in enumerate(results)])
    ties = values @ (moves[moved > 0] / moved[moved > 0, None]).T
    ties.partition(end - 1, axis=1)
    return SimulatedCurve(-ties[:, end - 1])


def _every_hand(results: Integers, deals: int) -> list[np.ndarray]:
    """For each task, which of its values the candidate holds in each deal but the observed one."""
    listed = [list_hands(2 * n, n)[0] for n in results.tolist()]
    choices = np.unravel_index(np.arange(1, deals), [len(positions) for positions in listed])
    return [
        (positions[chosen, :, None] == np.arange(2 * positions.shape[1])).any(axis=1)
        for positions, chosen in zip(listed, choices, strict=True)
    ]


def _draw(spread: Spread, task: int, count: int, rng: np.random.Generator) -> Floats:
    """Resamples the task's deviations, scaled to its variance; normal where only the variance is known."""
    deviation = math.sqrt(spread.variances[task])
    if deviation == 0 or not spread.groups or not spread.groups[task]:
        return rng.normal(0, deviation, (COMPARISONS, count))
    deviations = np.sort(np.concatenate([np.sort(row) - np.sort(row).mean() for row in spread.groups[task]]))
    return rng.choice(deviations * deviation / deviations.std(), (COMPARISONS, count))
