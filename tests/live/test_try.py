"""`try` in processes of its own: killed with the service at each step, and interrupted."""

import json
import signal
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.evalsvc.trying.test_try import STAGED, agent, logged
from tests.live.service import Service, wait_for
from tests.live.test_cli import begin
from tests.live.work import everything, imported, post, ranked

pytestmark = pytest.mark.live

FIGURES = ("decision", "stage", "score", "cost", "tasks", "errors")


def staged_plan(client):
    return post(client, "plans/", name="p", ranking=ranked(client, imported(client), draws=200)["id"], **STAGED)


def start_try(service, folder, harness="ci", name="new", score=0.75, baseline=agent("old"), **variables):  # noqa: B008
    folder.mkdir(exist_ok=True)
    flags = ["--plan", "p", "--harness", harness, "--label", name, "--work-dir", folder / "work", "--json"]
    flags += ["--metadata", f"commit={name}"]  # The service lies in the same folder.
    lines = ["--command", agent(name, score), "--baseline-command", baseline]
    with (folder / f"{name}.log").open("a") as log:
        return begin(service, "try", *flags, *lines, cwd=folder, stderr=log, variables=variables)


def verdict_of(process):
    printed = process.communicate(timeout=600)[0]
    assert process.returncode == 0, printed
    return json.loads(printed)


def figures(comparison):
    return {name: comparison[name] for name in FIGURES}


@pytest.fixture
def service(tmp_path):
    with Service(tmp_path / "service") as service:
        yield service


@contextmanager
def holding_proxy(service):
    """Passes requests on, but holds each new write twice: before the service gets it, and before its answer."""
    steps, held = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not self.holds("before", body):
                answer = httpx.request(self.command, service.url + self.path, headers=dict(self.headers), content=body)
                if not self.holds("after", body):
                    self.send_response(answer.status_code)
                    self.send_header("Content-Disposition", answer.headers.get("Content-Disposition", ""))
                    self.end_headers()
                    self.wfile.write(answer.content)

        do_POST = do_GET

        def holds(self, when, body):
            if self.command != "POST" or "claims" in self.path:
                return False
            step = (when, self.path, self.headers["Idempotency-Key"] if "comparisons" in self.path else body)
            if "charges" in self.path:  # A call that is made again has another name, so a role and a kind make a step.
                step = (when, self.path, json.loads(body)["role"], not json.loads(body)["stored"])
            if step in steps:
                return False
            steps.append(step)
            held.set()
            with suppress(OSError):
                self.rfile.read(1)  # until the client is gone
            return True

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}", steps, held
        proxy.shutdown()


def test_killed_with_the_service_at_each_step_it_ends_as_if_undisturbed(service, tmp_path):
    client = service.bootstrap()
    plan, folder = staged_plan(client), tmp_path / "disturbed"
    undisturbed = verdict_of(start_try(service, tmp_path / "calm", harness="calm"))
    assert undisturbed["stage"] > 1
    kills = 0

    with holding_proxy(service) as (url, writes, held):
        while True:
            calls = len(list(folder.glob("struck-*")))
            process = start_try(service, folder, EVALSVC_URL=url, TROUBLE="hang-once:*:2")
            wait_for(
                lambda: held.is_set() or len(list(folder.glob("struck-*"))) > calls or process.poll() is not None,  # noqa: B023
                300,
                "the next step",
            )
            if process.poll() is not None:
                break
            process.kill()
            process.communicate()
            service.kill()
            held.clear()
            kills += 1
            service.start()

    assert figures(verdict_of(process)) == figures(undisturbed)
    stages = undisturbed["stage"]
    # A stage has a comparison, and two submissions for each side, whose harness hangs once. The baseline is set once.
    # Each side is charged before and after a call.
    assert (len(writes), calls, kills) == (2 * (5 * stages + 1 + 4), 2 * stages, len(writes) + calls)
    for name in ("old", "new"):
        assert logged(name, folder) == logged(name, tmp_path / "calm")
        assert len(logged(name, folder)) == plan["stages"][stages - 1]["results"]
    stored = [len(everything(client, f"{kind}/", harness="ci")) for kind in ("runs", "baselines", "comparisons")]
    assert stored == [2, 1, stages]
    print(f"\n{kills} kills of both, over {stages} stages")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_after_ctrl_c_the_same_command_goes_on(service, tmp_path, ending):
    staged_plan(client := service.bootstrap())
    with start_try(service, tmp_path, TROUBLE="hang-once:new:2") as process:
        wait_for((tmp_path / "struck-new-1").exists, 120, "the candidate's third attempt")
        process.send_signal(ending)
    assert (process.returncode, len(logged("new", tmp_path))) == (130, 2)
    assert everything(client, "runs/", label="new")[0]["result_count"] == 2
    assert "The same command goes on" in (tmp_path / "new.log").read_text()

    assert verdict_of(start_try(service, tmp_path))["score"]["finding"] == "better"
    assert logged("new", tmp_path).keys() == {name.replace("old", "new", 1) for name in logged("old", tmp_path)}
