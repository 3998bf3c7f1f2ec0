import zipfile

import pytest

from tests.evalsvc.readers.harness_files import (
    SECRET,
    inspect_eval,
    inspect_log,
    inspect_sample,
    note_codes,
    refusal,
    results,
    upload,
)
from tests.evalsvc.readers.tables.packing import tar_gz_of

both_forms = pytest.mark.parametrize("log", [inspect_log, inspect_eval])


@both_forms
def test_grades(log):
    grades = ["C", "P", "I", "N", True, False, 0.25, "0.75", float("nan"), None]
    found = results(log([inspect_sample(epoch=epoch, value=grade) for epoch, grade in enumerate(grades, 1)]))
    assert [result.score for result in found] == [1, 0.5, 0, 0, 1, 0, 0.25, 0.75, None, None]
    assert [result.repetition for result in found] == list(range(1, 11))
    assert {(result.task, result.cost_usd, result.model) for result in found} == {("alpha", 0.75, "maker/large")}


@both_forms
@pytest.mark.parametrize(
    ("error", "kept"),
    [
        ({"message": f"RuntimeError('{SECRET}')"}, "RuntimeError"),
        (
            {"message": SECRET, "traceback": f"Traceback:\n  File x\nopenai.RateLimitError: {SECRET}\n"},
            "RateLimitError",
        ),
        ({"message": "password"}, "Error"),
        (None, "Unscored"),
    ],
)
def test_an_errored_epoch_in_a_successful_log_is_not_a_zero(log, error, kept):
    [result] = results(log([inspect_sample(scores={}, error=error)]))
    assert (result.score, result.error) == (None, kept)


def test_one_unpriced_model_leaves_the_sample_unpriced():
    usage = {"large": {"total_tokens": 5, "total_cost": 1}, "grader": {"total_tokens": 5}}
    assert results(inspect_log([inspect_sample(model_usage=usage)]))[0].cost_usd is None


def test_several_scorers_or_a_mapping_need_a_scorer():
    log = inspect_log([inspect_sample(scores={"match": {"value": "C"}, "rubric": {"value": {"a": 0.25, "b": "P"}}})])
    for scorer in (None, "rubric", "macth"):
        assert "match, rubric.a, rubric.b" in refusal(log, scorer=scorer).detail
    assert [results(log, scorer=scorer)[0].score for scorer in ("match", "rubric.a", "b")] == [1, 0.25, 0.5]


def test_scorers_are_not_mixed_across_samples():
    log = inspect_log([inspect_sample(), inspect_sample("beta", scores={"other": {"value": 1}})])
    assert "scored by match, other" in refusal(log).detail
    assert [result.score for result in results(log, scorer="match")] == [1, None]


def test_two_logs_are_two_attempts_and_one_log_twice_is_one():
    samples = [inspect_sample("set/0")]
    first, second = inspect_eval(samples, run="first"), inspect_eval(samples, zipfile.ZIP_DEFLATED, run="second")
    assert len({result.id for result in results(first, second)}) == 2
    assert results(first, first, inspect_log(samples, run="first")) == results(first)
    assert results(tar_gz_of({"samples/a.eval": first, "samples/b.eval": second})) == results(first, second)


def test_a_retry_does_not_repeat_the_samples_that_it_carried_over():
    done = inspect_sample(uuid="u1")
    first = inspect_log([done, inspect_sample("beta", uuid="u2", scores={}, error={})], status="error")
    found = upload(first, inspect_log([done, inspect_sample("beta", uuid="u3")], run="retry"))
    assert [(result.id, result.score) for result in found.results] == [("u1", 1), ("u2", None), ("u3", 1)]
    assert "log_unfinished" in note_codes(found)


def test_sample_ids_of_two_evaluations_are_not_pooled():
    logs = (inspect_log([inspect_sample(1)], task=task) for task in ("quiz", "maths"))
    assert refusal(*logs).code == "several_evaluations"


@both_forms
def test_a_long_transcript_is_passed_over(log):
    sample = inspect_sample(events=[{"text": 'x"]}' * 50}] * 4000, attachments={"image": "y" * 700_000})
    assert results(log([sample])) == results(log([inspect_sample()]))


@both_forms
def test_refusals(log):
    assert refusal(log([])).code == "no_results"
    assert refusal(log([inspect_sample(value=7)])).facts["field"] == "scores.match"
    assert refusal(log([inspect_sample(value=SECRET)])).facts["field"] == "scores.match"


def log_with(samples, evaluation=None, **more):
    log = inspect_log(samples)
    return log | {"eval": log["eval"] | (evaluation or {}), **more}


def test_a_grade_beside_an_error_counts_only_where_inspect_was_asked_for_it():
    samples = [inspect_sample(error={"message": "OSError()"})]
    [withheld], [counted] = (results(log_with(samples, {"config": {"score_on_error": on}})) for on in (False, True))
    assert (withheld.score, withheld.withheld_score, counted.score) == (None, 1, 1)


def used(tokens, cost=None):
    return {"input_tokens": tokens, "input_tokens_cache_read": 5, "total_tokens": tokens + 5, "total_cost": cost}


SCORING = [
    {"event": "span_begin", "type": "scorers"},
    {"event": "model", "model": "a", "output": {"usage": used(7, 2)}},
]
TWICE = {"input_tokens": 17, "input_tokens_cache_read": 10, "total_tokens": 27, "total_cost": 3}


@pytest.mark.parametrize(
    ("sample", "evaluation"),
    [
        ({"model_usage": {"a": used(10, 1), "b": used(7)}}, {"model_roles": {"grader": {"model": "b"}}}),
        ({"model_usage": {"a": used(10, 1), "b": used(7, 2)}}, {"scorers": [{"options": {"model": "b"}}]}),
        ({"model_usage": {"a": used(10, 1), "b": used(7, 2)}, "role_usage": {"judge": used(7, 2)}}, {}),
        (
            {"model_usage": {"a": TWICE}, "role_usage": {"grader": used(7, 2)}},
            {"model_roles": {"grader": {"model": "a"}}},
        ),
        ({"model_usage": {"a": TWICE}, "events": SCORING}, {}),
    ],
)
def test_the_graders_share_is_left_out(sample, evaluation):
    [result] = results(log_with([inspect_sample(**sample)], {"model": "a", **evaluation}))
    assert (result.cost_usd, result.metrics) == (1, {"input_tokens": 15, "cached_tokens": 5})


def test_a_model_that_may_be_the_grader_is_named():
    assert "grader" in dict(upload(inspect_log([inspect_sample()])).notes)["other_models"]


def test_a_sample_without_tokens_did_not_run():
    found = results(inspect_log([inspect_sample(), inspect_sample("beta", value="I", model_usage={})]))
    assert [result.error for result in found] == [None, "NoTokensUsed"]


def test_a_listed_sample_that_no_log_has_is_an_error():
    listing = {"dataset": {"sample_ids": ["alpha", "beta"]}}
    first, retry = (log_with([inspect_sample(task)], listing, status="error") for task in ("alpha", "beta"))
    assert [(result.task, result.error) for result in results(first)] == [("alpha", None), ("beta", "NoResult")]
    assert [result.error for result in results(first, retry)] == [None, None]


def test_a_reduction_over_several_epochs_is_no_epochs_score():
    reductions = [{"scorer": "match", "samples": [{"sample_id": "alpha", "value": 0.5}]}]
    found = upload(log_with([inspect_sample(epoch=epoch, scores=None) for epoch in (1, 2)], reductions=reductions))
    assert ([result.score for result in found.results], "averages_only" in note_codes(found)) == ([None, None], True)


def stating(accuracy, reducer=None):
    return {"scores": [{"name": "match", "reducer": reducer, "metrics": {"accuracy": {"value": accuracy}}}]}


def test_the_logs_own_figures_must_agree_unless_epochs_are_reduced_otherwise():
    samples = [inspect_sample(), inspect_sample(epoch=2, value="I")]
    for stated in (stating(1), {"total_samples": 3}):
        assert refusal(log_with(samples, results=stated)).code == "summary_mismatch"
    assert results(log_with(samples, results=stating(0.5))) == results(log_with(samples, results=stating(1, "max")))


def test_the_indexes_of_an_eval_set_are_passed_over():
    log = inspect_log([inspect_sample()])
    indexes = {"eval_set_id": "set", "tasks": [{"name": "quiz"}]}, {"a.eval": inspect_log(None)}
    assert results(log, *indexes) == results(log)
