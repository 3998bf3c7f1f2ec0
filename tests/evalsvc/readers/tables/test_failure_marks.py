"""Failures in a table that would be read as zeros, and grades that would be thrown away."""

import pytest

from tests.evalsvc.readers.harness_files import SECRET, note_codes, results, upload
from tests.evalsvc.readers.tables.rows import scores, table, trial_scores
from tests.planner.formats import trial_files

NEVER_RAN = [
    ("status", "error"),
    ("Exit Status", "infra_error"),
    ("runState", "CANCELLED"),
    ("termination_reason", "rate_limited"),
    ("error", "RateLimitError: slow down"),
    ("error", "true"),
    ("error_message", "Connection reset by peer"),
    ("exception", "docker.errors.ImageNotFound"),
    ("failure_mode", "agent_installation_failed"),
    ("errored", "TRUE"),
    ("infra_failure", "1"),
    ("valid", "false"),
    ("skipped", "yes"),
    ("result", "error"),
    ("error", "Error code: 429 - slow down"),
    ("error", "Rate limit reached for large"),
    ("failure_reason", "API error: try later"),
    ("failure_reason", "sandbox failed to start"),
]


@pytest.mark.parametrize(("header", "cell"), NEVER_RAN)
def test_a_zero_beside_a_failure_is_an_error(header, cell):
    content = table(f"task,model,score,{header}", "a,m,1,", "b,m,0,", f"c,m,0,{cell}")
    found = upload(content)
    assert [(result.score, bool(result.error)) for result in found.results] == [(1, False), (0, False), (None, True)]
    assert header in dict(found.notes)["failures_not_counted"]
    assert trial_files.imported(content).excluded == {"errored": 1}


@pytest.mark.parametrize("nested", [{"info": {"error": "quota"}}, {"meta": {"run": {"status": "crashed"}}}])
def test_so_it_is_when_the_key_is_nested_and_only_some_rows_have_it(nested):
    assert scores([{"task": "a", "score": 0}, {"task": "b", "score": 0, **nested}]) == [0, None]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("error", "AssertionError: expected HTTP 503"),
        ("error", "KeyError"),
        ("status", "timeout"),
        ("exit_status", "LimitsExceeded"),
        ("failure_reason", "wrong answer"),
        ("failure_reason", "The patch does not make the server answer on its API"),
        ("skipped", "2"),
        ("tool_errors", "3"),
        ("compile_error", "true"),
        ("failure_reason", "api misuse"),
        ("failure_reason", "api"),
        ("failure_reason", "skipped a required step"),
        ("failure_reason", "rate limiter not implemented"),
        ("failure_reason", "docker: forgot to expose the port"),
        ("error", "did not install the package"),
        ("status", "logic error"),
        ("completed", "false"),
        ("result", "timeout"),
        ("test_result", "error"),
    ],
)
def test_a_failure_that_may_be_the_agents_own_counts_with_a_note(header, cell):
    found = upload(table(f"task,score,{header}", "a,1,", f"b,0,{cell}"))
    assert [result.score for result in found.results] == [1, 0]
    assert header in dict(found.notes)["failures_counted"]


def test_a_grade_beside_a_failure_stands_unless_the_row_is_marked_invalid():
    assert scores(table("task,score,status,valid", "a,0.5,crashed,true", "b,1,ok,false")) == [0.5, None]


def test_counts_of_skipped_tests_and_a_time_limit_are_no_failures():
    assert scores(table("task,passed,skipped,total", "a,0,1,4", "b,3,1,4")) == [0, 0.75]
    assert upload(table("task,score,timeout", "a,0,1800")).notes == []


def test_the_grade_of_an_invalid_row_is_kept_for_errors_as_zero():
    [result] = results(table("task,score,excluded", "a,0.5,yes"))
    assert (result.score, result.withheld_score) == (None, 0.5)


def test_failed_is_noted_only_where_it_is_not_the_verdict():
    assert upload(table("task,score,status", "a,1,passed", "b,0,failed")).notes == []
    assert note_codes(upload(table("task,score,status", "a,0,completed", "b,0,failed"))) == ["failures_counted"]


def test_an_answer_under_result_is_no_failure():
    found = upload(table("task,score,result", "a,0,503", "b,0,Paris", "c,0,fail"))
    assert ([result.score for result in found.results], found.notes) == ([0, 0, 0], [])


def test_a_published_configuration_with_only_zeros_and_no_tokens_never_ran():
    content = table("task,model,score,output_tokens", "a,m,1,9", "a,dead,0,0", "a,nop,0,0")
    assert (trial_scores(content), trial_files.imported(content).excluded) == ([1, 0], {"no_tokens": 1})


def test_a_note_quotes_no_message():
    assert SECRET not in repr(upload(table("task,score,error_text", f"a,0,quota of {SECRET}", f"b,0,{SECRET}")))


def test_a_score_key_that_differs_between_rows_is_noted():
    found = upload([{"task": "a", "score": 0.5}, {"task": "b", "reward": 1}, {"task": "c", "accuracy": 1}])
    assert [result.score for result in found.results] == [0.5, 1, None]
    assert note_codes(found) == ["scores_missing", "mixed_scores"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["a,m,1,900,40", "b,m,0,0,0", "c,m,0,,"], [1, None, 0]),
        (["a,m,1,0,0", "b,m,0,0,0"], [1, 0]),
    ],
)
def test_a_row_that_used_no_tokens_did_not_run_where_tokens_are_counted(rows, expected):
    content = table("task,model,score,input_tokens,output_tokens", *rows)
    assert scores(content) == expected
    assert trial_scores(content) == [score for score in expected if score is not None]


def test_an_agent_that_never_started_has_no_score_unless_it_is_scripted():
    assert scores(table("task,score,output_tokens", "a,0,0", "b,0,0")) == [None, None]
    assert scores(table("task,agent,score,output_tokens", "a,nop,0,0", "b,nop,0,0")) == [0, 0]
