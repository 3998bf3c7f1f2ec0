"""A finding ends with what it rests on."""

from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
import time_machine
from django.apps import apps
from django.db import connection
from django.utils import timezone

from planner.models import Plan
from runs.baselines.schedules import open_due_rebaselines
from runs.models import Baseline
from tests.api import codes


@pytest.fixture
def plan(api):
    return api.picked_plan()


def void(api, baseline):
    api.post(f"runs/{baseline['runs'][0]}/void/", 200, reason="wrong branch")


def fetched(api, baseline):
    return api.get(f"baselines/{baseline['id']}/")


def make_due(api, plan):
    with time_machine.travel(timezone.now() - timedelta(days=32)):
        schedule = api.post("schedules/", plan=plan["id"], harness="ci")
    open_due_rebaselines()
    return schedule


@pytest.mark.parametrize(("voided", "stands"), [(0, True), (1, False), (2, False)])
def test_drift_is_withdrawn_with_a_run_on_either_side(api, plan, voided, stands):
    baselines = [api.baseline(api.run(plan, score)) for score in (0.1, 0.2)]
    baselines.append(api.baseline(api.run(plan, 0.9), reason="remeasured"))
    assert baselines[2]["drift"]["significant"]
    void(api, baselines[voided])
    after = fetched(api, baselines[2])
    assert (bool(after["drift"]), "drift_withdrawn" not in codes(after)) == (stands, stands)
    (entry,) = api.list(f"plans/{plan['id']}/history/", kind="baseline.drifted")
    assert entry["void"] != stands


def test_an_adopted_change_is_no_drift_after_its_baseline_is_voided(api, plan):
    api.baseline(api.run(plan, 0.2))
    void(api, api.baseline(api.run(plan, 0.8)))
    first, second = (api.baseline(api.run(plan, score), reason="remeasured") for score in (0.81, 0.82))
    assert (first["drift"], "drift_not_measured" in codes(first)) == (None, True)
    assert second["drift"]["previous"] == first["id"]


@pytest.mark.parametrize(("voided", "stands"), [(None, True), (0, False), (1, False), (2, False)])
def test_the_migration_withdraws_stored_drift(api, plan, voided, stands):
    first, between = (api.baseline(api.run(plan, score)) for score in (0.1, 0.2))
    last = api.baseline(api.run(plan, 0.9), reason="remeasured")
    Baseline.objects.filter(pk=last["id"]).update(drift=last["drift"] | {"previous": first["id"]})
    if voided is not None:
        Baseline.objects.filter(pk=(first, between, last)[voided]["id"]).update(void=True)
    migration = import_module("runs.migrations.0005_withdraw_drift_of_void_runs")
    migration.withdraw(apps, SimpleNamespace(connection=connection))
    assert bool(fetched(api, last)["drift"]) == stands


def test_a_wrong_reason_is_corrected_by_setting_the_runs_again(api, plan):
    first, run = api.baseline(api.run(plan, 0.2)), api.run(plan, 0.8)
    make_due(api, plan)
    api.baseline(run)
    assert "same_baseline" in codes(api.baseline(run))
    corrected = api.baseline(run, reason="remeasured")
    assert (corrected["drift"]["previous"], corrected["drift"]["significant"]) == (first["id"], True)
    assert api.list("rebaselines/")[0]["state"] == "done"
    api.baseline(run, reason="adopted")
    assert fetched(api, corrected)["drift"] is None


def test_correcting_an_old_baseline_closes_no_later_month(api, plan):
    with time_machine.travel(timezone.now() - timedelta(days=70)):
        runs = [api.run(plan, score) for score in (0.2, 0.8)]
        for run in runs:
            api.baseline(run)
    make_due(api, plan)
    api.baseline(runs[1], reason="remeasured")
    assert api.list("rebaselines/")[0]["state"] == "due"


def test_a_rebaseline_that_closes_without_a_check_says_so(api, plan):
    make_due(api, plan)
    assert "drift_not_measured" in codes(api.baseline(api.run(plan, 0.5), reason="remeasured"))
    assert "with no check for drift" in api.list("events/", kind="rebaseline.done")[0]["detail"]


def test_late_costs_reach_the_baseline(api, plan):
    runs = [api.run(plan, score) for score in (0.4, 0.6)]
    baseline, seen = api.baseline(*runs), []
    for run, cost in zip(runs, (1, 3), strict=True):
        late = [{"task": task, "score": round(run["score"], 1), "cost_usd": cost} for task in "abcdefgh"]
        api.post(f"runs/{run['id']}/results/", 200, results=late)
        after = fetched(api, baseline)
        seen.append((after["cost_usd"], "unpriced" in codes(after)))
    assert seen == [(None, True), (16, False)]


@pytest.mark.parametrize("by_an_earlier_release", [False, True])
def test_archiving_a_plan_stops_its_schedule(api, plan, by_an_earlier_release):
    schedule = make_due(api, plan)
    if by_an_earlier_release:
        Plan.objects.update(archived_at=timezone.now())
        open_due_rebaselines()
    else:
        api.post(f"plans/{plan['id']}/archive/", 200)
    stopped = api.get(f"schedules/{schedule['id']}/")
    assert (stopped["active"], stopped["next_due_at"]) == (False, None)
    assert [each["state"] for each in api.list("rebaselines/")] == ["missed"]


def test_a_schedule_that_doubles_another_or_misses_the_baseline_warns(api, plan):
    api.baseline(api.run(plan, 0.5, configuration="m::high"))
    setting = {"plan": plan["id"], "harness": "ci"}
    made = [api.post("schedules/", **setting, configuration=name) for name in ("m::high", None, "m::low")]
    assert list(map(codes, made)) == [[], ["equal_schedule"], ["other_configuration"]]
    assert codes(api.patch(f"schedules/{made[1]['id']}/", active=False)) == []
