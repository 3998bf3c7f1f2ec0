import pytest

from evalsvc.readers.results.scorings import scored_differently
from tests.evalsvc.readers.harness_files import refusal, results
from tests.evalsvc.readers.more_harness_files import STAMP, lm_eval_results, lm_eval_sample
from tests.evalsvc.readers.tables.packing import zip_of

FILTERED = [lm_eval_sample(at, filter, acc=float(filter == "loose")) for filter in ("strict", "loose") for at in (0, 1)]


def folder(samples, summary):
    return zip_of({f"samples_quiz_{STAMP}.jsonl": samples, f"results_{STAMP}.json": summary})


def test_the_files_names_give_the_task_and_the_time():
    [result] = results(folder([lm_eval_sample()], lm_eval_results(1, 1)))
    assert (result.task, result.model, result.finished_at) == ("quiz/0", "maker/large", "2026-03-01T10:20:30Z")


@pytest.mark.parametrize(("written", "model"), [(" large\n", "large"), ("\x01", None), ("cafe\u0301\xa0b", "café b")])
def test_the_models_name_is_as_a_request_would_give_it(written, model):
    [result] = results(folder([lm_eval_sample()], lm_eval_results(1, 1) | {"model_name": written}))
    assert result.model == model


def test_an_answer_counts_for_one_filter():
    assert refusal(FILTERED).facts == {"column": "filter", "values": ["loose", "strict"]}
    strict, loose = (results(FILTERED, where={"filter": name}) for name in ("strict", "loose"))
    assert [[result.score for result in side] for side in (strict, loose)] == [[0, 0], [1, 1]]
    assert scored_differently(strict, loose)["0"] == (["acc,strict"], ["acc,loose"])


def test_filters_without_names_are_refused():
    unnamed = [{key: value for key, value in sample.items() if key != "filter"} for sample in FILTERED]
    assert refusal(unnamed).code == "several_conditions"


def test_several_metrics_need_a_scorer():
    samples = [lm_eval_sample(acc=0.0, acc_norm=1.0, bleu=["a", "b"])]
    assert "has acc, acc_norm. Name one" in refusal(samples).detail
    assert results(samples, scorer="acc_norm") == results(samples, columns={"task": "doc_id", "score": "acc_norm"})
    assert results(samples, scorer="acc_norm")[0].score == 1


def test_a_missing_value_is_an_error_and_an_impossible_one_is_refused():
    assert [result.error for result in results([lm_eval_sample(), lm_eval_sample(1, acc=None)])] == [None, "Unscored"]
    assert refusal([lm_eval_sample(), lm_eval_sample(1, acc=7)]).facts == {"member": "upload", "row": 2, "field": "acc"}


@pytest.mark.parametrize("stated", [(0.5, 1), (1, 2)])
def test_the_harnesss_own_figures_must_agree(stated):
    assert refusal(folder([lm_eval_sample()], lm_eval_results(*stated))).code == "summary_mismatch"


def test_the_averages_alone_are_refused():
    assert "--log_samples" in refusal(lm_eval_results(1, 1)).detail


def test_a_listed_metric_that_is_absent_is_refused():
    assert refusal([lm_eval_sample() | {"metrics": ["other"]}]).facts["field"] == "metrics"
