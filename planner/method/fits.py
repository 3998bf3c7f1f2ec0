"""What the published trials say about each task: its fit on each scale, and its share of the cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.method.common import TOLERANCE, Floats, Integers
from planner.method.measure import mid_ranks
from planner.method.trials import TaskTrials, Trials

MIN_CELLS = 3
VARIANCE_FLOOR = 0.005  # added to s², so that a task that fits well by luck cannot take most of the weight

FEW_CELLS = f"It has fewer than {MIN_CELLS} complete cells."
EQUAL_FULL_SCORES = "The configurations that completed it all have the same full score."
EQUAL_MEANS = "Every configuration has the same mean score on it."
NOT_RISING = "Stronger configurations do not score higher on it."
NO_RESIDUAL = "It fits the full score exactly, so its error cannot be estimated."
SINGLE_RUNS = "The rank scale needs min_runs of 2 or more."


@dataclass(frozen=True, eq=False)
class CompleteCells:
    """A task's cells of at least `min_runs` runs. `scores` holds their runs, one cell after another."""

    scores: Floats
    runs: Integers
    mean: Floats
    full: Floats

    @classmethod
    def of(cls, task: TaskTrials, full_scores: Floats, min_runs: int) -> Self:
        cells = task.cells
        complete = cells.runs >= min_runs
        return cls(
            task.score[complete.repeat(cells.runs)],
            cells.runs[complete],
            cells.mean[complete],
            full_scores[cells.configuration[complete]],
        )

    def reference(self) -> tuple[Floats, Integers]:
        """The distinct scores and their counts, among which the rank scale places a score."""
        return np.unique(self.scores, return_counts=True)


@dataclass(frozen=True)
class Calibration:
    """Least squares of the full score on the cell mean. `problem` says why the task cannot be chosen."""

    intercept: float | None = None
    slope: float | None = None
    residual_variance: float | None = None
    problem: str | None = None


@dataclass(frozen=True)
class RankFit:
    """Least squares of a cell's mean mid-rank on the full score. `problem` says why the task cannot be chosen."""

    a: float | None = None
    b: float | None = None
    run_variance: float | None = None  # s²
    within_variance: float | None = None  # v̄
    precision: float | None = None
    problem: str | None = None


def fit_calibration(cells: CompleteCells) -> Calibration:
    if problem := _degeneracy(cells.mean, cells.full):
        return Calibration(problem=problem)
    intercept, slope = _line(cells.mean, cells.full)
    residuals = cells.full - (intercept + slope * cells.mean)
    variance = float(residuals @ residuals) / (len(residuals) - 2)
    return Calibration(intercept, slope, variance, _fault(slope, variance))


def fit_ranks(cells: CompleteCells, min_runs: int) -> RankFit:
    if min_runs < 2:
        return RankFit(problem=SINGLE_RUNS)
    if len(cells.runs) < MIN_CELLS:
        return RankFit(problem=FEW_CELLS)
    ranks = mid_ranks(*cells.reference(), cells.scores)
    starts = cells.runs.cumsum() - cells.runs
    means = np.add.reduceat(ranks, starts) / cells.runs
    if problem := _degeneracy(means, cells.full):
        return RankFit(problem=problem)
    a, b = _line(cells.full, means)
    residuals = ranks - (a + b * cells.full).repeat(cells.runs)
    residual = float(residuals @ residuals) / len(residuals)
    within = np.add.reduceat((ranks - means.repeat(cells.runs)) ** 2, starts) / (cells.runs - 1)
    problem = _fault(b, residual)
    variance = residual + VARIANCE_FLOOR
    return RankFit(a, b, variance, float(within.sum()) / len(within), None if problem else b * b / variance, problem)


def _degeneracy(means: Floats, full: Floats) -> str | None:
    if len(means) < MIN_CELLS:
        return FEW_CELLS
    if full.max() - full.min() <= TOLERANCE:
        return EQUAL_FULL_SCORES
    return EQUAL_MEANS if means.max() - means.min() <= TOLERANCE else None


def _fault(slope: float, residual_variance: float) -> str | None:
    if slope <= TOLERANCE:
        return NOT_RISING
    return NO_RESIDUAL if residual_variance <= TOLERANCE**2 else None


def _line(x: Floats, y: Floats) -> tuple[float, float]:
    x_mean, y_mean = float(x.sum()) / len(x), float(y.sum()) / len(y)
    centred = x - x_mean
    slope = float(centred @ (y - y_mean)) / float(centred @ centred)
    return y_mean - slope * x_mean, slope


def cost_shares(trials: Trials) -> Floats:
    """Each task's usual share of the cost of a pass, whatever a configuration's price level. They sum to 1."""
    count = len(trials.tasks)
    cost = np.concatenate([task.cells.mean_cost for task in trials.tasks])
    priced = ~np.isnan(cost)
    if not priced.any():
        return np.full(count, 1 / count)
    cost = cost[priced]
    configuration = np.concatenate([task.cells.configuration for task in trials.tasks])[priced]
    task = np.arange(count).repeat([len(task.cells.runs) for task in trials.tasks])[priced]
    level = np.bincount(configuration, cost)[configuration] / np.bincount(configuration)[configuration]
    cells = np.bincount(task, minlength=count)
    shares = np.bincount(task, cost / level, minlength=count) / np.maximum(cells, 1)
    shares[cells == 0] = shares[cells > 0].mean()
    return shares / shares.sum()
