"""Checks each way to buy tasks, and each test, on models that its fits have never seen."""

from evalsvc.contract.trials import BacktestRow, Estimate, StagedBacktestRow
from planner.method.backtest.request import DEFAULT_BUDGET_SHARES, METHODS, check_backtestable
from planner.method.backtest.result import Backtest
from planner.method.backtest.run import run_backtest

__all__ = [
    "DEFAULT_BUDGET_SHARES",
    "METHODS",
    "Backtest",
    "BacktestRow",
    "Estimate",
    "StagedBacktestRow",
    "check_backtestable",
    "run_backtest",
]
