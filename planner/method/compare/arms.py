"""What a comparison is given, and the two arms side by side, task by task."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from evalsvc.contract.verdict import Scope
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
    # What each try cost that ended in an error before this one took its place; None where that is not known.
    lost_tries: tuple[float | None, ...] = ()


@dataclass(frozen=True)
class Arm:
    """One side's runs, pooled. A task with fewer results than `runs × repetitions` has empty slots."""

    runs: int
    results: Mapping[str, Sequence[Result]]
    configuration: str | None = None
    published: Mapping[str, Cell | None] = field(default_factory=dict)
    # On a plan in stages, each run's own results in the order of storing. An arm of one run needs none.
    by_run: Sequence[Mapping[str, Sequence[Result]]] = ()
    error_costs: Sequence[float | None] = ()  # of the attempts that left no score

    def counts_by_run(self) -> list[Counter[str]]:
        return [Counter({task: len(results) for task, results in run.items()}) for run in self._runs]

    def up_to(self, repetitions: Mapping[str, int]) -> Self:
        """With only each run's first attempts of those tasks."""
        results = {
            task: [result for run in self._runs for result in run.get(task, ())[:count]]
            for task, count in repetitions.items()
        }
        return replace(self, results=results, by_run=())

    @property
    def _runs(self) -> Sequence[Mapping[str, Sequence[Result]]]:
        if not self.by_run and self.runs > 1:
            raise ValueError("On a plan in stages, an arm of several runs needs `by_run`.")
        return self.by_run or [self.results]

    def of(self, task: MeasuredTask) -> Sequence[Result]:
        return self.results.get(task.name, ())

    def scores(self, task: MeasuredTask) -> list[float]:
        return [result.score for result in self.of(task)]

    def empty_slots(self, task: MeasuredTask) -> int:
        return max(0, self.runs * task.repetitions - len(self.of(task)))

    def mapped(self, change: Callable[[Result], Result]) -> Self:
        return replace(self, results={task: list(map(change, results)) for task, results in self.results.items()})

    def filled(self, tasks: Sequence[MeasuredTask], score: float) -> Self:
        fills = {task.name: [*self.of(task), *[Result(score)] * self.empty_slots(task)] for task in tasks}
        return replace(self, results={**self.results, **fills})


@dataclass(frozen=True)
class Offer:
    """A `targeted` plan that could take the place of the present one. Its budget is a share of one pass."""

    level: float
    budget_share: float
    tasks: int
    effect: float  # the least change of full score that one run per arm sees four times in five
    price_in_runs: float  # what it costs, in runs of the present plan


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
    prices: Mapping[str, float | None] = field(default_factory=dict)  # the plan's, for one attempt of each task
    # Given the present plan, a level, the change to see, and a limit on `price_in_runs`. It takes a ranked snapshot.
    offer: Callable[[Measure, float, float, float | None], Offer | None] | None = None
    earlier_looks: int = 0  # at this candidate with other runs; each halves the levels
    # By a condition's code, the tasks on which a good finding must not depend.
    doubtful_tasks: Mapping[str, Collection[str]] = field(default_factory=dict)
    priced_differently: bool = False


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

    def mapped(self, change: Callable[[Result], Result]) -> "Pairing":
        return replace(self, baseline=self.baseline.mapped(change), candidate=self.candidate.mapped(change))

    def scope(self, context: Context) -> Scope:
        tasks, not_covered = len(self.measure.tasks), context.not_covered.strip()
        return Scope(tasks, len(self.left_out), not_covered, context.covers_full_suite)

    @property
    def compared(self) -> Measure:
        """The plan without the tasks that are left out."""
        return replace(self.measure, tasks=self.tasks)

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


def pair_at(measure: Measure, stage: int | None, baseline: Arm, candidate: Arm) -> Pairing:
    """On the attempts of one stage, or without one on all."""
    if not stage:
        return pair(measure, baseline, candidate)
    slots = measure.stages[stage - 1].repetitions
    return pair(measure.at_stage(stage), baseline.up_to(slots), candidate.up_to(slots))


def mean(values: Sequence[float]) -> float:
    """The same to the last bit in any order."""
    return math.fsum(values) / len(values)
