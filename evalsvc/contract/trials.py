"""Snapshots of published trials, and the jobs that analyse them. A job's figures are None until it is done."""

from dataclasses import dataclass

from evalsvc.contract.answer import Answer, Json, Stored
from evalsvc.contract.notice import Notice


@dataclass(frozen=True, kw_only=True)
class Job(Stored):
    status: str
    progress: float
    error: Json | None


@dataclass(frozen=True, kw_only=True)
class Snapshot(Job):
    name: str
    file_name: str
    sha256: str
    source_url: str | None
    trial_count: int | None
    task_count: int | None
    configuration_count: int | None
    model_count: int | None
    min_runs: int | None
    excluded: dict[str, int]
    trials_priced_by_rate: int = 0
    notes: tuple[Notice, ...] = ()
    runs: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Configuration(Answer):
    name: str
    full_score: float | None
    trial_count: int
    full_suite_usd: float | None


@dataclass(frozen=True, kw_only=True)
class PublishedTask(Answer):
    task: str
    mean_score: float | None
    language: str | None


@dataclass(frozen=True, kw_only=True)
class Analysis(Job):
    snapshot: str


@dataclass(frozen=True, kw_only=True)
class RankedTask:
    task: str
    rank: int | None
    p05: float | None
    median: float | None = None
    p95: float | None = None
    clears: bool
    borderline: bool
    unranked: str | None


@dataclass(frozen=True, kw_only=True)
class Ranking(Analysis):
    draws: int
    seed: int
    threshold: float
    seconds: float | None
    cleared_count: int | None
    borderline_count: int | None
    tasks: tuple[RankedTask, ...] | None = None


@dataclass(frozen=True)
class ChosenTask:
    task: str
    repetitions: int
    pooled_variance: bool  # neither cell varies, so the variance of the task's other cells stands in
    price_usd: float  # of one repetition
    difference: float


@dataclass(frozen=True, kw_only=True)
class Search(Analysis):
    reference: str
    contrast: str
    budget_usd: float
    cost_usd: float | None = None
    detectability: float | None = None
    difference: float | None = None
    threshold: float | None = None
    optimal: bool | None = None
    gap: float | None = None
    states: int | None = None
    seconds: float | None = None
    eligible_count: int | None = None
    chance_detectability: dict[str, float] | None = None
    replicated_difference: dict[str, float] | None = None
    tasks: tuple[ChosenTask, ...] | None = None
    warnings: tuple[Notice, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class TaskEvidence:
    task: str
    reference: Json | None
    contrast: Json | None
    difference: float | None
    variance: float | None
    price_usd: float | None
    ineligible: Notice | None


@dataclass(frozen=True, kw_only=True)
class Evidence(Answer):
    eligible_count: int
    tasks: tuple[TaskEvidence, ...]


@dataclass(frozen=True)
class Estimate:
    """`interval` covers 95% of the resamples of the models; None when too few models contribute."""

    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class BreakageFigures:
    """For a loss of 8 points from attempts that fail whatever the task."""

    breakage_power: Estimate | None = None
    breakage_no_worse: Estimate | None = None
    breakage_ratio: Estimate | None = None  # estimated ÷ true


@dataclass(frozen=True, kw_only=True)
class BacktestRow(BreakageFigures):
    """One method, budget and test. A figure that could not be measured is None, and the notes say why."""

    method: str
    budget_share: float
    test: str
    default_test: bool
    repetitions: int
    configurations: int  # those for which the budget bought a plan
    tasks: float | None  # in the mean plan
    error: Estimate | None
    false_positives: Estimate | None
    power: Estimate | None
    power_at_true_level: Estimate | None
    false_no_worse: Estimate | None
    difference_ratio: Estimate | None  # estimated ÷ true
    wrong_signs: Estimate | None = None  # significant, and against the difference in full score


@dataclass(frozen=True, kw_only=True)
class StagedBacktestRow(BreakageFigures):
    """A plan in stages. Spending is the candidate's, in passes. Errors count at any look, even after a futile one."""

    method: str
    budget_share: float  # the cap
    stages: int
    power: Estimate | None
    spend: Estimate | None
    spend_unchanged: Estimate | None
    false_positives: Estimate | None
    wrong_signs: Estimate | None
    false_no_worse: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Backtest(Analysis):
    models: int | None = None
    pairs: int | None = None
    pairs_across_models: int | None = None
    held_out_models: tuple[str, ...] | None = None
    rows: tuple[BacktestRow, ...] | None = None
    staged_rows: tuple[StagedBacktestRow, ...] | None = None
    notes: tuple[Notice, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Defect(Stored):
    task: str
    kind: str
    status: str
    evidence: str
    warnings: tuple[Notice, ...] = ()
