"""A task's runs, and a configuration's cells, each packed into one database value.

The layouts are stored data: changing one takes a migration.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from planner.method.trials import Cell, TaskTrials, Trials

RUN = np.dtype([("configuration", "<i4"), ("score", "<f8"), ("cost", "<f8")])
CELL = np.dtype([("task", "<i4"), ("runs", "<i4"), ("mean", "<f8"), ("variance", "<f8"), ("mean_cost", "<f8")])


def pack_runs(task: TaskTrials) -> bytes:
    return np.rec.fromarrays([task.configuration, task.score, task.cost], dtype=RUN).tobytes()


def unpack_runs(name: str, packed: bytes | memoryview) -> TaskTrials:
    runs = np.frombuffer(packed, RUN)
    return TaskTrials(name, runs["configuration"].astype(np.int64), runs["score"].copy(), runs["cost"].copy())


def cells_by_configuration(trials: Trials) -> Iterator[np.ndarray]:
    """For each configuration in order, its cells as an array of `CELL`."""
    by_task = [task.cells for task in trials.tasks]
    configuration = np.concatenate([cells.configuration for cells in by_task])
    table = np.empty(len(configuration), CELL)
    table["task"] = np.repeat(np.arange(len(by_task)), [len(cells.runs) for cells in by_task])
    for column in ("runs", "mean", "variance", "mean_cost"):
        table[column] = np.concatenate([getattr(cells, column) for cells in by_task])
    ends = np.cumsum(np.bincount(configuration, minlength=len(trials.configurations)))
    return iter(np.split(table[np.argsort(configuration, kind="stable")], ends[:-1]))


def unpack_cells(packed: bytes | memoryview, task_names: Mapping[int, str]) -> dict[str, Cell]:
    """`task_names` is by position."""
    return {
        task_names[task]: Cell(runs, mean, variance, None if math.isnan(cost) else cost)
        for task, runs, mean, variance, cost in np.frombuffer(packed, CELL).tolist()
    }
