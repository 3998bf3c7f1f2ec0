"""Plans, and what can be asked of them."""

from dataclasses import dataclass, field
from datetime import datetime

from evalsvc.contract.answer import Answer, Stored
from evalsvc.contract.notice import Notice
from evalsvc.contract.trials import RankedTask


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


@dataclass(frozen=True, kw_only=True)
class Plan(Draft, Stored):
    name: str
    version: int
    archived: bool

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"


@dataclass(frozen=True, kw_only=True)
class FlakyTask:
    task: str
    share_of_noise: float
    largest_swing: float
    results: int


@dataclass(frozen=True, kw_only=True)
class Power(Answer):
    summary: str
    effect: float
    test: str
    power: float | None
    least_detectable_effect: float | None
    runs: int | None
    cost_usd: float | None
    candidate_cost_usd: float | None
    variance_source: str | None
    method: str | None
    flaky_tasks: tuple[FlakyTask, ...]
    warnings: tuple[Notice, ...]
    # These are in points of full score, and need the curves of the plan's tasks.
    sensitivity: float | None = None
    full_score_effect: float | None = None
    full_score_power: float | None = None
    full_score_runs: int | None = None
    full_score_cost_usd: float | None = None


@dataclass(frozen=True, kw_only=True)
class SkippedTask:
    task: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Ranges:
    score: tuple[float, float]
    cost_usd: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class MethodOption:
    method: str
    tasks: int | None
    results: int | None
    full_score_effect: float | None
    unavailable: str | None


@dataclass(frozen=True, kw_only=True)
class Methods:
    """Each method's plan for the same money."""

    options: tuple[MethodOption, ...]
    recommended: str | None
    reason: str


@dataclass(frozen=True, kw_only=True)
class Prospect:
    """What a plan in stages is likely to find and to spend, if the true change is `change`."""

    change: float
    chance_of_answer: float
    spend_share: float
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
    monthly_budget_usd: float
    cost_per_run_usd: float | None
    comparisons_per_month: int | None
    full_suite_cost_usd: float | None
    full_suite_comparisons_per_month: int | None
    estimated_comparisons_per_month: int | None
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class CheckedTask(RankedTask):
    gone: bool


@dataclass(frozen=True, kw_only=True)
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
