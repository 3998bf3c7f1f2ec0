import pytest

from planner.models import Plan
from tests.api import CONFIGURATION, benchmark, benchmark_csv, codes


def names(plan):
    return [task["task"] for task in plan["tasks"]]


@pytest.fixture
def source(ranking):
    return {"ranking": ranking["id"], "configuration": CONFIGURATION}


@pytest.mark.parametrize("method", ["correlation", "information"])
def test_a_preview_stores_nothing_and_equals_the_frozen_plan(api, source, method):
    preview = api.post("plans/preview/", 200, **source, budget_usd=3, method=method)
    assert not api.list("plans/")
    plan = api.post("plans/", name="p", **source, budget_usd=3, method=method)
    assert all(preview[name] == plan[name] for name in ("tasks", "fingerprint", "warnings", "published_score"))
    assert sorted(names(plan) + [step["task"] for step in preview["skipped"]]) == [t.name for t in benchmark().tasks]
    assert all(step["reason"] for step in preview["skipped"])
    low, high = preview["ranges"]["score"]
    assert low < plan["published_score"] < high
    assert plan["estimated_cost_usd"] <= 3
    assert plan["test"] == {"correlation": "exact", "information": "moderated"}[method]
    assert Plan.objects.get().measure.fingerprint() == plan["fingerprint"]


def test_a_name_again_makes_the_next_version_and_history_names_the_changes(api):
    first, second = api.picked_plan("abc"), api.picked_plan("abd")
    assert (first["version"], second["version"], api.picked_plan(name="other")["version"]) == (1, 2, 1)
    versions = api.get(f"plans/{first['id']}/history/")["versions"]
    assert [(v["version"], v["added"], v["removed"]) for v in versions] == [(1, [], []), (2, ["d"], ["c"])]


def test_the_fingerprint_ignores_order_name_and_rules_but_not_repetitions(api):
    fingerprint = api.picked_plan("abc")["fingerprint"]
    assert api.picked_plan("cba", name="other", margin=0.1)["fingerprint"] == fingerprint
    assert api.picked_plan("abc", repetitions=2)["fingerprint"] != fingerprint


def test_the_full_suite_costs_every_task(api, snapshot):
    plan = api.post("plans/", name="all", tasks="all", snapshot=snapshot["id"], configuration=CONFIGURATION)
    at = benchmark().trials().configurations.index(CONFIGURATION)
    assert plan["estimated_cost_usd"] == pytest.approx(benchmark().cost_usd[:, at].mean(axis=1).sum())
    assert plan["full_suite_usd"] == pytest.approx(plan["estimated_cost_usd"])
    assert (plan["task_count"], plan["scale"]) == (len(benchmark().tasks), "equal")


def test_a_plan_warns_before_money_is_spent(api, source):
    assert "never_significant" in codes(api.picked_plan("abcde"))
    assert "never_significant" not in codes(api.picked_plan("abcdef"))
    assert "below_threshold" in codes(api.post("plans/preview/", 200, **source, method="correlation", max_tasks=20))
    assert "below_threshold" not in codes(api.post("plans/preview/", 200, **source, method="correlation", max_tasks=1))


@pytest.mark.parametrize(
    ("change", "status", "named"),
    [
        ({"budget_usd": 0.0001}, 422, "buys no task"),
        ({"budget_usd": None, "method": "correlation"}, 400, "budget_usd"),
        ({"budget_usd": -1}, 400, "budget_usd"),
        ({"configuration": "generated-plover::mediun"}, 422, f"Did you mean {CONFIGURATION}"),
        ({"configuration": None}, 400, "needs `configuration`"),
        ({"exclude": ["no-such-task"]}, 422, "no-such-task"),
        ({"method": "random", "test": "moderated"}, 422, "rank scale"),
        ({"method": "information", "test": "transferred"}, 422, "rank scale"),
        ({"tasks": "all"}, 400, "exactly one source"),
        ({"rounds": 2}, 400, "rounds"),
        ({"budget": 3}, 400, "Did you mean budget_usd"),
    ],
)
def test_an_impossible_plan_is_refused_by_name(api, source, change, status, named):
    assert named in api.post("plans/", status, **{"name": "p", **source, "budget_usd": 3, **change})["detail"]
    assert not api.list("plans/")


def test_hand_picked_tasks_are_checked(api, snapshot):
    one = [{"task": "a"}]
    assert api.post("plans/", 422, name="p", tasks=one, snapshot=snapshot["id"])["tasks"] == ["a"]
    assert "more than once" in api.post("plans/", 400, name="p", tasks=one * 2)["detail"]
    assert "does not take budget_usd" in api.post("plans/", 400, name="p", tasks=one, budget_usd=1)["detail"]
    assert "tasks[0].weight" in api.post("plans/", 400, name="p", tasks=[{"task": "a", "weight": 1}])["detail"]
    assert "snapshot" in api.post("plans/", 400, name="p", tasks="all")["detail"]


def test_an_archived_plan_stays_visible(api):
    plan = api.picked_plan()
    assert api.post(f"plans/{plan['id']}/archive/", 200)["archived"]
    assert [len(api.list("plans/", **query)) for query in ({}, {"archived": "true"}, {"archived": "false"})] == [
        1,
        1,
        0,
    ]
    assert "plan_archived" in codes(api.run(plan, 0.5))


def test_prices_from_a_baseline_replace_and_scale_the_published_ones(api, source, ranked_plan):
    listed = {t["task"]: t["price_usd"] for t in api.post("plans/preview/", 200, **source, max_tasks=10)["tasks"]}
    baseline = api.baseline(api.run(ranked_plan, 0.5, 2.0))
    assert baseline["cost_ratio"] == pytest.approx(16 / ranked_plan["estimated_cost_usd"])
    real = api.post("plans/preview/", 200, **source, max_tasks=10, prices_from=baseline["id"])
    wanted = [2.0 if task in names(ranked_plan) else price * baseline["cost_ratio"] for task, price in listed.items()]
    assert [task["price_usd"] for task in real["tasks"]] == pytest.approx(wanted)
    assert real["full_suite_usd"] == pytest.approx(ranked_plan["full_suite_usd"] * baseline["cost_ratio"])


def test_null_leaves_an_option_at_its_default(api, source):
    unused = dict.fromkeys(["exclude", "margin", "not_covered", "search", "tasks", "method"])
    assert api.post("plans/preview/", 200, **source, **unused, max_tasks=3) == api.post(
        "plans/preview/", 200, **source, max_tasks=3
    )


def test_capacity_is_at_the_baselines_real_cost(api, ranked_plan):
    route = f"plans/{ranked_plan['id']}/capacity/"
    unknown = api.get(route, monthly_budget_usd=100, harness="ci")
    assert unknown["comparisons_per_month"] is None
    assert "no baseline" in unknown["reason"]
    baseline = api.baseline(api.run(ranked_plan, 0.5, 0.1))
    known = api.get(route, monthly_budget_usd=8, harness="ci")
    assert known["comparisons_per_month"] == 9  # (8 − 0.8) / 0.8, which floating point puts just below 9
    assert known["full_suite_cost_usd"] == pytest.approx(ranked_plan["full_suite_usd"] * baseline["cost_ratio"])
    assert api.get(route, monthly_budget_usd=0.5)["comparisons_per_month"] == 0
    api.baseline(api.run(ranked_plan, 0.4))
    assert "no cost" in api.get(route, monthly_budget_usd=8)["reason"]


def test_check_shows_how_the_tasks_fare_in_a_newer_snapshot(api, ranked_plan):
    gone = names(ranked_plan)[0]
    rows = [row for row in benchmark_csv().splitlines(keepends=True) if gone.encode() not in row]
    newer = api.job("rankings/", snapshot=api.snapshot(b"".join(rows))["id"], draws=500)
    check = api.get(f"plans/{ranked_plan['id']}/check/", ranking=newer["id"])
    assert [(task["gone"], task["rank"]) for task in check["tasks"]] == [
        (True, None),
        *((False, n) for n in range(1, 8)),
    ]


@pytest.mark.parametrize("format", ["json", "csv", "harbor"])
def test_an_export_is_a_download_that_never_changes(api, ranked_plan, format):
    route = f"/api/v1/plans/{ranked_plan['id']}/export/?as={format}"
    first = api.client.get(route)
    assert first["Content-Disposition"].startswith("attachment")
    assert all(name.encode() in first.content for name in names(ranked_plan))
    api.post(f"plans/{ranked_plan['id']}/archive/", 200)
    assert api.client.get(route).content == first.content


def test_a_plan_that_al_cannot_run_is_not_exported(api, ranked_plan):
    assert "al_cannot_run" not in codes(ranked_plan)  # al runs only DeepSWE, so it is no news here
    assert api.get(f"plans/{ranked_plan['id']}/export/", 422, **{"as": "al"})["code"] == "not_exportable"
