"""What may not be pooled or compared."""

import pytest

from tests.api import codes

SCORES = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.3, 0.5]
COSTS = [1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7]


@pytest.fixture
def plan(api):
    return api.picked_plan()


def refusals(api, plan):
    events = api.get(f"plans/{plan['id']}/history/")["results"]
    return [(event["kind"], event["data"]["code"]) for event in reversed(events) if event["kind"].endswith("refused")]


def run_with(api, plan, score=0.5, **first_result):
    first, *others = ({"task": task["task"], "score": score} for task in plan["tasks"])
    return api.post("runs/", plan=plan["id"], harness="ci", results=[first | first_result, *others])


def test_one_swapped_task_stops_pooling_comparing_and_the_old_baseline(api, plan):
    old = api.run(plan, 0.5)
    api.baseline(old)
    swapped = api.picked_plan("abcdefgz")
    new, newer = api.run(swapped, 0.6), api.run(swapped, 0.7)
    for refusal in (
        api.compare([new, old], newer, 409),
        api.compare(new, old, 409, accept=["harness_mismatch", "task_content_changed", "run_incomplete"]),
        api.compare(new, status=409),
        api.baseline(new, old, status=409),
    ):
        assert (refusal["code"], refusal["added"], refusal["removed"]) == ("task_set_changed", ["z"], ["h"])
        assert "adds z and drops h" in refusal["detail"]
    assert refusals(api, plan) == [("comparison.refused", "task_set_changed")] * 3 + [
        ("baseline.refused", "task_set_changed")
    ]
    assert not api.list("comparisons/")
    api.compare(new, old, 400, accept=["task_set_changed"])


def test_a_refusal_stands_in_the_history_of_both_plans_even_with_an_idempotency_key(api, plan):
    other = api.picked_plan("abc", name="other")
    body = {"candidate": [api.run(other, 0.5)["id"]], "baseline": [api.run(plan, 0.5)["id"]]}
    assert api.send("POST", "comparisons/", body, HTTP_IDEMPOTENCY_KEY="k").status_code == 409
    assert refusals(api, plan) == refusals(api, other) == [("comparison.refused", "task_set_changed")]


@pytest.mark.parametrize("change", [{"repetitions": 2}, {"test": "observed"}, {"margin": 0.1}, {"rounds": 4}])
def test_the_same_tasks_under_other_terms_are_another_plan(api, plan, change):
    old = api.run(plan, 0.5)
    api.baseline(old)
    new = api.run(api.picked_plan(**change), 0.6)
    for refusal in (api.compare(new, old, 409), api.compare(new, status=409)):
        assert (refusal["code"], refusal["changed"]) == ("plan_changed", list(change))


def test_equal_plans_share_runs_and_baselines_whatever_their_names(api, plan):
    baseline = api.baseline(api.run(plan, 0.5))
    assert api.compare(api.run(api.picked_plan(name="twin"), 0.6))["against"] == baseline["id"]


def test_a_baseline_serves_its_own_harness_and_configuration_only(api, plan):
    api.baseline(api.run(plan, 0.5))
    for elsewhere in ({"harness": "laptop"}, {"configuration": "other::low"}):
        assert api.compare(api.run(plan, 0.6, **elsewhere), status=409)["code"] == "no_baseline"


def test_another_harness_must_be_accepted_and_is_then_stated(api, plan):
    before, after = api.run(plan, 0.5), api.run(plan, 0.6, harness="laptop")
    assert api.compare(after, before, 409)["code"] == "harness_mismatch"
    verdict = api.compare(after, before, accept=["harness_mismatch"])
    assert "harness_mismatch" in codes(verdict)
    assert "different harnesses" in verdict["summary"]


def test_changed_task_content_must_be_accepted_and_is_then_stated(api, plan):
    before, after = run_with(api, plan, checksum="one"), run_with(api, plan, 0.6, checksum="two")
    refusal = api.compare(after, before, 409)
    assert (refusal["code"], refusal["tasks"]) == ("task_content_changed", ["a"])
    assert "content of a changed" in api.compare(after, before, accept=["task_content_changed"])["summary"]


def test_an_incomplete_run_must_be_accepted_and_its_empty_task_is_left_out(api, plan):
    before = api.run(plan, 0.5)
    after = api.post("runs/", plan=plan["id"], harness="ci", results=[{"task": t, "score": 0.6} for t in "bcdefgh"])
    refusal = api.compare(after, before, 409)
    assert (refusal["code"], refusal["missing"]) == ("run_incomplete", {"a": 1})
    verdict = api.compare(after, before, accept=["run_incomplete"])
    assert [task["task"] for task in verdict["tasks"] if task["left_out"]] == ["a"]
    assert (verdict["score"]["difference"], verdict["score"]["finding"]) == (pytest.approx(0.1), "unresolved")


def test_a_void_run_and_a_mixed_arm_are_refused(api, plan):
    before, after = api.run(plan, 0.5), api.run(plan, 0.6)
    assert api.compare([after, api.run(plan, 0.7, configuration="other::low")], before, 409)["code"] == "mixed_arm"
    api.post(f"runs/{after['id']}/void/", 200, reason="wrong branch")
    assert api.compare(after, before, 409)["code"] == api.baseline(after, status=409)["code"] == "run_void"


def test_nothing_counts_twice(api, plan):
    before, after = api.run(plan, 0.5, 1.0), api.run(plan, SCORES, COSTS)
    for candidate, baseline in (
        (before, before),
        ([after, after], before),
        ([after, api.run(plan, SCORES, COSTS)], before),
        (run_with(api, plan, id="x"), run_with(api, plan, 0.6, id="x")),
    ):
        assert api.compare(candidate, baseline, 409)["code"] == "same_run"


@pytest.mark.parametrize("costs", [(None, None), (1.0, 1.0), (1.0, 2.0)])
def test_equal_scores_alone_are_no_copy(api, plan, costs):
    assert api.compare([api.run(plan, SCORES, cost) for cost in costs], api.run(plan, 0.5, 1.0))["doubts"] == []
