"""What only real processes show: signals, pipes, a terminal, and a service that is away."""

import json
import os
import pty
import re
import signal
import subprocess
from contextlib import suppress
from functools import partial

import pytest

from tests.evalsvc.trying.repository import COMMAND, GIT_VARIABLES, Repository
from tests.live.service import Service, free_port, wait_for
from tests.live.work import everything, long_ranking, picked_plan, post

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


def test_try_shows_its_progress_below_the_commands_output(service, tmp_path, monkeypatch):
    post(service.bootstrap(), "plans/", name="p", tasks=[{"task": f"t{at}"} for at in range(24)], stages=4)
    variables = GIT_VARIABLES | {"LOG": str(tmp_path / "log"), "SECONDS_EACH": "0.15", "DURING": "echo '[/said]'"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (repo := Repository(tmp_path / "repo", tmp_path / "log")).branch("worse", -0.3)
    monkeypatch.chdir(repo.path)
    screen, terminal = pty.openpty()
    flags = ("--plan", "p", "--harness", "ci", "--command", COMMAND, "--max-usd", "90", "--json")
    variables |= {"TERM": "xterm", "COLUMNS": "120"}
    with begin(service, "try", *flags, variables=variables, stderr=terminal) as command:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
        assert json.loads(command.stdout.read())["decision"] == "reject"
    os.close(screen)

    lines = re.split(r"[\r\n]+", re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode()))
    pattern = r"Stage 3 of 4, candidate \S+ +(\d+)/12 · \$([\d.]+) of \$90.00 spent · −[\d.]+ points"
    seen = sorted({(int(found[1]), float(found[2])) for line in lines if (found := re.search(pattern, line))})
    assert len(seen) >= 3
    assert all(spent == pytest.approx(12 + done, rel=0.1) for done, spent in seen)
    assert lines.count("[/said]") == 3
