"""The backtest's batched tests must say what the product's own comparison says."""

from dataclasses import replace

import numpy as np
import pytest

from evalsvc.ops.demo.benchmark import generate_benchmark
from planner.method.backtest.arms import Arms, HeldOut
from planner.method.backtest.folds import passes
from planner.method.backtest.request import NEEDS, TESTS
from planner.method.backtest.verdicts import Comparisons
from planner.method.compare import Arm, Context, Result, compare_arms
from planner.method.fit.ranking import rank_tasks
from planner.method.measure import LinearScale, Measure, MeasuredTask, Rules, equal_measure
from planner.method.select.bank import Request
from planner.method.select.scales import measure_of
from planner.method.select.scan import scan
from planner.method.select.selection import select
from planner.method.trials import Cell
from tests.planner.method.snapshots import bank_of, by_name

TRIALS = generate_benchmark().trials()
RANKING = rank_tasks(TRIALS, draws=200)
MARKET = bank_of(TRIALS)


def simulated(method, tasks, repetitions, names, simulations):
    baseline, candidate = (HeldOut.of(TRIALS, TRIALS.configurations.index(f"generated-{name}")) for name in names)
    arms = Arms.draw(baseline, candidate, repetitions, simulations, np.random.default_rng(tasks))
    if method == "random":
        measure = equal_measure({task.name: repetitions for task in TRIALS.tasks[:tasks]})
        arms.baseline[:], arms.candidate[:] = passes(arms.baseline), passes(arms.candidate)
    elif method == "targeted":
        request = Request(method=method, level=baseline.full_score, max_tasks=min(tasks, 8))
        measure = select(MARKET, request).measure
        # Its first two tasks are taken twice, and the others once.
        twice = tuple(replace(task, repetitions=2) for task in measure.tasks[:2])
        measure = replace(measure, tasks=twice + measure.tasks[2:])
        arms = Arms.draw(baseline, candidate, 2, simulations, np.random.default_rng(tasks))
    else:
        walk = scan(RANKING, baseline.cells, min_runs=4, method=method, max_tasks=tasks, repetitions=repetitions)
        measure = measure_of(walk, by_name(TRIALS), TRIALS.full_scores, min_runs=4)
    places = [list(by_name(TRIALS)).index(task.name) for task in measure.tasks]
    return Comparisons.of(measure, arms.part(slice(None), np.array(places)))


def products_verdicts(batch, test, margin):
    def arm(scores, variances, spare_runs):
        names = [task.name for task in batch.measure.tasks]
        rows = zip(batch.measure.tasks, scores.tolist(), strict=True)
        results = {task.name: [Result(score) for score in row[: task.repetitions]] for task, row in rows}
        cells = {name: Cell(runs, 0.5, v, None) for name, runs, v in zip(names, spare_runs, variances, strict=True)}
        return Arm(1, results, published=cells)

    arms = batch.arms
    for at in range(len(arms.baseline)):
        baseline = arm(arms.baseline[at], arms.baseline_variance[at], arms.baseline_spare_runs)
        candidate = arm(arms.candidate[at], arms.candidate_variance[at], arms.candidate_spare_runs)
        yield compare_arms(batch.measure, Rules(test, margin), baseline, candidate, Context()).score


def assert_same_verdicts(batch, test, margin):
    verdicts = list(products_verdicts(batch, test, margin))
    p_values = batch.p_values(test)

    assert batch.difference == pytest.approx([verdict.difference for verdict in verdicts])
    assert p_values == pytest.approx([verdict.evidence.p_value if verdict.evidence else np.inf for verdict in verdicts])
    reassured = [verdict.finding in ("better", "no_worse") for verdict in verdicts]
    assert batch.reassures(test, p_values, margin).tolist() == reassured
    predicts = batch.measure.shrinkage or batch.measure.target_level
    estimates = [v.baseline_predicted_full_score if predicts else v.baseline for v in verdicts]
    assert batch.baseline_estimate() == pytest.approx(estimates)
    return reassured


@pytest.mark.parametrize(("method", "test"), [(method, test) for method, tests in TESTS.items() for test in tests])
def test_p_values_and_findings_equal_the_products(method, test):
    reassured = []
    for tasks, names, margin in [
        (2, ("condor::xhigh", "condor::high"), 0.05),
        (6, ("wren::low", "condor::high"), 0.05),
        (8, ("heron::high", "heron::medium"), 0.25),
        (12, ("finch::low", "finch::xhigh"), 0.05),
    ]:
        reassured += assert_same_verdicts(simulated(method, tasks, NEEDS[test].repetitions, names, 12), test, margin)

    assert set(reassured) == {True, False}


def test_drawn_deals_give_nearly_the_products_p_values():
    batch = simulated("information", 20, 1, ("heron::low", "heron::high"), 20)
    exact = np.array([verdict.evidence.p_value for verdict in products_verdicts(batch, "exact", 0.05)])

    sampling_error = np.sqrt(exact * (2 - exact) / 4096)
    assert (np.abs(batch.p_values("exact") - exact) <= 4 * sampling_error + 2 / 4096).all()


@pytest.mark.parametrize(
    ("scale", "tasks", "varying", "level", "reassured"),
    [
        ("equal", 10, 5, 0.95, True),
        ("calibrated", 10, 5, 0.95, False),
        ("calibrated", 10, 5, 0.5, True),
        ("equal", 10, 4, 0.5, False),
        ("equal", 100, 2, 0.5, False),
        ("equal", 150, 2, 0.5, True),
    ],
)
def test_blind_spots_equal_the_products(scale, tasks, varying, level, reassured):
    measure = Measure(scale, tuple(MeasuredTask(f"t{at}", 1, 1 / tasks, LinearScale()) for at in range(tasks)))
    baseline, variance, spare = np.full((1, tasks, 1), level), np.full((1, tasks), 1e-4), np.full(tasks, 3)
    candidate = baseline - 0.01 * (np.arange(tasks) < varying)[:, None]
    batch = Comparisons.of(measure, Arms(baseline, candidate, variance, variance, spare, spare))

    assert assert_same_verdicts(batch, "transferred", 0.05) == [reassured]
