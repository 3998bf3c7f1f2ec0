"""One held-out baseline and candidate: the runs that they are given, and the plans that a team would ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from planner.method.backtest.arms import Arms, HeldOut
from planner.method.backtest.folds import Fold
from planner.method.backtest.request import Method
from planner.method.backtest.verdicts import Comparisons
from planner.method.common import TOLERANCE
from planner.method.measure import Measure, Rules
from planner.method.select.bank import DEFAULT_MAX_REPETITIONS, Request
from planner.method.trials import Cell

MARGIN = Rules().margin
BREAKAGE = 0.08  # of full score
FEWEST_BREAKAGES, MOST_BREAKAGES = 20, 40  # simulated for one configuration or pair
MOST_LEVELS = 5
LEVEL_ERROR = 0.05  # the deviation of the level that a team gives, from its true one


@dataclass(frozen=True)
class SampleSizes:
    """How much is simulated for each configuration or pair."""

    random_plans: int
    simulations: int  # a multiple of `random_plans`

    @classmethod
    def for_size(cls, tasks: int, scenarios: int, *, repeated: bool = True) -> Self:
        """Less on a large snapshot, where the averages are over more tasks or configurations anyway.

        Without repeated runs, there is only one way to replay a plan.
        """
        random_plans = min(10, max(1, 150_000 // (tasks * scenarios)))
        return cls(random_plans, 20 * random_plans if repeated else random_plans)


@dataclass(frozen=True, eq=False)
class Scenario:
    fold: Fold
    baseline: HeldOut
    candidate: HeldOut
    task_places: dict[str, int]
    effort: SampleSizes
    seed: int
    level_offset: float | None = None  # a fixed error of the level, in place of a random one

    @property
    def unchanged(self) -> bool:
        return self.baseline is self.candidate

    @property
    def truth(self) -> float:
        return self.candidate.full_score - self.baseline.full_score

    @property
    def is_real_loss(self) -> bool:
        return self.truth < -MARGIN - TOLERANCE

    @property
    def most_attempts(self) -> int:
        """No run is used twice, so a configuration that meets itself has half of a cell for each arm."""
        runs = self.fold.min_runs // 2 if self.unchanged else self.fold.min_runs
        return max(1, min(DEFAULT_MAX_REPETITIONS, runs))

    @cached_property
    def cells(self) -> dict[str, Cell]:
        """The baseline's, of the tasks that the candidate has completed."""
        complete = {task for task, cell in self.candidate.cells.items() if cell.runs >= self.fold.min_runs}
        return {task: cell for task, cell in self.baseline.cells.items() if task in complete}

    def stream(self, use: int) -> np.random.Generator:
        """Every method and budget meets the same runs, so that luck moves them together."""
        return np.random.default_rng([self.seed, self.baseline.index, self.candidate.index, use])

    def broken_arms(self, method: Method, attempts: int) -> Arms | None:
        """With a loss of `BREAKAGE`. Without repeated runs, a pair must stand in for two runs of one agent."""
        level = (self.baseline.full_score + self.candidate.full_score) / 2
        if self.unchanged != (self.fold.min_runs > 1) or level <= BREAKAGE:
            return None
        simulations = min(max(self.effort.simulations, FEWEST_BREAKAGES), MOST_BREAKAGES)
        return self.arms(method, attempts, simulations).broken(BREAKAGE / level, self.stream(3))

    def arms(self, method: Method, attempts: int, simulations: int | None = None) -> Arms:
        baseline, candidate = self.baseline, self.candidate
        if method == "random" and self.fold.pass_or_fail:
            baseline = baseline.passed()
            candidate = baseline if self.unchanged else candidate.passed()
        return Arms.draw(baseline, candidate, attempts, simulations or self.effort.simulations, self.stream(0))

    def requests(self, method: Method, stages: int = 1) -> list[Request]:
        """What a team would ask for that knows its level only roughly, and leaves out tasks that cannot be replayed."""
        rng, count = self.stream(2), min(MOST_LEVELS, self.effort.random_plans)
        errors = rng.normal(0, LEVEL_ERROR, count) if self.level_offset is None else np.full(count, self.level_offset)
        levels = np.clip(self.baseline.full_score + errors, 0, 1).tolist()
        return [
            Request(
                method=method,
                level=level,
                budget_share=1.0,
                max_repetitions=self.most_attempts,
                stages=stages,
                exclude=self.incomplete,
                seed=seed,
            )
            for level, seed in zip(levels, rng.integers(2**31, size=count).tolist(), strict=True)
        ]

    @cached_property
    def incomplete(self) -> set[str]:
        return self.fold.tasks.keys() - {task for task, cell in self.cells.items() if cell.runs >= self.fold.min_runs}

    def with_curves(self, method: Method, measure: Measure) -> Measure:
        """Curves of partial scores say nothing of a plan that is replayed without partial credit."""
        if method == "random" and self.fold.pass_or_fail and self.fold.curves.raw is not self.fold.curves.standing:
            return replace(measure, response=None)
        return measure if measure.response else self.fold.curves.attach(measure, self.baseline.full_score)

    def replays(self, measures: Sequence[Measure], arms: Arms | None) -> list[Comparisons]:
        return [self.replay(each, arms, number, measures) for number, each in enumerate(measures)] if arms else []

    def replay(self, measure: Measure, arms: Arms, number: int, among: Sequence[Measure]) -> Comparisons:
        """Several plans share the simulations out between them."""
        tasks = np.array([self.task_places[task.name] for task in measure.tasks])
        return Comparisons.of(measure, arms.part(slice(number, None, len(among)), tasks))
