"""The tests of a comparison, for many simulated comparisons at once.

A backtest makes over a million, too many to judge one by one. The test suite holds these equal to the
product's own, which differ only in dealing more often.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtr, ndtri, stdtr, stdtrit

from planner.method.backtest.arms import Arms
from planner.method.common import ALPHA, TOLERANCE, Floats
from planner.method.compare.exact import tail_size
from planner.method.compare.findings import FEWEST_VARYING_TASKS
from planner.method.compare.parametric import PRIOR_RUNS, priors_of, slopes_of
from planner.method.compare.samples import TIE
from planner.method.measure import Measure, TestName, is_saturated

DEALS = 4_096  # all of them up to 12 tasks; beyond that, a p-value near 0.05 is good to about 0.005

Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Comparisons:
    """One plan's simulated comparisons. `baseline` and `candidate` are on the plan's scale."""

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
        if measure.scale != "equal":
            for at, task in enumerate(measure.tasks):
                values[:, :, at] = task.scale.apply(values[:, :, at])
        weights = np.array([task.weight for task in measure.tasks])
        differences = (values[1] - values[0]).mean(axis=2)
        return cls(measure, arms, weights, values[0], values[1], differences, differences @ weights)

    def baseline_estimate(self) -> Floats:
        """Of the full score."""
        scores = self.baseline.mean(axis=2) @ self.weights
        shrinkage = self.measure.shrinkage
        return np.array([shrinkage.predict(score) for score in scores.tolist()]) if shrinkage else scores

    def p_values(self, test: TestName) -> Floats:
        """Infinite where the test cannot be computed."""
        if test == "exact":
            deals = _deals(len(self.weights))
            # Swapping a task's two values lowers the difference by twice its weighted part.
            drop = (2 * self.weights * self.task_differences) @ deals
            fewer = np.minimum(np.count_nonzero(drop <= TIE, axis=1), np.count_nonzero(drop >= -TIE, axis=1))
            return np.minimum(1.0, 2 * fewer / deals.shape[1])
        error, freedom = self._standard_error(test)
        tail = -np.abs(self.difference) / error
        return np.nan_to_num(2 * (ndtr(tail) if freedom is None else stdtr(freedom, tail)), nan=np.inf)

    def reassures(self, test: TestName, p_values: Floats, margin: float) -> Flags:
        """Whether the score's finding is `better` or `no_worse`."""
        better = (p_values <= ALPHA) & (self.difference > 0)
        return better | (self._rules_out_loss(test, margin - TOLERANCE) & self._could_see_loss(margin))

    def _rules_out_loss(self, test: TestName, margin: float) -> Flags:
        if test == "exact":
            deals = _deals(len(self.weights))[:, 1:]
            # A deal's pivot is the weighted mean difference of the tasks that it swaps.
            beyond = np.count_nonzero((self.weights * (self.task_differences + margin)) @ deals <= 0, axis=1)
            return beyond < tail_size(deals.shape[1] + 1, ALPHA)
        error, freedom = self._standard_error(test)
        critical = ndtri(1 - ALPHA) if freedom is None else stdtrit(freedom, 1 - ALPHA)
        return self.difference - critical * error > -margin

    def _could_see_loss(self, margin: float) -> Flags:
        both = np.concatenate((self.baseline, self.candidate), axis=2)
        varying, tasks = np.count_nonzero(np.ptp(both, axis=2) > TIE, axis=1), len(self.weights)
        counts = np.arange(min(FEWEST_VARYING_TASKS, tasks))
        waived = counts[betaincinv(counts + 1, tasks - counts, 1 - ALPHA) < margin]
        could = (varying >= FEWEST_VARYING_TASKS) | np.isin(varying, waived)
        if self.measure.scale == "calibrated":
            could &= [not is_saturated(raw) for raw in self.arms.baseline.mean(axis=(1, 2)).tolist()]
        return could

    def _standard_error(self, test: TestName) -> tuple[Floats, Floats | None]:
        """With its degrees of freedom, or None for a normal test. NaN where there is no variance."""
        arms, tasks, repetitions = self.arms, self.measure.tasks, self.baseline.shape[2]
        if test == "moderated":
            own = 2 * repetitions - 1
            seen = np.concatenate((self.baseline, self.candidate), axis=2).var(axis=2, ddof=1)
            moderated = (PRIOR_RUNS * priors_of(tasks) + own * seen) / (PRIOR_RUNS + own)
            return np.sqrt(_or_nan(moderated @ self.weights**2 * 2 / repetitions)), None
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


def _deals(tasks: int) -> Floats:
    """A column for each deal, with 1 for each task whose two values it swaps. The first is the observed deal."""
    if 2**tasks <= DEALS:
        return _all_deals()[:tasks, : 2**tasks]
    return _drawn_deals(1 << tasks.bit_length())[:tasks]


@lru_cache(maxsize=1)
def _all_deals() -> Floats:
    return (np.arange(DEALS) >> np.arange(DEALS.bit_length() - 1)[:, None] & 1).astype(np.float64)


@lru_cache(maxsize=4)
def _drawn_deals(tasks: int) -> Floats:
    """Fewer for plans of over a thousand tasks, to bound memory."""
    count = min(DEALS, max(400, 2**22 // tasks))
    deals = np.random.default_rng(0).integers(2, size=(tasks, count), dtype=np.int8).astype(np.float64)
    deals[:, 0] = 0
    return deals
