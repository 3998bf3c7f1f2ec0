import pytest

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


@pytest.mark.parametrize(
    "difference", [{"label": "new prompt"}, {"metadata": {"commit": "b"}}, {"harness": "laptop"}, {}]
)
def test_a_real_change_is_not_noise(api, difference):
    plan = api.picked_plan()
    before, after = api.run(plan, STEADY), api.run(plan, MOVED, **difference)
    if not difference:
        api.compare(after, before)
    assert power(api, plan)["flaky_tasks"] == []
