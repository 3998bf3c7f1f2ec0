"""What a comparison takes from history. Its statistics are tested in tests/planner/method/compare."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.api import codes

BEFORE = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.3, 0.5]


def shifted(*shifts):
    return [score + shifts[n % len(shifts)] for n, score in enumerate(BEFORE)]


@pytest.fixture
def plan(api):
    plan = api.picked_plan(not_covered="long refactorings")
    api.baseline(api.run(plan, BEFORE, 1.0))
    return plan


def test_a_verdict_states_its_scope_and_the_baselines_age_and_never_changes(api, plan):
    with time_machine.travel(timezone.now() + timedelta(days=12, hours=1)):
        verdict = api.compare(api.run(plan, shifted(0.2), 0.5))
    assert (verdict["decision"], verdict["p_value"]) == ("adopt", 2 / 2**8)
    assert all(text in verdict["summary"] for text in ("long refactorings", "12 days"))
    assert api.get(f"comparisons/{verdict['id']}/") == verdict
    assert "tasks" not in api.list("comparisons/", run=verdict["baseline"][0])[0]


def test_a_late_cost_changes_later_comparisons_only(api, plan):
    results = [{"task": task["task"], "score": 0.5, "repetition": 1} for task in plan["tasks"]]
    run = api.post("runs/", plan=plan["id"], harness="ci", results=results)
    first = api.compare(run)
    api.post(f"runs/{run['id']}/results/", 200, results=[result | {"cost_usd": 0.5} for result in results])
    assert api.compare(run)["cost"]["finding"] == "cheaper"
    assert api.get(f"comparisons/{first['id']}/")["cost"]["finding"] == "unknown"


def test_one_large_saving_among_equal_costs_is_unresolved(api):
    plan = api.picked_plan("abcdefghijk")
    verdict = api.compare(api.run(plan, 0.6, 1.0), api.run(plan, 0.5, [50.0] + [1.0] * 10))
    assert verdict["cost"]["finding"] == "unresolved"


def test_history_adjusts_for_the_family_void_members_included(api, plan):
    runs = [api.run(plan, shifted(*shifts)) for shifts in ((0.2,), (0.2, 0.2, 0.2, 0.0), (0.1, -0.1))]
    verdicts = [api.compare(run) for run in runs]
    api.compare(runs[0])  # the same pair again is no new try
    last = api.compare(runs[2])
    api.post(f"runs/{runs[2]['id']}/void/", 200, reason="cached")
    history = api.get(f"plans/{plan['id']}/history/")
    entries = {entry["subject"]: entry for entry in history["results"]}
    shown = [
        (entries[v["id"]]["data"]["p_value"], entries[v["id"]]["holm_p_value"], entries[v["id"]]["void"])
        for v in verdicts
    ]
    assert shown == [(2 / 256, 3 * 2 / 256, False), (2 / 64, 2 * 2 / 64, False), (1.0, 1.0, True)]
    assert api.get(f"comparisons/{last['id']}/")["void"]
    assert api.get(f"comparisons/{history['last_verdict']}/")["candidate"] == [runs[0]["id"]]


def test_a_baseline_adopted_from_the_comparison_that_it_won_warns(api, plan):
    winner = api.run(plan, shifted(0.2), 1.0)
    assert "baseline_won_comparison" not in codes(api.compare(winner))
    api.baseline(winner)
    assert "baseline_won_comparison" in codes(api.compare(api.run(plan, shifted(0.1), 1.0)))


def test_a_second_look_on_a_one_round_plan_is_named(api, plan):
    first, second = api.run(plan, shifted(0.1, -0.1)), api.run(plan, shifted(0.1, 0))
    assert "repeated_look" not in codes(api.compare(first)) + codes(api.compare(first))
    (warning,) = [w for w in api.compare([first, second])["warnings"] if w["code"] == "repeated_look"]
    assert "look 2" in warning["detail"]


def test_a_plan_with_rounds_continues_until_it_knows(api):
    plan = api.picked_plan(rounds=4)
    before = [api.run(plan, shifted(n / 100), 1 + n / 10) for n in range(2)]
    after = [api.run(plan, shifted(0.2 + n / 100), 1 + n / 10) for n in range(2)]
    first, second = api.compare(after[0], before[0]), api.compare(after, before)
    assert (first["decision"], first["look"]["number"], second["decision"]) == ("continue", 1, "adopt")
    assert "repeated_look" not in codes(second)


def test_shopping_for_rules_warns(api, plan):
    api.compare(api.run(plan, shifted(0.1)))
    lax = api.picked_plan(name="lax", margin=0.2)
    assert "other_rules" in codes(api.compare(api.run(lax, shifted(0.1)), api.run(lax, BEFORE)))


def test_each_arms_errors_and_a_changed_model_are_shown(api, plan):
    def run(model, *more):
        results = [{"task": task["task"], "score": 0.5, "model": model} for task in plan["tasks"]]
        return api.post("runs/", plan=plan["id"], harness="ci", results=[*results, *more])

    arms = run("new", {"task": "a", "error": "AgentCrashError", "cost_usd": 3}), run("old")
    assert api.compare(*arms, 409)["code"] == "model_differs"
    assert "model_differs" not in codes(api.compare(run("provider/old"), arms[1]))
    verdict = api.compare(*arms, accept=["model_differs"])
    assert verdict["errors"]["candidate"] == {
        "count": 1,
        "not_counted": 1,
        "cost_usd": 3,
        "types": {"AgentCrashError": 1},
    }
    assert verdict["errors"]["baseline"]["count"] == 0
    assert codes(verdict) == ["model_differs"]


def test_a_family_and_its_candidates_stay_the_same_as_runs_are_added(api, plan):
    (first,) = api.list("runs/")
    candidate = api.run(plan, shifted(0.2))
    for run in (candidate, api.run(plan, shifted(0.1, -0.1))):
        api.compare(run)
    verdict = api.compare([candidate, api.run(plan, shifted(0.21))], [first, api.run(plan, shifted(0.01))])
    entry = api.get(f"plans/{plan['id']}/history/")["results"][0]
    assert entry["holm_p_value"] == pytest.approx(2 * verdict["p_value"])


def test_falling_back_past_a_void_adopted_baseline_is_refused_unless_accepted(api, plan):
    adopted = api.run(plan, shifted(0.2))
    api.baseline(adopted)
    assert "newer_baseline_void" not in codes(api.compare(api.run(plan, shifted(0.21))))
    api.post(f"runs/{adopted['id']}/void/", 200, reason="wrong branch")
    candidate = api.run(plan, shifted(0.22))
    assert api.compare(candidate, status=409)["code"] == "newer_baseline_void"
    verdict = api.compare(candidate, accept=["newer_baseline_void"])
    assert "newer_baseline_void" in codes(verdict)
    assert "an older one stands in" in verdict["summary"]


def test_a_collapse_is_suspected_even_when_the_deciding_test_has_no_variance(api):
    plan = api.picked_plan(repetitions=2, test="observed")
    verdict = api.compare(api.run(plan, 0), api.run(plan, 1))
    assert (verdict["p_value"], verdict["score"]["suspected_loss"]) == (None, True)
    assert "suspects a loss" in verdict["summary"]


def test_one_missing_cost_does_not_hide_a_copy(api, plan):
    twins = [api.run(plan, shifted(0.1), [None, *BEFORE[1:]]) for _ in range(2)]
    assert api.compare(twins, status=409)["code"] == "same_run"


@pytest.mark.parametrize("code", ["baseline_superseded", "baseline_replaced", "newer_baseline"])
def test_naming_the_runs_of_an_outdated_baseline_keeps_the_doubt(api, plan, code):
    [old] = api.list("baselines/")
    candidate = api.run(plan, shifted(0.2))
    assert api.compare(candidate, {"id": old["runs"][0]})["doubts"] == []

    newer = api.run(plan, shifted(0.25), **({} if code == "baseline_superseded" else {"configuration": "new"}))
    api.baseline(newer, **({"replaces": old["id"]} if code == "baseline_replaced" else {}))
    verdict = api.compare(candidate, {"id": old["runs"][0]}, accept=["newer_baseline"])
    assert code in codes(verdict) and "newer_baseline_void" not in codes(verdict)
    assert verdict["doubts"]
    assert code not in codes(api.compare(candidate, newer))
