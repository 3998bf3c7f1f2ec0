import json
import math
from dataclasses import replace

import pytest

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal
from planner.method.search import SearchRequest, check_feasible, run_search
from tests.planner.method.search import cases

TRIALS = cases.trials_of(
    {
        "cheap": (1.0, [0.2, 0.6], [0.5, 0.9]),
        "middling": (2.0, [0.2, 0.6], [0.5, 0.9]),
        "costly": (10.0, [0.2, 0.6], [0.5, 0.9]),
        "solved": (0.5, [1, 1], [0.5, 0.9]),
    }
)
REQUEST = SearchRequest("a", "b", 100, min_tasks=2, chance_checks=0)


def refusal(trials=TRIALS, prices=None, **changes):
    with pytest.raises(Refusal) as refused:
        check_feasible(trials, replace(REQUEST, **changes), prices=prices)
    json.dumps(refused.value.as_json(), allow_nan=False)
    return refused.value


@pytest.mark.parametrize(
    ("changes", "least", "cause"),
    [
        ({}, 6, "min_tasks is 2"),
        ({"require": ("costly",)}, 22, "require lists 1 and min_tasks is 2"),
        ({"require": ("costly", "middling", "solved")}, 25, "(require lists 3)"),
        ({"defects": ("cheap",)}, 24, "min_tasks is 2"),
        ({"prices": {"costly": 1.5}}, 5, "min_tasks is 2"),
    ],
)
def test_a_small_budget_is_told_the_least_that_would_do(changes, least, cause):
    refused = refusal(budget_usd=1, **changes)
    assert (refused.status, refused.code) == (422, "infeasible")
    assert refused.facts == {"constraint": "budget_usd", "least_budget_usd": least}
    assert cause in refused.detail and f"${least}.00." in refused.detail


@pytest.mark.parametrize("seed", range(10))
def test_the_least_budget_does_and_any_less_does_not(seed):
    trials = cases.benchmark(20, seed=seed)
    least = refusal(trials, budget_usd=0).facts["least_budget_usd"]
    assert run_search(trials, replace(REQUEST, budget_usd=least)).cost_usd == pytest.approx(least, abs=1e-6)
    assert refusal(trials, budget_usd=least - 2e-6).facts["least_budget_usd"] == least


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        ({"min_tasks": 4}, "infeasible", "lower min_tasks to 3 or lower headroom"),
        (
            {"require": ("cheap",), "exclude": ("cheap",)},
            "infeasible",
            "cheap cannot be chosen. It is listed in exclude",
        ),
        ({"require": ("cheap",), "defects": ("cheap",)}, "infeasible", "defect list"),
        ({"require": ("chaep",)}, "unknown_task", "chaep. Did you mean cheap?"),
        ({"exclude": ("nothing",)}, "unknown_task", "exclude names"),
        ({"reference": "z"}, "unknown_configuration", "z (reference)"),
        ({"contrast": "z"}, "unknown_configuration", "z (contrast)"),
        ({"contrast": "a"}, "same_configuration", "both a"),
        ({"budget_usd": math.nan}, "invalid_request", "budget_usd"),
        ({"budget_usd": math.inf}, "invalid_request", "budget_usd"),
        ({"min_tasks": 0}, "invalid_request", "min_tasks"),
        ({"max_repetitions": 1}, "invalid_request", "max_repetitions"),
        ({"state_limit": 0}, "invalid_request", "state_limit"),
        ({"chance_checks": -1}, "invalid_request", "chance_checks"),
        ({"headroom": 0.6}, "invalid_request", "headroom"),
    ],
)
def test_other_refusals_name_their_cause(changes, code, words):
    refused = refusal(**changes)
    assert refused.code == code and words in refused.detail and "least_budget_usd" not in refused.facts


@pytest.mark.parametrize(
    ("changes", "limit"),
    [
        ({"state_limit": 5_000_001}, "search_states"),
        ({"max_repetitions": 9}, "search_repetitions"),
        ({"chance_checks": 201}, "search_chance_checks"),
        ({"state_limit": 1_000_000, "chance_checks": 19}, "search_work"),
    ],
)
def test_limits(changes, limit):
    replace(REQUEST, state_limit=1_000_000, chance_checks=18, max_repetitions=8).check_limits(Limits())
    with pytest.raises(Refusal) as refused:
        replace(REQUEST, **changes).check_limits(Limits())
    assert refused.value.facts["limit"] == limit
