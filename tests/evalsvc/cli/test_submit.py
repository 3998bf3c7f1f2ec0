import json

import pytest

from tests.evalsvc.readers.harness_files import SECRET, harbor_job, harbor_trial
from tests.evalsvc.readers.tables.packing import as_bytes


def write_job(folder, trials):
    for name, content in harbor_job(trials).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder / "job"


def test_a_job_folder_is_read_here_and_only_its_results_are_sent(cli, submit, tmp_path):
    trials = [harbor_trial(at, task, {"f2p": 0.5}) for at, task in enumerate("abcdefg")]
    job = write_job(tmp_path, [*trials, harbor_trial(9, "h", error="AgentCrashError")])
    (job / "notes.csv").write_text("task,score\na,1\n")

    done = submit(job, "--errors-as-zero", "AgentCrashError", "--metadata", "commit=abc", "--json")

    run = json.loads(done.stdout)
    assert (run["score"], run["cost_usd"], run["metadata"]) == (0.5 * 7 / 8, 2, {"commit": "abc"})
    assert "Note: Not read as results" in done.stderr
    assert not any(SECRET.encode() in request.read() for request in cli.requests)


def test_a_column_can_be_named(submit, sheet):
    path = sheet([0.25] * 8)
    path.write_text(path.read_text().replace("score", "metric"))
    assert "--column" in submit(path, exits=3).stderr
    assert "score 25.0%" in submit(path, "--column", "score=metric").stdout


def test_a_misspelt_baseline_stores_nothing(cli, submit, sheet):
    submit(sheet(0.5), "--baseline", "nowhere", exits=3)
    assert not cli.posts()


def test_filling_cannot_move_a_run(cli, api, submit, sheet):
    api.picked_plan(name="other")
    run = api.post("runs/", plan=api.list("plans/")[1]["id"], harness="ci", results=[{"task": "a", "score": 1}])
    rest = sheet(0.5, tasks="bcdefgh")
    for flag in ("--plan", "--harness", "--label"):
        assert flag in cli("submit", rest, "--into", run["id"], flag, "other", exits=2).stderr
    assert "complete" in submit(rest, "--into", run["id"]).stdout


def test_a_remeasured_baseline_shows_its_drift(submit, sheet):
    submit(sheet(0.8), "--set-baseline")
    assert "The score has drifted (−30 points" in submit(sheet(0.5), "--set-baseline", "--reason", "remeasured").stdout


@pytest.mark.parametrize("known_to_the_client", [True, False])
def test_results_past_the_json_limit_go_in_parts(cli, api, submit, sheet, limit, known_to_the_client):
    paths = [sheet(0.5, tasks=task) for task in "uvwxyzabcdefgh"]  # each within the limit, which binds readers too
    whole = json.loads(submit(*paths, "--ignore-other-tasks", "--json").stdout)
    limit(json_bytes=330)
    cli.requests.clear()
    variables = {"EVALSVC_MAX_JSON_BYTES": "330"} if known_to_the_client else {}

    parted = json.loads(submit(*paths, "--ignore-other-tasks", "--json", env=variables).stdout)

    assert (parted["status"], parted["results"]) == ("complete", whole["results"])
    assert len(cli.posts("results/")) >= 2
    assert sum(len(request.content) > 330 for request in cli.posts()) == (not known_to_the_client)


def test_a_refused_part_leaves_nothing_that_counts(api, submit, sheet, limit):
    limit(json_bytes=330)
    assert "task_not_in_plan" in submit(sheet(0.5, tasks="abcdefghz"), exits=3).stderr
    assert not api.list("runs/")
    assert "too_many_results" in submit(sheet(0.5, tasks="abcdefgha"), exits=3).stderr
    assert [run["status"] for run in api.list("runs/")] == ["void"]
