"""Rows that are not fresh attempts: other conditions, retries, regrades and cached repeats."""

import random

import pytest

from tests.evalsvc.readers import harness_files
from tests.evalsvc.readers.harness_files import note_codes, refusal, results, upload
from tests.evalsvc.readers.tables.packing import zip_of
from tests.evalsvc.readers.tables.rows import arms, scores, table, trial_scores
from tests.planner.formats import trial_files


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("agent", "old", "new"),
        ("Model Name", "small", "large"),
        ("configuration", "m::low", "m::high"),
        ("condition", "1", "2"),
        ("temperature", "0", "0.7"),
        ("promptVersion", "v1", "v2"),
        ("filter", "strict", "loose"),
        ("variant", "", "tools"),
        ("flavour", "terse", "chatty"),
    ],
)
def test_several_conditions_are_refused_until_one_is_chosen(header, first, second):
    content = arms(header, first, second)
    refused = refusal(content)
    assert (refused.code, refused.facts["column"]) == ("several_conditions", header)
    assert second in refused.facts["values"]
    assert "--where" in refused.detail
    assert scores(content, where={header: first}) == [0, 0, 0]
    assert scores(content, where={header: second}) == [1, 1, 1]
    assert len(scores(content, where={header: "*"})) == 6


def test_an_agent_that_differs_only_between_tasks_is_noted():
    found = upload(table("task,agent,score", "a,coder,1", "b,browser,0"))
    assert ([result.score for result in found.results], note_codes(found)) == ([1, 0], ["several_conditions"])


def test_where_is_not_offered_for_a_model_beside_the_rows():
    refused = refusal(*({"model": model, "results": [{"task": "a", "score": 1}]} for model in ("small", "large")))
    assert (refused.facts["values"], "where" in refused.detail) == (["large", "small"], False)


def test_so_they_are_in_nested_keys_and_in_separate_files():
    rows = [{"task": "a", "score": score, "config": {"agent": name}} for name, score in (("old", 0), ("new", 1))]
    assert refusal(rows).facts["column"] == "config.agent"
    assert scores(rows, where={"config.agent": "new"}) == [1]
    files = zip_of({f"{arm}.csv": table("task,arm,score", f"a,{arm},{arm}") for arm in (0, 1)})
    assert refusal(files).facts["values"] == ["0", "1"]
    assert scores(files, where={"arm": "1"}) == [1]


@pytest.mark.parametrize("header", ["seed", "run_id", "day", "repetition", "attempt", "epoch"])
def test_what_numbers_repetitions_is_no_condition(header):
    found = upload(arms(header, "1", "2"))
    assert (len(found.results), found.notes) == (6, [])


def test_a_column_that_only_may_be_a_condition_is_noted():
    assert note_codes(upload(arms("knob", "4", "8"))) == ["possible_conditions"]


def test_what_describes_a_task_or_an_outcome_is_seldom_taken_for_a_condition():
    refused = 0
    for seed in range(100):
        rng = random.Random(seed)
        rows = [f"t{t},{'ab'[t % 2]},{rng.choice(['neat', 'messy'])},1" for t in range(8) for _ in range(2)]
        try:
            assert len(results(table("task,split,style,score", *rows))) == 16
        except harness_files.Refusal:
            refused += 1
    assert refused <= 8  # seven or eight of eight tasks hold both words by a chance of 3.5%


def test_a_mistake_in_where_is_refused_with_what_there_is():
    content = arms("agent", "old", "new")
    assert "`agent` has new, old" in refusal(content, where={"agent": "newer"}).detail
    assert "The headers are task, agent, score" in refusal(content, where={"agnet": "new"}).detail


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("task,trial,attempt", ["a,7,1,0", "a,7,2,1", "b,7,1,1"]),
        ("task,attempt", ["a,1,0", "a,2,1", "b,1,1"]),
        ("task,retry", ["a,0,0", "a,1,1", "b,0,1"]),
        ("task,regraded", ["a,true,1", "a,false,0", "b,false,1"]),
        ("task,trial,regrade_of", ["a,x,,0", "a,y,x,1", "b,z,,1"]),
    ],
)
def test_retries_and_regrades_are_refused_until_one_try_is_chosen(header, rows):
    content, column = table(f"model,{header},score", *(f"m,{row}" for row in rows)), header.rpartition(",")[2]
    assert refusal(content).code == trial_files.refusal(content).code == "retried_attempts"
    assert scores(content, where={column: "first"}) == trial_scores(content, where={column: "first"}) == [0, 1]
    assert trial_scores(content, where={column: "last"}) == [1, 1]
    assert scores(content, where={column: "last"}) == ([1, 1] if "regrade" in column else [None, 1, 1])


def test_a_retry_after_an_error_needs_no_choice():
    assert scores(table("task,trial,attempt,score,error", "a,0,1,,OSError", "a,0,2,1,")) == [None, 1]


def test_a_cached_repeat_does_not_count_even_when_it_is_free():
    found = results(table("task,score,cache_hit", "a,1,false", "a,1,true", "b,0,true", "b,0,true"))
    assert [(result.score, result.cached) for result in found] == [(1, None), (None, None), (0, True), (None, None)]
