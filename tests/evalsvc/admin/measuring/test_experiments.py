from tests.api import CONFIGURATION
from tests.evalsvc.admin.visiting import logged_in, read, send, url
from tests.runs.experiments.test_experiments import solving


def test_ticked_runs_become_an_experiment_that_can_grow_and_be_voided(api):
    owner, plan = logged_in("owner"), api.picked_plan("abcdefghijklmn")
    made = [(1, "main", 1), (14, "<b>large</b>", 3), (5, "small", 0.5), (6, "small", 0.5), (3, "unpriced", None)]
    runs = [solving(api, plan, *each) for each in made]
    arms = {run["id"]: "baseline" if run is runs[0] else "candidate" for run in runs}
    page = send(owner, url("runs_experiment_add", run=list(arms)), name="models", pool="on", **arms)
    assert "<b>large</b> wins" in page.text
    assert "2 runs pooled" in page.text
    assert "for want of a cost: unpriced" in page.text
    assert len([dot for dot in page.all("svg") if "%" in dot.get("x", "")]) == 3
    assert not page.all("b")

    [experiment], rival = api.list("experiments/"), solving(api, plan, 13, "rival", 2)
    page = send(owner, url("runs_experiment_candidates", experiment), candidates=[rival["id"]])
    assert "Of these, rival cost least" in page.text
    api.post(f"runs/{rival['id']}/void/", 200, reason="wrong branch")
    assert "these figures do not stand" in read(owner, url("runs_experiment_change", experiment)).text
    assert "<b>large</b> wins" in send(owner, url("runs_experiment_candidates", experiment)).text


def test_a_stage_is_exported_from_the_plans_page(api):
    ranking = api.job("rankings/", snapshot=api.snapshot()["id"], draws=200)
    source = {"ranking": ranking["id"], "method": "targeted", "configuration": CONFIGURATION}
    plan, owner = api.post("plans/", name="p", **source, budget_share=1, stages=4), logged_in("owner")
    assert "Stage 2: adds" in read(owner, url("planner_plan_export", plan)).text
    download = owner.get(url("planner_plan_export", plan, stage=2, **{"as": "json"}))
    assert download.json() == api.get(f"plans/{plan['id']}/export/", stage=2)
