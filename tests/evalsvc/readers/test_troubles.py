"""Inputs that were once misread or refused, against the right values that come with them."""

from statistics import fmean

import pytest

from evalsvc.limits import Limits
from evalsvc.readers.results.scorings import scored_differently
from evalsvc.readers.upload import read_paths
from evalsvc.refusal import Refusal
from tests.shared_data import data_path


def upload(name, **options):
    return read_paths([data_path(f"troubles/{name}")], limits=Limits(), **options)


def read(name, **options):
    return upload(name, **options).results


def cost(name):
    return sum(result.cost_usd for result in read(name))


@pytest.mark.parametrize(
    ("name", "counted", "score", "errors"),
    [
        ("terminal-bench-attempts/before", 12, 5 / 12, []),
        ("terminal-bench-attempts/after", 36, 1 / 3, []),
        ("harbor-steps", 1, 0.5, ["ApiRateLimitError", "RewardFileNotFoundError"]),
        ("harbor-exit-code", 3, 2 / 3, []),
        ("harbor-mean-counts", 1, 0.75, []),
        ("nan-reward", 1, 1, ["Unscored"]),
        ("inspect-score-on-error", 4, 0.5, []),
        ("inspect-invalidated", 1, 0, ["Invalidated"]),
        ("inspect-reductions", 2, 0.5, []),
        ("swebench-infrastructure", 2, 1, ["EvaluationError", "InfrastructureError"]),
        ("failure-markers/results.json", 1, 1, ["agent_installation_failed"] * 3),
        ("failure-markers/tau.json", 1, 1, ["quota"] * 3),
        ("promptfoo", 3, 2 / 3, []),
        ("junit", 2, 0.5, []),
        ("tau2", 1, 1, ["infrastructure_error"] * 2),
    ],
)
def test_counts_and_scores(name, counted, score, errors):
    scores = [result.score for result in read(name) if result.score is not None]
    assert (len(scores), fmean(scores)) == (counted, pytest.approx(score))
    assert sorted(result.error for result in read(name) if result.score is None) == errors


def test_a_summary_and_reports_differ_only_in_their_scoring():
    sides = "swebench-two-scorings/toy.run1.json", "swebench-two-scorings"
    assert len(scored_differently(*map(read, sides))) == 11
    first, second = ({result.task: result.score for result in read(side, scorer="resolved")} for side in sides)
    assert first == second


@pytest.mark.parametrize(
    ("name", "column"),
    [("lm-eval-filters/before.jsonl", "filter"), ("harbor-two-agents", "agent"), ("harbor-regrade", "job")],
)
def test_rows_that_are_no_repetitions(name, column):
    with pytest.raises(Refusal, match=f"--where {column}=") as caught:
        read(name)
    for value in caught.value.facts["values"]:
        tasks = [result.task for result in read(name, where={column: value})]
        assert len(tasks) == len(set(tasks)) > 1


def test_one_filter_gives_four_flips_in_twelve():
    before, after = (read(f"lm-eval-filters/{side}.jsonl", where={"filter": "strict"}) for side in ("before", "after"))
    assert (len(before), sum(a.score != b.score for a, b in zip(before, after, strict=True))) == (12, 4)


def test_a_regrade_is_the_same_trials():
    first, second = ({result.id for result in read(f"harbor-regrade/{job}")} for job in ("first", "regraded"))
    assert (first, len(first)) == (second, 3)


def test_costs():
    assert cost("inspect-grader-cost/after.json") == pytest.approx(2 * cost("inspect-grader-cost/before.json"))
    assert cost("promptfoo") == pytest.approx(0.03)


def test_a_patch_that_does_not_apply_is_explained():
    assert (
        "bad-patch. Such errors are often the agent's"
        in dict(upload("swebench-infrastructure").notes)["evaluation_errors"]
    )


def test_an_agent_that_used_no_tokens_never_ran():
    assert {(result.score, result.error) for result in read("no-tokens/after")} == {(None, "NoTokensUsed")}


def test_old_trials_keep_their_age():
    assert {result.finished_at[:7] for result in read("old-trials/before")} == {"2026-03"}
