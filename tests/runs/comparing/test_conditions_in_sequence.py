"""Doubts that take two steps to show: a second upload, a later stage, a second baseline."""

import pytest

from tests.api import ids
from tests.runs.comparing.test_conditions import TASKS, attempts, crashes, rising, submit
from tests.staged import added_by, start

MANY = [f"t{at:03}" for at in range(100)]


def fill(api, run, results):
    return api.post(f"runs/{run['id']}/results/", 200, results=results)


def solved(tasks, which):
    return [{"task": task, "score": int(task in which)} for task in tasks]


def errors(tasks, error, score=None):
    return [{"task": task, "error": error, "score": score} for task in tasks]


@pytest.mark.parametrize("stages", [{}, {"stages": 4}])
def test_tasks_without_a_result_that_are_run_again_count_as_retries(api, stages):
    plan = api.picked_plan(MANY, **stages)
    api.baseline(submit(api, plan, solved(MANY, MANY[:60])))
    run = submit(api, plan, [*solved(MANY[1::2], MANY[:72]), *errors(MANY[::2], "NoResult")])
    fill(api, run, solved(MANY[::2], MANY[:72]))

    score = api.compare(run)["score"]

    assert (score["suspected_loss"], score["withheld_by"]) == (True, "more_errors")


def test_a_stages_file_may_list_all_other_tasks_as_having_no_result(api):
    plan = api.picked_plan(MANY, stages=4)
    api.baseline(start(api, plan, 2))
    first, second = (added_by(plan, stage, seed=1) for stage in (1, 2))
    others = [errors(sorted(set(MANY) - {each["task"] for each in part}), "NoResult") for part in (first, second)]
    run = fill(api, submit(api, plan, [*first, *others[0]]), [*second, *others[1]])

    assert api.compare(run)["score"]["withheld_by"] is None


def test_errors_of_a_later_stage_leave_an_earlier_verdict_alone(api):
    plan = api.picked_plan(MANY[:40], repetitions=2, stages=4)
    api.baseline(start(api, plan, 3))
    run = start(api, plan, 3, seed=1, price=0.5)
    fill(api, run, errors([each["task"] for each in added_by(plan, 4)], "RateLimitError"))

    assert api.compare(run)["decision"] == "adopt"


@pytest.mark.parametrize("outage", [14, 20, 25])
def test_an_outage_in_the_baseline_does_not_hide_a_loss(api, outage):
    plan = api.picked_plan(MANY)
    api.baseline(submit(api, plan, [*errors(MANY[:outage], "ConnectionError", 0), *solved(MANY[outage:], MANY[:80])]))

    score = api.compare(submit(api, plan, solved(MANY, MANY[:64])))["score"]

    assert (score["suspected_loss"], score["withheld_by"]) == (True, "errors_scored")


def test_a_gain_that_rests_on_retries_says_so(api):
    plan = api.picked_plan(MANY[:40])
    api.baseline(submit(api, plan, attempts(0, 0.3, tasks=MANY[:40])))

    verdict = api.compare(submit(api, plan, [*crashes(MANY[:18]), *attempts(1, 0.65, tasks=MANY[:40])]))

    assert (verdict["score"]["finding"], verdict["score"]["withheld_by"]) == ("no_worse", "more_errors")
    assert verdict["next_step"]["action"] == "mend_errors"


def test_a_rivals_outage_makes_no_winner(api):
    plan = api.picked_plan(TASKS)
    outage = submit(api, plan, [*errors(TASKS[:10], "ConnectionError", 0), *attempts(0, tasks=TASKS[10:])])
    arms = [ids(outage), ids(submit(api, plan, attempts(1)))]

    assert api.post("experiments/", name="e", no_baseline=True, candidates=arms)["winner"] is None


@pytest.mark.parametrize(("crashed", "is_cheapest"), [([], True), (TASKS, False)])
def test_the_cheapest_leader_is_so_with_its_errors_too(api, crashed, is_cheapest):
    plan = api.picked_plan(TASKS)
    cheap = submit(api, plan, [*crashes(crashed, 3.0), *attempts(1, price=0.7)], label="cheap")
    arms = [ids(cheap), ids(submit(api, plan, attempts(2), label="clean"))]

    summary = api.post("experiments/", name="e", no_baseline=True, candidates=arms)["summary"]

    assert ("cost least" in summary) == is_cheapest


def test_half_a_later_stage_changes_neither_the_baselines_cost_nor_its_model(api):
    plan = api.picked_plan(MANY[:16], repetitions=2, stages=4)
    first, second = (
        [each | {"model": "m"} for n in (1, 2, 3) for each in added_by(plan, n, seed=seed)] for seed in (0, 1)
    )
    run = submit(api, plan, first)
    api.baseline(run)
    fill(api, run, [each | {"model": "fallback"} for each in added_by(plan, 4, price=5)[:-1]])

    verdict = api.compare(submit(api, plan, second))

    assert api.list("baselines/")[0]["cost_usd"] == pytest.approx(verdict["cost"]["baseline_usd"])


def test_progress_shows_the_level_of_a_further_look(api):
    plan = api.picked_plan(MANY[:40], stages=4)
    api.baseline(start(api, plan, 3))
    runs = [start(api, plan, 3, seed=seed) for seed in (1, 2)]
    first, second = api.compare(runs[0]), api.compare(runs)

    assert second["progress"]["stages"][-1]["alpha"] == second["score"]["alpha"] == first["score"]["alpha"] / 2


def test_adding_an_older_run_to_the_baseline_keeps_the_count_of_tries_and_no_other_change_confirms(api):
    plan = api.picked_plan(TASKS)
    older, run = api.run(plan, 0.5), api.run(plan, 0.5)
    api.baseline(run)
    for _ in range(13):
        api.compare(api.run(plan, [0.4, 0.6] * 6))
    api.baseline(older, run, reason="remeasured")

    verdict = api.compare(rising(api, plan, 4, label="lucky"))

    assert verdict["score"]["withheld_by"] == "several_candidates"
    other = rising(api, plan, 4, label="another change")
    assert api.compare(other, api.run(plan, 0.5), confirms=verdict["id"], status=409)["code"] == "cannot_confirm"
