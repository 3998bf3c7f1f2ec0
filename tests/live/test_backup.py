"""A backup of SQLite under load, restored into PostgreSQL, and from there back into SQLite."""

import itertools
import re

import httpx
import pytest

from planner.formats.exports.al import SOURCE_URL
from tests.api import CONFIGURATION, CONTRAST, benchmark_csv
from tests.live.servers import Postgres
from tests.live.service import Service, answer, wait_for
from tests.live.work import (
    done,
    everything,
    imported,
    insist,
    meanwhile,
    new_run,
    picked_plan,
    post,
    ranked,
    to_verdict,
)

pytestmark = pytest.mark.live

AL = "gpt-5-6-luna::medium"  # one that al runs


def for_al():
    return benchmark_csv().replace(CONFIGURATION.partition("::")[0].encode(), AL.partition("::")[0].encode())


def make_history(client):
    plan, _ = to_verdict(client)
    origin = {"name": "as al knows it", "source_url": SOURCE_URL, "source_sha256": "ab" * 32}
    known = done(client, "snapshots/", answer(client.post("snapshots/", data=origin, files={"file": for_al()})))
    ranking = ranked(client, known, draws=100)["id"]
    post(client, "plans/", name="for al", ranking=ranking, configuration=AL, method="correlation", max_tasks=5)
    of = {"snapshot": plan["snapshot"]}
    pair = {"reference": CONFIGURATION, "contrast": CONTRAST, "budget_usd": 5, "chance_checks": 2}
    search = done(client, "searches/", post(client, "searches/", **of, **pair))
    done(client, "backtests/", post(client, "backtests/", **of, methods=["correlation"], budget_shares=[0.3]))
    post(client, "plans/", name="searched", search=search["id"])
    informed = {"ranking": plan["ranking"], "configuration": CONFIGURATION, "method": "information", "max_tasks": 5}
    post(client, "plans/", name="größe 🙂", **informed)
    run = post(client, "runs/", **new_run(plan, 3, metadata={"zebra": [0.1 + 0.2, 1e-300, None], "a": "é\n"}))
    post(client, "baselines/", runs=[run["id"]], reason="remeasured")
    post(client, f"runs/{run['id']}/void/", reason="A test.")
    post(client, "schedules/", plan=plan["id"], harness="ci", time="03:04:05", timezone="Europe/Berlin")
    defect = post(client, "defects/", task=plan["tasks"][0]["task"], kind="execution", evidence="It hangs.")
    post(client, f"defects/{defect['id']}/confirm/")


def every_answer(client):
    """By route: each list, each object in it, and what lies below snapshots and plans."""
    paths = answer(client.get("schema/", headers={"Accept": "application/json"}))["paths"]
    answers = {}
    for route in (match[1] for path in paths if (match := re.fullmatch(r"/api/v1/(\w+/)\{id\}/", path))):
        answers[route] = everything(client, route)
        for each in answers[route]:
            answers[route + each["id"]] = answer(client.get(f"{route}{each['id']}/"))
    for snapshot, part in itertools.product(answers["snapshots/"], ("tasks", "configurations")):
        answers[route] = everything(client, route := f"snapshots/{snapshot['id']}/{part}/")
    for plan in answers["plans/"]:
        for below in ("history/", "power/", "capacity/?monthly_budget_usd=100"):
            answers[route] = answer(client.get(route := f"plans/{plan['id']}/{below}"))
        for kind in ("json", "csv", "al", "harbor"):
            export = client.get(route := f"plans/{plan['id']}/export/?as={kind}")
            answers[route] = export.status_code, export.content
    return answers


def moved(client, service):
    return httpx.Client(base_url=f"{service.url}/api/v1/", headers=client.headers, timeout=60)


def succeeds(service, *arguments):
    ended = service.run(*arguments)
    assert ended.returncode == 0, ended.stderr


def test_a_backup_under_load_moves_to_postgresql_and_back(tmp_path):
    file, acknowledged, numbers = tmp_path / "backup.gz", [], itertools.count()
    with Service(tmp_path / "first") as first, first.bootstrap() as quiet, first.bootstrap("busy") as busy:
        make_history(quiet)
        answers, plan = every_answer(quiet), picked_plan(busy)
        assert {
            kind for route, found in answers.items() for kind in re.findall("as=(.*)", route) if found[0] == 200
        } == {*("json", "csv", "al", "harbor")}

        def submit():
            acknowledged.append(insist(busy, "POST", "runs/", json=new_run(plan, next(numbers))))

        with meanwhile(submit, submit, lambda: imported(busy, name=f"trials {next(numbers)}"), pause=0.02):
            wait_for(lambda: len(acknowledged) > 20)
            before = list(acknowledged)
            succeeds(first, "backup", file)
        snapshots = {snapshot["id"]: snapshot for snapshot in everything(busy, "snapshots/")}

    with Postgres() as postgres:
        second = Service(tmp_path / "second", DATABASE_URL=postgres.new_database())
        (tmp_path / "cut.gz").write_bytes(file.read_bytes()[:-4])
        assert "cut off" in second.run("restore", tmp_path / "cut.gz").stderr
        succeeds(second, "restore", file)
        with second, moved(quiet, second) as quiet, moved(busy, second) as busy:
            assert every_answer(quiet) == answers
            runs = {run["id"]: answer(busy.get(f"runs/{run['id']}/")) for run in everything(busy, "runs/")}
            assert all(runs[run["id"]] == run for run in before)
            assert [run for run in acknowledged if run["id"] in runs and run != runs[run["id"]]] == []
            assert {event["subject"] for event in everything(busy, "events/", kind="run.submitted")} == runs.keys()
            for snapshot in everything(busy, "snapshots/"):  # one that was under way is imported again
                assert done(busy, "snapshots/", snapshot)["trial_count"] == snapshots[snapshot["id"]]["trial_count"]
            post(busy, "members/", username="newcomer")  # these two draw on sequences
            imported(busy, benchmark_csv(), "later")
            succeeds(second, "backup", tmp_path / "second.gz")

    third = Service(tmp_path / "third")
    succeeds(third, "restore", tmp_path / "second.gz")
    with third, moved(quiet, third) as quiet:
        assert every_answer(quiet) == answers
