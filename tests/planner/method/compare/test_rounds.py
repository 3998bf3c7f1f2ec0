import numpy as np
import pytest
from scipy import stats

from evalsvc.refusal import Refusal
from planner.method.compare.rounds import BOUNDARIES, is_futile, level_at
from tests.planner.method.compare.builders import JITTER, MIDDLING, PRICES, arm, codes, compare


def runs_of(runs, scores=MIDDLING, prices=PRICES):
    wobble = np.arange(runs) - (runs - 1) / 2
    return arm(scores[:, None] + 0.1 * wobble, prices[:, None] + 0.01 * wobble)


def test_the_boundaries_spend_five_percent_in_all():
    steps = np.random.default_rng(0).normal(size=(400_000, 4))
    z = np.abs(steps.cumsum(axis=1)) / np.sqrt([1, 2, 3, 4])
    p_values = 2 * stats.norm.sf(z)
    assert (p_values <= [level_at(look).alpha for look in (1, 2, 3, 4)]).any(axis=1).mean() == pytest.approx(
        0.05, abs=0.001
    )
    assert level_at(4).bound_alpha == pytest.approx(stats.norm.sf(BOUNDARIES[3]))


@pytest.mark.parametrize(("tasks", "decision"), [(15, "continue"), (16, "adopt")])
def test_the_exact_test_needs_sixteen_tasks_to_stop_at_once(tasks, decision):
    assert compare(arm([0.2] * tasks), arm([0.8] * tasks), rounds=4).decision == decision


def test_a_clear_difference_stops_at_the_second_look():
    first, second = (compare(runs_of(n), runs_of(n, MIDDLING - 0.2), rounds=4) for n in (1, 2))
    assert (first.decision, second.decision, second.next_step) == ("continue", "reject", None)
    assert first.summary.startswith("Continue (look 1 of 4, which needs p ≤ 0.00005)")
    assert first.summary.endswith("The next round takes 1 more run of each arm (about $16.00).")


@pytest.mark.parametrize(
    ("look", "p_value", "cost", "futile"),
    [
        (1, 1.0, "unresolved", False),
        (2, 0.61, "unresolved", False),
        (2, 0.62, "unknown", True),
        (2, 0.62, "cheaper", False),
        (3, 0.31, "costlier", False),
        (3, 0.32, "costlier", True),
        (3, None, "unresolved", False),
    ],
)
def test_futility(look, p_value, cost, futile):
    assert is_futile(look, p_value, cost) == futile


def test_a_futile_look_stops_unless_there_is_a_saving_to_confirm():
    same, cheaper = (compare(runs_of(2), runs_of(2, MIDDLING + JITTER, PRICES * f), rounds=4) for f in (1, 0.5))
    assert (same.decision, same.look.futile, cheaper.decision) == ("inconclusive", True, "continue")
    assert "Further rounds are unlikely to settle it" in same.summary


def test_the_last_look_always_decides():
    verdict = compare(runs_of(4), runs_of(4, MIDDLING + JITTER, PRICES / 2), rounds=4)
    assert (verdict.decision, verdict.next_step.action) == ("inconclusive", "other_plan")


@pytest.mark.parametrize(
    ("baseline", "candidate", "look", "to_add", "price"),
    [(4, 1, 1, (0, 1), 4), (6, 3, 3, (0, 1), 4), (2, 2, 2, (1, 1), 12), (1, 4, 1, (1, 0), 8)],
)
def test_the_look_counts_the_runs_that_both_arms_have(baseline, candidate, look, to_add, price):
    verdict = compare(runs_of(baseline), runs_of(candidate, MIDDLING + JITTER, PRICES / 2), rounds=4)
    step = verdict.next_step
    assert (verdict.look.number, verdict.score.alpha) == (look, level_at(look).alpha)
    assert ((step.baseline_runs, step.candidate_runs), step.cost_usd) == (to_add, pytest.approx(price))
    assert ("baseline_behind" in codes(verdict)) == (candidate > baseline)


def test_a_fifth_candidate_run_is_refused_only_with_rounds():
    assert compare(runs_of(4), runs_of(5)).look is None
    with pytest.raises(Refusal) as refusal:
        compare(runs_of(4), runs_of(5), rounds=4)
    assert refusal.value.code == "too_many_rounds"
