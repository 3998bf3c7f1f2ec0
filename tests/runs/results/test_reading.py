"""What the service keeps of how a run's files were read."""

import json

from tests.api import upload
from tests.evalsvc.readers.more_harness_files import promptfoo_output, promptfoo_row


def submit(api, plan, content, status=201, **fields):
    return api.post_form("runs/", status, plan=plan["id"], harness="ci", file=upload(content.encode()), **fields)


def graded(tasks, grade):
    return "task,score\n" + "".join(f"{task},{grade}\n" for task in tasks)


def test_a_run_keeps_its_scale_and_is_filled_only_on_it(api):
    run = submit(api, api.picked_plan("ab"), graded("a", 4), scale="1 to 5")
    assert (run["scale"], run["score"]) == ("1..5", 0.75)
    route = f"runs/{run['id']}/results/"
    assert "--scale 1..5" in api.post_form(route, 409, file=upload(graded("b", 1).encode()))["detail"]
    assert api.post_form(route, 200, file=upload(graded("b", 1).encode()), scale="1..5")["score"] == 0.375


def test_two_sides_cannot_differ_in_their_scale(api):
    plan = api.picked_plan()
    before = submit(api, plan, graded("abcdefgh", 1), scale="1..5")
    for fields in ({}, {"scale": "0..5"}):
        after = submit(api, plan, graded("abcdefgh", 1), **fields)
        assert api.compare(after, before, 409)["code"] == "scored_differently"
    api.compare(submit(api, plan, graded("abcdefgh", 2), scale="1..5"), before)


def test_a_snapshot_keeps_its_scale(api):
    content = b"task,model,score\na,m,5\nb,m,2\na,n,1\nb,n,3\n"
    snapshot = api.snapshot(content, scale="1..5")
    assert (snapshot["scale"], snapshot["trial_count"]) == ("1..5", 4)


def test_a_plan_that_names_promptfoos_tests_by_their_place_still_takes_them(api):
    output = promptfoo_output([promptfoo_row(0, "apple"), promptfoo_row(1, "birch", success=False)])
    run = submit(api, api.picked_plan("01"), json.dumps(output))
    assert [(result["task"], result["score"]) for result in run["results"]] == [("0", 1), ("1", 0)]


def test_two_tasks_do_not_merge_into_one_of_the_plan(api):
    refused = submit(api, api.picked_plan("a", repetitions=2), graded(["sums/a", "chess/a"], 1), 422)
    assert refused["tasks"] == ["chess/a", "sums/a"]


def test_a_resumed_file_is_stored_with_its_later_rows_and_can_be_sent_again(api):
    content = "task,repetition,score\na,1,0\nb,1,0\na,1,1\n"
    run = submit(api, api.picked_plan("ab"), content)
    again = api.post_form(f"runs/{run['id']}/results/", 200, file=upload(content.encode()))
    assert [(each["status"], each["score"], each["error_count"]) for each in (run, again)] == [("complete", 0.5, 1)] * 2
