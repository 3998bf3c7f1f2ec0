import pytest

from evalsvc.contract.result import Result
from evalsvc.limits import Limits
from evalsvc.readers.results.result import results_from_json
from evalsvc.readers.results.scorings import scored_differently
from evalsvc.refusal import Refusal
from tests.evalsvc.readers.harness_files import refusal


def sent(**fields):
    return results_from_json([{"task": "a", "score": 1, **fields}], limits=Limits())[0]


@pytest.mark.parametrize("time", ["2026-03-01T12:00:00.9+02:00", "2026-03-01 10:00", " 2026-03-01T10:00:00Z"])
def test_a_time_is_kept_in_utc(time):
    assert sent(finished_at=time).finished_at == "2026-03-01T10:00:00Z"


def test_the_details_do_not_make_another_attempt():
    result = sent(url="https://example.org/a?b#c", metrics={"steps": 3.0, "gain": -0.5, "unknown": None})
    assert (result.url, result.metrics) == ("https://example.org/a?b#c", {"steps": 3, "gain": -0.5})
    assert {result} == {Result("a", 1)}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        *[({"finished_at": time}, "finished_at") for time in ("Monday", 1772359200, "0001-01-01T00:00:00Z", [])],
        *[
            ({"url": url}, "url")
            for url in ("ftp://example.org", "javascript:x", "https://", "https://a:b@example.org", 1)
        ],
        ({"metrics": {f"m{at}": at for at in range(33)}}, "metrics"),
        ({"metrics": [1]}, "metrics"),
        ({"metrics": {"": 1}}, "metrics"),
        *[({"metrics": {"steps": value}}, "metrics.steps") for value in (float("inf"), "3", True, -1, 1e300)],
        ({"metrics": {"input_tokens": 1, "cached_tokens": 2}}, "metrics.cached_tokens"),
        ({"cached": "yes"}, "cached"),
    ],
)
def test_a_bad_detail_is_refused_by_name(fields, named):
    with pytest.raises(Refusal) as caught:
        sent(**fields)
    assert caught.value.facts["field"] == named


def test_bad_options_are_refused_by_name():
    assert refusal("task,score\na,1\n", where={"": "x"}).code == "invalid_where"
    assert refusal("task,score\na,1\n", metrics={"=": "x"}).code == "invalid_metrics"


def test_scorings_differ_only_where_both_are_known():
    tests, reward, plain = Result("a", 0.5, 1, 2), Result("a", 0, reward_only=True), Result("a", 0)
    assert scored_differently([tests], [reward]) == {"a": (["share of tests"], ["reward"])}
    assert scored_differently([tests, plain], [tests]) == scored_differently([plain], [reward]) == {}
