"""A run has one score and one cost, and one rule picks its configuration."""

from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from runs.baselines.schedules import open_due_rebaselines
from runs.models import Baseline, Schedule
from tests.api import CONFIGURATION, ids
from tests.staged import grow, start

FIGURES = ("stage", "score", "score_interval", "predicted_full_score", "published_score", "harness_gap", "cost_usd")


@pytest.fixture(params=["targeted", "list"])
def plan(api, request):
    if request.param == "list":
        return api.picked_plan([f"t{at}" for at in range(24)], repetitions=2, stages=4)
    return api.post("plans/", name="p", ranking=request.getfixturevalue("ranking")["id"], configuration=CONFIGURATION)


def test_the_trend_the_baseline_the_run_and_its_comparison_agree_at_every_stage(api, plan):
    before, after = start(api, plan, 1), start(api, plan, 1, seed=1, label="new")
    baseline = api.baseline(before)
    for stage in range(1, 5):
        before, after = grow(api, plan, before, stage, shift=-0.1), grow(api, plan, after, stage, seed=1, price=3)
        trend = api.get(f"plans/{plan['id']}/trend/")  # The candidate is ahead of its last verdict.
        verdict = api.compare(after)
        change = next(each for each in trend["changes"] if each["label"] == "new")
        of_baseline = [api.get(f"baselines/{baseline['id']}/"), trend["lines"][0]["points"][0]]
        for arm, run, others in (("baseline", before, of_baseline), ("candidate", after, [change])):
            figures = pytest.approx((stage, run["score"], run["cost_usd"]))
            assert (verdict["stage"], verdict["score"][arm], verdict["cost"][f"{arm}_usd"]) == figures
            assert all((each["stage"], each["score"], each["cost_usd"]) == figures for each in others)


def test_the_migration_gives_a_grown_baseline_the_figures_of_its_last_stage(api, plan):
    runs = [start(api, plan, 1, seed=seed) for seed in (0, 1)]
    stored = Baseline.objects.filter(pk=api.baseline(*runs)["id"])
    first = stored.values(*FIGURES, "cost_ratio", "task_costs").get()
    for seed, run in enumerate(runs):
        grow(api, plan, run, 3 + seed, seed=seed, shift=-0.2)
    right = stored.values(*first).get()
    stored.update(**first)  # This is how release 0.2.0 left it.

    import_module("runs.migrations.0015_baselines_follow_their_runs").refresh(
        apps, SimpleNamespace(connection=connection)
    )

    assert (first["stage"], right["stage"]) == (1, 3)
    assert stored.values(*first).get() == {name: value and pytest.approx(value) for name, value in right.items()}


@pytest.fixture
def side_by_side(api):
    plan = api.picked_plan(configuration="old")
    old = api.baseline(api.run(plan, 0.5))
    schedule = api.post("schedules/", plan=plan["id"], harness="ci")
    return plan, old, api.baseline(api.run(plan, 0.7, configuration="new")), schedule


def test_with_two_current_configurations_whatever_names_none_is_refused(api, side_by_side):
    plan, _, _, schedule = side_by_side
    setting = {"plan": plan["id"], "harness": "ci"}
    Schedule.objects.update(next_due_at=timezone.now() - timedelta(seconds=1))
    open_due_rebaselines()
    others = [ids(api.run(plan, 0.6, configuration=name)) for name in ("third", "fourth")]

    refusals = [
        api.post("runs/", 409, **setting, results=[{"task": "a", "score": 1}]),
        api.get("baselines/default/", 409, **setting),
        api.post("experiments/", 409, name="e", candidates=others),
        api.post("schedules/", 409, **setting),
        api.post(f"rebaselines/{api.list('rebaselines/')[0]['id']}/claim/", 409),
    ]

    assert {(each["code"], *each["configurations"]) for each in refusals} == {("ambiguous_configuration", "new", "old")}
    assert not api.patch(f"schedules/{schedule['id']}/", active=False)["active"]
    lines = api.get(f"plans/{plan['id']}/trend/")["lines"]
    assert [[point["is_upgrade"] for point in line["points"]] for line in lines] == [[False], [False]]


def test_the_refusals_way_out_makes_it_an_upgrade(api, side_by_side):
    plan, old, new, schedule = side_by_side
    api.post("baselines/", runs=new["runs"], replaces=old["id"])
    assert api.run(plan, 0.7)["configuration"] == api.get(f"schedules/{schedule['id']}/")["configuration"] == "new"


def test_the_only_baseline_gives_runs_and_schedules_their_configuration(api):
    plan = api.picked_plan(configuration="published")
    schedule = api.post("schedules/", plan=plan["id"], harness="ci")
    api.baseline(api.run(plan, 0.5, configuration="ours"))
    assert api.run(plan, 0.5)["configuration"] == api.get(f"schedules/{schedule['id']}/")["configuration"] == "ours"


def test_a_baseline_without_a_configuration_can_be_named(api):
    plan = api.picked_plan()
    unnamed = api.baseline(api.run(plan, 0.5))
    api.baseline(api.run(plan, 0.7, configuration="other"))
    assert api.compare(api.run(plan, 0.6, configuration="none"))["against"] == unnamed["id"]
