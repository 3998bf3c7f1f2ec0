"""What a comparison is given, and the two arms side by side, task by task."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal, listing
from planner.method.compare.noise import Noise
from planner.method.compare.samples import Samples
from planner.method.measure import Measure, MeasuredTask
from planner.method.trials import Cell


@dataclass(frozen=True)
class Result:
    """A counted result. `score` is raw, a cost of 0 means unpriced, and `broken` counts tests that used to pass."""

    score: float
    cost_usd: float | None = None
    broken: int | None = None


@dataclass(frozen=True)
class Arm:
    """One side's runs, pooled. A task with fewer results than `runs × repetitions` has empty slots."""

    runs: int
    results: Mapping[str, Sequence[Result]]
    configuration: str | None = None
    published: Mapping[str, Cell | None] = field(default_factory=dict)

    def of(self, task: MeasuredTask) -> Sequence[Result]:
        return self.results.get(task.name, ())

    def scores(self, task: MeasuredTask) -> list[float]:
        return [result.score for result in self.of(task)]

    def empty_slots(self, task: MeasuredTask) -> int:
        return max(0, self.runs * task.repetitions - len(self.of(task)))

    def filled(self, tasks: Sequence[MeasuredTask], score: float) -> Self:
        fills = {task.name: [*self.of(task), *[Result(score)] * self.empty_slots(task)] for task in tasks}
        return replace(self, results={**self.results, **fills})


@dataclass(frozen=True)
class Context:
    """What the summary says beyond the figures. The arms' own costs, where known, come before `run_cost_usd`."""

    not_covered: str = ""
    baseline_age_days: float | None = None
    run_cost_usd: float | None = None
    full_suite_usd: float | None = None  # one pass
    limits: Limits = field(default_factory=Limits)
    covers_full_suite: bool = False
    noise: Noise = field(default_factory=Noise)  # as given to `plan_power`, so that both price a run alike


@dataclass(frozen=True)
class Pairing:
    """The arms, and the plan's tasks in order of name: those compared, and those left out for an empty slot."""

    measure: Measure
    baseline: Arm
    candidate: Arm
    tasks: tuple[MeasuredTask, ...]
    left_out: tuple[MeasuredTask, ...]

    def samples(self) -> Samples:
        return Samples.of(
            [task.weight for task in self.tasks],
            [task.scale.apply(self.baseline.scores(task)) for task in self.tasks],
            [task.scale.apply(self.candidate.scores(task)) for task in self.tasks],
        )

    def filled(self, baseline_score: float, candidate_score: float) -> "Pairing":
        """Every task of the plan, with those raw scores in the empty slots."""
        baseline = self.baseline.filled(self.left_out, baseline_score)
        return pair(self.measure, baseline, self.candidate.filled(self.left_out, candidate_score))

    @property
    def baseline_raw_mean(self) -> float:
        return mean([mean(self.baseline.scores(task)) for task in self.tasks])


def pair(measure: Measure, baseline: Arm, candidate: Arm) -> Pairing:
    kept: list[MeasuredTask] = []
    left_out: list[MeasuredTask] = []
    for task in sorted(measure.tasks, key=lambda task: task.name):
        (left_out if baseline.empty_slots(task) or candidate.empty_slots(task) else kept).append(task)
    if not any(task.weight > 0 for task in kept):
        raise Refusal.conflict(
            "run_incomplete",
            "No task has all of its results in both arms, so nothing is left to compare. "
            f"Fill the runs first: {listing(task.name for task in left_out)}.",
            missing={task.name: baseline.empty_slots(task) + candidate.empty_slots(task) for task in left_out},
        )
    return Pairing(measure, baseline, candidate, tuple(kept), tuple(left_out))


def mean(values: Sequence[float]) -> float:
    """The same to the last bit in any order."""
    return math.fsum(values) / len(values)
