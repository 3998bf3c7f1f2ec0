import pytest

from tests.api import CONTRAST

STEADY = [0.5] * 8
MOVED = [0.9, 0.5, 0.5, 0.55, 0.5, 0.5, 0.5, 0.5]


def power(api, plan, **query):
    return api.get(f"plans/{plan['id']}/power/", **query)


def test_published_runs_serve_until_the_team_has_repeats(api, ranked_plan):
    before = power(api, ranked_plan, effect=0.1)
    assert (before["variance_source"], before["method"]) == ("published", "simulation")
    assert before["power"] > power(api, ranked_plan, effect=0.02)["power"]
    api.baseline(api.run(ranked_plan, STEADY, 1.0, label="one"), api.run(ranked_plan, MOVED, 1.0, label="two"))
    after = power(api, ranked_plan, effect=0.1)
    assert after["variance_source"] == "repeated_runs"
    assert [task["task"] for task in after["flaky_tasks"]] == [ranked_plan["tasks"][n]["task"] for n in (0, 3)]
    assert after["candidate_cost_usd"] == pytest.approx(8.0 * after["runs"])


def test_runs_that_nothing_tells_apart_are_repeats(api):
    plan = api.picked_plan()
    assert power(api, plan)["power"] is None
    api.run(plan, STEADY)
    api.run(plan, MOVED)
    assert power(api, plan)["variance_source"] == "repeated_runs"


def test_a_file_that_was_sent_twice_adds_no_repeats(api):
    plan, costs = api.picked_plan(), [0.1 * n for n in range(1, 9)]
    api.run(plan, STEADY, costs)
    api.run(plan, MOVED, costs)
    alone = power(api, plan)["flaky_tasks"]
    api.run(plan, MOVED, costs)

    assert [task["results"] for task in alone] == [2, 2]
    assert power(api, plan)["flaky_tasks"] == alone


@pytest.mark.parametrize(
    "difference", [{"label": "new prompt"}, {"metadata": {"commit": "b"}}, {"harness": "laptop"}, {}]
)
def test_a_real_change_is_not_noise(api, difference):
    plan = api.picked_plan()
    before, after = api.run(plan, STEADY), api.run(plan, MOVED, **difference)
    if not difference:
        api.compare(after, before)
    assert power(api, plan)["flaky_tasks"] == []


@pytest.mark.parametrize("label", ["", "ci"])
@pytest.mark.parametrize("compared", [True, False])
def test_an_adopted_change_is_not_noise_whatever_the_labels(api, label, compared):
    plan = api.picked_plan()
    api.baseline(api.run(plan, STEADY, label=label))
    changed = api.run(plan, MOVED, label=label)
    if compared:
        api.compare(changed)
        assert power(api, plan)["flaky_tasks"] == []
    api.baseline(changed)
    api.baseline(api.run(plan, [*MOVED[:-1], 0.6], label=label), reason="remeasured")
    assert {task["task"] for task in power(api, plan)["flaky_tasks"]} <= {"h"}


def test_noise_and_price_come_from_the_same_setting(api, ranked_plan):
    api.baseline(api.run(ranked_plan, STEADY, 1.0, configuration=CONTRAST))
    default = power(api, ranked_plan)
    assert (default["harness"], default["configuration"]) == ("ci", CONTRAST)
    assert default == power(api, ranked_plan, configuration=CONTRAST, harness=api.list("harnesses/")[0]["id"])
    assert api.get(f"plans/{ranked_plan['id']}/power/", 422, configuration="nobody")["code"] == "unknown_configuration"


def test_power_goes_by_a_baseline_that_clearly_lies_at_another_level(api, snapshot):
    plan = api.post("plans/", name="all", tasks="all", snapshot=snapshot["id"], configuration=CONTRAST)
    promised = power(api, plan)["full_score_effect"]
    api.baseline(api.run(plan, plan["published_score"] - 0.02))
    assert power(api, plan)["full_score_effect"] == promised
    api.baseline(api.run(plan, plan["published_score"] - 0.4))
    assert power(api, plan)["full_score_effect"] != promised
