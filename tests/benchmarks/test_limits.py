"""One past each limit at its real size, against a service whose processes may each allocate 1 GB."""

import gzip
import io
import zipfile
from itertools import chain, repeat

import pytest

from evalsvc.limits import MB, Limits
from tests.benchmarks.load import watched
from tests.live.service import EVALSVC, Service, finished
from tests.live.work import imported, new_run, picked_plan, post

pytestmark = pytest.mark.benchmark

LIMITS = Limits()
TRIALS, RESULTS = b"task,model,score,notes\n", b"task,score,notes\n"
NOTES = b"x" * 10_000


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("home"), ["prlimit", f"--data={1000 * MB}", *EVALSVC]) as service:
        service.client = service.bootstrap()
        service.plan = picked_plan(service.client)
        # 110,000 cells of 110 models: large enough for the limits on work.
        rows = (b"t%d,m%d,0.%d,\n" % (task, model, task * model) for task in range(1000) for model in range(110))
        service.snapshot = imported(service.client, TRIALS + b"".join(rows))
        yield service


def gzipped(*parts):
    content = io.BytesIO()
    with gzip.open(content, "wb", compresslevel=1) as file:
        file.writelines(chain(*parts))
    return content.getvalue()


def padded(header, row, size):
    return gzipped([header], repeat(row + NOTES + b"\n", size // len(NOTES)))


def members(count):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for at in range(count):
            archive.writestr(f"{at}.log", b"")
    return content.getvalue()


def trials(count, task=lambda at: at % 1000, model=lambda at: at % 999):
    return gzipped([TRIALS], (b"t%d,m%d,1,\n" % (task(at), model(at)) for at in range(count)))


def importing(content):
    return lambda service: ("snapshots/", {"data": {"name": "large"}, "files": {"file": content()}})


def uploading(content):
    return lambda service: (
        "runs/",
        {"data": {"plan": service.plan["id"], "harness": "ci"}, "files": {"file": content()}},
    )


def submitting(**fields):
    return lambda service: ("runs/", {"json": new_run(service.plan, 1, **fields)})


def analysing(route, **fields):
    return lambda service: (route, {"json": {"snapshot": service.snapshot["id"], **fields}})


def searching(**fields):
    return analysing("searches/", reference="m1", contrast="m2", budget_usd=9, **fields)


def freezing(repetitions, **fields):
    tasks = [{"task": f"t{at}", "repetitions": count} for at, count in enumerate(repetitions)]
    return lambda service: ("plans/", {"json": {"name": "large", "tasks": tasks, **fields}})


def pooling(runs, results):
    def request(service):
        plan = post(service.client, "plans/", name="pooled", tasks=[{"task": f"t{at}"} for at in range(results)])
        scores = [{"task": f"t{at}", "score": 1} for at in range(results)]
        ids = [post(service.client, "runs/", plan=plan["id"], harness="ci", results=scores)["id"] for _ in range(runs)]
        return "baselines/", {"json": {"runs": ids}}

    return request


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 0


STREAMS = {
    "snapshot_bytes": importing(lambda: padded(TRIALS, b"t,m,1,", LIMITS.snapshot_bytes)),
    "snapshot_trials": importing(lambda: trials(LIMITS.snapshot_trials + 1)),
    "snapshot_tasks": importing(lambda: trials(LIMITS.snapshot_tasks + 1, task=int)),
    "snapshot_configurations": importing(lambda: trials(LIMITS.snapshot_configurations + 1, model=int)),
    "upload_bytes": uploading(lambda: padded(RESULTS, b"t,1,", LIMITS.upload_bytes)),
    "upload_members": uploading(lambda: members(LIMITS.upload_members + 1)),
    "upload_results": uploading(lambda: RESULTS + b"t,1,\n" * (LIMITS.upload_results + 1)),
}
REQUESTS = {
    "json_bytes": submitting(label="x" * LIMITS.json_bytes),
    "json_depth": submitting(metadata=nested(LIMITS.json_depth)),
    "metadata_bytes": submitting(metadata={"a": "x" * (LIMITS.metadata_bytes - 7)}),
    "ranking_draws": analysing("rankings/", draws=LIMITS.ranking_draws + 1),
    "ranking_work": analysing("rankings/", draws=LIMITS.ranking_work // 110_000 + 1),
    "search_states": searching(state_limit=LIMITS.search_states + 1, chance_checks=0),
    "search_repetitions": searching(max_repetitions=LIMITS.search_repetitions + 1),
    "search_chance_checks": searching(chance_checks=LIMITS.search_chance_checks + 1),
    "search_work": searching(state_limit=LIMITS.search_work // 22 + 1, chance_checks=20),
    "plan_repetitions": freezing([LIMITS.plan_repetitions + 1]),
    "plan_results": freezing([1] * (LIMITS.plan_results + 1)),
    "plan_results_with_rounds": freezing([1] * (LIMITS.plan_results_with_rounds + 1), rounds=4),
    "arm_runs": pooling(LIMITS.arm_runs + 1, 100),
    "arm_results": pooling(73, 137),
    "backtest_budgets": analysing("backtests/", budget_shares=[n / 20 for n in range(1, LIMITS.backtest_budgets + 2)]),
    "backtest_work": analysing("backtests/"),
}


@pytest.mark.parametrize("name", STREAMS | REQUESTS)
def test_just_past_a_limit(service, name):
    route, request = (STREAMS | REQUESTS)[name](service)
    with watched(service) as used:
        response = service.client.post(route, **request)
        refusal = response.json()
        if response.status_code == 202:
            refusal = finished(service.client, route, refusal, 600)["error"]
    print(f"\n{name}: refused in {used.seconds:.2f} s, with {used.peak:.0f} MB in all processes", end="")
    assert (refusal["code"], refusal["limit"]) == ("too_large", name)
    assert used.peak < 1000
    assert name in STREAMS or used.seconds < 2
