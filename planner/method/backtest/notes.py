"""Says what a backtest could not measure, and which of its rates are too high."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalsvc.contract.notice import Notice
from evalsvc.contract.trials import BacktestRow
from evalsvc.contract.verdict import ALPHA
from evalsvc.refusal import listing
from planner.method.backtest.pairs import ENOUGH_PAIRS
from planner.method.backtest.request import MIN_MODELS, NEEDS, TESTS, Method
from planner.method.backtest.result import Backtest
from planner.method.trials import Trials

# For each rate: its name in a sentence, the most that is tolerated, and the way out.
RATE_LIMITS = {
    "false_positives": (
        "false positives",
        0.06,
        "Decide with the exact test, which keeps to 5% but for the simulation's own noise.",
    ),
    "false_no_worse": (
        "false no_worse findings",
        ALPHA,
        "Use a method whose estimated ÷ true difference is near 1, with its default test.",
    ),
}


def notes_on(backtest: Backtest, trials: Trials, methods: Sequence[Method]) -> Iterator[Notice]:
    yield from _too_few_runs(backtest.min_runs, methods)
    yield from _too_few_pairs(backtest)
    yield from _unpriced(trials)
    yield from _missing_plans(backtest)
    yield from _high_rates(backtest.rows)


def _too_few_runs(min_runs: int, methods: Sequence[Method]) -> Iterator[Notice]:
    if min_runs == 1:
        yield Notice(
            "one_run_per_cell",
            "Most cells have one run, so a configuration cannot be compared with itself: false positives and power at "
            "a true 5% level are not measured, nor are the information method and the transferred and observed "
            "tests, which need repeated runs. The run that is replayed also defines the true difference, which "
            "flatters power, most at large budgets. For the rest, import 4 runs of each task and configuration.",
        )
        return
    for test, needs in NEEDS.items():
        if needs.for_both_arms > min_runs and any(test in TESTS[method] for method in methods):
            lost = "it is left out" if needs.for_one_arm > min_runs else "its false positives are not measured"
            yield Notice(
                "too_few_runs",
                f"Checking the {test} test takes {needs.for_both_arms} runs of a cell, and most have {min_runs}, "
                f"so {lost}.",
            )


def _too_few_pairs(backtest: Backtest) -> Iterator[Notice]:
    if not backtest.pairs:
        yield Notice(
            "no_pairs",
            "No model has two configurations with different full scores, and no two models lie 3 to 10 points apart, "
            "so power, false no_worse and the estimated difference are not measured. Import more configurations"
            f"{', or hold out more models' if backtest.held_out else ''}.",
        )
    elif not backtest.pairs_beyond_margin:
        yield Notice(
            "no_pairs_beyond_margin",
            f"No pair is more than {100 * backtest.margin:g} points apart, so false no_worse is not measured.",
        )
    if across := backtest.pairs_across_models:
        yield Notice(
            "pairs_across_models",
            f"Fewer than {ENOUGH_PAIRS} pairs are of one model, so {across} of the {backtest.pairs} pairs are two "
            "models that lie 3 to 10 points apart, with both held out.",
        )
    figures = (figure for row in backtest.rows for figure in (row.error, row.power, row.false_no_worse))
    if any(figure and figure.interval is None for figure in figures):
        yield Notice("few_models", f"A figure that rests on fewer than {MIN_MODELS} models has no interval.")


def _unpriced(trials: Trials) -> Iterator[Notice]:
    priced = np.concatenate([task.cells.configuration[task.cells.mean_cost > 0] for task in trials.tasks])
    if unpriced := len(trials.configurations) - len(np.unique(priced)):
        yield Notice(
            "unpriced",
            f"{unpriced} of {len(trials.configurations)} configurations have no costs, "
            "so for them a budget is a share of the tasks.",
        )


def _missing_plans(backtest: Backtest) -> Iterator[Notice]:
    short = [row for row in backtest.rows if row.default_test and row.configurations < backtest.configurations]
    for method in dict.fromkeys(row.method for row in short):
        yield Notice(
            "no_plan",
            f"At {_budgets([row for row in short if row.method == method])} of a pass, the {method} method found no "
            "task for some configurations, for want of budget, complete cells or a usable fit. "
            "Those rows cover the others, and count them.",
        )


def _high_rates(rows: Sequence[BacktestRow]) -> Iterator[Notice]:
    for rate, (name, limit, way_out) in RATE_LIMITS.items():
        high = [row for row in rows if (figure := getattr(row, rate)) and figure.value > limit]
        for method, test in dict.fromkeys((row.method, row.test) for row in high):
            these = [row for row in high if (row.method, row.test) == (method, test)]
            worst = max(getattr(row, rate).value for row in these)
            yield Notice(
                f"high_{rate}",
                f"With {method} tasks, the {test} test gave more than {limit:.0%} {name} at {_budgets(these)} "
                f"of a pass, and at worst {worst:.1%}. {way_out}",
            )


def _budgets(rows: Sequence[BacktestRow]) -> str:
    return listing(f"{100 * row.budget_share:g}%" for row in rows)
