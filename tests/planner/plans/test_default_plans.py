"""What a team gets that asks for nothing."""

import pytest

from tests.api import CONFIGURATION


def test_a_snapshot_gives_a_targeted_plan_in_stages_up_to_one_pass(api, snapshot):
    request = {"name": "p", "snapshot": snapshot["id"], "configuration": CONFIGURATION}
    assert api.post("plans/", 409, **request)["code"] == "not_ranked"
    ranking = api.job("rankings/", snapshot=snapshot["id"], draws=100)

    plan = api.post("plans/", **request)

    spelt_out = {"ranking": ranking["id"], "method": "targeted", "budget_share": 1, "stages": 4}
    assert plan["fingerprint"] == api.post("plans/", name="q", configuration=CONFIGURATION, **spelt_out)["fingerprint"]
    assert plan["stage_count"] == 4


@pytest.mark.parametrize("asked", [{"budget_share": 0.5}, {"max_tasks": 8}, {"rounds": 4}, {"stages": 1}])
def test_a_budget_or_rounds_leave_the_stages_out(api, ranking, asked):
    plan = api.post("plans/", name="p", ranking=ranking["id"], configuration=CONFIGURATION, **asked)
    assert (plan["method"], plan["stage_count"]) == ("targeted", 0)


@pytest.mark.parametrize(("models", "method"), [(1, "all"), (4, "all"), (5, "targeted")])
def test_a_snapshot_of_few_configurations_keeps_even_its_dearest_tasks(api, models, method):
    rows = (
        f"t{task},m{m},{int(task * 7 % 10 < 2 * m + 1)},{1 + task**2}\n" for task in range(40) for m in range(models)
    )
    ranking = api.job(
        "rankings/", snapshot=api.snapshot("task,model,score,cost_usd\n" + "".join(rows))["id"], draws=100
    )

    preview = api.post("plans/preview/", 200, ranking=ranking["id"], configuration="m0::n/a")

    assert (preview["method"], preview["stage_count"], preview["task_count"] == 40) == (method, 4, method == "all")
    assert preview["stages"][-1]["estimated_cost_usd"] == pytest.approx(preview["estimated_cost_usd"])


def test_a_list_takes_stages_and_a_seed(api):
    tasks = [f"t{at}" for at in range(32)]
    plan = api.picked_plan(tasks, stages=4, groups={task: "ab"[at < 8] for at, task in enumerate(tasks)})
    assert [stage["results"] for stage in plan["stages"]] == [4, 8, 16, 32]
    assert sum(each["task"] in tasks[:8] for each in plan["stages"][1]["tasks"]) == 2
    assert api.picked_plan(tasks, stages=4, seed=1)["fingerprint"] != api.picked_plan(tasks, stages=4)["fingerprint"]
    assert "`stages`" in api.post("plans/", 400, name="p", tasks=[{"task": "a"}], seed=1)["detail"]
