"""Plans, and what can be asked of them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from evalsvc.contract.answer import Answer, Stored
from evalsvc.contract.notice import Notice
from evalsvc.contract.plan_request import MethodName
from evalsvc.contract.verdict import TestName, VarianceSource


@dataclass(frozen=True, kw_only=True)
class PlanTask:
    task: str
    repetitions: int
    weight: float
    price_usd: float | None = None


@dataclass(frozen=True, kw_only=True)
class Stage:
    """It holds the one before, so its tasks, results and cost are cumulative."""

    stage: int
    tasks: tuple[PlanTask, ...]
    results: int
    estimated_cost_usd: float | None
    alpha: float  # The score is significant at this look if p is at most this.


@dataclass(frozen=True, kw_only=True)
class Draft(Answer):
    """What a frozen plan and a preview share. A plan in a list comes without its `tasks`."""

    fingerprint: str
    method: str
    scale: str
    test: str
    margin: float
    rounds: int
    configuration: str | None
    not_covered: str
    task_count: int
    results_per_run: int
    budget_usd: float | None
    estimated_cost_usd: float | None
    full_suite_usd: float | None
    published_score: float | None
    defective_tasks: tuple[str, ...]
    warnings: tuple[Notice, ...]
    level: float | None = None
    sensitivity: float | None = None
    share_of_pass: float | None = None
    tasks: tuple[PlanTask, ...] = ()
    stages: tuple[Stage, ...] = ()
    groups: dict[str, list[str]] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)
    snapshot: str | None = None

    @property
    def protocol(self) -> tuple[object, ...]:
        """Plans that agree in this share their runs."""
        content = {each.task: self.checksums.get(each.task) for each in self.tasks}
        return self.fingerprint, self.test, self.margin, self.rounds, content


@dataclass(frozen=True, kw_only=True)
class Plan(Draft, Stored):
    name: str
    version: int
    archived: bool

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"


@dataclass(frozen=True)
class FlakyTask:
    """A task whose score moved between repeats. `share_of_noise` is its part of the variance of the plan's score."""

    task: str
    share_of_noise: float
    largest_swing: float  # between two raw scores of one unchanged thing
    results: int


@dataclass(frozen=True)
class Power(Answer):
    """`power` and `least_detectable_effect` are for one run per arm. `reason` says why a figure is None or power 0.

    Those take `effect` as a shift of every task on the plan's scale. The `full_score_` figures take it in points of
    full score, of the kind that the plan sees least. They need the curves of its tasks, or the team's own repeats.
    """

    effect: float
    test: TestName
    summary: str
    power: float | None = None
    least_detectable_effect: float | None = None
    runs: int | None = None  # per arm, for 80% power
    cost_usd: float | None = None  # of those runs, in both arms
    candidate_cost_usd: float | None = None  # of the candidate's alone, once the baseline has as many
    variance_source: VarianceSource | None = None
    method: Literal["simulation", "formula"] | None = None
    reason: str | None = None
    flaky_tasks: tuple[FlakyTask, ...] = ()
    warnings: tuple[Notice, ...] = ()
    sensitivity: float | None = None  # how far the plan's score moves for one point of full score
    full_score_effect: float | None = None  # the least detectable change
    full_score_power: float | None = None
    full_score_runs: int | None = None
    full_score_cost_usd: float | None = None
    coin_toss_effect: float | None = None  # While the noise is unknown: the least detectable change at its largest.


@dataclass(frozen=True, kw_only=True)
class SkippedTask:
    task: str
    reason: str


@dataclass(frozen=True)
class Ranges:
    """The 5th and 95th percentile of one run of a plan. `cost_usd` is None when a task has no price."""

    score: tuple[float, float]
    cost_usd: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class MethodOption:
    """One method's plan, under its default test. Where it has none, `unavailable` says why."""

    method: MethodName
    tasks: int | None = None
    results: int | None = None
    estimated_cost_usd: float | None = None
    share_of_pass: float | None = None
    sensitivity: float | None = None
    full_score_effect: float | None = None  # None when one run can never be significant
    unavailable: str | None = None


@dataclass(frozen=True)
class Methods:
    options: tuple[MethodOption, ...]
    recommended: MethodName | None  # None when no method's plan could see a change
    reason: str


@dataclass(frozen=True)
class Prospect:
    """For a change of full score of the kind that is hardest to see, at an unchanged cost.

    Spending is the candidate's, on average.
    The answer to a real change is a significant difference. The answer to none is `no_worse`.
    """

    change: float
    chance_of_answer: float
    spend_share: float  # of one pass
    spend_usd: float | None


@dataclass(frozen=True, kw_only=True)
class Preview(Draft):
    skipped: tuple[SkippedTask, ...]
    ranges: Ranges | None
    power: Power
    methods: Methods | None = None
    outlook: tuple[Prospect, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Capacity(Answer):
    """At a baseline's real cost. Published prices can be off many times over, so their estimate stands apart."""

    monthly_budget_usd: float
    comparisons_per_month: int | None
    full_suite_comparisons_per_month: int | None
    cost_per_run_usd: float | None
    full_suite_cost_usd: float | None
    baseline: str | None
    reason: str | None  # why a figure is null
    estimated_comparisons_per_month: int | None  # at the plan's own prices


@dataclass(frozen=True)
class CheckedTask:
    task: str
    gone: bool  # from the ranking's snapshot
    rank: int | None = None
    p05: float | None = None
    clears: bool = False
    borderline: bool = False
    unranked: str | None = None


@dataclass(frozen=True)
class PlanCheck(Answer):
    ranking: str
    cleared_count: int
    gone_count: int
    tasks: tuple[CheckedTask, ...]
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Version(Stored):
    version: int
    added: tuple[str, ...]
    removed: tuple[str, ...]
    shares_runs_with_previous: bool
    archived_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class Event(Stored):
    """`void`, `holm_p_value` and `description` come with a plan's history."""

    kind: str
    subject: str
    detail: str
    void: bool = False
    holm_p_value: float | None = None
    description: str = ""  # the detail, with a verdict told afresh and the change that was judged or adopted


@dataclass(frozen=True, kw_only=True)
class History(Answer):
    name: str
    versions: tuple[Version, ...]
    last_verdict: str | None
    results: tuple[Event, ...]
    next: str | None


@dataclass(frozen=True)
class Export:
    filename: str
    content: bytes = field(repr=False)


def first_attempts(attempts: Mapping[str, int], most: int) -> dict[str, int]:
    """Of as many different tasks as can be, since they are to show what attempts cost."""
    slots = sorted((lap, task) for task, count in attempts.items() for lap in range(count))
    return dict(Counter(task for _, task in slots[:most]))
