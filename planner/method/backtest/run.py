"""Holds models out, and reports each method, budget and test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalsvc.contract.trials import BacktestRow, StagedBacktestRow
from evalsvc.contract.verdict import TestName
from planner.method.backtest.arms import HeldOut
from planner.method.backtest.folds import fit_fold
from planner.method.backtest.notes import notes_on
from planner.method.backtest.pairs import HeldOutModels, Schedule, schedule
from planner.method.backtest.plans import FoldPlanner
from planner.method.backtest.request import (
    DEFAULT_BUDGET_SHARES,
    METHODS,
    NEEDS,
    STAGED_CAP,
    TESTS,
    Method,
    check_backtestable,
    check_request,
    usable_tests,
)
from planner.method.backtest.result import Backtest
from planner.method.backtest.scenario import MARGIN, SampleSizes
from planner.method.backtest.simulation import Simulation
from planner.method.backtest.staged import StagedTally
from planner.method.backtest.summary import Tally, model_weights, power_at_true_level
from planner.method.common import TOLERANCE, Floats, Progress, no_progress
from planner.method.stages import STAGES
from planner.method.trials import Trials


def run_backtest(
    trials: Trials,
    *,
    methods: Sequence[Method] = METHODS,
    budget_shares: Sequence[float] = DEFAULT_BUDGET_SHARES,
    held_out: HeldOutModels | None = None,
    seed: int = 0,
    level_offset: float | None = None,
    progress: Progress = no_progress,
) -> Backtest:
    """Rows are ordered by method, budget and test, the default first. Asking for more rows changes no other row.

    Without `held_out`, each model takes a turn. `level_offset` aims every `targeted` plan that much too high.
    """
    check_request(methods, budget_shares, seed)
    check_backtestable(trials)
    plan, min_runs = schedule(trials, held_out, seed), trials.commonest_cell_size()
    usable = [method for method in METHODS if method in methods and (method != "information" or min_runs > 1)]
    models, done, pass_or_fail = plan.model_numbers, 0, 0
    total = len(models) + 2 * len(plan.pairs)
    simulation = Simulation(
        task_places={task.name: place for place, task in enumerate(trials.tasks)},
        methods=usable,
        budget_shares=sorted(set(budget_shares)),
        effort=SampleSizes.for_size(len(trials.tasks), total, repeated=trials.has_repeats),
        seed=seed,
        level_offset=level_offset,
    )

    def keep_alive(_: float = 0.0) -> None:
        progress(done / total)

    for buyer, baseline, candidate in replays(trials, plan, seed=seed, progress=keep_alive):
        for _ in simulation.compare(models[baseline.index], buyer, baseline, candidate):
            keep_alive()
        done, pass_or_fail = done + 1, pass_or_fail + buyer.fold.pass_or_fail

    weights = model_weights(len(plan.models), seed)
    gaps = [abs(trials.full_scores[one] - trials.full_scores[other]) for one, other in plan.pairs]
    backtest = Backtest(
        models=len(plan.models),
        configurations=len(models),
        held_out=tuple(plan.models) if plan.together else (),
        pairs=len(plan.pairs),
        pairs_across_models=len(plan.across_models),
        pairs_beyond_margin=sum(1 for gap in gaps if gap > MARGIN + TOLERANCE),
        margin=MARGIN,
        min_runs=min_runs,
        random_pass_or_fail=2 * pass_or_fail >= total,
        simulations=simulation.effort.simulations,
        rows=tuple(
            _row(method, share, test, simulation.tallies[method, share, test], weights)
            for method in usable
            for share in simulation.budget_shares
            for test in usable_tests(method, min_runs)
        ),
        staged_rows=tuple(_staged_row(method, tally, weights) for method, tally in simulation.staged.items()),
    )
    backtest = replace(backtest, notes=tuple(notes_on(backtest, trials, methods)))
    progress(1.0)
    return backtest


def replays(
    trials: Trials, plan: Schedule, *, seed: int, progress: Progress = no_progress
) -> Iterator[tuple[FoldPlanner, HeldOut, HeldOut]]:
    """A baseline, a candidate, and a buyer that has seen neither: for no change, and for each pair both ways."""
    for turn in plan.turns():
        buyer = FoldPlanner(fit_fold(trials, turn.held_out, seed=seed, progress=progress))
        runs = {index: HeldOut.of(trials, index) for index in turn.held_out}
        for baseline, candidate in turn.scenarios:
            yield buyer, runs[baseline], runs[candidate]


def _row(method: Method, share: float, test: TestName, tally: Tally, weights: Floats) -> BacktestRow:
    tasks = tally.tasks.estimate(weights)
    return BacktestRow(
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
        wrong_signs=tally.wrong_signs.estimate(weights),
        false_no_worse=tally.false_no_worse.estimate(weights),
        difference_ratio=tally.difference.estimate(weights),
        **tally.breakage.estimates(weights),
    )


def _staged_row(method: Method, tally: StagedTally, weights: Floats) -> StagedBacktestRow:
    figures = {name: ratio.estimate(weights) for name, ratio in vars(tally).items() if name != "breakage"}
    figures |= tally.breakage.estimates(weights)
    return StagedBacktestRow(method=method, budget_share=STAGED_CAP, stages=STAGES, **figures)
