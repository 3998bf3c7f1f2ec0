"""Runs, baselines and comparisons on a plan in stages. The looks' statistics are in tests/planner/method/compare."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from runs.baselines.schedules import open_due_rebaselines
from tests.api import codes, upload
from tests.evalsvc.admin.filling import open_form
from tests.evalsvc.admin.visiting import Page, logged_in, read, url
from tests.staged import added_by, grow, staged_plan, start


@pytest.fixture
def plan(api):
    return staged_plan(api)


def slots(plan, stage):
    return {task["task"]: task for task in plan["stages"][stage - 1]["tasks"]}


def test_a_run_is_complete_at_a_stage_and_usable_there_with_part_of_the_next(api, plan):
    first, second = added_by(plan, 1), added_by(plan, 2)
    run = api.post("runs/", plan=plan["id"], harness="ci", results=first[1:])
    assert (run["status"], run["stage"], run["missing"]) == ("incomplete", 0, {first[0]["task"]: 1})
    assert api.baseline(run, status=409)["code"] == "run_incomplete"

    whole = api.post(f"runs/{run['id']}/results/", 200, results=first[:1])
    assert (whole["status"], whole["stage"], whole["missing"]) == ("complete", 1, {})
    expected = sum(slots(plan, 1)[result["task"]]["weight"] * result["score"] for result in first)
    assert whole["score"] == pytest.approx(expected)

    half = api.post(f"runs/{run['id']}/results/", 200, results=second[:2])
    assert (half["status"], half["stage"], half["score"]) == ("incomplete", 1, whole["score"])
    assert sum(half["missing"].values()) == len(second) - 2
    baseline = api.baseline(run)
    assert (baseline["stage"], baseline["score"]) == (1, pytest.approx(expected))
    assert baseline["cost_usd"] == pytest.approx(sum(result["cost_usd"] for result in first))


def test_a_baseline_serves_every_stage(api, plan):
    before = start(api, plan, 1)
    baseline = api.baseline(before)
    candidate = start(api, plan, 2, seed=1, shift=0.03, label="new")
    first = api.compare(candidate)
    assert (first["stage"], first["decision"], codes(first)) == (1, "continue", ["baseline_behind"])
    step = first["next_step"]
    assert (step["stage"], step["baseline_attempts"], step["candidate_attempts"]) == (2, len(added_by(plan, 2)), 0)

    grow(api, plan, before, 4)
    assert api.get(f"baselines/{baseline['id']}/")["stage"] == 4
    second = api.compare(candidate)
    assert (second["stage"], second["doubts"], second["score"]["alpha"]) == (2, [], plan["stages"][1]["alpha"])
    assert second["progress"]["stages"][0]["difference"] == first["score"]["difference"]
    assert second["progress"]["spent_usd"] == pytest.approx(candidate["cost_usd"])


def test_comparing_again_or_with_a_stage_half_filled_gives_no_extra_chance(api, plan):
    api.baseline(start(api, plan, 4))
    candidate = start(api, plan, 2, seed=1, shift=0.03)
    first, again = api.compare(candidate), api.compare(candidate)
    lucky = [result | {"score": 1.0, "cost_usd": 0.01} for result in added_by(plan, 3)[1:]]
    api.post(f"runs/{candidate['id']}/results/", 200, results=lucky)
    for later in (again, api.compare(candidate), api.compare(candidate, accept=["run_incomplete"])):
        for name in ("stage", "decision", "score", "cost", "holm_p_value"):
            assert later[name] == first[name]


def test_pooling_another_run_is_named_as_a_further_look(api, plan):
    api.baseline(start(api, plan, 4))
    first, second = start(api, plan, 2, seed=1), start(api, plan, 1, seed=2)
    api.compare(first)
    pooled = api.compare([first, second])
    assert (pooled["stage"], codes(pooled)) == (1, ["repeated_look"])
    assert {task["candidate"]["results"] for task in pooled["tasks"]} == {2}


def test_a_re_baseline_measures_as_many_stages_as_the_baseline_covers(api, plan):
    run = start(api, plan, 1)
    api.baseline(run)
    grow(api, plan, run, 2)
    with time_machine.travel(timezone.now() - timedelta(days=32)):
        api.post("schedules/", plan=plan["id"], harness="ci")
    open_due_rebaselines()
    due = api.list("rebaselines/", state="due")[0]
    assert due["stage"] == 2
    grow(api, plan, run, 3)
    assert api.post(f"rebaselines/{due['id']}/claim/", 200)["stage"] == 3

    again = api.baseline(start(api, plan, 2, seed=5, shift=-0.3), reason="remeasured")
    drift = again["drift"]
    assert (drift["score_drifted"], drift["score"]["alpha"], len(drift["tasks"])) == (True, 0.05, len(slots(plan, 2)))
    assert "fewer_stages" in codes(again)


def test_capacity_prices_the_whole_plan_from_a_baseline_of_one_stage(api, plan):
    baseline = api.baseline(start(api, plan, 1))
    ratio = plan["estimated_cost_usd"] / plan["stages"][0]["estimated_cost_usd"]
    capacity = api.get(f"plans/{plan['id']}/capacity/", monthly_budget_usd=1000)
    assert capacity["cost_per_run_usd"] == pytest.approx(baseline["cost_usd"] * ratio)


def test_one_button_leads_through_both_arms_to_the_next_look(api, plan):
    def sheet(**options):
        rows = (f"{each['task']},{each['score']},{each['cost_usd']}\n" for each in added_by(plan, 2, **options))
        return upload("task,score,cost_usd\n" + "".join(rows))

    owner = logged_in("owner")
    api.baseline(start(api, plan, 1, label="old"))
    first = api.compare(start(api, plan, 1, seed=1, shift=-0.4, label="new"))
    address = url("runs_comparison_next_stage", first)
    assert address in read(owner, url("runs_comparison_change", first)).links

    download = next(link for link in read(owner, address).links if link.endswith("as=csv"))
    assert all(each["task"] in owner.get(download).content.decode() for each in added_by(plan, 2))
    stale = open_form(owner, address)
    assert "Stage 2 of new" in Page(open_form(owner, address).send(owner, file=sheet())).text
    assert "nothing was stored" in Page(stale.send(owner, file=sheet(seed=7))).text
    text = Page(open_form(owner, address).send(owner, file=sheet(seed=1, shift=-0.4))).text
    assert "Continue (stage 2 of 4" in text
    assert "Go on to stage 3" in text

    decided = api.compare(start(api, plan, 3, seed=2, shift=-0.4), start(api, plan, 3, seed=3))
    text = read(owner, url("runs_comparison_change", decided)).text
    assert f"Saved by stopping about ${decided['progress']['remaining_usd']:.2f}" in text
    assert "Go on to stage" not in text


def test_late_costs_are_not_taken_for_the_attempts_of_a_later_stage(api):
    plan = staged_plan(api, budget_share=2)
    priced = added_by(plan, 1)
    assert any(slots(plan, 4)[each["task"]]["repetitions"] > 1 for each in priced)
    run = api.post("runs/", plan=plan["id"], harness="ci", results=[each | {"cost_usd": None} for each in priced])
    run = api.post(f"runs/{run['id']}/results/", 200, results=priced)
    assert (run["status"], run["result_count"], run["unpriced_count"]) == ("complete", len(priced), 0)
    assert grow(api, plan, run, 4)["result_count"] == plan["stages"][-1]["results"]


def test_an_adopted_change_stays_in_the_trend_while_a_stage_is_half_filled(api, plan):
    api.baseline(run := start(api, plan, 1, label="taken"))
    api.post(f"runs/{run['id']}/results/", 200, results=added_by(plan, 2)[:1])
    [change] = api.get(f"plans/{plan['id']}/trend/")["changes"]
    assert (change["label"], change["adopted"], change["stage"], change["cost_usd"]) == ("taken", True, 1, None)


def test_the_event_of_a_drift_names_its_doubts(api, plan):
    def run(model, **options):
        results = [each | {"model": model} for stage in (1, 2) for each in added_by(plan, stage, **options)]
        return api.post("runs/", plan=plan["id"], harness="ci", results=results)

    api.baseline(run("old"))
    api.baseline(run("new", seed=5, shift=-0.3), reason="remeasured")
    assert "different models" in api.list("events/", kind="baseline.drifted")[0]["detail"]


def test_pricing_is_doubted_only_at_the_stage_that_is_judged(api, plan):
    api.post("rates/", model="wren", input=3, output=15)
    by_rate = {"cost_usd": None, "model": "wren", "metrics": {"input_tokens": 400_000, "output_tokens": 9}}
    api.baseline(before := start(api, plan, 1))
    api.post(f"runs/{before['id']}/results/", 200, results=[each | by_rate for each in added_by(plan, 2)])
    candidate = start(api, plan, 1, seed=1)
    assert "priced_differently" not in codes(api.compare(candidate))
    assert "priced_differently" in codes(api.compare(grow(api, plan, candidate, 2, seed=1)))
