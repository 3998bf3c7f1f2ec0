"""Rankings, searches and backtests as jobs. Their numbers are tested in tests/planner/method."""

from dataclasses import asdict

import pytest

from evalsvc.core.jobs.running import Claim
from evalsvc.refusal import Refusal
from planner.method.backtest import permutations
from planner.method.fit.ranking import rank_tasks
from tests.api import CONFIGURATION, CONTRAST, benchmark


@pytest.fixture
def pair(snapshot):
    return {"snapshot": snapshot["id"], "reference": CONFIGURATION, "contrast": CONTRAST}


def test_a_ranking_stores_what_the_method_gives(ranking):
    assert ranking["tasks"] == [asdict(task) for task in rank_tasks(benchmark().trials(), draws=500)]
    assert ranking["cleared_count"] == sum(task["p05"] >= 0.5 for task in ranking["tasks"])


def test_spelling_out_the_defaults_finds_the_same_job(api, snapshot, ranking):
    same = api.post("rankings/", 200, snapshot=snapshot["id"], draws=500, seed=0, threshold=0.5, min_runs=4)
    assert same["id"] == ranking["id"]
    assert api.post("rankings/", 202, snapshot=snapshot["id"], draws=500, seed=1)["id"] != ranking["id"]
    assert all("tasks" not in each for each in api.list("rankings/", snapshot=snapshot["id"]))


def test_a_search_freezes_as_a_plan_on_the_equal_scale(api, pair):
    search = api.job("searches/", **pair, budget_usd=8, chance_checks=3)
    plan = api.post("plans/", name="searched", search=search["id"])
    assert [(t["task"], t["repetitions"]) for t in plan["tasks"]] == [
        (t["task"], t["repetitions"]) for t in search["tasks"]
    ]
    assert (plan["scale"], plan["configuration"]) == ("equal", CONFIGURATION)
    assert plan["estimated_cost_usd"] == pytest.approx(search["cost_usd"])
    assert api.get(f"plans/{plan['id']}/export/")  # a search's provenance is exportable


def test_an_infeasible_search_names_a_budget_that_does(api, pair):
    refusal = api.post("searches/", 422, **pair, budget_usd=0.01)
    assert refusal["code"] == "infeasible"
    assert not api.list("searches/")
    assert api.job("searches/", **pair, budget_usd=refusal["least_budget_usd"], chance_checks=0)["optimal"]


def test_evidence_is_readable_before_any_search(api, pair):
    first = benchmark().tasks[0].name
    evidence = api.get("searches/evidence/", **pair, exclude=[first])
    assert len(evidence["tasks"]) == len(benchmark().tasks)
    assert evidence["tasks"][0]["ineligible"]["code"] == "excluded"
    assert api.get("searches/evidence/", 422, **pair | {"contrast": "nobody::low"})["code"] == "unknown_configuration"


def test_a_search_pays_a_baselines_prices(api, pair, snapshot):
    full = api.post("plans/", name="all", tasks="all", snapshot=snapshot["id"], configuration=CONFIGURATION)
    baseline = api.baseline(api.run(full, 0.5, 2.0))
    search = api.job("searches/", **pair, budget_usd=20, chance_checks=0, prices_from=baseline["id"])
    assert search["cost_usd"] == pytest.approx(2.0 * sum(task["repetitions"] for task in search["tasks"]))


def test_a_searched_plan_promises_less_than_the_runs_that_chose_it_suggest(api, pair):
    search = api.job("searches/", **pair, budget_usd=9, chance_checks=0)
    frozen = api.get(f"plans/{api.post('plans/', name='searched', search=search['id'])['id']}/power/")
    for power in (frozen, api.post("plans/preview/", 200, search=search["id"])["power"]):
        assert power["full_score_effect"] > power["least_detectable_effect"] / power["sensitivity"]


def test_a_search_and_its_plan_warn_of_prices_that_do_not_fit(api, pair, ranked_plan):
    baseline = api.baseline(api.run(ranked_plan, 0.5, [None] + [2.0] * 7, configuration=CONTRAST))
    search = api.job("searches/", **pair, budget_usd=20, chance_checks=0, prices_from=baseline["id"])
    for answer in (search, api.post("plans/", name="searched", search=search["id"])):
        found = {warning["code"] for warning in answer["warnings"]}
        assert {"prices_of_other_configuration", "prices_partly_published"} <= found


def test_a_backtest_reports_each_method_and_budget(api, snapshot):
    backtest = api.job("backtests/", snapshot=snapshot["id"], methods=["information", "random"], budget_shares=[0.3])
    assert {(row["method"], row["budget_share"]) for row in backtest["rows"]} == {("random", 0.3), ("information", 0.3)}
    assert api.post("backtests/", 200, snapshot=snapshot["id"], methods=["random", "information"], budget_shares=[0.3])


def test_a_backtest_that_is_stopped_frees_its_tables(api, snapshot, monkeypatch):
    def tables():
        caches = (permutations._every_permutation, permutations._drawn_singles, permutations._drawn_doubles)
        return sum(cache.cache_info().currsize for cache in caches)

    def stop_once_there_are_tables(claim, share):
        if tables():
            raise Refusal.impossible("stopped", "The work was stopped.")

    monkeypatch.setattr(Claim, "progress", stop_once_there_are_tables)
    backtest = api.finish("backtests/", api.post("backtests/", 202, snapshot=snapshot["id"], methods=["random"]))
    assert (backtest["error"]["code"], tables()) == ("stopped", 0)


def test_a_snapshot_too_small_to_backtest_says_what_it_can_still_do(api):
    snapshot = api.snapshot("task,model,score\na,one,0.2\na,two,0.7\n")
    refusal = api.post("backtests/", 422, snapshot=snapshot["id"])
    assert (refusal["code"], refusal["can_still"]) == ("too_small_to_backtest", ["hand-picked and full-suite plans"])
