"""The control's rule, against brute force and the design's table."""

from itertools import combinations, product

import numpy as np
import pytest

from planner.method.compare import Context, compare_arms
from planner.method.compare.control import AtStage, awaiting_control, compare_with_control
from planner.method.measure import Rules
from tests.planner.method.compare.builders import arm, equal, staged


@pytest.mark.parametrize("seed", range(5))
def test_z_is_the_difference_over_its_spread_in_all_permutations(seed):
    rng = np.random.default_rng(seed)
    before, after = rng.random((4, 2)), rng.random((4, 1))
    of_tasks = [
        [values[list(picked)].mean() - np.delete(values, picked).mean() for picked in combinations(range(3), 1)]
        for values in np.hstack([before, after])
    ]
    spread = np.std([np.mean(each) for each in product(*of_tasks)])
    z = AtStage(equal(4), None).z("score", False, arm(before), arm(after))
    assert z == pytest.approx((after.mean() - before.mean()) / spread)


def arms(*levels, tasks=40, noise=0.05):
    rng = np.random.default_rng(0)
    return [arm(level + rng.normal(0, noise, (tasks, 1))) for level in levels]


@pytest.mark.parametrize(
    ("control", "candidate", "outcome", "decision"),
    [
        (0.5, 0.3, "stands", "reject"),
        (0.5, 0.7, "stands", "adopt"),
        (0.3, 0.3, "moved", "inconclusive"),
        (0.7, 0.7, "moved", "inconclusive"),
        (0.2, 0.35, "moved", "adopt"),
        (0.2, 0.1, "moved", "reject"),
    ],
)
def test_a_finding_goes_to_whoever_caused_it(control, candidate, outcome, decision):
    verdict = compare_with_control(equal(40), Rules(), *arms(0.5, control, candidate), Context())
    assert (verdict.control.outcome, verdict.decision) == (outcome, decision)


def halfway(tasks):
    """The candidate lost in every task, while a noisy control lies between the two."""
    noise = np.resize([0.3, -0.3], (tasks, 1))
    return [arm(scores) for scores in (np.full((tasks, 1), 0.5), 0.45 + noise, 0.4 + noise / 100)]


def test_a_loss_that_is_left_open_at_the_last_look_is_suspected():
    verdict = compare_with_control(equal(20), Rules(), *halfway(20), Context())
    assert (verdict.control.outcome, verdict.decision, verdict.score.suspected_loss) == ("open", "inconclusive", True)
    assert not verdict.score.is_significant and "worse" not in verdict.headline


def test_a_finding_that_is_left_open_at_an_early_stage_goes_on():
    measure = staged([20, 40, 60, 80])
    slots = measure.stages[1].repetitions
    verdict = compare_with_control(measure, Rules(), *(each.up_to(slots) for each in halfway(80)), Context())
    assert (verdict.control.outcome, verdict.decision, verdict.next_step.stage) == ("open", "continue", 3)


def test_only_a_finding_waits_for_a_control():
    loss, nothing = (compare_arms(equal(40), Rules(), *arms(0.5, level), Context()) for level in (0.3, 0.5))
    assert awaiting_control(nothing) == nothing
    waiting = awaiting_control(loss)
    assert (waiting.decision, waiting.score.finding, waiting.next_step.action) == ("continue", "unresolved", "control")


@pytest.mark.parametrize(("sizes", "outcome"), [([10, 20, 40, 80], "open"), ([5, 10, 15, 20], "stands")])
def test_an_early_finding_needs_more_of_the_control_than_a_last_one(sizes, outcome):
    """The same twenty attempts are a quarter of one plan and all of the other."""
    noise = np.resize([0.15, -0.15], (20, 1))
    sides = (arm(scores) for scores in (np.full((20, 1), 0.5), 0.46 + noise, 0.4 + noise / 100))
    control = compare_with_control(staged(sizes), Rules(), *sides, Context()).control
    assert 1.28 < control.attributions[0].candidate_z < 2.56
    assert control.outcome == outcome
