"""What only real processes show: signals, pipes, a terminal, and a service that is away."""

import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.live.service import Service, free_port, wait_for
from tests.live.work import everything, long_ranking, picked_plan

pytestmark = pytest.mark.live


@pytest.fixture
def service(tmp_path):
    with Service(tmp_path) as service:
        yield service


def begin(service, *arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.Popen([*service.command, *arguments], env=service.environment, text=True, **streams)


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
