"""Beat opens a re-baseline by the real clock, and runners in processes of their own carry it out."""

import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from tests.evalsvc.trying.test_runner import HARNESS, is_gone
from tests.live.service import Service, answer, wait_for
from tests.live.work import everything, picked_plan, post

pytestmark = pytest.mark.live


@pytest.fixture
def service(tmp_path):
    with Service(tmp_path, EVALSVC_SWEEP_SECONDS="1", EVALSVC_CLAIM_SECONDS="5") as service:
        yield service


@pytest.fixture
def client(service):
    """Of a team whose baseline scored 0.8."""
    client = service.bootstrap()
    plan = picked_plan(client)
    results = [{"task": each["task"], "score": 0.8, "cost_usd": 1} for each in plan["tasks"]]
    post(client, "baselines/", runs=[post(client, "runs/", plan=plan["id"], harness="ci", results=results)["id"]])
    post(client, "schedules/", plan=plan["id"], harness="ci", active=False)
    return client


@pytest.fixture
def start_runner(service, client):
    """Each has a folder of its own, as on another machine. Returns once it is looking for work."""
    with ExitStack() as stack:

        def start(name, line):
            log = service.home / f"{name}.log"
            command = [*service.command, "runner", "--command", line, "--interval", "0.2", "--work-dir", name]
            with log.open("w") as file:
                runner = subprocess.Popen(command, env=service.environment, cwd=service.home, stdout=file, stderr=file)
            stack.enter_context(runner)
            stack.callback(runner.kill)
            wait_for(lambda: "Looking for" in log.read_text(), what=f"the runner; see {log}")
            return runner

        yield start


def fall_due(client):
    [schedule] = everything(client, "schedules/")

    def aimed_in_time():
        soon = datetime.now(UTC) + timedelta(seconds=2)
        terms = {"active": True, "day_of_month": soon.day, "time": f"{soon:%H:%M:%S}"}
        changed = answer(client.patch(f"schedules/{schedule['id']}/", json=terms))
        return datetime.fromisoformat(changed["next_due_at"]) <= soon

    wait_for(aimed_in_time, what="a due time that has not passed")


def closed(client):
    [rebaseline] = wait_for(lambda: everything(client, "rebaselines/", state="done"), what="the re-baseline's end")
    return answer(client.get(f"baselines/{rebaseline['baseline']}/"))


def test_a_due_rebaseline_becomes_a_baseline_and_a_drift_report_unaided(service, client, start_runner):
    # The command outlasts a claim, so only renewal keeps the other runner from it.
    runners = [start_runner(name, f"echo {name} >> calls; sleep 7; {HARNESS} 0.5") for name in ("one", "two")]
    fall_due(client)

    baseline = closed(client)

    assert (baseline["current"], baseline["reason"], baseline["score"]) == (True, "remeasured", 0.5)
    assert baseline["drift"]["significant"]
    assert baseline["drift"]["score"]["difference"] == pytest.approx(0.5 - 0.8)
    assert [event["subject"] for event in everything(client, "events/", kind="baseline.drifted")] == [baseline["id"]]
    [winner] = (service.home / "calls").read_text().split()
    wait_for(lambda: "The score has drifted" in (service.home / f"{winner}.log").read_text(), what="the report")
    assert [runner.poll() for runner in runners] == [None, None]


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_an_ended_runner_takes_its_command_along_and_leaves_the_work_to_another(service, client, start_runner, ending):
    first = start_runner("first", "sleep 300 & echo $! > pid.new; mv pid.new pid; wait")
    fall_due(client)
    wait_for((service.home / "pid").exists, what="the command's start")

    getattr(first, ending)()

    wait_for(lambda: is_gone(service.home / "pid"), what="the command's end")
    start_runner("second", f"{HARNESS} 0.8")
    assert closed(client)["score"] == pytest.approx(0.8)
    assert len(everything(client, "runs/")) == 2
