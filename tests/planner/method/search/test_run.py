import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import stats

from planner.method.search import SearchRequest, run_search
from planner.method.trials import TaskTrials
from tests.planner.method.search import cases
from tests.shared_data import deepswe_trials

REQUEST = SearchRequest("a", "b", 40, chance_checks=3)


def codes(result):
    return {warning.code for warning in result.warnings}


def test_one_task_with_as_many_repetitions_as_runs_is_welchs_test():
    reference, contrast = [0.2, 0.3, 0.5, 0.6], [0.1, 0.15, 0.1, 0.2]
    trials = cases.trials_of({"only": (1.5, reference, contrast)})
    result = run_search(trials, replace(REQUEST, min_tasks=1))
    welch = stats.ttest_ind(contrast, reference, equal_var=False)
    low, high = welch.confidence_interval()
    assert (result.difference, result.threshold) == pytest.approx(((low + high) / 2, (high - low) / 2))
    assert (result.degrees_of_freedom, result.cost_usd) == pytest.approx((welch.df, 6))
    assert result.detectability == pytest.approx(-result.difference / result.threshold)
    assert "not_detectable" in codes(result)


@pytest.mark.parametrize("state_limit", [1, 50_000])
def test_the_answer_is_plain_json(state_limit):
    answer = asdict(run_search(cases.benchmark(30), replace(REQUEST, state_limit=state_limit)))
    assert json.loads(json.dumps(answer, allow_nan=False))["chance_detectability"]["checks"] == 3
    assert "np." not in repr(answer)


def test_the_order_of_rows_changes_nothing():
    trials, rng = cases.benchmark(40, tests=2, price_spread=0), np.random.default_rng(0)
    shuffled = []
    for task in trials.tasks:
        order = rng.permutation(len(task.score))
        shuffled.append(TaskTrials.of(task.name, task.configuration[order], task.score[order], task.cost[order]))
    first, second = run_search(trials, REQUEST), run_search(replace(trials, tasks=tuple(shuffled)), REQUEST)
    assert replace(first, seconds=0) == replace(second, seconds=0)


def test_given_prices_are_what_the_budget_buys():
    trials = cases.benchmark(30)
    prices = {task.name: 4 * task.cell(0).mean_cost for task in trials.tasks}
    dear, poor = run_search(trials, REQUEST, prices=prices), run_search(trials, replace(REQUEST, budget_usd=10))
    assert (dear.detectability, dear.cost_usd) == pytest.approx((poor.detectability, 4 * poor.cost_usd))
    assert dear.chance_detectability.median == pytest.approx(poor.chance_detectability.median)
    assert all(task.price_usd == prices[task.task] for task in dear.tasks)


def test_warns_of_required_tasks_without_headroom_and_of_pooled_variance():
    trials = cases.trials_of({"solved": (1, [1, 1], [0.5, 0.5], [0.4, 0.6]), "plain": (1, [0.5, 0.6], [0.1, 0.2])})
    result = run_search(trials, replace(REQUEST, min_tasks=2, require=("solved",), chance_checks=0))
    assert codes(result) == {"required_without_headroom", "pooled_variance"}
    assert all("solved" in warning.detail and "plain" not in warning.detail for warning in result.warnings)
    assert (result.chance_detectability, result.replicated_difference) == (None, None)


def test_progress_rises_to_one_and_can_cancel():
    trials, shares = cases.benchmark(30), []
    run_search(trials, REQUEST, progress=shares.append)
    assert shares == sorted(shares) and shares[0] >= 0 and shares[-1] == 1

    def cancel(share):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        run_search(trials, REQUEST, progress=cancel)


def test_a_real_difference_beats_chance_and_replicates():
    result = run_search(deepswe_trials(), SearchRequest("gpt-5-6-luna::low", "gpt-5-6-luna::high", 3))
    assert not codes(result) & {"chance_does_as_well", "chance_unknown"}
    assert result.chance_detectability.checks == 20 and result.chance_detectability.p95 < result.detectability
    assert result.replicated_difference.measured > result.replicated_difference.planned / 2 > 0


def test_no_difference_is_warned_of_and_does_not_replicate():
    results = [run_search(cases.benchmark(25, seed=seed, abilities=(0, 0)), REQUEST) for seed in range(20)]
    # The plan beats three chance searches one time in four.
    assert 10 <= sum("chance_does_as_well" in codes(result) for result in results) < 20
    replications = [result.replicated_difference for result in results]
    planned = np.mean([abs(each.planned) for each in replications])
    measured = np.mean([each.measured * np.sign(each.planned) for each in replications])
    assert abs(measured) < planned / 4


@pytest.mark.parametrize("runs", [2, 3])
def test_small_cells_are_not_halved(runs):
    result = run_search(cases.benchmark(20, runs=runs), REQUEST)
    assert result.replicated_difference is None and "not_replicated" in codes(result)


def test_says_so_when_no_deal_meets_the_request():
    # Nearly every deal moves some task's reference mean off the one value that this headroom allows.
    tasks = {f"t{index:02}": (1, [0.4, 0.6], [0.9, 0.95]) for index in range(15)}
    result = run_search(cases.trials_of(tasks), replace(REQUEST, min_tasks=15, headroom=0.5))
    assert result.chance_detectability is None and "chance_unknown" in codes(result)
