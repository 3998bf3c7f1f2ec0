"""What a backtest reports. Scores and rates are fractions."""

from dataclasses import dataclass

from evalsvc.contract.notice import Notice
from evalsvc.contract.trials import BacktestRow, StagedBacktestRow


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
    rows: tuple[BacktestRow, ...]
    staged_rows: tuple[StagedBacktestRow, ...] = ()
    notes: tuple[Notice, ...] = ()
