"""Holds models out. Everything that is fitted comes from the other models' trials."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from planner.method.common import TOLERANCE, Floats, Progress, no_progress
from planner.method.fit.curve_fit import SnapshotCurves, fit_curves
from planner.method.fit.ranking import DEFAULT_DRAWS, RankedTask, rank_tasks
from planner.method.select.bank import TaskBank
from planner.method.trials import Cell, TaskTrials, Trials, split_configuration

EFFORT_ORDER = ("n/a", "none", "minimal", "low", "medium", "high", "xhigh", "max")


@dataclass(frozen=True, eq=False)
class Fold:
    """What a team would know from a snapshot that lacks some models."""

    training: Trials
    min_runs: int
    ranking: tuple[RankedTask, ...]
    pass_or_fail: bool  # the full score is nearer to a pass rate than to a mean of partial scores

    @cached_property
    def curves(self) -> SnapshotCurves:
        return fit_curves(self.training)

    @cached_property
    def tasks(self) -> dict[str, TaskTrials]:
        return {task.name: task for task in self.training.tasks}

    def bank(self, cells: Mapping[str, Cell]) -> TaskBank:
        return TaskBank(
            ranking=self.ranking,
            min_runs=self.min_runs,
            curves=self.curves,
            full_scores=self.training.full_scores,
            load_tasks=lambda _: self.tasks,
            cells=cells,
        )


def models_of(trials: Trials) -> dict[str, list[int]]:
    """Each model's configurations that have trials, as indexes."""
    models = defaultdict(list)
    for index in np.unique(np.concatenate([task.cells.configuration for task in trials.tasks])).tolist():
        models[split_configuration(trials.configurations[index])[0]].append(index)
    return dict(models)


def fit_fold(trials: Trials, held_out: list[int], *, seed: int, progress: Progress = no_progress) -> Fold:
    kept = np.ones(len(trials.configurations), bool)
    kept[held_out] = False
    tasks = tuple(rest for task in trials.tasks if len((rest := task.restricted(kept)).score))
    names = tuple(name for name, keep in zip(trials.configurations, kept, strict=True) if keep)
    training = Trials(names, trials.full_scores[kept], tasks)
    min_runs = training.commonest_cell_size()
    # Without repeated runs, every draw is the same.
    draws = DEFAULT_DRAWS if training.has_repeats else 1
    ranking = rank_tasks(training, draws=draws, seed=seed, min_runs=min_runs, progress=progress)
    return Fold(training, min_runs, ranking, _is_pass_rate(training))


def passes(scores: Floats) -> Floats:
    return (scores >= 1 - TOLERANCE).astype(np.float64)


def _is_pass_rate(trials: Trials) -> bool:
    configuration = np.concatenate([task.configuration for task in trials.tasks])
    scores = np.concatenate([task.score for task in trials.tasks])
    runs = np.bincount(configuration, minlength=len(trials.configurations))
    pass_rate_gap, mean_score_gap = (
        np.abs(np.bincount(configuration, values, minlength=len(runs)) - trials.full_scores * runs).sum()
        for values in (passes(scores), scores)
    )
    return bool(pass_rate_gap <= mean_score_gap + TOLERANCE)


def adjacent_efforts(trials: Trials, configurations: list[int]) -> list[tuple[int, int]]:
    """One model's neighbouring efforts whose full scores differ. Efforts with unknown names go by full score."""
    efforts = {index: split_configuration(trials.configurations[index])[1].lower() for index in configurations}
    full = trials.full_scores
    if set(efforts.values()) <= set(EFFORT_ORDER):
        ordered = sorted(configurations, key=lambda index: EFFORT_ORDER.index(efforts[index]))
    else:
        ordered = sorted(configurations, key=lambda index: full[index])
    return [(low, high) for low, high in pairwise(ordered) if abs(full[low] - full[high]) > TOLERANCE]
