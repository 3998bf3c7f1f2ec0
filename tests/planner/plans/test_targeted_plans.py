"""Targeted, random and staged plans, through the API."""

from itertools import pairwise

import pytest

from planner.formats.exports.al import SOURCE_URL
from planner.models import CurveFit, Plan
from tests.api import CONFIGURATION, codes


@pytest.fixture
def targeted(ranking):
    return {"ranking": ranking["id"], "method": "targeted", "configuration": CONFIGURATION}


def test_a_staged_plan_is_frozen_whole(api, targeted):
    plan = api.post("plans/", name="staged", **targeted, budget_share=1, stages=4)
    stages = plan["stages"]
    assert [stage["stage"] for stage in stages] == [1, 2, 3, 4]
    held = [{task["task"]: task["repetitions"] for task in stage["tasks"]} for stage in stages]
    assert all(later[task] >= count for earlier, later in pairwise(held) for task, count in earlier.items())
    assert held[-1] == {task["task"]: task["repetitions"] for task in plan["tasks"]}
    assert [stage["results"] for stage in stages] == [sum(each.values()) for each in held]
    assert stages[-1]["information"] == 1
    assert stages[0]["alpha"] < stages[-1]["alpha"] < 0.05
    assert stages[-1]["estimated_cost_usd"] == pytest.approx(plan["estimated_cost_usd"])
    assert 0.8 < plan["share_of_pass"] <= 1

    assert Plan.objects.get(pk=plan["id"]).measure.fingerprint() == plan["fingerprint"]
    plain = api.post("plans/", name="plain", **targeted, budget_share=1)
    assert plain["stages"] == []
    assert plain["fingerprint"] != plan["fingerprint"]
    assert [each["stage_count"] for each in api.list("plans/")] == [0, 4]


def test_the_level_is_the_configurations_unless_it_is_given(api, snapshot, targeted):
    (own,) = [c for c in api.list(f"snapshots/{snapshot['id']}/configurations/") if c["name"] == CONFIGURATION]
    default = api.post("plans/preview/", 200, **targeted, max_tasks=6)
    assert (default["level"], default["test"], default["results_per_run"]) == (own["full_score"], "exact", 6)
    assert default["sensitivity"] == pytest.approx(1)

    source = {"ranking": targeted["ranking"], "method": "targeted", "max_tasks": 6}
    difficulty = {task["name"]: task["mean_score"] for task in api.list(f"snapshots/{snapshot['id']}/tasks/")}
    weak, strong = (api.post("plans/preview/", 200, **source, level=level) for level in (0.15, 0.85))
    assert weak["estimated_cost_usd"] is None
    assert sum(difficulty[t["task"]] for t in strong["tasks"]) < sum(difficulty[t["task"]] for t in weak["tasks"])
    assert "level_above_published" in codes(api.post("plans/preview/", 200, **source, level=0.99))


def test_a_plans_options_freeze_it_again(api, targeted):
    request = targeted | {"method": "random"}
    plan = api.post("plans/", name="one", **request, budget_share=0.5, seed=7, stages=4, max_repetitions=3, level=0.4)
    assert api.post("plans/", name="two", **request, **plan["options"])["fingerprint"] == plan["fingerprint"]
    assert api.post("plans/", name="three", **request, **plan["options"] | {"seed": 8})["tasks"] != plan["tasks"]


def test_a_ranking_without_curves_gets_them_when_they_are_first_needed(api, targeted):
    before = api.post("plans/preview/", 200, **targeted, budget_share=0.3)
    assert CurveFit.objects.all().delete()[0] == 1
    assert api.post("plans/preview/", 200, **targeted, budget_share=0.3) == before
    assert CurveFit.objects.count() == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"stages": 4, "rounds": 4}, "not both"),
        ({"budget_usd": 3}, "not both"),
        ({"stages": 3}, "`stages`"),
        ({"level": 70}, "`level`"),
        ({"budget_share": 0}, "above 0"),
        ({"method": "correlation", "stages": 4}, "targeted and random"),
        ({"seed": 1}, "random method"),
        ({"configuration": None}, "or `level`"),
        ({"configuration": None, "level": 0.5, "budget_share": None, "budget_usd": 3}, "needs prices"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused_by_name(api, targeted, change, cause):
    assert cause in api.post("plans/", 400, name="p", **targeted | {"budget_share": 0.5} | change)["detail"]


def test_one_configuration_with_one_run_and_no_prices_is_enough(api):
    rows = "".join(f"task-{n},mine,{int(n % 3 > 0)}\n" for n in range(30))
    ranking = api.job("rankings/", snapshot=api.snapshot(f"task,model,score\n{rows}")["id"], draws=100)
    plan = api.post("plans/", name="p", ranking=ranking["id"], method="targeted", max_tasks=10)
    assert (plan["configuration"], plan["task_count"], plan["level"]) == ("mine::n/a", 10, pytest.approx(2 / 3))


def test_a_models_name_will_do_where_it_has_one_configuration(api):
    rows = "".join(f"t{n},{model},{n % 2}\n" for n in range(4) for model in ("one,high", "two,low", "two,high"))
    request = {"name": "p", "tasks": "all", "snapshot": api.snapshot(f"task,model,effort,score\n{rows}")["id"]}
    plan = api.post("plans/", **request, configuration="one")
    assert plan["configuration"] == "one::high"
    assert api.run(plan, 0.5, configuration="one")["configuration"] == "one::high"
    assert "two::high, two::low" in api.post("plans/", 422, **request, configuration="two")["detail"]


def test_only_deepswes_plans_hear_of_al(api):
    trials = "task,model,score\na,m,1\nb,m,0\n"
    for source_url, warned in ((SOURCE_URL, True), ("https://example.org/other.csv", False)):
        plan = api.post("plans/", name="p", tasks="all", snapshot=api.snapshot(trials, source_url=source_url)["id"])
        assert ("al_cannot_run" in codes(plan)) == warned
