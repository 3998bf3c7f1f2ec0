"""Results that lie in folders, in several lists or in Parquet."""

import io
import sys
from datetime import datetime

import pandas as pd
import pytest

from evalsvc.limits import Limits
from tests.evalsvc.readers import harness_files as files
from tests.evalsvc.readers import more_harness_files as more
from tests.evalsvc.readers.harness_files import refusal, results, summed_up
from tests.evalsvc.readers.tables.packing import gzip_of, tar_gz_of, zip_of
from tests.evalsvc.readers.tables.rows import scores, table, trial_scores


def outcomes(content, **options):
    return {result.task: result.score for result in results(content, **options)}


@pytest.mark.parametrize("padding", [0, 1_500_000])
def test_evalplus_needs_both_statuses(padding):
    pairs = [("pass", "pass"), ("pass", "fail"), ("fail", "pass"), ("pass", "timeout")]
    content = more.evalplus_results(**{f"Chores/{at}": [pair] for at, pair in enumerate(pairs)})
    for [sample] in content["eval"].values():
        sample["solution"] = "x" * padding
    assert (scores(content), scores(content, scorer="base")) == ([1, 0, 0, 0], [1, 1, 0, 1])
    assert results(content)[0].finished_at == "2026-03-01T10:20:00Z"


def test_several_columns_that_must_all_pass():
    content = table("task,builds,works", "a,pass,pass", "b,pass,fail", "c,fail,", "d,pass,")
    assert scores(content, columns={"score": "builds&works"}) == [1, 0, 0, None]
    assert refusal(content, columns={"score": "builds&runs"}).code == "missing_column"
    assert scores(table("task,Q&A", "a,1"), columns={"score": "Q&A"}) == [1]


def test_aiders_folder():
    crash = {"run/go/exercises/practice/beta/.aider.results.json": {"exception": "Traceback\nKeyError: 1"}}
    build = {"run/python/exercises/practice/alpha/build/report.json": {"testcase": "x", "tests_outcomes": [True]}}
    folder = zip_of(more.aider_exercise() | more.aider_exercise("alpha", [False] * 2, "rust") | crash | build)
    assert outcomes(folder) == {"python/alpha": 1, "rust/alpha": 0, "go/beta": None}
    assert outcomes(folder, scorer="first")["python/alpha"] == 0
    assert sum(result.cost_usd or 0 for result in results(folder)) == 0.2


def test_the_last_item_of_a_list_can_be_named():
    rows = [{"task": "a", "tries": [False, True]}, {"task": "b", "tries": [False]}, {"task": "c", "tries": []}]
    assert scores(rows, columns={"score": "tries.-1"}) == [1, 0, None]


def test_bfcl_lists_only_failures_in_its_score_file():
    simple, live = more.bfcl_category([True, False, True]), more.bfcl_category([True], "live")
    assert outcomes(zip_of(simple | live)) == {"simple_0": 1, "simple_1": 0, "simple_2": 1, "live_0": 1}
    (answers, rows), (scored, lines) = simple.items()
    assert "only the failures" in refusal(zip_of({scored: lines})).detail
    assert "no scores" in refusal(zip_of({answers: rows})).detail
    assert refusal(zip_of({answers: rows, scored: lines[:1]})).code == "summary_mismatch"
    assert scores(zip_of(more.bfcl_category([False], result="Error during inference: 429"))) == [None]


def test_a_report_without_its_instances_name_is_named_by_its_folder():
    reports = {f"x__x-{n}/report.json": files.swebench_report("x", 1 - n, n)["x"] for n in (0, 1)}
    assert outcomes(zip_of(reports)) == {"x__x-0": 1, "x__x-1": 0}


def swebench_run(home, **costs):
    reports = {f"{home}/logs/{task}/report.json": files.swebench_report(task) for task in costs}
    return reports | {f"{home}/trajs/{t}/{t}.traj.json": more.trajectory(t, cost) for t, cost in costs.items()}


def test_mini_swe_agents_trajectories_give_the_costs():
    run = swebench_run("one", a=0.25, b=0.5) | {"one/trajs/c/c.traj.json": more.trajectory("c", 2)}
    assert [(r.task, r.cost_usd, r.error) for r in results(zip_of(run))] == [
        ("a", 0.25, None),
        ("b", 0.5, None),
        ("c", None, "NoResult"),
    ]
    empty = run | {"one/model.run.json": files.swebench_summary(["a", "b"], empty_patch=["c"])}
    assert sum(result.cost_usd for result in results(zip_of(empty))) == 2.75
    assert [r.cost_usd for r in results(zip_of(swebench_run("one", a=1) | swebench_run("two", a=3)))] == [1, 3]
    assert "no score" in refusal(more.trajectory()).detail


LISTS = {
    "python": [{"task": "a", "passed": True}, {"task": "b", "passed": False}],
    "go": [{"task": "c", "passed": True}],
}


@pytest.mark.parametrize(
    ("content", "path"),
    [(LISTS, None), ({"results": LISTS}, None), ({"about": {"n": 1}, **LISTS}, "*"), ({"by": {"x": LISTS}}, "by.*.*")],
)
def test_several_lists_of_rows(content, path):
    assert outcomes(content, columns={"rows": path} if path else None) == {"a": 1, "b": 0, "c": 1}


@pytest.mark.parametrize("columns", [{}, {"rows": "*"}])
def test_lists_that_share_a_name_are_no_repetitions(columns):
    content = {name: [{"task": "a", "score": score}] for name, score in (("old", 0), ("new", 1))}
    assert refusal(content, columns=columns).facts["column"] == "list"
    assert scores(content, columns=columns, where={"list": "new"}) == [1]
    assert outcomes(content, columns=columns | {"prefix": "list"}) == {"old/a": 0, "new/a": 1}


def test_names_under_their_outcomes():
    content = {"model": "m", "passed": ["a"], "failed_tasks": ["b"], "error": ["c"]}
    assert outcomes(content) == {"a": 1, "b": 0, "c": None}
    assert refusal(content | {"slow": ["d"]}).code == "invalid_result"
    assert outcomes(content | {"slow": ["d"]}, scale="slow=0")["d"] == 0
    assert scores(zip_of({"summary.json": content, "results.csv": table("task,score", "a,1", "b,0")})) == [1, 0]
    assert refusal({"passed": ["a"]}).code == "missing_column"


FRAME = pd.DataFrame({"task": ["a", "b", "c"], "model": "m", "score": [1, 0, None], "cost_usd": [0.25, 0.5, 1]})


def test_a_table_with_an_object_or_a_list_for_each_column():
    assert scores(FRAME.to_json()) == scores(FRAME.to_dict("list")) == [1, 0, None]


def parquet(frame):
    frame.to_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip_of, lambda file: tar_gz_of({"a.parquet": file})])
def test_parquet(pack):
    usage = [{"input_tokens": 9, "output_tokens": 1}] * 3
    content = pack(parquet(FRAME.assign(finished_at=datetime(2026, 3, 2), usage=usage, image=b"\xff")))
    first, *_ = found = results(content)
    assert (summed_up(found), trial_scores(content)) == ((2, 0.5, {"Unscored": 1}), [1, 0])
    assert (first.cost_usd, first.finished_at, first.metrics) == (0.25, "2026-03-02T00:00:00Z", usage[0])


def test_parquet_that_is_cut_off_or_expands_too_far_is_refused():
    assert "cut off" in refusal(parquet(FRAME)[:-9]).detail
    bomb = parquet(pd.DataFrame({"task": range(999), "score": 1, "log": "x" * 10_000}))
    assert refusal(bomb, limits=Limits(upload_bytes=20 * len(bomb))).facts["limit"] == "upload_bytes"


def test_without_its_library_parquet_is_refused_with_what_to_install(monkeypatch):
    content = parquet(FRAME)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install pyarrow" in refusal(content).detail
