"""The runs that release 0.1.0 stored appear in the export and the trend."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from tests.compatibility.many_old_runs import RELEASE, old_database, runs_done, runs_whose_rows_differ, start_migration
from tests.compatibility.source import released_code
from tests.compatibility.test_releases import promised, run_in
from tests.shared_data import ROOT

ASK = """
import json
from django.test import Client
from tests.compatibility.promises import TOKEN
get = Client(headers={"Authorization": f"Bearer {TOKEN}"}).get
plans = {plan["name"]: plan["id"] for plan in get("/api/v1/plans/").json()["results"]}
trends = [get(f"/api/v1/plans/{id}/trend/").json() for id in plans.values()]
print(json.dumps([trends, get("/api/v1/results/?as=jsonl").getvalue().decode().splitlines()]))
"""


@pytest.mark.slow
def test_a_restored_backup_has_every_result_and_every_baseline(tmp_path):
    run_in(tmp_path, "evalsvc", "restore", RELEASE / "backup")
    trends, lines = json.loads(run_in(tmp_path, "evalsvc", "manage", "shell", "--no-imports", "--command", ASK))
    answers, rows = promised(RELEASE, "answers"), list(map(json.loads, lines))
    shown = ("task", "score", "cost_usd", "error", "counted")
    for brief in answers["runs/?page_size=200"]["results"]:
        run, own = answers[f"runs/{brief['id']}/"], [row for row in rows if row["run"] == brief["id"]]
        assert [[row[name] for name in shown] for row in own] == [[r[name] for name in shown] for r in run["results"]]
        assert sum(row["score_part"] or 0 for row in own) == pytest.approx(run["score"])
    points = {point["baseline"]: point for trend in trends for line in trend["lines"] for point in line["points"]}
    baselines = answers["baselines/?page_size=200"]["results"]
    assert {id: point["score"] for id, point in points.items()} == {each["id"]: each["score"] for each in baselines}
    for each in baselines:
        assert points[each["id"]]["ran_at"] == answers[f"runs/{each['runs'][0]}/"]["created_at"]


@pytest.mark.slow
def test_a_migration_that_is_killed_goes_on_where_it_stopped(tmp_path):
    path = old_database(tmp_path, copies=2000)
    with start_migration(tmp_path) as first:
        done = runs_done(first.stderr.readline())
        first.kill()
    assert 0 < runs_whose_rows_differ(path) <= 2011 - done
    with start_migration(tmp_path) as second:
        reports = second.stderr.readlines()
    assert (second.returncode, runs_done(reports[0]) > done, runs_whose_rows_differ(path)) == (0, True, 0)


DERIVED = [
    "SELECT * FROM runs_resultrow ORDER BY run_id, position",
    "SELECT id, ran_at, score_interval, solved_count, solved_every_time, metric_names FROM runs_run ORDER BY id",
    "SELECT id, ran_at, effective_at, score_interval FROM runs_baseline ORDER BY id",
]


@pytest.mark.slow
def test_the_rewritten_migration_makes_what_the_released_one_made(tmp_path):
    def derived_by(code, home):
        home.mkdir()
        with closing(sqlite3.connect(home / "evalsvc.sqlite3")) as database:
            database.executescript(gzip.decompress((RELEASE / "database.sql.gz").read_bytes()).decode())
            run_in(home, "evalsvc", "manage", "migrate", "runs", "0003", cwd=code)
            rows = [row for query in DERIVED for row in database.execute(query)]
        return [each for row in rows for cell in row for each in (json.loads(cell) if str(cell)[:1] == "[" else [cell])]

    released = derived_by(released_code(tmp_path, "0.2.0"), tmp_path / "then")
    assert len(released) > 1000
    assert derived_by(ROOT, tmp_path / "now") == [
        pytest.approx(each) if isinstance(each, float) else each for each in released
    ]
