"""What a backtest reports. Scores and rates are fractions."""

from dataclasses import dataclass

from evalsvc.contract.notice import Notice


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
class Row(BreakageFigures):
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
class StagedRow(BreakageFigures):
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
class Backtest:
    models: int
    configurations: int
    held_out: tuple[str, ...] = ()  # the models that were held out together; empty when each took a turn
    pairs: int
    pairs_across_models: int = 0  # those that are two models 3 to 10 points apart; the rest are of one model
    pairs_beyond_margin: int
    margin: float
    min_runs: int
    random_pass_or_fail: bool  # random tasks got no partial credit, since the full score gives none
    simulations: int  # for each configuration, and each pair in each direction
    rows: tuple[Row, ...]
    staged_rows: tuple[StagedRow, ...] = ()
    notes: tuple[Notice, ...] = ()
