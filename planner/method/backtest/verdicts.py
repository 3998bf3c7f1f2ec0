"""The tests of a comparison, for many simulated comparisons at once.

A backtest makes over a million, too many to judge one by one. The test suite holds these equal to the
product's own, which differ only in taking more permutations.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtr, ndtri, stdtr, stdtrit

from evalsvc.contract.verdict import ALPHA, FEWEST_VARYING_TASKS, TestName
from planner.method.backtest.arms import Arms
from planner.method.backtest.permutations import Permuted
from planner.method.common import TOLERANCE, Floats
from planner.method.compare.aim import Targeting, aim_of, is_published_method
from planner.method.compare.parametric import PRIOR_RUNS, priors_of, slopes_of
from planner.method.compare.samples import SINGLE_LOOK, TIE, Level
from planner.method.measure import Measure, Rules, is_saturated

Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Comparisons:
    """One plan's simulated comparisons. `baseline` and `candidate` are on the plan's scale.

    Where the arms have two attempts and the plan takes one of a task, the first stands in both places.
    Only the exact and the moderated test are made on such a plan.
    """

    measure: Measure
    arms: Arms
    weights: Floats
    baseline: Floats
    candidate: Floats
    task_differences: Floats
    difference: Floats

    @classmethod
    def of(cls, measure: Measure, arms: Arms) -> "Comparisons":
        values = np.stack((arms.baseline, arms.candidate))
        once = ~_taken_twice(measure)
        values[:, :, once] = values[:, :, once, :1]
        if measure.scale != "equal":
            _rescale(values, measure)
        weights = np.array([task.weight for task in measure.tasks])
        differences = (values[1] - values[0]).mean(axis=2)
        return cls(measure, arms, weights, values[0], values[1], differences, differences @ weights)

    @cached_property
    def _baseline_scores(self) -> Floats:
        return self.baseline.mean(axis=2) @ self.weights

    @cached_property
    def _aim(self) -> Targeting | None:
        return aim_of(self.measure, self._baseline_scores)

    @cached_property
    def _permuted(self) -> Permuted:
        return Permuted.of(self.weights, _taken_twice(self.measure), self.baseline, self.candidate)

    def baseline_estimate(self) -> Floats:
        """Of the full score."""
        if self._aim and self.measure.target_level is not None:
            return self._aim.level
        scores, shrinkage = self._baseline_scores, self.measure.shrinkage
        return np.array([shrinkage.predict(score) for score in scores.tolist()]) if shrinkage else scores

    def p_values(self, test: TestName) -> Floats:
        """Infinite where the test cannot be computed."""
        if test == "exact":
            return self._permuted.p_values()
        error, freedom = self._standard_error(test)
        tail = -np.abs(self.difference) / error
        return np.nan_to_num(2 * (ndtr(tail) if freedom is None else stdtr(freedom, tail)), nan=np.inf)

    def reassures(self, test: TestName, p_values: Floats, margin: float, level: Level = SINGLE_LOOK) -> Flags:
        """Whether the score's finding is `better` or `no_worse`."""
        better = (p_values <= level.alpha) & (self.difference > 0)
        aim, shown = self._aim, np.ones(len(better))
        if aim and not is_published_method(self.measure, Rules(test)):
            shown = aim.share_shown
        could_see = self._could_see_loss(margin * shown) & (~aim.off_target if aim else True)
        return better | (self._rules_out_loss(test, (margin - TOLERANCE) * shown, level.bound_alpha) & could_see)

    def _rules_out_loss(self, test: TestName, margins: Floats, alpha: float) -> Flags:
        if test == "exact":
            return self._permuted.rules_out_loss(margins, alpha)
        error, freedom = self._standard_error(test)
        critical = ndtri(1 - alpha) if freedom is None else stdtrit(freedom, 1 - alpha)
        return self.difference - critical * error > -margins

    def _could_see_loss(self, margins: Floats) -> Flags:
        both = np.concatenate((self.baseline, self.candidate), axis=2)
        varying, tasks = np.count_nonzero(np.ptp(both, axis=2) > TIE, axis=1), len(self.weights)
        counts = np.arange(min(FEWEST_VARYING_TASKS, tasks))
        share_limits = np.append(betaincinv(counts + 1, tasks - counts, 1 - ALPHA), 1.0)
        could = (varying >= FEWEST_VARYING_TASKS) | (share_limits.take(varying, mode="clip") < margins)
        if self.measure.scale == "calibrated":
            could &= [not is_saturated(raw) for raw in self.arms.baseline.mean(axis=(1, 2)).tolist()]
        return could

    def _standard_error(self, test: TestName) -> tuple[Floats, Floats | None]:
        """With its degrees of freedom, or None for a normal test. NaN where there is no variance."""
        arms, tasks, repetitions = self.arms, self.measure.tasks, self.baseline.shape[2]
        if test == "moderated":
            attempts = 1 + _taken_twice(self.measure)
            squares = 2 * attempts * np.concatenate((self.baseline, self.candidate), axis=2).var(axis=2)
            moderated = (PRIOR_RUNS * priors_of(tasks) + squares) / (PRIOR_RUNS + 2 * attempts - 1)
            return np.sqrt(_or_nan(moderated @ (self.weights**2 * 2 / attempts))), None
        if test == "transferred":
            factor = (self.weights * slopes_of(tasks)) ** 2
            variances = np.hstack((arms.baseline_variance, arms.candidate_variance))
            freedom = np.concatenate((arms.baseline_spare_runs, arms.candidate_spare_runs)) - 1
        else:
            factor = self.weights**2
            variances = np.hstack((self.baseline.var(axis=2, ddof=1), self.candidate.var(axis=2, ddof=1)))
            freedom = np.full(2 * len(tasks), repetitions - 1)
        terms = variances * np.tile(factor, 2) / repetitions
        variance = _or_nan(terms.sum(axis=1))
        return np.sqrt(variance), 1 / ((terms / variance[:, None]) ** 2 / freedom).sum(axis=1)


def _or_nan(variance: Floats) -> Floats:
    return np.where(variance > TIE**2, variance, np.nan)


def _taken_twice(measure: Measure) -> Flags:
    return np.array([task.repetitions > 1 for task in measure.tasks])


def _rescale(values: Floats, measure: Measure) -> None:
    """In place. Passes and failures, which are all that many benchmarks have, need only the ends of a scale."""
    if ((values == 0) | (values == 1)).all():
        low, high = np.array([task.scale.ends for task in measure.tasks]).T[..., None]
        values[:] = np.where(values == 1, high, low)
        return
    for at, task in enumerate(measure.tasks):
        values[:, :, at] = task.scale.apply(values[:, :, at])
