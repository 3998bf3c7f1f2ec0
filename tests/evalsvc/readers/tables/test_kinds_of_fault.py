"""Tables and plain JSON that would give a wrong number if each row were taken as a fresh, graded attempt."""

import json
import math

import pytest

from evalsvc.limits import Limits
from evalsvc.readers.upload import read_paths
from tests.evalsvc.readers.harness_files import note_codes, refusal, results, upload
from tests.evalsvc.readers.tables.packing import zip_of
from tests.evalsvc.readers.tables.rows import scores, table
from tests.planner.formats import trial_files
from tests.shared_data import data_path


@pytest.mark.parametrize(
    ("path", "options", "expected"),
    [
        ("two-arms/results.csv", {"where": {"agent": "old"}}, [0, 0, 0]),
        ("two-arms/results.csv", {"where": {"agent": "new"}}, [1, 1, 1]),
        ("heading-in-cell/results.csv", {}, [1, 0, 1]),
        ("keyed-by-task/keyed.json", {}, [1, 0]),
        ("keyed-by-task/flat.json", {}, [1, 0]),
        ("wide-sheet/sheet.csv", {"columns": {"score": "new"}}, [1, None, None]),
        ("retried-attempt/r.csv", {"where": {"attempt": "last"}}, [None, 1, 1]),
        ("retried-attempt/r.csv", {"where": {"attempt": "0"}}, [0, 1]),
    ],
)
def test_the_shared_troubles_give_their_right_values(path, options, expected):
    found = read_paths([data_path(f"troubles/{path}")], limits=Limits(), **options).results
    assert [result.score for result in found] == expected
    assert sum(result.cost_usd or 0 for result in found) == pytest.approx(0.6 if path.endswith("keyed.json") else 0)


@pytest.mark.parametrize(
    ("path", "way_out"), [("two-arms/results.csv", "--where agent=new"), ("retried-attempt/r.csv", "attempt=last")]
)
def test_the_shared_troubles_are_refused_without_a_choice(path, way_out):
    assert way_out in refusal(data_path(f"troubles/{path}").read_bytes()).detail


# A reader that guesses.


@pytest.mark.parametrize("stated", [{"accuracy": 0.9}, {"n_tasks": 5}, {"summary": {"pass_rate": 75.0}}])
@pytest.mark.parametrize("keyed", [False, True])
def test_a_figure_that_the_rows_contradict_is_refused_with_both(stated, keyed):
    rows = (
        {"a": 1, "b": 0, "c": 0} if keyed else [{"task": t, "score": s} for t, s in zip("abc", (1, 0, 0), strict=True)]
    )
    refused = refusal({**stated, "results": rows})
    assert refused.code == "summary_mismatch"
    assert refused.facts["read"] in (3, pytest.approx(1 / 3))
    assert scores({**stated, "results": rows}, columns={"rows": "results"}) == [1, 0, 0]


@pytest.mark.parametrize("stated", [{"accuracy": 0.33}, {"pass_rate": 33.3}, {"mean_score": 0.5}, {"total": 3}])
def test_a_figure_may_be_rounded_a_percentage_or_leave_out_the_unscored(stated):
    rows = [{"task": "a", "score": 1}, {"task": "b", "score": 0}, {"task": "c", "score": None}]
    assert scores({**stated, "results": rows}) == [1, 0, None]


@pytest.mark.parametrize("last", ["Total,1", "Average,0.33", "Mean,33%", "Median,0", "Total,"])
def test_a_row_of_totals_agrees_with_the_rows_above(last):
    assert scores(table("task,score", "a,1", "b,0", "c,0", last)) == [1, 0, 0]


@pytest.mark.parametrize("last", ["Total,7", "Average,0.9"])
def test_a_row_of_totals_that_disagrees_is_refused(last):
    refused = refusal(table("task,score", "a,1", "b,0", "c,0", last))
    assert (refused.code, refused.facts["row"]) == ("summary_mismatch", 5)


@pytest.mark.parametrize(
    "content",
    [{"accuracy": 0.8, "f1": 0.7}, {"name": "x", "seed": 7, "debug": True}, {"a": {"b": 1}}, {"reward": 1}],
)
def test_other_objects_are_not_taken_as_keyed_by_task(content):
    assert refusal(content).status == 400


@pytest.mark.parametrize("key", ["total", "num_samples"])
def test_a_count_that_may_be_the_data_sets_size_is_noted(key):
    rows = [{"task": task, "score": 1} for task in "abc"]
    found = upload({key: 500, "results": rows})
    assert (len(found.results), note_codes(found)) == (3, ["trials_missing"])
    assert refusal({key: 2, "results": rows}).code == "summary_mismatch"


def test_settings_beside_a_table_are_not_results():
    found = upload(zip_of({"results.csv": "task,score\na,1\n", "flags.json": {"verbose": True, "resume": False}}))
    assert ([result.task for result in found.results], note_codes(found)) == (["a"], ["files_skipped"])


# Figures of something else.


def test_a_graders_cost_is_not_the_agents():
    [result] = results(table("task,score,cost,judge_cost", "a,1,0.25,4"))
    assert result.cost_usd == 0.25


def test_the_agents_cost_wins_over_a_sum():
    content = table("task,score,cost,agent_cost,judge_cost", "a,1,1.25,0.25,1")
    assert (results(content)[0].cost_usd, upload(content).notes) == (0.25, [])
    assert results(content, columns={"cost_usd": "cost"})[0].cost_usd == 1.25
    assert note_codes(upload(table("task,score,cost,judge_cost", "a,1,1.25,1"))) == ["cost_unclear"]


def test_a_date_gives_the_age_unless_there_is_a_time():
    found = results(table("task,score,date,timestamp", "a,1,2025-03-01,", "b,1,2025-03-01,2025-03-01T10:00"))
    assert [result.finished_at for result in found] == ["2025-03-01T00:00:00Z", "2025-03-01T10:00:00Z"]


def test_times_links_tokens_and_named_metrics():
    header = "task,score,Finished at,trace_url,prompt_tokens,cached_tokens,completion_tokens,Duration (s),Lines"
    content = table(header, 'a,1,2026-03-01 15:30:00+01:00,https://example.org/a,"1,200",200,30,4.5,17')
    [result] = results(content, metrics={"lines_changed": "lines"})
    assert (result.finished_at, result.url) == ("2026-03-01T14:30:00Z", "https://example.org/a")
    tokens = {"input_tokens": 1200, "cached_tokens": 200, "output_tokens": 30}
    assert result.metrics == {**tokens, "duration_s": 4.5, "lines_changed": 17}


def test_input_tokens_come_to_include_the_cached_ones():
    usage = {"input_tokens": 50, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 5, "output_tokens": 9}
    [result] = results([{"task": "a", "score": 1, "usage": usage}])
    assert result.metrics == {"input_tokens": 85, "cached_tokens": 30, "cache_write_tokens": 5, "output_tokens": 9}


# One odd cell.


@pytest.mark.parametrize("cell", ["", "NaN", "null", "N/A", "not run", "not_run", "SKIPPED", "error", None, math.nan])
@pytest.mark.parametrize("field", ["score", "resolved", "passed"])
def test_a_missing_score_is_a_missing_result_with_a_note(cell, field):
    rows = [{"task": "a", "model": "m", field: cell}, {"task": "b", "model": "m", field: 1, "cost": math.nan}]
    found = upload(rows)
    assert [(result.score, result.error) for result in found.results] == [(None, "Unscored"), (1, None)]
    assert "row 1" in dict(found.notes)["scores_missing"]
    assert trial_files.imported(rows).excluded == {"unscored": 1}


def test_no_tests_of_none_are_a_missing_result():
    found = upload(table("task,passed,total", "a,0,0", "b,1,2"))
    assert ([result.score for result in found.results], note_codes(found)) == ([None, 0.5], ["scores_missing"])


def test_an_odd_detail_is_left_out_unless_its_column_was_named():
    content = table("task,score,url,finished_at,steps", "a,1,logs/a.txt,soon,many")
    found = upload(content)
    assert (found.results[0].url, found.results[0].metrics, note_codes(found)) == (None, None, ["cells_not_read"])
    assert refusal(content, columns={"finished_at": "finished_at"}).facts["field"] == "finished_at"
    assert refusal(content, metrics={"turns": "steps"}).facts["field"] == "steps"
    assert "no column has that header" in refusal(content, metrics={"turns": "trns"}).detail


def test_a_script_for_a_link_and_a_named_metric_of_nan_are_refused():
    assert refusal(table("task,score,url", "a,1,javascript:alert(1)")).facts["field"] == "url"
    assert refusal(table("task,score,x", "a,1,NaN"), metrics={"x": "x"}).facts["field"] == "metrics.x"


@pytest.mark.parametrize(
    ("content", "tasks"),
    [
        (table("prompt,task,score", '"# Goal\nFix it",a,1', "# Goal,b,"), ["a", "b"]),
        (table("task,score", "# 12,1", "# a remark, no more", "#13,0"), ["# 12", "#13"]),
        (table("difficulty,task,score", "Hard,a,1", "Average,b,0"), ["a", "b"]),
    ],
)
def test_no_row_with_a_task_and_a_score_is_a_comment_or_a_total(content, tasks):
    assert [result.task for result in results(content)] == tasks


# Any other JSON.


@pytest.mark.parametrize("padding", ["", "x" * 2_000_000], ids=["small", "large"])
def test_rows_at_a_named_path_with_dotted_names(padding):
    items = [
        {"case": {"name": name}, "checks": [{"ok": ok}], "log": padding} for name, ok in (("a", True), ("b", False))
    ]
    content = {"about": [padding], "report": {"v1.0": {"items": items}}}
    columns = {"rows": "report.v1.0.items", "task": "case.name", "score": "checks.0.ok"}
    assert [(result.task, result.score) for result in results(content, columns=columns)] == [("a", 1), ("b", 0)]
    assert "--column rows=" in refusal(content).detail
    assert "no rows lie there" in refusal(content, columns={**columns, "rows": "report.items"}).detail


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ({"a": [1, 0], "b": None}, {}),
        ({"a": ["pass", "fail"], "b": []}, {}),
        ({"results": {"a": [{"score": 1}, {"score": 0}], "b": {"error": "OSError"}}}, {}),
        ({"old": {"a": 0}, "new": {"a": [True, False], "b": "not run"}}, {"columns": {"rows": "new"}}),
        ({"a": [{"m": {"acc": 1}}, {"m": {"acc": 0}}], "b": {}}, {"columns": {"score": "m.acc"}}),
    ],
)
def test_an_object_keyed_by_task(content, options):
    assert [(result.task, result.score) for result in results(content, **options)] == [("a", 1), ("a", 0), ("b", None)]


def test_an_impossible_value_in_it_is_refused_by_its_key():
    assert "at b: `score` is 7" in refusal(json.dumps({"a": 1, "b": 7})).detail


def test_successes_of_trials_are_that_many_attempts():
    found = upload(table("task,successes,trials,cost", "a,2,3,1.5", "b,0,0,"))
    assert [(result.score, result.cost_usd) for result in found.results] == [(1, None)] * 2 + [(0, None), (None, None)]
    assert "sum or a mean" in dict(found.notes)["cost_not_read"]
    assert refusal(table("task,successes,trials", "a,4,3")).facts["field"] == "successes"
