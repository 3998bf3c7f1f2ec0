import json
from dataclasses import asdict

import pytest

from planner.method.search import pair_evidence
from tests.planner.method.search.cases import trials_of

NOISY = [0.2, 0.6]
TRIALS = trials_of(
    {
        "plain": (2.0, [0.2, 0.4, 0.6], [0.5, 0.9]),
        "pooled": (1.0, [0.1] * 3, [0.7] * 3, [0, 1], [0.2, 0.4, 0.6], [1]),
        "constant": (1.0, [0.1] * 3, [0.7] * 3, [1, 1]),
        "one-run": (1.0, NOISY, [0.5]),
        "not-run": (1.0, [], NOISY),
        "unpriced": (0, NOISY, NOISY),
        "solved": (1.0, [0.9, 1], NOISY),
        "at-the-limit": (1.0, [0.85, 0.95], NOISY),
        "solved-but-required": (1.0, [0.9, 1], NOISY),
        "unwanted": (1.0, NOISY, NOISY),
        "broken": (1.0, NOISY, NOISY),
    }
)


def evidence(**options):
    return {task.task: task for task in pair_evidence(TRIALS, "a", "b", **options)}


def test_says_why_each_task_is_ineligible():
    tasks = evidence(require=["solved-but-required"], exclude=["unwanted"], defects=["broken", "of-another-snapshot"])
    assert {name: task.ineligible.code for name, task in tasks.items() if task.ineligible} == {
        "constant": "no_variance",
        "one-run": "too_few_runs",
        "not-run": "too_few_runs",
        "unpriced": "unpriced",
        "solved": "no_headroom",
        "unwanted": "excluded",
        "broken": "defect",
    }
    json.dumps([asdict(task) for task in tasks.values()], allow_nan=False)


def test_shows_both_cells():
    task = evidence()["plain"]
    assert (task.reference.runs, task.contrast.runs, task.price_usd, task.pooled_variance) == (3, 2, 2.0, False)
    assert (task.reference.mean, task.contrast.mean, task.difference) == pytest.approx((0.4, 0.7, 0.3))
    assert (task.reference.variance, task.contrast.variance, task.variance) == pytest.approx((0.04, 0.08, 0.12))


def test_pools_the_other_cells_when_neither_varies():
    task = evidence()["pooled"]
    assert task.pooled_variance and task.variance == pytest.approx(2 * (0.5 + 2 * 0.04) / 3)


def test_what_cannot_be_computed_is_none():
    tasks = evidence()
    assert (tasks["not-run"].reference, tasks["not-run"].difference, tasks["not-run"].price_usd) == (None, None, None)
    assert tasks["one-run"].variance is None and tasks["one-run"].difference == pytest.approx(0.1)


def test_given_prices_replace_the_published_ones():
    tasks = evidence(prices={"unpriced": 3.0, "plain": 5.0})
    assert [tasks[name].price_usd for name in ("unpriced", "plain", "pooled")] == [3, 5, 1]
    assert tasks["unpriced"].ineligible is None
