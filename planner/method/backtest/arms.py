"""Replays a held-out configuration's published runs as the arms of many comparisons at once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from planner.method.backtest.folds import passes
from planner.method.common import Floats, Integers
from planner.method.trials import Cell, Trials

ROUNDING = 1e-12  # what subtracting sums can leave of a variance of 0


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One configuration's runs, with a place for every task of the snapshot. Without prices, tasks cost the same."""

    index: int
    full_score: float
    cells: dict[str, Cell]
    runs: Integers
    scores: Floats  # task after task

    @cached_property
    def cost_of_pass(self) -> float:
        return sum(cell.mean_cost or 0.0 for cell in self.cells.values())

    def passes_for(self, attempts: Mapping[str, int]) -> float:
        """What those attempts cost this configuration, as a share of one pass."""
        return sum((self.cells[task].mean_cost or 0.0) * count for task, count in attempts.items()) / self.cost_of_pass

    def passed(self) -> Self:
        """Without partial credit."""
        return replace(self, scores=passes(self.scores))

    @classmethod
    def of(cls, trials: Trials, configuration: int) -> Self:
        cells = {task.name: cell for task in trials.tasks if (cell := task.cell(configuration))}
        if all(cell.mean_cost is None for cell in cells.values()):
            cells = {task: replace(cell, mean_cost=1.0) for task, cell in cells.items()}
        scores = [task.score[task.runs_of(configuration)] for task in trials.tasks]
        return cls(
            configuration,
            float(trials.full_scores[configuration]),
            cells,
            np.array([len(runs) for runs in scores]),
            np.concatenate(scores),
        )


@dataclass(frozen=True, eq=False)
class Arms:
    """Raw scores by simulation, task and repetition, and the variance of each cell's runs that neither arm took."""

    baseline: Floats
    candidate: Floats
    baseline_variance: Floats
    candidate_variance: Floats
    baseline_spare_runs: Integers  # by task
    candidate_spare_runs: Integers

    @classmethod
    def draw(
        cls, baseline: HeldOut, candidate: HeldOut, repetitions: int, simulations: int, rng: np.random.Generator
    ) -> Self:
        """A configuration that is compared with itself gives each arm different runs."""
        if baseline is candidate:
            runs, variance, spare = _draw_runs(baseline, 2 * repetitions, simulations, rng)
            return cls(runs[..., :repetitions], runs[..., repetitions:], variance, variance, spare, spare)
        first, second = (_draw_runs(arm, repetitions, simulations, rng) for arm in (baseline, candidate))
        return cls(first[0], second[0], first[1], second[1], first[2], second[2])

    def broken(self, share: float, rng: np.random.Generator) -> "Arms":
        """One agent in both arms, after which that share of the candidate's attempts fails.

        Each task's runs change sides at random, so two agents become one that is as noisy as the gap between them.
        """
        swapped = rng.random((*self.baseline.shape[:2], 1)) < 0.5
        baseline, candidate = np.where(swapped, [self.candidate, self.baseline], [self.baseline, self.candidate])
        return replace(self, baseline=baseline, candidate=candidate * (rng.random(candidate.shape) >= share))

    def part(self, simulations: slice, tasks: Integers) -> "Arms":
        return Arms(
            self.baseline[simulations, tasks],
            self.candidate[simulations, tasks],
            self.baseline_variance[simulations, tasks],
            self.candidate_variance[simulations, tasks],
            self.baseline_spare_runs[tasks],
            self.candidate_spare_runs[tasks],
        )


def _draw_runs(
    held_out: HeldOut, count: int, simulations: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Integers]:
    """`count` different runs of each cell, the sample variance of the rest, and their number.

    The figures for a cell that is too small mean nothing; no plan takes such a task.
    """
    scores, runs = held_out.scores, held_out.runs
    picks = np.empty((simulations, len(runs), count), np.int64)
    for drawn in range(count):
        pick = rng.integers(np.maximum(runs - drawn, 1), size=picks.shape[:2])
        for taken in np.sort(picks[..., :drawn]).transpose(2, 0, 1):
            pick += pick >= taken
        picks[..., drawn] = pick
    values = np.append(scores, 0.0).take((runs.cumsum() - runs)[:, None] + picks, mode="clip")

    cell, spare = np.arange(len(runs)).repeat(runs), runs - count
    total = np.bincount(cell, scores, len(runs)) - values.sum(axis=2)
    squares = np.bincount(cell, scores**2, len(runs)) - (values**2).sum(axis=2)
    variance = (squares - total**2 / np.maximum(spare, 1)) / np.maximum(spare - 1, 1)
    return values, np.where(variance > ROUNDING, variance, 0.0), spare
