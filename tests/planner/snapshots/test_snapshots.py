import gzip
import hashlib
from datetime import timedelta

import numpy as np
import pytest
import time_machine
from django.utils import timezone

from planner.models import Configuration, Snapshot, SnapshotTask, UploadChunk
from planner.snapshots import importing, uploads
from planner.snapshots.reading import Published, load_trials
from tests.api import CONFIGURATION, benchmark, benchmark_csv, upload

HEADER = "task,model,effort,passed,total,cost_usd\n"


def test_stored_trials_and_cells_equal_the_generated_ones(api, monkeypatch):
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 10_000)
    monkeypatch.setattr(importing, "BATCH_ROWS", 5)
    snapshot = api.snapshot()
    assert snapshot["sha256"] == hashlib.sha256(benchmark_csv()).hexdigest()
    stored, wanted = load_trials(Snapshot.objects.get()), benchmark().trials()
    assert stored.configurations == wanted.configurations
    for found, task in zip(stored.tasks, wanted.tasks, strict=True):
        for column in ("configuration", "score", "cost"):
            np.testing.assert_array_equal(getattr(found, column), getattr(task, column))
    position = wanted.configurations.index(CONFIGURATION)
    assert Published.of(Snapshot.objects.get(), CONFIGURATION).cells == {t.name: t.cell(position) for t in wanted.tasks}


def test_the_same_upload_answers_with_the_first_job(api, snapshot):
    again = api.post_form("snapshots/", 200, name="trials", file=upload(benchmark_csv(), "renamed.csv"))
    assert again["id"] == snapshot["id"]
    assert api.snapshot(gzip.compress(benchmark_csv()))["trial_count"] == snapshot["trial_count"]


def test_configurations_and_tasks_come_in_pages(api, snapshot):
    page = api.get(f"snapshots/{snapshot['id']}/tasks/", page_size=20)
    rest = api.client.get(page["next"]).json()
    assert [task["name"] for task in page["results"] + rest["results"]] == [task.name for task in benchmark().tasks]
    assert rest["next"] is None
    configurations = api.list(f"snapshots/{snapshot['id']}/configurations/")
    assert [each["full_score"] for each in configurations] == pytest.approx(benchmark().full_scores)


def test_a_task_with_a_slash_in_its_name_has_an_address(api):
    snapshot = api.snapshot(HEADER + "suite/one,m,low,1,4,0.5\nsuite/one,m,low,3,4,\n")
    (cell,) = api.get(f"snapshots/{snapshot['id']}/tasks/suite/one/")["cells"]
    assert (cell["scores"], cell["mean_cost"], cell["variance"]) == ([0.25, 0.75], 0.5, 0.125)
    api.get(f"snapshots/{snapshot['id']}/tasks/suite/two/", 404)


def test_columns_name_other_headers(api):
    snapshot = api.snapshot("problem,model,metric\na,m,0.5\n", columns='{"task": "problem", "score": "metric"}')
    assert (snapshot["status"], snapshot["trial_count"]) == ("done", 1)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"", "empty"),
        (HEADER, "no "),
        (gzip.compress(HEADER.encode() + b"a,m,low,1,2,1\n" * 500, mtime=0)[:-12], "cut"),
        ('{"rows": [{"task_name": "a", "mod', "cut"),
        (HEADER + "a,m,low,3,2,1\n", "above the `total`"),
        ("task,model,score\na,m,1e999\n", "infinity"),
        (HEADER + "a,m,low,1,2,-1\n", "negative"),
        ("name,colour\na,red\n", "task"),
    ],
)
def test_a_bad_file_fails_by_name_and_leaves_nothing(api, content, named):
    snapshot = api.snapshot(content)
    assert snapshot["status"] == "failed"
    assert named in snapshot["error"]["detail"]
    assert not SnapshotTask.objects.exists()
    assert not Configuration.objects.exists()
    assert api.post("rankings/", 409, snapshot=snapshot["id"])["code"] == "not_ready"


def test_a_snapshot_shows_no_tasks_until_it_is_done(api):
    queued = api.post_form("snapshots/", 202, name="late", file=upload(benchmark_csv()))
    assert api.get(f"snapshots/{queued['id']}/tasks/", 409)["code"] == "not_ready"


def test_uploads_are_discarded_once_their_import_has_ended(api, snapshot):
    waiting = api.post_form("snapshots/", 202, name="waiting", file=upload(benchmark_csv()))
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        uploads.discard_leftovers()
    assert [chunk.upload for chunk in UploadChunk.objects.all()] == [Snapshot.objects.get(name="waiting").upload]
    assert api.finish("snapshots/", waiting)["status"] == "done"


def test_where_and_rates_each_make_another_snapshot(api):
    content = (
        "task,model,split,score,input_tokens,output_tokens,status\na,m,dev,1,2000000,1000000,timeout\nb,m,test,0,9,9,\n"
    )
    whole, chosen = api.snapshot(content), api.snapshot(content, where='{"split": "dev"}')
    assert (whole["trial_count"], chosen["trial_count"], chosen["where"]) == (2, 1, {"split": "dev"})
    assert [note["code"] for note in chosen["notes"]] == ["failures_counted"]
    api.post("rates/", model="m", input=1, output=10)
    priced = api.snapshot(content, where='{"split": "dev"}')
    assert (chosen["trials_priced_by_rate"], priced["trials_priced_by_rate"]) == (0, 1)
    assert api.list(f"snapshots/{priced['id']}/configurations/")[0]["full_suite_usd"] == 12
