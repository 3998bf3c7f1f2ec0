import functools
from dataclasses import replace

import numpy as np
import pytest

from evalsvc.ops.demo.benchmark import generate_benchmark
from evalsvc.refusal import Refusal
from planner.method.fit.published import published_score
from planner.method.fit.ranking import RankedTask, rank_tasks
from planner.method.select.prices import RealPrices, reprice
from planner.method.select.scales import measure_of
from planner.method.select.scan import scan
from planner.method.trials import Cell
from tests.planner.method.snapshots import by_name, cells_of
from tests.shared_data import deepswe_trials, expected


def record(task, **fields):
    fit = {"intercept": 0, "slope": 1, "residual_variance": 0.01, "calibrated_problem": None}
    ranks = {"a": 0, "b": 1, "run_variance": 0.1, "within_variance": 0.05, "precision": 10, "rank_problem": None}
    return RankedTask(**{"task": task, "complete_cells": 9, "cost_share": 0.25} | fit | ranks | fields)


def cell(cost, mean=0.5, runs=4):
    return Cell(runs, mean, 0.1, cost)


def walk_over(prices, **options):
    return scan([record(task) for task in prices], {t: cell(p) for t, p in prices.items()}, min_runs=4, **options)


@functools.cache
def deepswe_ranking():
    return rank_tasks(deepswe_trials(), draws=200_000)


def test_deepswe_plans_match_the_reference():
    trials, cases = deepswe_trials(), expected("plans")
    assert {case["request"].get("method") for case in cases} == {None, "information"}
    for case in cases:
        request = dict(case["request"])
        configuration = request.pop("configuration")

        walk = scan(deepswe_ranking(), cells_of(trials, configuration), min_runs=4, **request)
        chosen = {task.name: task for task in trials.tasks if task.name in walk.prices}
        measure = measure_of(walk, chosen, trials.full_scores, min_runs=4)

        assert [task.name for task in measure.tasks] == list(case["tasks"])
        assert {task.name: task.weight for task in measure.tasks} == pytest.approx(case["tasks"], abs=1e-6)
        assert walk.estimated_cost_usd == pytest.approx(case["estimated_cost_usd"], abs=1e-6)
        score = published_score(measure, chosen, trials.configurations.index(configuration))
        assert score == pytest.approx(case["published_score"], abs=1e-6)


def test_default_draws_buy_the_eight_task_plan():
    trials = deepswe_trials()

    walk = scan(rank_tasks(trials), cells_of(trials, "gpt-5-6-luna::low"), min_runs=4, budget_usd=0.65)

    assert set(walk.prices) == set(expected("plans")[0]["tasks"])


def test_the_walk_passes_a_dear_task_and_takes_a_later_one_that_just_fits():
    walk = walk_over({"a": 0.05, "b": 0.2, "c": 0.1, "d": 0.0004}, budget_usd=0.3, repetitions=2)

    assert [(step.task, step.taken, step.total_usd) for step in walk.steps] == [
        ("a", True, 0.1),
        ("b", False, 0.1),
        ("c", True, pytest.approx(0.3)),
        ("d", False, pytest.approx(0.3)),
    ]
    assert [step.detail for step in walk.skipped] == [
        "It costs $0.40, and $0.20 is left.",
        "It costs $0.0008, and $0.00 is left.",
    ]


def test_every_skipped_task_has_its_reason():
    special = {"unranked": {"unranked": "Too few."}, "unusable_fit": {"calibrated_problem": "Flat."}}
    skipped = ["excluded", "defect", "unranked", "unusable_fit", "incomplete_cell", "no_price", "no_headroom"]
    names = [*skipped, "over_budget", "taken", "max_tasks"]
    cells = dict.fromkeys(names, cell(1.0, mean=0.9)) | {
        "incomplete_cell": cell(1.0, runs=3),
        "no_price": cell(None),
        "no_headroom": cell(1.0, mean=0.91),
        "over_budget": cell(9.0),
    }

    walk = scan(
        [record(name, **special.get(name, {})) for name in names],
        cells,
        min_runs=4,
        budget_usd=5,
        max_tasks=1,
        min_headroom=0.1,
        exclude=["excluded"],
        defects=["defect", "of-another-snapshot"],
    )

    assert [step.reason or "taken" for step in walk.steps] == names
    assert all(step.detail for step in walk.skipped)


def test_without_a_budget_prices_are_not_needed():
    walk = walk_over({"a": 1.0, "b": None, "c": 1.0}, max_tasks=2)

    assert (walk.prices, walk.estimated_cost_usd) == ({"a": 1.0, "b": None}, None)


def test_information_orders_by_precision_per_cost_and_smooths_prices():
    ranking = [
        record("dear", precision=30, cost_share=0.5),
        record("unpriced", precision=20, cost_share=0.25),
        record("cheap", precision=20, cost_share=0.125),
        record("falling", precision=None, rank_problem="Falls.", cost_share=0.125),
    ]
    cells = {"dear": cell(2.0), "unpriced": cell(None), "cheap": cell(3.0), "falling": cell(1.0, runs=1)}

    walk = scan(ranking, cells, min_runs=4, method="information", budget_usd=100)

    assert [step.task for step in walk.steps] == ["cheap", "unpriced", "dear", "falling"]
    # The priced tasks cost 6 and have 0.75 of the shares, so a whole pass costs 8.
    assert walk.prices == {"cheap": (3 + 1) / 2, "dear": (2 + 4) / 2}


def test_real_prices_replace_or_scale_published_ones_and_keep_the_order():
    real = RealPrices({"b": 5.0, "c": 0.5}, cost_ratio=3.0)

    walk = walk_over({"a": 1.0, "b": 1.0, "c": None, "d": None}, budget_usd=4, prices_from=real)

    assert [(step.price_usd, step.reason) for step in walk.steps] == [
        (3.0, None),
        (5.0, "over_budget"),
        (0.5, None),
        (None, "no_price"),
    ]
    assert reprice({"a": 1.0, "b": 1.0}, RealPrices({"a": 2.0, "b": 0.0}, None)) == {"a": 2.0, "b": 1.0}


@pytest.mark.parametrize("price", [0.1, 0.0123456, 3.0, 2e-6])
def test_a_budget_that_buys_nothing_is_told_one_that_does(price):
    prices = {"dear": 50.0, "cheap": price}
    with pytest.raises(Refusal, match="runs cheap 3 times") as refusal:
        walk_over(prices, budget_usd=price, repetitions=3)
    least = refusal.value.facts["least_budget_usd"]

    assert (refusal.value.status, refusal.value.code) == (422, "infeasible")
    assert least == pytest.approx(3 * price, abs=1e-4)
    assert list(walk_over(prices, budget_usd=least, repetitions=3).prices) == ["cheap"]


def test_when_no_budget_would_do_the_causes_are_counted():
    with pytest.raises(Refusal, match=r"2 without a price, 1 excluded\. Give max_tasks") as refusal:
        walk_over({"a": None, "b": None, "c": 1.0}, budget_usd=9, exclude=["c"])

    assert (refusal.value.code, refusal.value.facts["least_budget_usd"]) == ("infeasible", None)


def test_a_misspelt_exclusion_is_refused_not_ignored():
    with pytest.raises(Refusal, match="Did you mean retry-backoff"):
        walk_over({"retry-backoff": 1.0}, budget_usd=9, exclude=["retry-backof"])


def test_information_refuses_single_runs():
    with pytest.raises(Refusal, match="min_runs of 2 or more"):
        scan([record("a")], {"a": cell(1.0)}, min_runs=1, method="information", max_tasks=1)


@pytest.mark.parametrize("method", ["correlation", "information"])
def test_a_plan_stays_within_its_budget_and_leaves_nothing_that_would_fit(method):
    trials, rng = generate_benchmark().trials(), np.random.default_rng(0)
    ranking = rank_tasks(trials, draws=200)
    for configuration in trials.configurations:
        budget, repetitions = rng.uniform(5, 30), int(rng.integers(1, 4))

        cells = cells_of(trials, configuration)
        walk = scan(ranking, cells, min_runs=4, method=method, budget_usd=budget, repetitions=repetitions)

        left = budget - repetitions * sum(walk.prices.values())
        assert walk.estimated_cost_usd == pytest.approx(budget - left)
        assert left >= 0
        assert all(step.price_usd * repetitions > left for step in walk.skipped if step.reason == "over_budget")


def test_the_rank_scale_returns_the_full_score_on_average_and_shrinks_by_its_precision():
    trials = generate_benchmark().trials()
    tasks, full = by_name(trials), trials.full_scores
    cells = cells_of(trials, trials.configurations[0])
    walk = scan(rank_tasks(trials, draws=1), cells, min_runs=4, method="information", max_tasks=9)

    measure = measure_of(walk, tasks, full, min_runs=4)

    line = np.polyfit(full, [published_score(measure, tasks, at) for at in range(len(full))], 1)
    assert line == pytest.approx([1, 0], abs=1e-9)
    noise = 1 / sum(record.precision for record in walk.chosen)
    assert measure.shrinkage.gain == pytest.approx(np.var(full, ddof=1) / (np.var(full, ddof=1) + noise))
    assert measure.shrinkage.mean_full_score == pytest.approx(full.mean())
    assert measure_of(replace(walk, method="correlation"), tasks, full, min_runs=4).shrinkage is None
