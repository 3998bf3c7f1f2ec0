"""The speed of the curves, and of what the planner and the backtest do with them."""

from dataclasses import replace

import pytest

from planner.method.backtest import run_backtest
from planner.method.backtest.folds import fit_fold
from planner.method.fit.curve_fit import fit_curves
from planner.method.measure import Rules
from planner.method.select.advice import side_by_side
from planner.method.select.bank import Request
from planner.method.select.outlook import outlook
from planner.method.select.selection import select
from tests.benchmarks.resources import in_new_process, least_cpu_seconds
from tests.shared_data import verified_trials

pytestmark = pytest.mark.benchmark


def fit_afresh(trials, times=1):
    """Copies of the tasks, so that no summary of their cells is at hand."""
    tasks = tuple(replace(task, name=f"{task.name}-{copy}") for task in trials.tasks for copy in range(times))
    return len(fit_curves(replace(trials, tasks=tasks)).references)


def test_the_fit_takes_under_a_second_and_grows_in_proportion():
    trials = verified_trials()

    once, tenfold = least_cpu_seconds(lambda: fit_afresh(trials), lambda: fit_afresh(trials, 10), rounds=5)
    tasks, _, megabytes = in_new_process(fit_afresh, trials, 10)

    print(
        f"\nCurves of 500 tasks × 134: {once:.3f} s; of {tasks} tasks: {tenfold / once:.1f} times, {megabytes:.0f} MB"
    )
    assert once <= 1
    assert tenfold <= 12 * once
    assert megabytes < 400


def test_a_staged_plan_with_its_rivals_and_outlook_leaves_most_of_a_move_to_the_page():
    bank = fit_fold(verified_trials(), [], seed=0).bank(None)
    request = Request(method="targeted", level=0.7, budget_share=1, stages=4)

    (seconds,) = least_cpu_seconds(
        lambda: (outlook(select(bank, request), Rules()), side_by_side(bank, request)), rounds=5
    )

    print(f"\nA staged plan on Verified, its outlook and the methods side by side: {1000 * seconds:.0f} ms")
    assert seconds < 0.05


def test_the_default_backtest_of_verified_takes_under_90_seconds():
    backtest, seconds, megabytes = in_new_process(run_backtest, verified_trials())

    print(f"\nBacktest of Verified, {backtest.pairs} pairs: {seconds:.0f} s, {megabytes:.0f} MB")
    assert backtest.pairs == 150
    assert seconds < 90
