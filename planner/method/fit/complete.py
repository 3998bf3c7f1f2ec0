"""The complete cells of many tasks in flat arrays, so that arithmetic on them is not repeated task by task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from planner.method.common import Floats, Integers
from planner.method.trials import TaskTrials

BATCH_RUNS = 50_000


@dataclass(frozen=True, eq=False)
class CompleteCells:
    """Cells of at least `min_runs` runs, task after task. `scores` holds their runs, cell after cell."""

    count: Integers  # for each task, its cells
    task: Integers  # this and the next three: for each cell
    runs: Integers
    mean: Floats
    full: Floats
    scores: Floats

    @classmethod
    def of(cls, tasks: Sequence[TaskTrials], full_scores: Floats, min_runs: int) -> Self:
        cells = [task.cells for task in tasks]
        runs = np.concatenate([each.runs for each in cells])
        complete = runs >= min_runs
        task = np.arange(len(tasks)).repeat([len(each.runs) for each in cells])[complete]
        return cls(
            count=np.bincount(task, minlength=len(tasks)),
            task=task,
            runs=runs[complete],
            mean=np.concatenate([each.mean for each in cells])[complete],
            full=full_scores[np.concatenate([each.configuration for each in cells])[complete]],
            scores=np.concatenate([each.score for each in tasks])[complete.repeat(runs)],
        )

    @cached_property
    def start(self) -> Integers:
        """Where each cell begins in `scores`."""
        return self.runs.cumsum() - self.runs

    def cell_sums(self, of_runs: Floats) -> Floats:
        return np.add.reduceat(of_runs, self.start)

    def task_sums(self, of_cells: Floats | Integers) -> Floats:
        return np.bincount(self.task, of_cells, minlength=len(self.count)).astype(np.float64)

    def task_means(self, of_cells: Floats) -> Floats:
        return self.task_sums(of_cells) / np.maximum(self.count, 1)

    def centred(self, of_cells: Floats) -> Floats:
        return of_cells - self.task_means(of_cells)[self.task]


def batches(tasks: Sequence[TaskTrials]) -> Iterator[Sequence[TaskTrials]]:
    """Enough tasks at a time to hide the cost of a NumPy call, and few enough to bound memory."""
    start = runs = 0
    for stop, task in enumerate(tasks, 1):
        runs += len(task.score)
        if runs >= BATCH_RUNS or stop == len(tasks):
            yield tasks[start:stop]
            start, runs = stop, 0
