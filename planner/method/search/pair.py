"""The runs of two configurations side by side, as arrays over a snapshot's tasks, and the rules of eligibility."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalsvc.refusal import Refusal, did_you_mean, listing
from planner.method.common import TOLERANCE, Floats, Integers
from planner.method.trials import TaskTrials, Trials

Flags: TypeAlias = NDArray[np.bool_]

NO_VARIANCE = TOLERANCE**2  # equal scores can compute a variance of 2e-32


@dataclass(frozen=True, eq=False)
class Pair:
    """`cell` and `score` have an entry per run; the other arrays have one per task."""

    tasks: tuple[str, ...]
    cell: Integers  # twice the task's index, plus 1 for the contrast; ascending
    score: Floats
    price: Floats  # NaN when unpriced
    other_variance: Floats  # pooled over the task's other cells
    other_degrees: Floats
    required: Flags
    excluded: Flags
    defective: Flags
    headroom: float

    @classmethod
    def of(
        cls,
        trials: Trials,
        reference: str,
        contrast: str,
        *,
        headroom: float,
        require: Collection[str],
        exclude: Collection[str],
        defects: Collection[str],
        prices: Mapping[str, float] | None,
    ) -> Self:
        if not 0 <= headroom <= 0.5:
            raise Refusal.malformed("invalid_request", "headroom must be a number from 0 to 0.5.", field="headroom")
        sides = _configurations(trials, reference, contrast)
        names = tuple(task.name for task in trials.tasks)
        runs = [task.score[task.runs_of(side)] for task in trials.tasks for side in sides]
        price = np.array([_price(task, sides[0], prices or {}) for task in trials.tasks])
        other_variance, other_degrees = np.array([_pool_others(task, *sides) for task in trials.tasks]).T
        return cls(
            tasks=names,
            cell=np.repeat(np.arange(len(runs)), [len(scores) for scores in runs]),
            score=np.concatenate(runs),
            price=price,
            other_variance=other_variance,
            other_degrees=other_degrees,
            required=_named(names, require, "require"),
            excluded=_named(names, exclude, "exclude"),
            defective=_named(names, set(defects) & set(names), "defects"),
            headroom=headroom,
        )

    @cached_property
    def runs(self) -> Integers:
        """A row per task: the reference's, then the contrast's. So are `means` and `cell_variances`."""
        return np.bincount(self.cell, minlength=2 * len(self.tasks)).reshape(-1, 2)

    @cached_property
    def means(self) -> Floats:
        return self._cell_sums(self.score) / np.maximum(self.runs, 1)

    @cached_property
    def cell_variances(self) -> Floats:
        squares = self._cell_sums((self.score - self.means.ravel()[self.cell]) ** 2)
        variances = squares / np.maximum(self.runs - 1, 1)
        return np.where(variances > NO_VARIANCE, variances, 0.0)

    @cached_property
    def difference(self) -> Floats:
        return self.means[:, 1] - self.means[:, 0]

    @cached_property
    def has_runs(self) -> Flags:
        return self.runs.min(axis=1) >= 2

    @cached_property
    def pooled(self) -> Flags:
        return self.has_runs & (self.cell_variances.sum(axis=1) == 0) & (self.other_variance > NO_VARIANCE)

    @cached_property
    def variance(self) -> Floats:
        """`v`: the variance of the difference between one run of each configuration."""
        return np.where(self.pooled, 2 * self.other_variance, self.cell_variances.sum(axis=1))

    @cached_property
    def doubt(self) -> Floats:
        """`q`: how poorly `v` is known, as its term in the Welch–Satterthwaite denominator."""
        own = (self.cell_variances**2 / np.maximum(self.runs - 1, 1)).sum(axis=1)
        return np.where(self.pooled, self.variance**2 / np.maximum(self.other_degrees, 1), own)

    @cached_property
    def lacks_headroom(self) -> Flags:
        return np.minimum(self.means[:, 0], 1 - self.means[:, 0]) < self.headroom - TOLERANCE

    @cached_property
    def obstacles(self) -> dict[str, Flags]:
        """The tasks that each rule keeps out. A task's reason is the first rule that does."""
        return {
            "excluded": self.excluded,
            "defect": self.defective,
            "too_few_runs": ~self.has_runs,
            "unpriced": np.isnan(self.price),
            "no_variance": self.variance == 0,
            "no_headroom": self.lacks_headroom & ~self.required,
        }

    @cached_property
    def eligible(self) -> Flags:
        return ~np.logical_or.reduce(list(self.obstacles.values()))

    def obstacle(self, task: int) -> str | None:
        return next((code for code, kept_out in self.obstacles.items() if kept_out[task]), None)

    def _cell_sums(self, values: Floats) -> Floats:
        return np.bincount(self.cell, values, minlength=2 * len(self.tasks)).reshape(-1, 2).astype(np.float64)


def _configurations(trials: Trials, reference: str, contrast: str) -> tuple[int, int]:
    known = trials.configurations
    for field, name in (("reference", reference), ("contrast", contrast)):
        if name not in known:
            hint = did_you_mean(name, known) or f" It has {listing(known)}."
            detail = f"The snapshot has no configuration {name} ({field}).{hint}"
            raise Refusal.impossible("unknown_configuration", detail, field=field)
    if reference == contrast:
        detail = f"The reference and the contrast are both {reference}. Choose another configuration as the contrast."
        raise Refusal.impossible("same_configuration", detail, field="contrast")
    return known.index(reference), known.index(contrast)


def _named(tasks: tuple[str, ...], names: Collection[str], field: str) -> Flags:
    wanted = set(names)
    if unknown := sorted(wanted.difference(tasks)):
        detail = f"{field} names tasks that the snapshot lacks: {listing(unknown)}.{did_you_mean(unknown[0], tasks)}"
        raise Refusal.impossible("unknown_task", detail, field=field, tasks=unknown)
    return np.array([task in wanted for task in tasks])


def _price(task: TaskTrials, reference: int, prices: Mapping[str, float]) -> float:
    cell = task.cell(reference)
    return prices.get(task.name) or (cell and cell.mean_cost) or np.nan


def _pool_others(task: TaskTrials, reference: int, contrast: int) -> tuple[float, float]:
    cells = task.cells
    degrees = (cells.runs - 1) * ((cells.configuration != reference) & (cells.configuration != contrast))
    total = int(degrees.sum())
    return float(degrees @ cells.variance) / max(total, 1), total
