"""What every test takes and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evalsvc.contract.verdict import ALPHA
from planner.method.common import Floats, Integers

TIE = 1e-12

# One row of values per task. Rows may differ in length, and none is empty.
Rows: TypeAlias = Floats | Sequence[Floats] | Sequence[Sequence[float]]


@dataclass(frozen=True)
class Level:
    """`alpha` is for the two-sided p-value and the interval, `bound_alpha` for the one-sided lower bound."""

    alpha: float
    bound_alpha: float

    def halved(self, times: int) -> "Level":
        return Level(self.alpha / 2**times, self.bound_alpha / 2**times)


SINGLE_LOOK = Level(ALPHA, ALPHA)


@dataclass(frozen=True, eq=False)
class Side:
    """One arm's values, task after task, and ascending within a task so that their order leaves no trace."""

    values: Floats
    counts: Integers

    @classmethod
    def of(cls, rows: Rows) -> Self:
        if isinstance(rows, np.ndarray):
            return cls(np.sort(rows, axis=1).ravel(), np.full(len(rows), rows.shape[1]))
        counts = np.array([len(row) for row in rows])
        values = np.concatenate(rows, dtype=np.float64)
        return cls(values[np.lexsort((values, np.repeat(np.arange(len(rows)), counts)))], counts)

    @cached_property
    def starts(self) -> Integers:
        return self.counts.cumsum() - self.counts

    @cached_property
    def means(self) -> Floats:
        return np.add.reduceat(self.values, self.starts) / self.counts

    @property
    def lowest(self) -> Floats:
        return self.values[self.starts]

    @property
    def highest(self) -> Floats:
        return self.values[self.starts + self.counts - 1]

    @cached_property
    def squares(self) -> Floats:
        """Each task's sum of squared deviations; exactly 0 when its values are equal."""
        deviations = self.values - np.repeat(self.means, self.counts)
        return np.add.reduceat(deviations**2, self.starts) * (self.highest - self.lowest > TIE)

    def block(self, tasks: Integers) -> Floats:
        """The values of tasks that all have the same count, a row each."""
        return self.values[self.starts[tasks, None] + np.arange(self.counts[tasks[0]])]


@dataclass(frozen=True, eq=False)
class Samples:
    """Both arms' values on the plan's scale, with the tasks' weights."""

    weights: Floats
    baseline: Side
    candidate: Side

    @classmethod
    def of(cls, weights: ArrayLike, baseline: Rows, candidate: Rows) -> Self:
        """The weights are normalised to sum to 1."""
        given = np.asarray(weights, np.float64)
        return cls(given / given.sum(), Side.of(baseline), Side.of(candidate))

    @classmethod
    def equally_weighted(cls, baseline: Rows, candidate: Rows) -> Self:
        return cls.of(np.ones(len(baseline)), baseline, candidate)

    @cached_property
    def shapes(self) -> tuple[tuple[int, int], ...]:
        """Each task's number of values in the baseline and in the candidate."""
        return tuple(zip(self.baseline.counts.tolist(), self.candidate.counts.tolist(), strict=True))

    @cached_property
    def difference(self) -> float:
        return float(self.weights @ (self.candidate.means - self.baseline.means))

    @cached_property
    def inverse_counts(self) -> Floats:
        return 1 / self.baseline.counts + 1 / self.candidate.counts

    @cached_property
    def varying_tasks(self) -> int:
        """The tasks that carry weight and whose values, in both arms together, are not all equal."""
        highest = np.maximum(self.baseline.highest, self.candidate.highest)
        lowest = np.minimum(self.baseline.lowest, self.candidate.lowest)
        return int(np.count_nonzero((highest - lowest > TIE) & (self.weights > 0)))
