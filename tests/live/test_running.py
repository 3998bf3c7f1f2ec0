"""One service on each stack: the main path, races, a busy worker, a dead broker, and the log."""

import signal
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.live.service import answer, wait_for
from tests.live.stacks import STACKS, running
from tests.live.work import (
    done,
    everything,
    generated_csv,
    imported,
    new_run,
    picked_plan,
    post,
    to_verdict,
    under_way,
)

pytestmark = pytest.mark.live

CLIENTS, ROUNDS = 8, 5


@pytest.fixture(scope="module", params=STACKS)
def service(request, tmp_path_factory):
    variables = {
        "EVALSVC_JOB_WORKERS": "1",
        "EVALSVC_SWEEP_SECONDS": "1",
        "EVALSVC_WEBHOOK_SECONDS": "120",
        "EVALSVC_WEBHOOK_ALLOWED_HOSTS": "127.0.0.1",
    }
    with running(request.param, tmp_path_factory.mktemp("home"), **variables) as service:
        yield service


@pytest.fixture(scope="module")
def client(service):
    with service.bootstrap() as client:
        yield client


def at_once(client, route, bodies, headers=None):
    """Each from a connection of its own. Sorted by status."""
    start = threading.Barrier(len(bodies))

    def send(body):
        start.wait()
        return client.post(route, json=body, headers=headers)

    with ThreadPoolExecutor(len(bodies)) as pool:
        return sorted(pool.map(send, bodies), key=lambda response: response.status_code)


def test_from_import_to_verdict(client):
    _, comparison = to_verdict(client)
    assert comparison["score"]["finding"] == "better"


def test_one_key_sent_at_once_stores_one_run(client):
    plan = picked_plan(client, "one key")
    for round in range(1, ROUNDS + 1):
        body = new_run(plan, round, harness=f"new {round}")
        runs = [
            answer(each, 201) for each in at_once(client, "runs/", [body] * CLIENTS, {"Idempotency-Key": f"{round}"})
        ]
        assert runs == [runs[0]] * CLIENTS
        assert len(everything(client, "runs/", plan=plan["id"])) == round
    assert len(everything(client, "events/", plan_name="one key", kind="run.submitted")) == ROUNDS


def test_one_key_with_different_bodies_stores_one_run(client):
    plan = picked_plan(client, "many bodies")
    bodies = [new_run(plan, seed) for seed in range(CLIENTS)]
    stored, *refused = at_once(client, "runs/", bodies, {"Idempotency-Key": "shared"})
    assert {answer(each, 422)["code"] for each in refused} == {"idempotency_key_reused"}
    assert [run["id"] for run in everything(client, "runs/", plan=plan["id"])] == [answer(stored, 201)["id"]]


def test_one_plan_name_sent_at_once_gets_consecutive_versions(client):
    for round in range(ROUNDS):
        name = f"contested {round}"
        bodies = [{"name": name, "tasks": [{"task": f"task {number}"}]} for number in range(CLIENTS)]
        plans = {plan["version"]: plan for plan in map(answer, at_once(client, "plans/", bodies))}
        assert [plan["version"] for plan in everything(client, "plans/", name=name)] == list(range(CLIENTS, 0, -1))
        for event in everything(client, "events/", plan_name=name)[:-1]:
            assert event["data"]["removed"] == [plans[event["data"]["version"] - 1]["tasks"][0]["task"]]


def test_the_last_slot_is_filled_once(client):
    plan = picked_plan(client, "last slot")
    for round in range(ROUNDS):
        body = new_run(plan, round)
        task = body["results"].pop()["task"]
        route = f"runs/{post(client, 'runs/', **body)['id']}/"
        bodies = [{"results": [{"task": task, "score": number / CLIENTS}]} for number in range(CLIENTS)]
        stored, *refused = at_once(client, f"{route}results/", bodies)
        assert {answer(each, 422)["code"] for each in refused} == {"too_many_results"}
        assert answer(stored, 200)["status"] == "complete"
        assert answer(client.get(route)) == stored.json()


def test_baselines_sent_at_once_form_one_chain(client):
    plan = picked_plan(client, "baselines")
    for round in range(ROUNDS):
        runs = [post(client, "runs/", **new_run(plan, 4 * round + number)) for number in range(4)]
        for response in at_once(client, "baselines/", [{"runs": [run["id"]], "reason": "remeasured"} for run in runs]):
            answer(response, 201)
    baselines = everything(client, "baselines/", plan=plan["id"])
    assert [baseline["current"] for baseline in baselines] == [True] + [False] * (4 * ROUNDS - 1)
    previous = [answer(client.get(f"baselines/{each['id']}/"))["drift"]["previous"] for each in baselines[:-1]]
    assert previous == [baseline["id"] for baseline in baselines[1:]]


def test_one_job_sent_at_once_is_queued_once(client):
    responses = at_once(client, "rankings/", [{"snapshot": imported(client)["id"], "draws": 123}] * CLIENTS)
    assert [response.status_code for response in responses] == [200] * (CLIENTS - 1) + [202]
    assert len({response.json()["id"] for response in responses}) == 1


@contextmanager
def silent_receiver():
    """Yields its address and the paths that were called. It answers nothing until the block ends."""
    called, over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            called.append(self.path)
            over.wait()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", called
        finally:
            over.set()
            server.shutdown()


def long_backtest(client):
    snapshot = imported(client, generated_csv(tasks=150, models=12))
    return under_way(client, "backtests/", snapshot=snapshot["id"], budget_shares=[n / 20 for n in range(1, 11)])


def cancel(service, client, backtest):
    assert post(client, f"backtests/{backtest['id']}/cancel/")["status"] == "cancelled"
    wait_for(lambda: f"job={backtest['id']} Interrupted." in service.log.read_text(), what="the worker to let go")


def test_neither_a_long_backtest_nor_a_silent_receiver_holds_up_a_webhook_or_a_schedule(service, client):
    plan = picked_plan(client, "busy")
    post(client, "baselines/", runs=[post(client, "runs/", **new_run(plan, 0))["id"]])
    candidate = post(client, "runs/", **new_run(plan, 1))
    schedule = post(client, "schedules/", plan=plan["id"], harness="ci")
    job = long_backtest(client)
    with silent_receiver() as (url, called):
        webhook = post(client, "webhooks/", url=f"{url}/hook", events=["comparison.created"])
        for _ in range(30):
            post(client, "comparisons/", candidate=[candidate["id"]])
            time.sleep(0.03)
        wait_for(lambda: called, what="the webhook")
        service.query(f"UPDATE runs_schedule SET next_due_at = '{datetime.now(UTC):%Y-%m-%d %H:%M:%S}' RETURNING id")
        wait_for(lambda: everything(client, "rebaselines/", schedule=schedule["id"]), 30, "the re-baseline")
        client.delete(f"webhooks/{webhook['id']}/")
    assert answer(client.get(f"backtests/{job['id']}/"))["status"] == "running"
    cancel(service, client, job)


@pytest.mark.parametrize("trouble", ["gone", "frozen"])
def test_requests_are_answered_and_jobs_wait_while_redis_is(service, client, trouble):
    if not service.redis:
        pytest.skip("The embedded broker cannot go away.")
    plan, snapshot = picked_plan(client, trouble), imported(client)
    job = long_backtest(client)
    service.redis.crash() if trouble == "gone" else service.redis.process.send_signal(signal.SIGSTOP)
    try:
        cancel(service, client, job)  # so that the only job process ends a job with no broker to tell
        runs = [post(client, "runs/", **new_run(plan, seed))["id"] for seed in range(2)]
        assert post(client, "comparisons/", baseline=runs[:1], candidate=runs[1:])["decision"]
        queued = client.post("rankings/", json={"snapshot": snapshot["id"], "draws": 100, "seed": len(trouble)})
        ready = httpx.get(f"{service.url}/readyz", timeout=30)
        assert answer(ready, 503)["broker"] is False
    finally:
        service.redis.start() if trouble == "gone" else service.redis.process.send_signal(signal.SIGCONT)
    done(client, "rankings/", answer(queued, 202), 30)


def test_a_team_is_purged_while_the_service_runs(service, client):
    def on_disk():
        return any(b"confidential" in path.read_bytes() for path in service.home.glob("evalsvc.sqlite3*"))

    with service.bootstrap("leaving", "leaver") as leaving:
        post(leaving, "runs/", **new_run(picked_plan(leaving), 0, metadata={"note": "confidential"}))
        assert on_disk() or service.postgres
        assert service.run("manage", "purge", "--team", "leaving", input="yes\n").returncode == 0
        assert leaving.get("runs/").status_code == 401
    assert not on_disk()
    answer(client.get("runs/"))


def test_the_log_has_ids_and_no_secrets(service, client):
    secret, request_id = uuid.uuid4().hex, uuid.uuid4().hex
    post(client, "runs/", **new_run(picked_plan(client, "logged"), 0, metadata={"key": secret}))
    client.get("runs/", params={"token": secret}, headers={"Authorization": f"Bearer {secret}"})
    post(client, "members/", username="newcomer", password=secret)
    body = {"snapshot": imported(client)["id"], "draws": 77}
    job = done(client, "rankings/", answer(client.post("rankings/", json=body, headers={"X-Request-ID": request_id})))
    log = service.log.read_text()
    assert f"request={request_id} Queued the ranking as job={job['id']}" in log
    assert f"job={job['id']} Started" in log
    passwords = [server.password for server in (service.postgres, service.redis) if server]
    for hidden in (
        secret,
        client.headers["Authorization"].split()[1],
        (service.home / "secret-key").read_text(),
        *passwords,
    ):
        assert hidden not in log
