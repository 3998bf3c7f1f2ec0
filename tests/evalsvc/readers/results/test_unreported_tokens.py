"""Zero tokens mean "not reported", unless an attempt shows no work at all."""

import random
from dataclasses import replace

import pytest

from tests.evalsvc.readers import harness_files as files
from tests.evalsvc.readers import more_harness_files as more
from tests.evalsvc.readers import one_run
from tests.evalsvc.readers.harness_files import results
from tests.evalsvc.readers.one_run import Attempt
from tests.evalsvc.readers.tables.packing import zip_of
from tests.evalsvc.readers.tables.rows import scores, table, trial_scores

NONE = (0, 0)
every_format = pytest.mark.parametrize("write", one_run.WITH_TOKENS)


@every_format
def test_an_attempt_that_took_time_counts_and_has_no_count_of_tokens(write):
    found = results(write([Attempt("a", 1), Attempt("b", 0, NONE), Attempt("c", 1, NONE)]))
    assert [(result.score, (result.metrics or {}).get("input_tokens")) for result in found] == [
        (1, 900),
        (0, None),
        (1, None),
    ]


@pytest.mark.parametrize("write", [each for each in one_run.WITH_TOKENS if each is not one_run.tau2])
def test_an_attempt_that_shows_no_work_is_an_error_and_is_never_dropped(write):
    found = results(write([Attempt("a", 1), Attempt("b", 0, NONE, seconds=0.02), Attempt("c", 1, NONE)]))
    assert [(result.score, result.error) for result in found] == [(1, None), (None, "NoTokensUsed"), (1, None)]


@every_format
def test_failures_count_where_a_pass_left_no_other_trace(write):
    assert scores(write([Attempt("a", 1), Attempt("b", 0, NONE, 0), Attempt("c", 1, NONE, 0)])) == [1, 0, 1]


@every_format
@pytest.mark.parametrize("seed", range(10))
def test_dropping_or_zeroing_all_token_counts_changes_no_score(write, seed):
    rng = random.Random(seed)
    attempts = [
        Attempt(f"t{at}", rng.randint(0, 1), rng.choice([NONE, None, (rng.randint(1, 9999), 7)]), rng.uniform(1, 900))
        for at in range(rng.randint(1, 12))
    ]
    for version in (attempts, *([replace(a, tokens=tokens) for a in attempts] for tokens in (None, NONE))):
        assert scores(write(version)) == [a.score for a in attempts]


@pytest.mark.parametrize(
    ("header", "work", "no_work"),
    [
        ("Duration", "42", "0"),
        ("wall_time_ms", "42000", "12"),
        ("n_turns", "3", "0"),
        ("model_answer", "Paris", ""),
        ("status", "timeout", "done"),
    ],
)
def test_any_column_can_show_work(header, work, no_work):
    content = table(f"task,model,score,tokens,{header}", f"a,m,1,900,{work}", f"b,m,0,0,{work}", f"c,m,0,0,{no_work}")
    assert (scores(content), trial_scores(content)) == ([1, 0, None], [1, 0])


def test_a_limit_or_the_expected_answer_shows_no_work():
    assert scores(table("task,score,tokens,max_steps,expected_answer", "a,0,0,30,Paris")) == [None]


def test_an_answer_or_a_timeout_shows_work():
    idle = {"n_input_tokens": 0, "n_output_tokens": 0}
    answer = {"choices": [{"message": {"content": "Paris"}}]}
    response = {"output": "Paris", "tokenUsage": {"prompt": 0, "completion": 0}}
    for content in (
        zip_of(more.bfcl_category([False], input_token_count=0, output_token_count=0, latency=0)),
        files.harbor_trial(rewards={"reward": 0}, error="AgentTimeoutError", agent_result=idle),
        files.inspect_log([files.inspect_sample(value="I", model_usage={}, output=answer)]),
        more.promptfoo_output([more.promptfoo_row(success=False, cost=0, latencyMs=3, response=response)]),
    ):
        assert scores(content) == [0]
