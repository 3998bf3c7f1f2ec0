import pytest

from evalsvc.contract.result import Result
from evalsvc.limits import Limits
from evalsvc.readers.results.result import error_type, results_from_json
from evalsvc.refusal import Refusal

GOOD = {"task": "a", "score": 0.5}


def read(*items, **limits):
    return results_from_json(list(items), limits=Limits(**limits))


def refusal(*items, **limits):
    with pytest.raises(Refusal) as caught:
        read(*items, **limits)
    return caught.value


def test_the_json_form_reads_back_unchanged():
    results = [
        Result("a", 0.75, 3, 4, 1.5, "id", "7", 0, "sum", "AgentTimeoutError", 2, "coder", "large"),
        Result("a", 1.0, reward_only=True),
        Result("a", error="OSError"),
    ]
    assert read(*(result.as_json() for result in results)) == results


def test_counts_win_and_a_zero_cost_is_unpriced():
    assert read({"task": " a ", "passed": 1.0, "total": 4, "score": 1, "cost_usd": 0}) == [Result("a", 0.25, 1, 4)]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"passed": 5, "total": 4}, "passed"),
        ({"passed": 1}, "total"),
        ({"passed": 0, "total": 0}, "total"),
        ({"passed": True, "total": 1}, "passed"),
        ({"passed": 1, "total": 10**400}, "total"),
        *(({"score": bad}, "score") for bad in (None, float("nan"), float("inf"), 1.01, -1, True, "0.5", [])),
        *(({"cost_usd": bad}, "cost_usd") for bad in (-0.01, float("nan"), 1e308, "1")),
        *(({"task": bad}, "task") for bad in (None, " ", 7, "a\0", "\ud800", "x" * 201)),
        ({"repetition": 2**31}, "repetition"),
        ({"broken": -1}, "broken"),
        ({"id": 1.5}, "id"),
        ({"model": "a\nb"}, "model"),
        ({"error": {}}, "error"),
        ({"reward_only": 1}, "reward_only"),
    ],
)
def test_an_impossible_value_is_refused_by_index_and_field(change, field):
    refused = refusal(GOOD, GOOD | change)
    assert (refused.status, refused.code, refused.facts) == (422, "invalid_result", {"index": 1, "field": field})
    assert refused.detail.startswith(f"results[1]: `{field}`")


def test_the_wrong_shape_is_malformed():
    assert refusal("a").status == 400
    refused = refusal(GOOD | {"cost_us": 1})
    assert (refused.status, refused.facts["field"]) == (400, "cost_us")
    assert "Did you mean cost_usd" in refused.detail


def test_an_id_may_be_a_whole_number():
    assert read(GOOD | {"id": 7}) == read(GOOD | {"id": "7"})


def test_too_many_results():
    assert refusal(GOOD, GOOD, upload_results=1).status == 413


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("AgentTimeoutError", "AgentTimeoutError"),
        ("httpx.HTTP2Error: GET https://host/?key=abc", "HTTP2Error"),
        ("RuntimeError('in /home/me')", "RuntimeError"),
        ("TimeoutExpired", "TimeoutExpired"),
        ("rate_limit", "rate_limit"),
        ("OOM", "OOM"),
        ("exit_137", "exit_137"),
        ("HTTP500", "HTTP500"),
        ("could not open /home/me/notes", "Error"),
        ("sk-live-secret", "Error"),
        ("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", "Error"),
        ("AKIA4EXAMPLE7EXAMPLE", "Error"),
        ("a\0\ud800", "Error"),
    ],
)
def test_only_the_type_of_an_error_is_kept(text, kept):
    assert read({"task": "a", "error": text}) == [Result("a", error=kept)]
    assert error_type(kept) == kept
