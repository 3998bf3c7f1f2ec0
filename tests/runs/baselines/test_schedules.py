from datetime import datetime, timedelta

import pytest
import time_machine

from runs.baselines.schedules import open_due_rebaselines
from tests.api import Api, codes


@pytest.fixture
def clock():
    with time_machine.travel(datetime.fromisoformat("2031-01-10T00:00Z")) as traveller:
        yield traveller


@pytest.fixture
def plan(clock, api):
    return api.picked_plan()


def beat_at(clock, moment):
    """Twice, as when two beats run."""
    clock.move_to(datetime.fromisoformat(moment))
    open_due_rebaselines()
    open_due_rebaselines()


def opened(api):
    return [(each["due_at"], each["state"]) for each in reversed(api.list("rebaselines/"))]


def schedule(api, plan, status=201, **fields):
    return api.post("schedules/", status, plan=plan["id"], harness="ci", **fields)


@pytest.fixture
def due(api, plan, clock):
    schedule(api, plan)
    beat_at(clock, "2031-02-01T00:00:01Z")
    return api.list("rebaselines/", state="due")[0]


def test_day_31_falls_on_the_last_day_of_a_shorter_month(api, plan, clock):
    assert schedule(api, plan, day_of_month=31)["next_due_at"] == "2031-01-31T00:00:00Z"
    for day in range(100):
        beat_at(clock, (datetime.fromisoformat("2031-01-11T06:00Z") + timedelta(days=day)).isoformat())
    assert [due_at[:10] for due_at, _ in opened(api)] == ["2031-01-31", "2031-02-28", "2031-03-31"]


@pytest.mark.parametrize(
    ("day", "start", "due_at"),
    [(30, "2031-03-29T20:00Z", "2031-03-30T01:30:00Z"), (26, "2031-10-25T20:00Z", "2031-10-26T00:30:00Z")],
    ids=["skipped by summer time", "repeated by winter time"],
)
def test_a_change_of_clocks_gives_one_rebaseline(api, plan, clock, day, start, due_at):
    beat_at(clock, start)
    schedule(api, plan, day_of_month=day, time="02:30", timezone="Europe/Berlin")
    for step in range(40):
        beat_at(clock, (datetime.fromisoformat(start) + timedelta(minutes=15 * step)).isoformat())
    assert opened(api) == [(due_at, "due")]


def test_after_downtime_the_past_months_are_missed_and_one_is_announced(api, plan, clock):
    schedule(api, plan)
    beat_at(clock, "2031-05-02T00:00Z")
    assert [(due_at[:7], state) for due_at, state in opened(api)] == [
        ("2031-02", "missed"),
        ("2031-03", "missed"),
        ("2031-04", "missed"),
        ("2031-05", "due"),
    ]
    assert len(api.list("events/", kind="rebaseline.due")) == 1
    assert api.list("schedules/")[0]["next_due_at"] == "2031-06-01T00:00:00Z"


def test_an_edit_never_gives_a_month_two(api, due, clock):
    changed = api.patch(f"schedules/{due['schedule']}/", day_of_month=20)
    assert changed["next_due_at"] == "2031-03-20T00:00:00Z"
    beat_at(clock, "2031-02-25T00:00Z")
    assert len(opened(api)) == 1


def test_a_paused_schedule_opens_nothing_and_owes_nothing(api, due, clock):
    route = f"schedules/{due['schedule']}/"
    assert api.patch(route, active=False)["next_due_at"] is None
    beat_at(clock, "2031-06-15T00:00Z")
    assert api.patch(route, active=True)["next_due_at"] == "2031-07-01T00:00:00Z"
    assert [state for _, state in opened(api)] == ["missed"]


def test_archiving_the_plan_ends_its_schedule(api, plan, due, clock):
    api.post(f"plans/{plan['id']}/archive/", 200)
    beat_at(clock, "2031-04-15T00:00Z")
    assert ([state for _, state in opened(api)], api.list("schedules/")[0]["active"]) == (["missed"], False)


def test_an_unknown_time_zone_is_refused(api, plan):
    assert "Europe/Berlin" in schedule(api, plan, 400, timezone="Europe/Berlim")["detail"]
    assert not api.list("harnesses/")


def test_an_experiment_that_is_judged_again_hears_that_its_baseline_is_overdue(api, plan, clock):
    api.baseline(api.run(plan, 0.5))
    found = api.post("experiments/", name="models", candidates=[[api.run(plan, x)["id"]] for x in (0.6, 0.7)])
    schedule(api, plan)
    beat_at(clock, "2031-02-01T00:00:01Z")
    again = api.post(f"experiments/{found['id']}/candidates/", 200, candidates=[])
    assert set(codes(again)) - set(codes(found)) == {"baseline_overdue"}


def test_an_overdue_baseline_withholds_adopt_until_it_is_measured_again(api, plan, due):
    api.baseline(api.run(plan, 0.5, ran_at="2020-01-01"))
    api.baseline(api.run(plan, 0.5, harness="laptop"), reason="remeasured")
    verdict = api.compare(api.run(plan, 0.6))
    assert (verdict["decision"], verdict["next_step"]["action"]) == ("inconclusive", "confirm")
    assert (codes(verdict), verdict["score"]["withheld_by"]) == (["baseline_overdue"], "baseline_overdue")
    assert api.compare(api.run(plan, [0.49, 0.51] * 4))["score"]["finding"] == "unresolved"
    assert api.compare(api.run(plan, 0.2))["decision"] == "reject"
    baseline = api.baseline(api.run(plan, 0.4), reason="remeasured")
    closed = api.get(f"rebaselines/{due['id']}/")
    assert (closed["state"], closed["baseline"]) == ("done", baseline["id"])
    assert api.compare(api.run(plan, 0.7))["decision"] == "adopt"
    assert api.post(f"rebaselines/{due['id']}/claim/", 409)["code"] == "rebaseline_closed"


def test_one_runner_holds_the_claim_until_it_stops_renewing(api, due, clock, settings):
    route, other = f"rebaselines/{due['id']}/claim/", Api(user="other")
    assert api.post(route, 200, runner="one")["state"] == "claimed"
    for _ in range(2):
        clock.shift(settings.CLAIM_SECONDS - 5)
        assert (
            other.post(route, 409, runner="one")["code"]
            == api.post(route, 409, runner="two")["code"]
            == "already_claimed"
        )
        assert not api.list("rebaselines/", state="due")
        api.post(route, 200, runner="one")
    clock.shift(settings.CLAIM_SECONDS + 1)
    assert api.list("rebaselines/", state="due")
    assert other.post(route, 200)["claimed_by"] == "other"
    api.post(route, 409, runner="one")
    api.post(f"rebaselines/{due['id']}/release/", 409, runner="one")
    assert other.post(f"rebaselines/{due['id']}/release/", 200)["state"] == "due"


def test_voiding_the_remeasurement_makes_it_due_again(api, plan, due):
    run = api.run(plan, 0.5)
    baseline = api.baseline(run, reason="remeasured")
    assert api.list("rebaselines/", baseline=baseline["id"])[0]["state"] == "done"
    api.post(f"runs/{run['id']}/void/", 200, reason="cached")
    assert api.get(f"rebaselines/{due['id']}/") == due


def test_a_schedule_that_stops_with_its_plan_says_so(api, plan, clock):
    schedule(api, plan)
    api.post(f"plans/{plan['id']}/archive/", 200)
    beat_at(clock, "2031-02-01T00:00:01Z")
    assert "since the plan is archived" in api.list("events/")[0]["detail"]


def test_a_default_configuration_follows_the_plan(api, clock):
    first, second = (api.picked_plan(configuration=name) for name in ("one::low", "other::high"))
    for given, kept in ((None, "other::high"), ("mine::low", "mine::low")):
        route = f"schedules/{schedule(api, first, configuration=given)['id']}/"
        assert api.patch(route, plan=second["id"])["configuration"] == kept
