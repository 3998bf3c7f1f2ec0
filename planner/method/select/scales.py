"""Turns the tasks that a scan chose into what a plan measures."""

from collections.abc import Mapping
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from planner.method.common import Floats
from planner.method.fit.complete import CompleteCells
from planner.method.fit.ranking import RankedTask
from planner.method.measure import LinearScale, Measure, MeasuredTask, RankScale, Shrinkage
from planner.method.select.scan import Walk
from planner.method.trials import TaskTrials


def measure_of(walk: Walk, tasks: Mapping[str, TaskTrials], full_scores: ArrayLike, *, min_runs: int) -> Measure:
    """`tasks` needs the chosen tasks only; `full_scores` are those of all the snapshot's configurations."""
    full = np.asarray(full_scores, np.float64)
    on_ranks = walk.method == "information"
    fits = [
        _on_rank_scale(record, tasks[record.task], full, min_runs) if on_ranks else _on_calibrated_scale(record)
        for record in walk.chosen
    ]
    total = sum(precision for _, precision in fits)
    measured = tuple(
        MeasuredTask(record.task, walk.repetitions, precision / total, scale)
        for record, (scale, precision) in zip(walk.chosen, fits, strict=True)
    )
    if not on_ranks:
        return Measure("calibrated", measured)
    variance = float(full.var(ddof=1))
    return Measure("rank", measured, Shrinkage(float(full.mean()), variance / (variance + 1 / total)))


# A scan takes only tasks whose fit has no problem, so the figures below are all there.


def _on_calibrated_scale(record: RankedTask) -> tuple[LinearScale, float]:
    scale = LinearScale(cast(float, record.intercept), cast(float, record.slope))
    return scale, 1 / cast(float, record.residual_variance)


def _on_rank_scale(record: RankedTask, task: TaskTrials, full: Floats, min_runs: int) -> tuple[RankScale, float]:
    scores, counts = np.unique(CompleteCells.of([task], full, min_runs).scores, return_counts=True)
    a, b, within = cast(tuple[float, float, float], (record.a, record.b, record.within_variance))
    return RankScale(tuple(scores.tolist()), tuple(counts.tolist()), a, b, within), cast(float, record.precision)
