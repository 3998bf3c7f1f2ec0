"""Holds out each model in turn, and reports each method, budget and test."""

from collections.abc import Sequence
from dataclasses import replace

from planner.method.backtest.arms import HeldOut
from planner.method.backtest.folds import adjacent_efforts, fit_fold, models_of
from planner.method.backtest.notes import notes_on
from planner.method.backtest.plans import Buyer
from planner.method.backtest.request import (
    DEFAULT_BUDGET_SHARES,
    METHODS,
    NEEDS,
    TESTS,
    Method,
    check_backtestable,
    check_request,
)
from planner.method.backtest.result import Backtest, Row
from planner.method.backtest.simulation import MARGIN, Effort, Simulation
from planner.method.backtest.summary import Tally, model_weights, power_at_true_level
from planner.method.common import TOLERANCE, Floats, Progress, no_progress
from planner.method.measure import TestName
from planner.method.trials import Trials


def run_backtest(
    trials: Trials,
    *,
    methods: Sequence[Method] = METHODS,
    budget_shares: Sequence[float] = DEFAULT_BUDGET_SHARES,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Backtest:
    """Rows are ordered by method, budget and test, the default first. Asking for more rows changes no other row."""
    check_request(methods, budget_shares, seed)
    check_backtestable(trials)
    models = list(models_of(trials).values())
    pairs = [adjacent_efforts(trials, configurations) for configurations in models]
    all_pairs = [pair for of_model in pairs for pair in of_model]
    configuration_count = sum(map(len, models))
    scenario_count = configuration_count + 2 * len(all_pairs)
    min_runs = trials.commonest_cell_size()
    simulation = Simulation(
        task_places={task.name: place for place, task in enumerate(trials.tasks)},
        methods=[method for method in METHODS if method in methods and (method != "information" or min_runs > 1)],
        budget_shares=sorted(set(budget_shares)),
        effort=Effort.for_size(len(trials.tasks), scenario_count),
        seed=seed,
    )

    done = pass_or_fail_folds = 0

    def keep_alive(_: float = 0.0) -> None:
        progress(done / scenario_count)

    for model, (configurations, adjacent) in enumerate(zip(models, pairs, strict=True)):
        buyer = Buyer(fit_fold(trials, configurations, seed=seed, progress=keep_alive))
        pass_or_fail_folds += buyer.fold.pass_or_fail
        held_out = {index: HeldOut.of(trials, index) for index in configurations}
        scenarios = [(index, index) for index in configurations] + adjacent + [pair[::-1] for pair in adjacent]
        for baseline, candidate in scenarios:
            for _ in simulation.compare(model, buyer, held_out[baseline], held_out[candidate]):
                keep_alive()
            done += 1

    weights = model_weights(len(models), seed)
    rows = tuple(
        _row(method, share, test, simulation.tallies[method, share, test], weights)
        for method in simulation.methods
        for share in simulation.budget_shares
        for test in TESTS[method]
        if NEEDS[test].for_one_arm <= min_runs
    )
    gaps = [abs(trials.full_scores[low] - trials.full_scores[high]) for low, high in all_pairs]
    backtest = Backtest(
        models=len(models),
        configurations=configuration_count,
        pairs=len(all_pairs),
        pairs_beyond_margin=sum(1 for gap in gaps if gap > MARGIN + TOLERANCE),
        margin=MARGIN,
        min_runs=min_runs,
        random_pass_or_fail=2 * pass_or_fail_folds >= len(models),
        simulations=simulation.effort.simulations,
        rows=rows,
    )
    backtest = replace(backtest, notes=tuple(notes_on(backtest, trials, methods)))
    progress(1.0)
    return backtest


def _row(method: Method, share: float, test: TestName, tally: Tally, weights: Floats) -> Row:
    tasks = tally.tasks.estimate(weights)
    return Row(
        method=method,
        budget_share=share,
        test=test,
        default_test=test == TESTS[method][0],
        repetitions=NEEDS[test].repetitions,
        configurations=tally.error.count,
        tasks=tasks.value if tasks else None,
        error=tally.error.estimate(weights),
        false_positives=tally.null.significant(weights),
        power=tally.pairs.significant(weights),
        power_at_true_level=power_at_true_level(tally.null, tally.pairs, weights),
        false_no_worse=tally.false_no_worse.estimate(weights),
        difference_ratio=tally.difference.estimate(weights),
    )
