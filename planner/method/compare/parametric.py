"""The tests that rest on a variance. Each gives None when that variance is 0."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from evalsvc.contract.verdict import Evidence
from planner.method.common import Floats
from planner.method.compare.samples import SINGLE_LOOK, TIE, Level, Samples
from planner.method.measure import LinearScale, MeasuredTask, RankScale
from planner.method.trials import Cell

PRIOR_RUNS = 2  # what the snapshot's variance is worth to the moderated test, in degrees of freedom


def transferred_test(
    samples: Samples,
    slopes: ArrayLike,
    baseline: Sequence[Cell],
    candidate: Sequence[Cell],
    level: Level = SINGLE_LOOK,
) -> Evidence | None:
    """Takes each arm's variances from the published cells of its configuration, which need two runs each."""
    variances = np.array([[cell.variance for cell in cells] for cells in (baseline, candidate)])
    runs = np.array([[cell.runs for cell in cells] for cells in (baseline, candidate)])
    counts = np.array([samples.baseline.counts, samples.candidate.counts])
    terms = (samples.weights * np.asarray(slopes)) ** 2 * variances / counts
    return _student(samples.difference, float(terms.sum()), satterthwaite(terms, runs - 1), level)


def observed_test(samples: Samples, level: Level = SINGLE_LOOK) -> Evidence | None:
    """Takes the variances from the arms themselves, which need two results of every task."""
    counts = np.array([samples.baseline.counts, samples.candidate.counts])
    if counts.min() < 2:
        return None
    terms = samples.weights**2 * np.array([samples.baseline.squares, samples.candidate.squares]) / (counts - 1) / counts
    return _student(samples.difference, float(terms.sum()), satterthwaite(terms, counts - 1), level)


def moderated_test(samples: Samples, priors: ArrayLike, level: Level = SINGLE_LOOK) -> Evidence | None:
    """Blends each task's prior variance, `v̄ / b²`, with the variance of its values in both arms together."""
    baseline, candidate = samples.baseline, samples.candidate
    squares = baseline.squares + candidate.squares + (candidate.means - baseline.means) ** 2 / samples.inverse_counts
    blended = (PRIOR_RUNS * np.asarray(priors) + squares) / (PRIOR_RUNS + baseline.counts + candidate.counts - 1)
    return _student(samples.difference, float(samples.weights**2 @ (blended * samples.inverse_counts)), math.inf, level)


def slopes_of(tasks: Sequence[MeasuredTask]) -> Floats:
    """For tasks on a linear scale."""
    return np.array([task.scale.slope for task in tasks if isinstance(task.scale, LinearScale)])


def priors_of(tasks: Sequence[MeasuredTask]) -> Floats:
    """For tasks on the `rank` scale."""
    return np.array([t.scale.within_variance / t.scale.b**2 for t in tasks if isinstance(t.scale, RankScale)])


def satterthwaite(terms: Floats, freedom: ArrayLike) -> float:
    """The degrees of freedom of a sum of estimated variances."""
    spread = float((terms**2 / np.asarray(freedom)).sum())
    return float(terms.sum()) ** 2 / spread if spread > 0 else math.inf


def _student(difference: float, variance: float, freedom: float, level: Level) -> Evidence | None:
    error = math.sqrt(variance)
    if error <= TIE:
        return None
    reach = -float(stdtrit(freedom, level.alpha / 2)) * error
    return Evidence(
        p_value=2 * float(stdtr(freedom, -abs(difference) / error)),
        interval=(difference - reach, difference + reach),
        lower_bound=difference + float(stdtrit(freedom, level.bound_alpha)) * error,
        standard_error=error,
        degrees_of_freedom=freedom if math.isfinite(freedom) else None,
    )
