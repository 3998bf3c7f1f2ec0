"""Runs, baselines and their schedules."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, TypeAlias

from evalsvc.contract.answer import Answer, Json, Stored
from evalsvc.contract.control import Move
from evalsvc.contract.notice import Notice
from evalsvc.contract.result import Result
from evalsvc.contract.verdict import Drift

MOST_NOTES, LONGEST_NOTE = 100, 10_000  # of a reader's notes that are sent with results
UNNAMED = "none"  # names the configuration of a baseline that has none
NO_BASELINE = "none"  # stands in `if_current` for a setting that has no baseline yet
# `try` keeps these in a run's metadata: its own key, the change's patch id, and the adopted runs that a baseline holds.
KEY, PATCH_ID, TAKES_IN = "try", "patch_id", "takes_in"

# A recheck runs the old baseline's commit again after a move. A confirmation runs the candidate afresh.
Role: TypeAlias = Literal["candidate", "baseline", "control", "recheck", "confirmation", "screen"]


@dataclass(frozen=True, kw_only=True)
class Harness(Stored):
    name: str


@dataclass(frozen=True, kw_only=True)
class InSetting(Stored):
    """Something that belongs to one plan, given by its id, in one harness and configuration."""

    plan: str
    harness: str
    configuration: str | None


@dataclass(frozen=True, kw_only=True)
class RunResult(Result):
    """A result as a run holds it."""

    counted: bool
    priced_by_rate: bool = False
    finished_at: datetime | None = None  # type: ignore[assignment]


@dataclass(frozen=True, kw_only=True)
class Run(InSetting):
    """A run in a list comes without its `results`."""

    label: str
    status: str
    score: float | None
    cost_usd: float | None
    result_count: int
    unpriced_count: int
    error_count: int
    missing: dict[str, int]
    metadata: Json
    errors_as_zero: tuple[str, ...]
    voided_by: str | None
    void_reason: str | None
    warnings: tuple[Notice, ...]
    ran_at: datetime
    score_interval: tuple[float, float] | None
    solved_count: int
    solved_every_time: float | None
    cost_per_solved_usd: float | None
    rate_priced_count: int
    stage: int | None = None  # the last that it covers wholly, on a plan in stages
    scale: str | None = None  # what its files' scores were stated to mean
    code: str | None = None  # a digest of the files that ran
    commit: str | None = None  # the commit that ran, if the work tree was clean
    base: str | None = None  # the commit that the change was made on
    command: str | None = None  # a digest of the command
    results: tuple[RunResult, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Baseline(InSetting):
    runs: tuple[str, ...]
    reason: str
    current: bool
    void: bool
    score: float
    predicted_full_score: float | None
    published_score: float | None
    harness_gap: float | None
    cost_usd: float | None
    cost_ratio: float | None
    ran_at: datetime
    replaces: str | None
    score_interval: tuple[float, float] | None
    drift: Drift | None
    warnings: tuple[Notice, ...]
    stage: int | None = None  # the last that its runs cover, on a plan in stages
    stage_covered: int | None = None  # the same
    code: str | None = None  # This and the next two are those of its runs.
    commit: str | None = None
    command: str | None = None
    move: Move | None = None  # with the reason `moved`


@dataclass(frozen=True, kw_only=True)
class DefaultBaseline(Answer):
    """What a new run of a plan would be compared with, and the configuration that it would get."""

    configuration: str | None
    baseline: str | None
    runs: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Charge(Stored):
    """What one call of a team's command cost."""

    candidate: str  # a digest of the candidate for which it was made
    call: str
    role: Role
    run: str | None
    usd: float
    attempts: int
    stored: int  # the counted results that it added to its run


@dataclass(frozen=True, kw_only=True)
class Schedule(InSetting):
    day_of_month: int
    time: str
    timezone: str
    active: bool
    next_due_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class Rebaseline(InSetting):
    month: date
    state: str
    claimed_by: str | None
    claimed_until: datetime | None
    stage: int | None = None  # the last to be measured, on a plan in stages
