import zipfile

import pytest

from tests.evalsvc.tables.packing import tar_gz_of
from tests.runs.formats.harness_files import (
    SECRET,
    inspect_eval,
    inspect_log,
    inspect_sample,
    note_codes,
    refusal,
    results,
    upload,
)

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
