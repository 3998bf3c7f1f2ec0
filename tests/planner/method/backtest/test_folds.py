from dataclasses import replace

import numpy as np
import pytest

from evalsvc.ops.demo.benchmark import generate_benchmark
from planner.method.backtest.arms import HeldOut
from planner.method.backtest.folds import adjacent_efforts, fit_fold, models_of
from planner.method.backtest.plans import FoldPlanner
from planner.method.trials import TaskTrials, Trials
from tests.planner.method.snapshots import ragged_trials

TRIALS = generate_benchmark(tasks=12, models=4, efforts=3).trials()


def scrambled(trials, configurations):
    """Those configurations get other scores, costs, full scores and numbers of runs, and a task of their own."""
    rng = np.random.default_rng(0)
    new = np.repeat(configurations, 7)

    def with_new_runs(task):
        kept = ~np.isin(task.configuration, configurations)
        columns = zip((task.configuration, task.score, task.cost), (new, *rng.random((2, len(new)))), strict=True)
        return TaskTrials.of(task.name, *(np.concatenate((old[kept], added)) for old, added in columns))

    full = trials.full_scores.copy()
    full[configurations] = rng.random(len(configurations))
    tasks = (*trials.tasks, TaskTrials.of("zz-new", [], [], []))
    return replace(trials, full_scores=full, tasks=tuple(map(with_new_runs, tasks)))


def everything_fitted(trials, held_out):
    """The ranking with its cost shares, and the plans with their scales, weights and shrinkage, at fixed prices."""
    fold, cells = fit_fold(trials, held_out, seed=0), HeldOut.of(TRIALS, held_out[0]).cells
    plans = [
        list(FoldPlanner(fold).plans(method, cells, [2.0, 50.0], 1, 2, np.random.default_rng(0)))
        for method in ("random", "correlation", "information")
    ]
    assert all(at_budget for of_method in plans for at_budget in of_method)
    return fold.ranking, fold.min_runs, fold.pass_or_fail, plans


@pytest.mark.parametrize("model", list(models_of(TRIALS)))
def test_nothing_leaks_from_the_held_out_model_into_its_fold(model):
    models = models_of(TRIALS)
    held_out = models.pop(model)
    fitted = everything_fitted(TRIALS, held_out)

    assert everything_fitted(scrambled(TRIALS, held_out), held_out) == fitted
    assert everything_fitted(scrambled(TRIALS, models.popitem()[1]), held_out) != fitted


def test_random_tasks_are_scored_the_way_the_full_score_is():
    partial = [np.mean([task.cell(at).mean for task in TRIALS.tasks]) for at in range(len(TRIALS.configurations))]

    assert fit_fold(TRIALS, [0], seed=0).pass_or_fail
    assert not fit_fold(replace(TRIALS, full_scores=np.array(partial)), [0], seed=0).pass_or_fail


@pytest.mark.parametrize(
    ("full_scores", "pairs"),
    [
        ({"high": 0.5, "low": 0.2, "max": 0.4, "medium": 0.3}, [(1, 3), (3, 0), (0, 2)]),
        ({"16k": 0.5, "4k": 0.2, "8k": 0.4}, [(1, 2), (2, 0)]),
        ({"high": 0.5, "low": 0.5}, []),
        ({"n/a": 0.5}, []),
    ],
)
def test_pairs_are_neighbouring_efforts_that_differ(full_scores, pairs):
    trials = Trials(tuple(f"m::{effort}" for effort in full_scores), np.array(list(full_scores.values())), ())

    assert adjacent_efforts(trials, list(range(len(full_scores)))) == pairs


def test_a_folds_cells_equal_those_summed_afresh():
    for task in fit_fold(ragged_trials(0), [0, 4], seed=0).training.tasks:
        np.testing.assert_equal(vars(task.cells), vars(replace(task).cells))
