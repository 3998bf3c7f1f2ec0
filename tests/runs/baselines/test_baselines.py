import pytest

from tests.api import CONTRAST

SCORES = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.3, 0.5]


def test_the_gap_is_to_the_published_runs_of_the_baselines_own_configuration(api, snapshot):
    def full_suite(configuration):
        return api.post("plans/", name="all", tasks="all", snapshot=snapshot["id"], configuration=configuration)

    plan, published = full_suite("generated-wren::low"), full_suite(CONTRAST)
    baseline = api.baseline(
        *(api.run(plan, score, cost, configuration=CONTRAST) for score, cost in ((0.4, 1), (0.6, 3)))
    )
    assert baseline["score"] == pytest.approx(0.5)
    assert baseline["harness_gap"] == pytest.approx(0.5 - published["published_score"])
    assert baseline["cost_ratio"] == pytest.approx(2 * plan["task_count"] / published["estimated_cost_usd"])


def test_the_newest_without_a_void_run_is_current_in_each_harness(api):
    plan = api.picked_plan()
    first, elsewhere = api.baseline(api.run(plan, 0.4)), api.baseline(api.run(plan, 0.4, harness="laptop"))
    second = api.baseline(api.run(plan, 0.5))
    assert [each["id"] for each in api.list("baselines/", current="true")] == [second["id"], elsewhere["id"]]
    api.post(f"runs/{second['runs'][0]}/void/", 200, reason="cached")
    assert [each["id"] for each in api.list("baselines/", current="true", harness="ci")] == [first["id"]]
    assert api.get(f"baselines/{second['id']}/") == second | {"void": True, "current": False}
    assert api.compare(api.run(plan, 0.6), accept=["newer_baseline_void"])["against"] == first["id"]


def test_a_partial_run_cannot_be_a_baseline(api):
    run = api.post("runs/", plan=api.picked_plan("ab")["id"], harness="ci", results=[{"task": "a", "score": 1}])
    refusal = api.baseline(run, status=409)
    assert (refusal["code"], refusal["missing"]) == ("run_incomplete", {"b": 1})
    assert "accept" not in refusal["detail"]


@pytest.mark.parametrize("agent", ["oracle", "nop"])
def test_an_agent_that_never_tries_cannot_be_a_baseline(api, agent):
    plan = api.picked_plan("a")
    run = api.post("runs/", plan=plan["id"], harness="ci", results=[{"task": "a", "score": 1, "agent": agent}])
    assert (
        api.baseline(run, status=422)["code"] == api.compare(api.run(plan, 0.5), run, 422)["code"] == "invalid_baseline"
    )


def test_only_a_remeasured_baseline_reports_drift_and_only_significant_drift_is_an_event(api):
    plan = api.picked_plan()
    assert api.baseline(api.run(plan, SCORES, 1.0), reason="remeasured")["drift"] is None
    adopted = api.baseline(api.run(plan, [x + 0.2 for x in SCORES], 1.0))
    assert adopted["drift"] is None
    steady = api.baseline(api.run(plan, [x + 0.2 for x in reversed(SCORES)], 1.0), reason="remeasured")["drift"]
    assert (steady["previous"], steady["significant"]) == (adopted["id"], False)
    assert not api.list("events/", kind="baseline.drifted")
    drift = api.baseline(api.run(plan, [x + 0.2 for x in SCORES], 2.0), reason="remeasured")["drift"]
    assert (drift["score_drifted"], drift["cost_drifted"], drift["cost"]["change"]) == (False, True, pytest.approx(1))
    drift = api.baseline(api.run(plan, SCORES, 2.0), reason="remeasured")["drift"]
    assert (drift["score_drifted"], drift["score"]["difference"]) == (True, pytest.approx(-0.2))
    assert len(api.list("events/", kind="baseline.drifted")) == 2


def test_remeasuring_takes_new_runs(api):
    run = api.run(api.picked_plan(), SCORES)
    api.baseline(run)
    assert api.baseline(run, status=409, reason="remeasured")["code"] == "same_run"


def test_drift_names_a_suspected_loss(api):
    plan = api.picked_plan()
    api.baseline(api.run(plan, 1))
    drift = api.baseline(api.run(plan, [0] * 5 + [1] * 3), reason="remeasured")["drift"]
    assert (drift["significant"], "a loss is suspected" in drift["summary"]) == (False, True)
