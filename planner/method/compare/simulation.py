"""Power by simulation, for the two tests whose threshold hangs on the shape of the noise: exact and observed.

A shift moves a test's interval by just that much. So one set of comparisons without a shift gives the whole curve:
each would have seen any shift that lifts the lower end of its interval above 0.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from planner.method.common import Floats, Integers
from planner.method.compare.exact import tail_size
from planner.method.compare.noise import Spread
from planner.method.compare.permutations import SEED, count_permutations, list_subsets
from planner.method.compare.reach import alpha_after
from planner.method.compare.samples import TIE
from planner.method.compare.sensitivity import TARGET_POWER, Curve, Sensitivity

COMPARISONS = 1000
PERMUTATIONS_IN_THE_TAIL = 25
MOST_PERMUTATIONS = 4096
MOST_VALUES = 1000  # beyond it the difference is close to normal, and the closed form is as good
AMPLE_POOL = 10  # times the values drawn from it


@dataclass(frozen=True, eq=False)
class SimulatedCurve:
    unseen: Floats  # for each comparison, the largest shift that it would have missed; infinite if the test is null

    def power(self, effect: float) -> float:
        return float(np.mean(effect > self.unseen + TIE))

    def least_effect(self) -> float | None:
        least = float(np.quantile(self.unseen, TARGET_POWER, method="higher"))
        return least if math.isfinite(least) else None


def simulated_curve(sensitivity: Sensitivity, runs: int) -> Curve | None:
    """Falls back on the closed form for the other tests, a large comparison, or a level too strict to simulate."""
    closed_form, test = sensitivity.curve(runs), sensitivity.rules.test
    results = runs * sensitivity.repetitions
    if closed_form is None or test not in ("exact", "observed") or 2 * results.sum() > MOST_VALUES:
        return closed_form
    if sensitivity.spread.source == "curves":  # which give variances, and no values to permute
        return closed_form
    alpha = alpha_after(sensitivity.measure, sensitivity.rules, runs)
    rng = np.random.default_rng(SEED)
    # A row for each comparison. The first half of a task's values is the candidate's.
    values = [_draw(sensitivity.spread, task, 2 * count, rng) for task, count in enumerate(results.tolist())]
    if test == "observed":
        return SimulatedCurve(-_observed_lower_ends(values, sensitivity.weights, results, alpha))
    ends = _exact_lower_ends(values, sensitivity.weights, results, alpha, rng)
    return closed_form if ends is None else SimulatedCurve(-ends)


def _draw(spread: Spread, task: int, count: int, rng: np.random.Generator) -> Floats:
    """Resamples the task's known deviations, scaled to its variance; normal where only the variance is known.

    Drawing with replacement from a few runs would make ties far commoner than they are, which flatters the exact test.
    """
    deviation = math.sqrt(spread.variances[task])
    if deviation == 0 or not spread.groups or not spread.groups[task]:
        return rng.normal(0, deviation, (COMPARISONS, count))
    pool = np.sort(np.concatenate([row - math.fsum(row) / len(row) for row in spread.groups[task]]))
    pool = np.tile(pool, math.ceil(count / len(pool)))
    pool *= deviation / pool.std(ddof=1)
    if len(pool) > AMPLE_POOL * count:
        return rng.choice(pool, (COMPARISONS, count))
    return rng.permuted(np.tile(pool, (COMPARISONS, 1)), axis=1)[:, :count].copy()


def _observed_lower_ends(values: list[Floats], weights: Floats, results: Integers, alpha: float) -> Floats:
    difference, variance, spread = np.zeros((3, COMPARISONS))
    for task_values, weight, count in zip(values, weights, results, strict=True):
        arms = task_values.reshape(COMPARISONS, 2, count)
        difference += weight * (arms[:, 0] - arms[:, 1]).mean(axis=1)
        terms = weight**2 * arms.var(axis=2, ddof=1) / count
        variance += terms.sum(axis=1)
        spread += (terms**2).sum(axis=1) / (count - 1)
    ends, made = np.full(COMPARISONS, -np.inf), variance > TIE**2
    critical = stdtrit(variance[made] ** 2 / spread[made], alpha / 2)
    ends[made] = difference[made] + critical * np.sqrt(variance[made])
    return ends


def _exact_lower_ends(
    values: list[Floats], weights: Floats, results: Integers, alpha: float, rng: np.random.Generator
) -> Floats | None:
    observed = [np.arange(2 * count) < count for count in results]
    if (
        permutations := count_permutations(((count, count) for count in results.tolist()), MOST_PERMUTATIONS)
    ) <= MOST_PERMUTATIONS:
        assignments = _every_other_assignment(results, permutations)
    elif (permutations := math.ceil(2 * PERMUTATIONS_IN_THE_TAIL / alpha)) <= MOST_PERMUTATIONS:
        assignments = [rng.permuted(np.tile(assignment, (permutations - 1, 1)), axis=1) for assignment in observed]
    else:
        return None
    # Positive where a value leaves the candidate, and negative where one joins it.
    moves = (np.hstack(observed) - 1.0 * np.hstack(assignments)) * np.repeat(weights / results, 2 * results)
    moved = moves.clip(min=0).sum(axis=1)
    end = tail_size(permutations, alpha / 2) - np.count_nonzero(moved == 0)
    if end < 1:
        return None
    ties = np.hstack(values) @ (moves[moved > 0] / moved[moved > 0, None]).T
    ties.partition(end - 1, axis=1)
    return ties[:, end - 1].copy()


def _every_other_assignment(results: Integers, permutations: int) -> list[NDArray[np.bool_]]:
    """For each task, which of its values the candidate holds in each permutation but the observed one."""
    listed = [list_subsets(2 * count, count)[0] for count in results.tolist()]
    choices = np.unravel_index(np.arange(1, permutations), [len(positions) for positions in listed])
    return [
        (positions[chosen, :, None] == np.arange(2 * positions.shape[1])).any(axis=1)
        for positions, chosen in zip(listed, choices, strict=True)
    ]
