from dataclasses import replace

import numpy as np
import pytest

from evalsvc.refusal import Refusal
from planner.method.search import SearchRequest, enumeration, loop, run_search, weights
from tests.planner.method.search import cases
from tests.shared_data import deepswe_trials, expected


@pytest.fixture(scope="module")
def small_cases():
    drawn = (cases.small_case(seed) for seed in range(300))
    return [(tasks, request, cases.brute_force(tasks, request)) for tasks, request in drawn]


def search_and_verify(tasks, request, optimum):
    """The plan meets the request and is worth what it says; the ceiling and the claim of optimality are true."""
    result = run_search(cases.trials_of(tasks), request)
    terms = cases.eligible_terms(tasks, request)
    repetitions = {task.task: task.repetitions for task in result.tasks}
    plan = np.array([[repetitions.get(name, 0) for name in terms]])
    (detectability,), (cost,) = cases.score_plans(terms, plan)
    assert set(repetitions) <= set(terms) and cases.allowed(terms, request, plan).all()
    assert set(repetitions.values()) <= set(range(2, request.max_repetitions + 1))
    assert (result.detectability, result.cost_usd) == pytest.approx((detectability, cost), rel=1e-9, abs=1e-9)
    assert result.states <= request.state_limit
    assert result.ceiling >= optimum * (1 - 1e-9) - 1e-9
    if result.optimal:
        assert result.detectability == pytest.approx(optimum, rel=1e-9, abs=1e-9)
        assert (result.ceiling, result.gap) == (result.detectability, 0)
    else:
        assert result.gap == pytest.approx(1 - result.detectability / result.ceiling) and result.gap > 0
        assert "not_proven" in [warning.code for warning in result.warnings]
    return result


def feasible(small_cases):
    return [case for case in small_cases if case[2] is not None]


def test_equals_brute_force(small_cases):
    results = [search_and_verify(*case) for case in feasible(small_cases)]
    assert all(result.optimal for result in results)
    assert len(results) > 200
    assert sum(result.difference > 0 for result in results) > 80
    assert sum(result.difference < 0 for result in results) > 80
    assert sum(any(task.pooled_variance for task in result.tasks) for result in results) > 40


def test_refuses_what_brute_force_cannot_meet(small_cases):
    constraints = set()
    for tasks, request, optimum in small_cases:
        if optimum is None:
            with pytest.raises(Refusal) as refused:
                run_search(cases.trials_of(tasks), request)
            constraints.add(refused.value.facts["constraint"])
    assert constraints == {"budget_usd", "min_tasks", "require"}


@pytest.mark.parametrize("state_limit", [1, 10, 100])
def test_a_search_cut_short_keeps_a_true_ceiling(small_cases, state_limit):
    proven = [
        search_and_verify(tasks, replace(request, state_limit=state_limit), optimum).optimal
        for tasks, request, optimum in feasible(small_cases)[:100]
    ]
    assert state_limit == 100 or not all(proven)


@pytest.mark.parametrize("state_limit", [10, 100, 50_000])
def test_poor_weights_cost_states_but_not_truth(small_cases, state_limit, monkeypatch):
    """Good weights leave little to enumerate, so this is what puts the enumeration to work."""
    monkeypatch.setattr(weights, "ROUNDS", 2)
    monkeypatch.setattr(loop, "MOST_REFINEMENTS", 0)
    monkeypatch.setattr(loop, "FIRST_PATIENCE", 8)
    monkeypatch.setattr(enumeration, "CHILDREN_AT_ONCE", 64)
    proven = [
        search_and_verify(tasks, replace(request, state_limit=state_limit), optimum).optimal
        for tasks, request, optimum in feasible(small_cases)[:100]
    ]
    assert all(proven) == (state_limit == 50_000)


def test_branching_on_tasks_loses_no_plan(small_cases, monkeypatch):
    monkeypatch.setattr(weights, "ROUNDS", 4)
    monkeypatch.setattr(loop, "FIRST_PATIENCE", 1)
    monkeypatch.setattr(loop, "VISITS_BEFORE_BRANCHING", 1)
    monkeypatch.setattr(loop, "WIDE", np.inf)
    monkeypatch.setattr(loop, "MOST_REFINEMENTS", 12)
    assert all(search_and_verify(*case).optimal for case in feasible(small_cases)[:50])


def test_a_search_that_runs_out_of_room_claims_no_proof(monkeypatch):
    monkeypatch.setattr(enumeration, "MOST_HELD", 2)
    trials, request = cases.subset_sum(16)
    cramped = run_search(trials, replace(request, state_limit=20))
    monkeypatch.undo()
    assert not cramped.optimal and cramped.ceiling >= run_search(trials, request).detectability


def test_reaches_and_proves_every_expected_optimum():
    trials = deepswe_trials()
    for case in expected("searches"):
        result = run_search(trials, SearchRequest(**case["request"], chance_checks=0))
        assert result.detectability == pytest.approx(case["detectability"], rel=1e-7), case["request"]
        assert result.optimal and result.eligible_count == case["eligible"], case["request"]


@pytest.mark.parametrize("state_limit", [1, 10])
def test_ceilings_on_the_hard_expected_cases(state_limit):
    for case in expected("searches"):
        if case["kind"] == "hard":
            request = SearchRequest(**case["request"], state_limit=state_limit, chance_checks=0)
            result = run_search(deepswe_trials(), request)
            assert result.ceiling >= case["detectability"] * (1 - 1e-7)
            assert not result.optimal or result.detectability == pytest.approx(case["detectability"], rel=1e-7)


@pytest.mark.parametrize("price_spread", [0, 0.7])
def test_proves_pass_or_fail_benchmarks_despite_their_ties(price_spread):
    trials = cases.benchmark(300, tests=1, price_spread=price_spread)
    for budget in (17.99, 101, 333):
        assert run_search(trials, SearchRequest("a", "b", budget, min_tasks=8, chance_checks=0)).optimal


def test_configurations_that_do_not_differ_at_all_get_the_cheapest_plan():
    tasks = {f"t{index:02}": (index + 1.0, [0.2, 0.5 + index / 100], [0.2, 0.5 + index / 100]) for index in range(40)}
    result = run_search(cases.trials_of(tasks), SearchRequest("a", "b", 1e300, chance_checks=0))
    assert (result.detectability, result.optimal, result.cost_usd) == (0, True, 12)
