import os
import subprocess
import sys

import pytest

from evalsvc.contract.result import Result
from evalsvc.limits import Limits
from evalsvc.readers.upload import read_paths
from evalsvc.refusal import Refusal
from tests.evalsvc.readers import harness_files as harness
from tests.evalsvc.readers.harness_files import SECRET, harbor_job, harbor_trial, note_codes, refusal, results, upload
from tests.evalsvc.readers.tables.packing import gzip_of, tar_gz_of, write_folder, zip_of

TRIALS = [harbor_trial(1, rewards={"reward": 1}), harbor_trial(2, error="OSError")]


@pytest.fixture(params=["folder", "zip", "tar.gz"])
def read(request, tmp_path):
    if request.param == "folder":
        return lambda files: read_paths([write_folder(tmp_path, files)], limits=Limits())
    return lambda files: upload((zip_of if request.param == "zip" else tar_gz_of)(files))


def test_a_job_gives_its_trials_and_none_of_its_secrets(read):
    found = read(harbor_job(TRIALS, "artifacts/jobs/monday"))
    assert (found.results, found.notes, found.formats) == (results(*TRIALS), [], ("harbor",))
    assert SECRET not in repr(found)


def test_what_an_agent_wrote_is_never_a_result(read):
    written = {
        "job/alpha__1/artifacts/result.json": harbor_trial(3, rewards={"reward": 1}),
        "job/alpha__1/artifacts/scores.csv": "task,score\nalpha,60\n",
        "job/alpha__1/artifacts/cut.zip": zip_of({"a.csv": "a"})[:-9],
        "job/alpha__1/artifacts/cut.json.gz": gzip_of("[]" * 9000)[:-9],
        "job/alpha__1/agent/cut.json": '{"a": [',
        "job/alpha__1/verifier/report.json": harness.swebench_report(),
    }
    found = read(written | harbor_job(TRIALS))
    assert (found.results, found.notes) == (results(*TRIALS), [])


@pytest.mark.parametrize("score", [1, 60])
def test_a_spreadsheet_beside_a_job_does_not_count_again(read, score):
    found = read({"job/summary.csv": f"task,score\nalpha,{score}\n", **harbor_job(TRIALS)})
    assert (found.results, note_codes(found)) == (results(*TRIALS), ["files_skipped"])


def test_a_folder_of_tables_names_what_it_skipped(read):
    found = read({"a.csv": "task,score\na,1\n", "b.json": {"task": "b", "score": 0}, "c.csv": "task,grade\nc,1\n"})
    assert [result.task for result in found.results] == ["a", "b"]
    assert "c.csv" in dict(found.notes)["files_skipped"]


def test_a_bad_table_among_good_ones_refuses_all(read):
    with pytest.raises(Refusal, match=r"b\.csv, row 2: `score`"):
        read({"a.csv": "task,score\na,1\n", "b.csv": "task,score\nb,60\n"})


def test_a_cut_archive_beside_a_job_refuses_all(read):
    with pytest.raises(Refusal, match="damaged or cut off"):
        read({"more.zip": zip_of(harbor_job(TRIALS))[:-9], **harbor_job(TRIALS)})


def test_a_spreadsheet_does_not_stand_in_for_a_bad_job(read):
    with pytest.raises(Refusal, match="`reward` is 7"):
        read({"summary.csv": "task,score\nalpha,1\n", **harbor_job([harbor_trial(rewards={"reward": 7})])})


def test_a_job_cut_anywhere_is_refused():
    data = tar_gz_of(harbor_job(TRIALS) | {"job/alpha__2/agent/last.json": list(range(3000))})
    assert {refusal(data[:end]).code for end in range(10, len(data), 41)} == {"bad_archive"}


def test_a_folder_with_nothing_to_read_is_refused(read):
    with pytest.raises(Refusal, match="holds no CSV, TSV or JSON"):
        read({"job.log": "started"})


def test_paths_as_a_shell_gives_them(tmp_path, monkeypatch):
    job = write_folder(tmp_path, {"job/job.log": "started", **harbor_job(TRIALS)}) / "job"
    os.mkfifo(job / "alpha__1" / "pipe.json")
    (job / "alpha__1" / "loop").symlink_to(job)
    assert read_paths(sorted(job.iterdir()), limits=Limits()).results == results(*TRIALS)
    monkeypatch.chdir(job)
    assert read_paths([".", "alpha__1/result.json"], limits=Limits()).results == results(*TRIALS)
    with pytest.raises(Refusal, match="absent: it cannot be opened"):
        read_paths(["absent"], limits=Limits())


def test_trajectories_do_not_use_up_the_limit_on_disk(tmp_path):
    write_folder(tmp_path, harbor_job(TRIALS) | {"job/alpha__1/agent/trajectory.json": " " * 100_000})
    assert len(read_paths([tmp_path], limits=Limits(upload_bytes=10_000)).results) == 2


def test_an_unreadable_file_among_several_is_not_skipped():
    assert refusal("task,score\na,1\n", "task,grade\nb,1\n").facts["member"] == "upload (2)"


def test_a_tables_optional_columns():
    content = "id,task,reward,repetition,checksum,broken,agent,model\n7,a,1,2,sum,0,coder,large\n"
    extras = {"checksum": "sum", "broken": 0, "agent": "coder", "model": "large", "reward_only": True}
    assert results(content) == [Result("a", 1, trial="7", repetition=2, **extras)]


def test_a_tables_errors_lose_their_messages():
    rows = [
        f",OSError: {SECRET},",
        f",failed with {SECRET},",
        f",{SECRET},KeyError",
        "unscored,,",
        "1,FALSE,",
        "0,timeout,",
    ]
    found = upload("task,score,error,exception_type\n" + "".join(f"a,{row}\n" for row in rows))
    assert [result.error for result in found.results] == ["OSError", "Error", "KeyError", "Unscored", None, "timeout"]
    assert [result.score for result in found.results] == [None, None, None, None, 1, 0]
    assert SECRET not in repr(found)


@pytest.mark.parametrize("cell", ["FALSCH", "0.0", "nan", "None", float("nan"), False, {}])
def test_what_tools_write_for_no_error(cell):
    assert results([{"task": "a", "score": 1, "error": cell}]) == [Result("a", 1)]


def test_a_column_that_seems_to_hold_costs_is_named():
    content = "task,score,total_cost_usd\na,1,0.5\n"
    assert "`total_cost_usd` was not read" in dict(upload(content).notes)["cost_not_read"]
    named = upload(content, columns={"cost_usd": "total_cost_usd"})
    assert (named.results[0].cost_usd, named.notes) == (0.5, [])


def test_a_row_with_neither_score_nor_error_is_unscored():
    assert results("task,score\na,1\nb,\n") == [Result("a", 1), Result("b", error="Unscored")]


def test_equal_rows_are_repetitions_unless_they_name_the_same_trial():
    assert len(results("task,score\na,1\na,1\n")) == 2
    assert [result.task for result in results("trial,task,score\n1,a,1\n1,b,1\n1,a,1\n")] == ["a", "b"]


def test_a_file_given_twice_is_a_copy_only_if_its_costs_say_so():
    priced, unpriced = upload(*["task,score,cost\na,1,0.31\n"] * 2), upload(*["task,score\na,1\n"] * 2)
    assert (len(priced.results), note_codes(priced)) == (1, ["copies_dropped"])
    assert (len(unpriced.results), note_codes(unpriced)) == (2, ["possible_copies"])


def test_results_are_limited_over_all_files():
    files = ["task,score\na,1\nb,1\n", "task,score\nc,1\n"]
    assert len(results(*files, limits=Limits(upload_results=3))) == 3
    assert refusal(*files, limits=Limits(upload_results=2)).facts["limit"] == "upload_results"


def test_the_readers_load_no_heavy_package():
    code = "import sys, evalsvc.readers.upload; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "evalsvc.readers.harnesses.harbor" in loaded
    assert not {"django", "numpy", "scipy", "planner"}.intersection(loaded)
