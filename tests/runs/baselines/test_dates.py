"""When runs and baselines took place, and which baseline is current as a result."""

import itertools
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from runs.baselines.schedules import open_due_rebaselines
from runs.models import Harness, ResultRow, Run
from tests.api import codes

SCORES = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.3, 0.5]


@pytest.fixture
def plan(api):
    return api.picked_plan()


def submit(api, plan, results, status=201, **fields):
    return api.post("runs/", status, plan=plan["id"], harness="ci", results=results, **fields)


def current(api):
    return [baseline["id"] for baseline in api.list("baselines/", current="true")]


def test_a_run_ran_when_it_is_said_to_or_else_when_it_finished_or_else_now(api, plan):
    first = {"task": "a", "score": 1, "finished_at": "2024-03-01T10:00:00+02:00"}
    later = {"task": "b", "score": 1, "finished_at": "2024-03-02T09:30:00"}
    plain = submit(api, plan, [{"task": "a", "score": 1}])
    finished, given = submit(api, plan, [first]), submit(api, plan, [first], ran_at="2024-02-01")
    assert plain["ran_at"] == plain["created_at"]
    assert (finished["ran_at"], given["ran_at"]) == ("2024-03-01T08:00:00Z", "2024-02-01T00:00:00Z")
    filled = [api.post(f"runs/{run['id']}/results/", 200, results=[later])["ran_at"] for run in (finished, given)]
    assert filled == ["2024-03-02T09:30:00Z", "2024-02-01T00:00:00Z"]


@pytest.mark.parametrize(
    ("result", "fields", "named"),
    [
        ({"url": "javascript:alert(1)"}, {}, "`url`"),
        ({"metrics": {"steps": float("nan")}}, {}, "`metrics.steps`"),
        ({"metrics": {f"m{n}": n for n in range(33)}}, {}, "`metrics` has 33"),
        ({"finished_at": "2999-01-01T00:00:00Z"}, {}, "`finished_at`"),
        ({}, {"ran_at": "2999-01-01"}, "`ran_at`"),
    ],
)
def test_an_impossible_detail_is_refused_by_name_and_nothing_is_stored(api, plan, result, fields, named):
    results = [{"task": "a", "score": 1}, {"task": "b", "score": 1, **result}]
    assert named in submit(api, plan, results, 422, **fields)["detail"]
    assert not any(model.objects.exists() for model in (Run, ResultRow, Harness))


def test_a_time_from_an_eastern_zone_is_not_the_future(api, plan):
    local = (timezone.now() + timedelta(hours=13)).replace(tzinfo=None).isoformat()
    run = submit(api, plan, [{"task": "a", "score": 1, "finished_at": local}])
    assert run["ran_at"] <= timezone.now().isoformat()
    assert submit(api, plan, [], 422, ran_at=local)["code"] == "future_date"
    assert "ran_at" in submit(api, plan, [], 400, ran_at="last week")["detail"]


@pytest.mark.parametrize("months", list(itertools.permutations([1, 2, 3])))
def test_past_baselines_fall_into_their_order_however_they_arrive(api, plan, months):
    made = {month: api.baseline(api.run(plan, month / 10, ran_at=f"2024-0{month}-01")) for month in months}
    for month in (3, 2, 1):
        assert current(api) == [made[month]["id"]]
        assert api.compare(api.run(plan, 0.9), accept=["newer_baseline_void"])["against"] == made[month]["id"]
        api.post(f"runs/{made[month]['runs'][0]}/void/", 200, reason="to see the one before")


def test_only_a_date_that_was_given_keeps_a_baseline_from_being_current(api, plan):
    today = api.baseline(api.run(plan, 0.5))
    past = [
        api.baseline(api.run(plan, 0.4, ran_at="2024-01-01")),
        api.baseline(api.run(plan, 0.3), ran_at="2024-02-01"),
    ]
    assert [(each["current"], "past_baseline" in codes(each)) for each in past] == [(False, True)] * 2
    assert current(api) == [today["id"]]
    old_files = [{"task": task, "score": 0.6, "finished_at": "2023-05-05T00:00:00Z"} for task in "abcdefgh"]
    assert api.baseline(submit(api, plan, old_files))["current"]
    assert api.baseline(api.run(plan, 0.7, ran_at="2023-06-01"))["current"]


def test_a_past_remeasurement_is_set_against_its_own_time_and_raises_no_alarm(api, plan):
    january = api.baseline(api.run(plan, SCORES, ran_at="2024-01-01"))
    api.baseline(api.run(plan, 0.9))
    with time_machine.travel(timezone.now() - timedelta(days=32)):
        api.post("schedules/", plan=plan["id"], harness="ci")
    open_due_rebaselines()
    february = api.baseline(api.run(plan, [x + 0.2 for x in SCORES], ran_at="2024-02-01"), reason="remeasured")
    assert (february["drift"]["previous"], february["drift"]["significant"]) == (january["id"], True)
    assert not api.list("events/", kind="baseline.drifted")
    assert [each["state"] for each in api.list("rebaselines/")] == ["due"]


def test_runs_are_filtered_by_date_and_metadata(api, plan):
    api.run(plan, 0.1, label="a", ran_at="2024-01-01", metadata={"pr": 12, "branch": 'größe "x"', "ci": True})
    api.run(plan, 0.2, label="b", ran_at="2024-02-01", metadata={"pr": "12", "a.b": "c", "branch": "main"})
    api.run(plan, 0.3, label="c", metadata={"pr": 120, "größe": "xl"})

    def found(**query):
        labels = "".join(sorted(run["label"] for run in api.list("runs/", **query)))
        assert {row["label"] for row in api.list("results/", **query)} == set(labels)
        return labels

    assert found(ran_at_after="2024-02-01") == "bc"
    assert found(ran_at_after="2024-01-01", ran_at_before="2024-02-01T00:00:00Z") == "a"
    wanted = {"pr=12": "ab", 'branch=größe "x"': "a", "ci=true": "a", "a.b=c": "b", "größe=xl": "c", "none=1": ""}
    assert {pair: found(**dict([f"metadata.{pair}".split("=")])) for pair in wanted} == wanted
    assert found(**{"metadata.pr": 12, "metadata.branch": "main"}) == "b"
    for query in ({"metadata.": "x"}, {"metadata.pr": ""}, {"metadata.0": "x"}, {"ran_at_after": "soon"}):
        api.get("runs/", 400, **query)
    api.get("baselines/", 400, **{"metadata.pr": 12})
