"""What only real processes show: signals, pipes, a terminal, and a service that is away."""

import os
import pty
import re
import shlex
import signal
import subprocess
from contextlib import suppress
from functools import partial

import pytest
import yaml

from tests.evalsvc.trying.test_runner import HARNESS
from tests.live.service import Service, free_port, wait_for
from tests.live.work import everything, long_ranking, picked_plan, post
from tests.shared_data import ROOT

pytestmark = pytest.mark.live


@pytest.fixture
def service(tmp_path):
    with Service(tmp_path) as service:
        yield service


def begin(service, *arguments, variables=None, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    # A suite that runs in a shell's background ignores Ctrl-C, and its children would inherit that.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*service.command, *arguments]
    environment = service.environment | (variables or {})
    return subprocess.Popen(command, env=environment, text=True, preexec_fn=heed_ctrl_c, **streams)


def test_ctrl_c_leaves_the_job_and_says_how_to_cancel_it(service):
    client = service.bootstrap()
    request = long_ranking(client, 900)
    screen, terminal = pty.openpty()
    service.environment |= {"TERM": "xterm", "COLUMNS": "80"}
    with begin(service, "rank", "--draws", str(request["draws"]), stderr=terminal) as command:
        os.close(terminal)
        shown = b""
        while not re.search(rb"Ranking .*\d%", shown):
            shown += os.read(screen, 4096)
        command.send_signal(signal.SIGINT)
        with suppress(OSError):  # how Linux tells that the other end has closed
            while more := os.read(screen, 4096):
                shown += more
        assert (command.wait(30), command.stdout.read()) == (130, "")
    os.close(screen)

    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l"), "The cursor stays hidden."
    assert service.run(*re.search(r"evalsvc (cancel [\w-]+)", shown.decode())[1].split()).returncode == 0
    wait_for(lambda: everything(client, "rankings/", status="cancelled"), what="the job's end")


def test_a_submission_waits_for_a_service_that_is_restarting(service, tmp_path):
    client = service.bootstrap()
    rows = "".join(f"{each['task']},1\n" for each in picked_plan(client)["tasks"])
    (path := tmp_path / "results.csv").write_text(f"task,score\n{rows}")
    service.stop()
    service.environment["EVALSVC_RETRY_SECONDS"] = "120"

    with begin(service, "submit", path, "--plan", "picked", "--harness", "ci") as command:
        assert command.stderr.readline().startswith("Waiting for")
        service.start()
        assert command.wait(120) == 0

    assert [run["status"] for run in everything(client, "runs/")] == ["complete"]


def test_no_accident_exits_as_a_failed_gate_does(service):
    picked_plan(service.bootstrap())
    reading, writing = os.pipe()
    os.close(reading)
    for arguments in (["show", "plan", "picked"], ["export", "picked"]):
        with begin(service, *arguments, stdout=writing) as command:
            assert (command.wait(60), command.stderr.read()) == (141, "")
    os.close(writing)

    service.environment["EVALSVC_TOKEN"] = "unknown"
    assert service.run("list", "plans").returncode == 3
    service.environment |= {"EVALSVC_URL": f"http://127.0.0.1:{free_port()}", "EVALSVC_RETRY_SECONDS": "0"}
    assert service.run("list", "plans").returncode == 4


def test_the_documented_workflow_gates_and_keeps_a_title_as_text(service, tmp_path):
    client = service.bootstrap()
    plan = picked_plan(client, "nightly")
    results = [{"task": each["task"], "score": 0.8, "cost_usd": 1} for each in plan["tasks"]]
    post(client, "baselines/", runs=[post(client, "runs/", plan=plan["id"], harness="ours", results=results)["id"]])
    job = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1])["jobs"]["gate"]
    programs = {
        "pip": "true",
        "evalsvc": f'exec {shlex.join(service.command)} "$@"',
        "run-agent": HARNESS.format(plan='"$1"', output='"$2"') + " 0.3",
        "gh": 'shift 6; cp "$1" comment',
    }
    for name, line in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    text = """--x=1 "; touch made; '$(touch made)' `touch made` *"""
    common = {"PATH": f"{tmp_path}:{os.defpath}", "RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": "summary"}
    common["EVALSVC_WORK_DIR"] = tmp_path / "work"

    codes = []
    for step in filter(lambda step: "run" in step, job["steps"]):
        assert "${{" not in step["run"]
        given = (job["env"] | step.get("env", {})).items()
        variables = {name: service.environment.get(name, text) if "${{" in value else value for name, value in given}
        codes.append(subprocess.run(["bash", "-ec", step["run"]], env=common | variables, cwd=tmp_path).returncode)

    assert codes == [0, 1, 0]
    assert "**Gate failed:** reject, worse." in (tmp_path / "comment").read_text()
    run = everything(client, "runs/")[0]
    assert (run["label"], run["metadata"]["title"], (tmp_path / "made").exists()) == (text, text, False)
