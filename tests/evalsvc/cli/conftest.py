"""The command line in this process. Its requests go to Django's test client, and jobs run when they are polled."""

import csv
import json

import httpx
import pytest
from click.testing import CliRunner
from django.test import Client

from evalsvc.cli.main import main
from tests.api import benchmark_csv, run_jobs

HOST = "testserver"
TASKS = "abcdefgh"


class Cli:
    """`cli("rank", "trials")` asserts the exit code, which is 0 unless `exits` says otherwise."""

    def __init__(self):
        self.requests = []
        self.network = lambda request: self.service(request)  # a test may put something in between

    def __call__(self, *arguments, exits=0, **options):
        done = CliRunner().invoke(main, list(map(str, arguments)), **options)
        assert done.exception is None or isinstance(done.exception, SystemExit), done.exception
        assert done.exit_code == exits, done.output
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def service(self, request):
        assert request.url.host == HOST
        if request.method == "GET":
            run_jobs()
        headers = {name: value for name, value in request.headers.items() if not name.startswith("content-")}
        kind = request.headers.get("content-type", "")
        answer = Client().generic(request.method, request.url.raw_path.decode(), request.read(), kind, headers=headers)
        return httpx.Response(answer.status_code, headers=dict(answer.headers), content=answer.getvalue())

    def posts(self, ending=""):
        return [each for each in self.requests if each.method == "POST" and each.url.path.endswith(ending)]


@pytest.fixture
def cli(api, monkeypatch, tmp_path):
    cli = Cli()

    def handle(transport, request):
        cli.requests.append(request)
        return cli.network(request)

    monkeypatch.setattr(httpx.HTTPTransport, "__init__", lambda *_, **__: None)  # which loads certificates, slowly
    for name in ("close", "__enter__", "__exit__"):
        monkeypatch.setattr(httpx.HTTPTransport, name, lambda *_: None)
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)
    monkeypatch.setenv("EVALSVC_URL", f"http://{HOST}")
    monkeypatch.setenv("EVALSVC_TOKEN", api.token)
    monkeypatch.setenv("EVALSVC_WORK_DIR", str(tmp_path / "work"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path.with_name(f"{tmp_path.name}-state")))
    monkeypatch.chdir(tmp_path)
    return cli


@pytest.fixture
def trials(tmp_path):
    (path := tmp_path / "trials.csv").write_bytes(benchmark_csv())
    return path


@pytest.fixture
def sheet(tmp_path):
    """Writes a results file whose scores and costs differ a little from task to task."""

    def write(score, cost=1.0, tasks=TASKS):
        path = tmp_path / f"results-{len(list(tmp_path.iterdir()))}.csv"
        scores = score if isinstance(score, list) else [score + at / 1000 for at in range(len(tasks))]
        with path.open("w", newline="") as file:
            rows = [(task, x, cost * (1 + at / 50)) for at, (task, x) in enumerate(zip(tasks, scores, strict=True))]
            csv.writer(file).writerows([("task", "score", "cost_usd"), *rows])
        return path

    return write


@pytest.fixture
def submit(cli, api):
    """Submits to the plan `picked` of eight tasks, in the harness `ci`."""
    api.picked_plan(TASKS)
    return lambda *arguments, **options: cli("submit", "--plan", "picked", "--harness", "ci", *arguments, **options)
