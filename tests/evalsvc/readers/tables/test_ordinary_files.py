"""Tables and plain JSON with the further columns and keys that people keep beside their results."""

import pytest

from tests.evalsvc.readers.harness_files import note_codes, refusal, results, upload
from tests.evalsvc.readers.tables.packing import zip_of
from tests.evalsvc.readers.tables.rows import arms, scores, table
from tests.planner.formats import trial_files

ROWS = [{"task": "a", "score": 1}, {"task": "b", "score": 0}]


def test_passes_and_attempts_do_not_displace_a_score():
    content = table("task,score,passes,attempts", "a,0.9,1,2")
    assert scores(content) == [0.9]
    assert scores(content, columns={"successes": "passes"}) == [1, 0]


@pytest.mark.parametrize("header", ["notes", "Comment", "machine", "log_path", "run_name"])
def test_a_remark_that_lines_up_with_the_repetitions_is_noted_and_not_refused(header):
    found = upload(arms(header, "morning", "evening"))
    assert (len(found.results), note_codes(found)) == (6, ["possible_conditions"])


@pytest.mark.parametrize("header", ["model_name_or_path", "agent_model", "judge_model"])
def test_models_under_a_longer_header_are_conditions(header):
    assert refusal(arms(header, "m-4", "m-5")).facts["column"] == header


def test_a_config_may_describe_the_task():
    assert scores(table("task,config,score", "a,python,1", "b,go,0")) == [1, 0]
    assert refusal(arms("config", "python", "go")).code == "several_conditions"


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("setup_failed", "true"),
        ("rate_limited", "1"),
        ("fail_type", "infra"),
        ("did_run", "no"),
        ("error", "ECONNRESET"),
    ],
)
def test_other_names_for_an_attempt_that_never_ran(header, cell):
    assert scores(table(f"task,score,{header}", "a,0,", f"b,0,{cell}")) == [0, None]


@pytest.mark.parametrize(
    "more", [{"patch": {"valid": False}}, {"tests": {"one": {"status": "error"}}}, {"run_failed": 1}]
)
def test_a_fault_that_may_lie_in_the_agents_work_keeps_its_zero(more):
    found = upload([{"task": "a", "score": 0, **more}])
    assert (found.results[0].score, note_codes(found)) == (0, ["failures_counted"])


@pytest.mark.parametrize(
    ("header", "fresh", "replay"),
    [("cache", "miss", "hit"), ("cache_status", "MISS", "HIT"), ("replayed", "no", "yes")],
)
def test_other_names_for_a_cached_repeat(header, fresh, replay):
    assert scores(table(f"task,score,{header}", f"a,1,{fresh}", f"a,1,{replay}")) == [1, None]


def test_a_rerun_is_a_retry_and_cached_tokens_are_no_replay():
    assert refusal(arms("is_rerun", "false", "true")).code == "retried_attempts"
    assert scores([{"task": "a", "score": 1, "usage": {"cached": count}} for count in (0, 1)]) == [1, 1]


@pytest.mark.parametrize(
    "cell", ["(not run)", "Not run.", "not yet run", "didn't run", "n.a.", "--", "-nan", "undefined"]
)
def test_other_ways_to_write_that_there_is_no_score(cell):
    assert scores(table("task,score", "a,✔", "b,not resolved", f"c,{cell}")) == [1, 0, None]


def test_costs_and_facts_about_tasks_are_no_agents():
    content = table("task,small,small_cost,large,Large cost ($),is_hard,std", "a,1,0.2,0,0.3,true,0.5")
    found = trial_files.imported(content)
    assert found.trials.configurations == ("large::n/a", "small::n/a")
    assert "small_cost" in dict(found.notes)["columns_not_read"]
    assert trial_files.refusal(table("task,system,success,price", "a,m,1,0.2")).code == "missing_column"


@pytest.mark.parametrize("content", [{"precision": 0.8, "recall": 0.5}, {"pass@1": 0.4}, {"a": True, "version": 1}])
def test_a_runs_figures_are_no_tasks(content):
    assert refusal(content).status == 400


@pytest.mark.parametrize("key", ["passed", "n_resolved", "num_correct"])
def test_a_stated_number_of_passes_is_held_to_the_rows(key):
    assert scores({key: 1, "total": 1.25, "results": ROWS}) == [1, 0]
    assert refusal({"summary": {key: 2}, "results": ROWS}).code == "summary_mismatch"
    assert scores({key: 1, "results": [{"task": "a", "score": 0.9}]}) == [0.9]


@pytest.mark.parametrize(
    "listed", [{"errors": [{"task": "c", "error": "quota"}]}, {"error_ids": ["c"]}, {"tasks": ["a", "b", "c"]}]
)
def test_a_task_that_is_listed_beside_the_rows_is_a_named_error(listed):
    found = upload({**listed, "results": ROWS, "warnings": ["slow disk"]})
    assert [(result.task, result.error) for result in found.results[2:]] == [("c", "NoResult")]
    assert note_codes(found) == ["results_absent"]


def test_files_that_state_different_models_are_no_repetitions():
    files = {f"{name}.json": {"config": {"model": name}, "results": ROWS} for name in ("small", "large")}
    assert refusal(zip_of(files)).facts["values"] == ["large", "small"]


def test_the_time_beside_the_rows_is_theirs():
    assert results({"timestamp": "2026-03-01T10:00:00", "results": ROWS})[0].finished_at == "2026-03-01T10:00:00Z"


def test_a_timestamp_gives_the_age_where_there_is_no_time_of_finishing():
    found = results(table("task,score,timestamp,finished_at", "a,1,2026-03-01,", "b,1,2026-03-01,2026-03-02"))
    assert [result.finished_at[:10] for result in found] == ["2026-03-01", "2026-03-02"]


def test_a_scripted_agent_of_any_known_name_needs_no_tokens():
    assert scores(table("task,agent,score,input_tokens", "a,scripted,0,0")) == [0]


def test_a_list_of_suites_holds_no_tasks():
    assert scores({"tasks": ["arithmetic"], "results": ROWS}) == [1, 0]


def test_a_total_of_no_tokens_shows_that_a_row_did_not_run():
    content = table("task,model,score,total_tokens", "a,m,1,900", "b,m,0,0")
    assert scores(content) == [1, None]
    assert trial_files.imported(content).excluded == {"no_tokens": 1}
