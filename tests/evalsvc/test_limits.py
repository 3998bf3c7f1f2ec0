"""Each limit lets its own size through and refuses one more. tests/benchmarks has them at their real sizes."""

import gzip
import io
import json
import re
import zipfile
from dataclasses import fields

import pytest
import time_machine
from django.test import RequestFactory

from evalsvc.core.throttle import LOGIN_WINDOW, begin_login
from evalsvc.limits import Limits
from evalsvc.refusal import Refusal
from tests.api import CONFIGURATION, CONTRAST, Api, benchmark, checked, upload
from tests.evalsvc.readers.tables.packing import workbook_of

TRIALS = "task,model,score\n" + "".join(f"t{t},m{m},0.5\n" for t in range(4) for m in range(5))
REPORT = '<testsuite><testcase name="a"/></testsuite>'
RESULTS = "task,score\na,1\nb,1\nc,1\n"


def import_trials(api, content=TRIALS):
    response = api.client.post(
        "/api/v1/snapshots/", {"name": f"s{len(api.list('snapshots/'))}", "file": upload(content)}
    )
    return api.finish("snapshots/", response.json())["error"] or {} if response.status_code == 202 else response.json()


def post(api, route, **fields):
    return api.send("POST", route, fields).json()


def upload_results(api, content):
    form = {"plan": api.picked_plan("abc")["id"], "harness": "ci", "file": upload(content)}
    return api.client.post("/api/v1/runs/", form).json()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def analyse(route, **fields):
    return lambda api: post(api, route, snapshot=(api.list("snapshots/") or [api.snapshot()])[0]["id"], **fields)


def search(**fields):
    return analyse("searches/", reference=CONFIGURATION, contrast=CONTRAST, budget_usd=9, **fields)


def plan(**fields):
    return lambda api: post(api, "plans/", name="p", tasks=[{"task": "a", "repetitions": 4}, {"task": "b"}], **fields)


def with_metadata(metadata):
    return lambda api: post(api, "runs/", plan=api.picked_plan("a")["id"], harness="ci", results=[], metadata=metadata)


def pooled(api):
    picked = api.picked_plan("abc")
    return post(api, "baselines/", runs=[api.run(picked, score)["id"] for score in (0.1, 0.2)])


def experiment(api):
    picked = api.picked_plan("abc")
    return post(api, "experiments/", name="e", candidates=[[api.run(picked, score)["id"]] for score in (0.1, 0.2)])


WORKBOOK = workbook_of({"S": [["task", "score"], ["a", 1]]})
with zipfile.ZipFile(io.BytesIO(WORKBOOK)) as book:
    WORKBOOK_ELEMENTS = sum(len(re.findall(b"<[^/]", book.read(name))) for name in book.namelist())
PADDED = "\n" * 5000
CELLS = len(benchmark().tasks) * len(benchmark().configurations)
# Limit → the size of a request, and how to make it.
REQUESTS = {
    "snapshot_bytes": (len(TRIALS + PADDED), lambda api: import_trials(api, gzip.compress((TRIALS + PADDED).encode()))),
    "snapshot_trials": (20, import_trials),
    "snapshot_tasks": (4, import_trials),
    "snapshot_configurations": (5, import_trials),
    "snapshot_submitted_results": (6, lambda api: import_trials(api, zipped({"m.csv": RESULTS, "n.csv": RESULTS}))),
    "workbook_elements": (WORKBOOK_ELEMENTS, lambda api: upload_results(api, WORKBOOK)),
    "upload_bytes": (
        len(RESULTS + PADDED),
        lambda api: upload_results(api, gzip.compress((RESULTS + PADDED).encode())),
    ),
    "upload_members": (3, lambda api: upload_results(api, zipped({"r.csv": RESULTS, "a.log": "", "b.log": ""}))),
    "upload_results": (3, lambda api: upload_results(api, RESULTS)),
    "json_bytes": (len(json.dumps({"name": "ci"})), lambda api: post(api, "harnesses/", name="ci")),
    "xml_bytes": (len(REPORT), lambda api: upload_results(api, REPORT)),
    "json_depth": (5, with_metadata({"a": [[[]]]})),
    "metadata_bytes": (10, with_metadata({"a": "é"})),
    "ranking_draws": (50, analyse("rankings/", draws=50)),
    "ranking_work": (50 * CELLS, analyse("rankings/", draws=50)),
    "search_states": (70, search(state_limit=70)),
    "search_repetitions": (5, search(max_repetitions=5)),
    "search_chance_checks": (3, search(chance_checks=3)),
    "search_work": (70 * 5, search(state_limit=70, chance_checks=3)),
    "plan_repetitions": (4, plan()),
    "plan_results": (5, plan()),
    "plan_results_with_rounds": (5, plan(rounds=4)),
    "arm_runs": (2, pooled),
    "arm_results": (6, pooled),
    "experiment_candidates": (2, experiment),
    "experiment_results": (6, experiment),
    "backtest_budgets": (2, analyse("backtests/", budget_shares=[0.1, 0.2])),
    "backtest_work": (CELLS * 4 * 4, analyse("backtests/")),
}
TESTED_APART = {"name_length", "page_size", "requests_per_minute", "queued_jobs", "failed_logins", "job_seconds"}


def test_no_limit_is_without_a_test():
    assert REQUESTS.keys() | TESTED_APART == {field.name for field in fields(Limits)}


@pytest.mark.parametrize("name", REQUESTS)
def test_a_limit_refuses_the_first_excess_and_names_its_setting(api, limit, name):
    size, request = REQUESTS[name]
    limit(**{name: size - 1})
    refusal = request(api)
    assert (refusal["code"], refusal["limit"]) == ("too_large", name)
    assert f"EVALSVC_MAX_{name.upper()}" in refusal["detail"]
    limit(**{name: size})
    assert "detail" not in request(api)


def test_nesting_past_pythons_own_limit_is_a_413(api):
    assert checked(api.send("POST", "plans/", "[" * 200_000), 413)["limit"] == "json_depth"


def test_an_oversized_upload_is_refused_by_its_length_alone(api):
    response = api.client.post("/api/v1/runs/", {"file": upload("x")}, CONTENT_LENGTH=str(10**10))
    assert checked(response, 413)["limit"] == "upload_bytes"


def test_names_and_pages(api):
    api.post("harnesses/", name="x" * 200)
    assert "200" in api.post("harnesses/", 400, name="x" * 201)["detail"]
    api.get("runs/", page_size=200)
    assert "200" in api.get("runs/", 400, page_size=201)["detail"]


@pytest.mark.parametrize("requests", [3, 601])
def test_a_token_has_so_many_requests_a_minute(api, limit, requests):
    limit(requests_per_minute=requests)
    with time_machine.travel("2031-01-01T00:00:20Z", tick=False) as clock:
        for _ in range(requests):
            api.client.put("/api/v1/events/")
        response = api.client.get("/api/v1/events/")
        assert (checked(response, 429)["code"], response["Retry-After"]) == ("rate_limited", "40")
        Api(user="other").get("events/")
        clock.shift(40)
        api.get("events/")


def test_a_team_has_so_many_jobs_waiting(api, snapshot, limit):
    limit(queued_jobs=2)
    first, _ = (api.post("rankings/", 202, snapshot=snapshot["id"], seed=seed) for seed in (1, 2))
    assert api.post("backtests/", 429, snapshot=snapshot["id"])["code"] == "too_many_jobs"
    api.post("rankings/", 200, snapshot=snapshot["id"], seed=1)
    Api(team="other").post_form("snapshots/", 202, name="s", file=upload(TRIALS))
    api.post(f"rankings/{first['id']}/cancel/", 200)
    api.post("backtests/", 202, snapshot=snapshot["id"])


def test_failed_logins_count_by_user_and_address(db):
    here, there = (RequestFactory().post("/", REMOTE_ADDR=address) for address in ("127.0.0.1", "127.0.0.2"))
    with time_machine.travel("2031-01-01T00:00Z") as clock:
        for _ in range(10):
            begin_login(here, "owner")
        with pytest.raises(Refusal, match="Too many failed logins"):
            begin_login(here, "Owner")
        assert begin_login(there, "owner")
        assert begin_login(here, "other")
        clock.shift(LOGIN_WINDOW)
        assert begin_login(here, "owner")
