import json
import shlex
import sys
import time
from datetime import timedelta
from pathlib import Path

import httpx
import psutil
import pytest
from django.utils import timezone

from runs.baselines.schedules import open_due_rebaselines
from runs.models import Schedule
from tests.api import CONFIGURATION
from tests.live.service import wait_for

HARNESS = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("harness.py"))]) + " {plan} {output}"
COUNT = "echo >> calls; "


@pytest.fixture
def due(api):
    """A due re-baseline, whose baseline scored 0.8."""
    plan = api.picked_plan()
    api.baseline(api.run(plan, 0.8, [1.01 + at / 10 for at in range(8)]))
    api.post("schedules/", plan=plan["id"], harness="ci")
    Schedule.objects.update(next_due_at=timezone.now() - timedelta(seconds=1))
    open_due_rebaselines()
    return lambda: api.list("rebaselines/")[0]


def once(cli, line, *flags, **options):
    return cli("runner", "--once", "--command", line, *flags, **options)


def calls():
    return Path("calls").read_text().count("\n")


def test_a_due_rebaseline_becomes_a_baseline_and_a_drift_report(cli, api, due):
    shown = once(cli, f"env > seen; {HARNESS} 0.5", env={"COPY": f"Bearer {api.token}", "PROVIDER_KEY": "kept"})

    assert "The score has drifted (−30 points" in shown.stdout
    baseline = api.list("baselines/")[0]
    assert (due()["state"], due()["baseline"], baseline["reason"]) == ("done", baseline["id"], "remeasured")
    seen = Path("seen").read_text()
    assert api.token not in seen
    assert {"PROVIDER_KEY=kept", "EVALSVC_PLAN_NAME=picked@1", "EVALSVC_HARNESS=ci"} <= set(seen.splitlines())
    assert json.loads(once(cli, "touch calls", "--json").stdout) is None
    assert not Path("calls").exists()


@pytest.mark.parametrize("code", [0, 5])
def test_a_plan_in_stages_is_measured_as_far_as_its_baseline_went(cli, api, ranking, code):
    source = {"ranking": ranking["id"], "configuration": CONFIGURATION, "method": "random"}
    plan = api.post("plans/", name="p", budget_share=1, stages=4, **source)
    first, second = ([{"task": each["task"], "score": 0.8} for each in stage["tasks"]] for stage in plan["stages"][:2])
    api.baseline(api.post("runs/", plan=plan["id"], harness="ci", results=second))
    api.post("schedules/", plan=plan["id"], harness="ci")
    Schedule.objects.update(next_due_at=timezone.now() - timedelta(seconds=1))
    open_due_rebaselines()
    Path("first.json").write_text(json.dumps(first))

    done = once(cli, "cp first.json {output}" if code else f"{HARNESS} 0.5", exits=code)

    assert f"complete at stage {1 if code else 2}" in done.stderr
    assert code or "Stage 2" in " ".join(done.stdout.split())
    assert api.list("runs/")[0]["result_count"] == len(first if code else second)
    assert [each["stage"] for each in api.list("baselines/")] == [2] * (1 if code else 2)


def test_what_another_runner_holds_or_another_harness_needs_is_left(cli, api, due):
    api.post("harnesses/", name="other")
    once(cli, COUNT, "--harness", "other")

    def claimed_meanwhile(request):
        answer = cli.service(request)
        api.post(f"rebaselines/{due()['id']}/claim/", 200, runner="rival")
        return answer

    cli.network = claimed_meanwhile
    once(cli, COUNT)
    assert len(cli.posts("claim/")) == 1
    assert not Path("calls").exists()


def test_a_failing_command_is_released_and_not_soon_or_often_paid_for(cli, api, due):
    line = f"{COUNT}exit 1"
    assert "exited with 1" in once(cli, line, exits=3).stderr
    assert (due()["state"], len(api.list("runs/"))) == ("due", 1)

    assert "--retry-after" in once(cli, line, exits=3).stderr
    assert calls() == 1
    outputs = [once(cli, line, "--retry-after", 0, exits=3).stderr for _ in range(4)]
    assert calls() == 3
    assert "--max-attempts" in outputs[-1]
    once(cli, f"{HARNESS} 0.8")


def test_a_command_that_exits_with_1_but_wrote_every_result_has_run(cli, due):
    once(cli, f"{HARNESS} 0.8; exit 1")
    assert due()["state"] == "done"


def test_a_second_attempt_runs_only_what_the_first_left(cli, api, due):
    once(cli, f"{HARNESS} 0.8 6", exits=5)
    once(cli, f"{HARNESS} 0.8 6", "--retry-after", 0)
    assert (due()["state"], api.list("runs/")[0]["result_count"], len(api.list("runs/"))) == ("done", 8, 2)


def test_polling_does_not_run_a_failing_command_again(cli, due):
    def network(request):
        if sum(each.url.path.endswith("rebaselines/") for each in cli.requests) > 5:
            raise KeyboardInterrupt
        return cli.service(request)

    cli.network = network
    shown = cli("runner", "--command", f"{COUNT}false", "--interval", 0.1, exits=130)
    assert (calls(), shown.stderr.count("did not finish it")) == (1, 1)


@pytest.mark.parametrize(("line", "code"), [(f"{HARNESS} 0.5 6", 5), ("true", 3), (f"{HARNESS} 7", 3)])
def test_partial_or_unreadable_output_is_no_baseline(cli, api, due, line, code):
    once(cli, COUNT + line, exits=code)
    once(cli, COUNT + line, exits=3)
    assert (due()["state"], len(api.list("baselines/")), calls()) == ("due", 1, 1)


@pytest.mark.parametrize(
    ("failure", "code"),
    [(httpx.Response(503), 4), (httpx.Response(401, json={"code": "unauthenticated", "detail": "Revoked."}), 3)],
)
def test_results_that_did_not_get_through_are_sent_again_and_not_made_again(cli, api, due, failure, code):
    cli.network = lambda request: (
        failure if "/baselines/" in request.url.path and request.method == "POST" else cli.service(request)
    )
    once(cli, f"{COUNT}{HARNESS} 0.8", env={"EVALSVC_RETRY_SECONDS": "0"}, exits=code)
    cli.network = cli.service

    once(cli, f"{COUNT}{HARNESS} 0.8")

    assert (due()["state"], calls(), len(api.list("runs/"))) == ("done", 1, 2)


def is_gone(pid_file):
    try:
        return psutil.Process(int(Path(pid_file).read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("renewal", "code"),
    [(httpx.Response(409, json={"code": "already_claimed", "detail": "Taken."}), 3), (httpx.Response(503), 4)],
)
def test_the_command_and_its_children_stop_when_the_claim_is_lost(cli, api, due, settings, renewal, code):
    settings.CLAIM_SECONDS = 3

    def network(request):
        return renewal if request.url.path.endswith("claim/") and len(cli.posts("claim/")) > 1 else cli.service(request)

    cli.network = network
    started = time.monotonic()
    line = "trap 'wait; exit' TERM; sleep 100 & echo $! > pid; wait"
    assert "the command was stopped" in once(cli, line, exits=code).stderr
    assert time.monotonic() - started < 60
    wait_for(lambda: is_gone("pid"), 10)
    assert len(api.list("runs/")) == 1


def test_a_command_that_writes_nothing_is_told_where_to_write(cli, due):
    assert "wrote nothing" in once(cli, "true", exits=3).stderr


def test_a_command_past_its_timeout_is_stopped(cli, due):
    assert "--timeout" in once(cli, "exec sleep 100", "--timeout", 1, exits=3).stderr
    assert due()["state"] == "due"


def test_nothing_is_paid_for_a_slip_in_the_command_or_the_export(cli, due):
    assert "{output}" in once(cli, COUNT + "run {outptu}", exits=2).stderr
    assert "not_exportable" in once(cli, COUNT, "--as", "al", exits=3).stderr
    assert due()["state"] == "due"
    assert not Path("calls").exists()
