"""Power in closed form: the chance that a test sees a shift of the plan's score, for any number of runs per arm."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Protocol

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from evalsvc.limits import Limits
from planner.method.common import Floats
from planner.method.compare.noise import Spread
from planner.method.compare.parametric import PRIOR_RUNS, priors_of, satterthwaite, slopes_of
from planner.method.compare.reach import Published, alpha_after, can_be_significant, usable_cells
from planner.method.measure import Measure, MeasuredTask, Rules

TARGET_POWER = 0.8


class Curve(Protocol):
    """Power against the size of the shift, at one number of runs."""

    def power(self, effect: float) -> float: ...

    def least_effect(self) -> float | None: ...


@dataclass(frozen=True)
class StudentCurve:
    """The test fires when the difference, give or take `error`, passes `√(floor + growth · effect²)`."""

    error: float
    freedom: float
    floor: float
    growth: float = 0.0

    def power(self, effect: float) -> float:
        threshold = math.sqrt(self.floor + self.growth * effect**2)
        return float(stdtr(self.freedom, (effect - threshold) / self.error))

    def least_effect(self) -> float | None:
        if self.growth >= 1:
            return None
        slack = float(stdtrit(self.freedom, TARGET_POWER)) * self.error
        return (slack + math.sqrt(self.floor * (1 - self.growth) + self.growth * slack**2)) / (1 - self.growth)


def spread_of_cells(tasks: Sequence[MeasuredTask], published: Published) -> Spread:
    """From summaries of cells, which is enough on a linear scale."""
    usable = usable_cells(tasks, published)
    cells = [usable.get(task.name) for task in tasks]
    variances = slopes_of(tasks) ** 2 * np.array([cell.variance if cell else 0.0 for cell in cells])
    return Spread("published", variances, np.array([cell.runs - 1.0 if cell else 0.0 for cell in cells]))


def most_runs_per_arm(measure: Measure, rules: Rules, limits: Limits) -> int:
    most = max(1, min(limits.arm_runs, limits.arm_results // sum(task.repetitions for task in measure.tasks)))
    return min(most, rules.rounds) if rules.rounds > 1 else most


class Sensitivity:
    """A plan's test against a known noise. `spread` follows the order of the measure's tasks."""

    def __init__(self, measure: Measure, rules: Rules, spread: Spread, published: Published) -> None:
        self.measure, self.rules, self.published = measure, rules, published
        self.spread = spread.completed()
        self.weights = np.array([task.weight for task in measure.tasks])
        self.weights /= self.weights.sum()
        self.repetitions = np.array([task.repetitions for task in measure.tasks])
        self._obstacle = cache(partial(can_be_significant, measure, rules, published))

    @cached_property
    def _priors(self) -> Floats:
        return priors_of(self.measure.tasks)

    @cached_property
    def _assumed(self) -> Spread:
        return spread_of_cells(self.measure.tasks, self.published)

    def curve(self, runs: int, spread: Spread | None = None) -> StudentCurve | None:
        """None when the test cannot be significant. `spread` takes the place of its own."""
        if self._obstacle(runs=runs):
            return None
        results, spread = runs * self.repetitions, spread or self.spread
        per_variance = 2 * self.weights**2 / results
        terms = per_variance * spread.variances
        variance = float(terms.sum())
        if variance == 0:
            return None
        between = spread.between_share
        error = math.sqrt(float(terms @ (1 + between * (results - 1))))

        def critical(freedom: float) -> float:
            return float(stdtrit(freedom, alpha_after(self.measure, self.rules, runs) / 2)) ** 2

        match self.rules.test:
            case "transferred":
                assumed = self._assumed
                assumed_terms = per_variance * assumed.variances
                floor = critical(satterthwaite(assumed_terms, 2 * assumed.freedom)) * float(assumed_terms.sum())
                return StudentCurve(error, satterthwaite(terms, spread.freedom), floor)
            case "moderated":
                # The shift itself counts as variance here, so the threshold grows with it.
                blend = critical(math.inf) * per_variance / (PRIOR_RUNS + 2 * results - 1)
                squares = PRIOR_RUNS * self._priors + (2 * results - 1) * spread.variances
                return StudentCurve(error, math.inf, float(blend @ squares), float(blend @ results) / 2)
            case "observed":
                # Welch's test estimates its own degrees of freedom, and from few results it finds far too few:
                # a variance's square is on average (f + 2) / f times too large.
                freedom = satterthwaite(terms, 2 * results - 2)
                estimated = (1 + 2 / freedom) * satterthwaite(terms, 2 * (results - 1) ** 2 / (results + 1))
                return StudentCurve(error, freedom, critical(estimated) * variance)
            case "exact":
                # Like a t test that spends one degree of freedom on the shift; uneven weights leave it fewer.
                freedom = max(1.0, satterthwaite(per_variance, 2 * results - 1) - 1)
                permuted = float(terms @ (1 - between + between * results / (2 * results - 1)))
                threshold = math.sqrt(critical(freedom) * permuted)
                if spread.steps is not None:
                    threshold += _continuity_correction(self.weights * spread.steps / results, terms / variance)
                return StudentCurve(error, freedom, threshold**2)


def _continuity_correction(steps: Floats, shares: Floats) -> float:
    """Half a step of the plan's score, as far as its tasks move it by equal steps: unequal ones leave few ties.

    `shares` are the tasks' parts of the variance.
    """
    sizes, size_of_task = np.unique(steps, return_inverse=True)
    return float(sizes @ np.bincount(size_of_task, shares) ** 2) / 2


def fewest_runs(curve_at: Callable[[int], Curve | None], effect: float, choices: range) -> int | None:
    """The fewest runs per arm with 80% power."""

    def is_enough(runs: int) -> bool:
        curve = curve_at(runs)
        return curve is not None and curve.power(effect) >= TARGET_POWER

    at = bisect_left(choices, True, key=is_enough)
    return choices[at] if at < len(choices) else None


def errors_to_see(alpha: float) -> float:
    """How many standard errors an effect must span to be found four times in five."""
    return float(ndtri(1 - alpha / 2) + ndtri(TARGET_POWER))
