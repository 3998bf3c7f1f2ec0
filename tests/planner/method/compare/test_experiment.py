import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from planner.method.compare import Arm, Context, Result, compare_arms, holm
from planner.method.compare.experiment import adjusted_for_tries, frontier, standings
from planner.method.measure import Rules, equal_measure
from tests.planner.formats.exports.plans import staged_plan


def measure_of(tasks):
    return equal_measure({f"t{task:03}": 1 for task in range(tasks)})


def arm_of(scores, cost=None):
    costs = np.broadcast_to(cost, len(scores)).tolist()
    return Arm(1, {f"t{at:03}": [Result(float(x), c)] for at, (x, c) in enumerate(zip(scores, costs, strict=True))})


def solving(count, tasks=12, cost=None):
    return arm_of([1] * count + [0] * (tasks - count), cost)


def simulated_winner(rng, tasks, gaps):
    return simulated_standings(rng, tasks, gaps).winner


def simulated_standings(rng, tasks, gaps):
    """Tasks differ in difficulty. Each candidate's chance on every task is the same curve, raised by its gap."""
    chances = rng.uniform(0.2, 0.8, tasks)
    arms = [arm_of(rng.random(tasks) < chances + gap) for gap in gaps]
    return standings(measure_of(tasks), Rules(), arms)


@pytest.mark.parametrize("seed", range(20))
def test_holm_agrees_with_statsmodels(seed):
    rng = np.random.default_rng(seed)
    p_values = rng.choice(rng.random(8) ** 3, rng.integers(1, 13)).tolist()
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1].tolist(), abs=1e-15)


def test_a_winner_beats_each_other_candidate_by_the_sign_test():
    found = standings(measure_of(12), Rules(), [solving(2), solving(12), solving(5)], every_pair=True)
    assert found.alpha == pytest.approx(0.05 / 3)
    assert (found.winner, found.leaders, found.cheapest_leader) == (1, [1], None)
    p_values = [stats.binomtest(0, flips).pvalue for flips in (10, 7, 3)]
    assert [gap and gap.p_value for gap in found.to_best] == pytest.approx([p_values[0], None, p_values[1]])
    adjusted = multipletests(p_values, method="holm")[1]
    assert found.holm_p_values == pytest.approx([adjusted[0], None, adjusted[1]])


def test_leaders_that_cannot_be_told_apart_are_named_with_the_cheapest():
    arms = [solving(12, cost=3.0), solving(1, cost=0.1), solving(7, cost=2.0)]
    found = standings(measure_of(12), Rules(), arms)
    assert (found.winner, found.leaders, found.cheapest_leader, found.costs[2]) == (None, [0, 2], 2, 24)
    assert standings(measure_of(12), Rules(), [*arms, solving(11)]).cheapest_leader is None


def test_one_candidate_is_no_winner():
    assert standings(measure_of(12), Rules(), [solving(12)]).winner is None


def test_a_plan_in_stages_is_judged_at_the_stage_that_all_share_and_at_its_level():
    measure = staged_plan(*({f"t{task:03}": 1 for task in range(count)} for count in (7, 12))).measure
    found = standings(measure, Rules(), [solving(12), solving(0, tasks=7)])
    assert (found.stage, found.alpha, found.to_best[1].p_value, found.winner) == (1, 0.01, 2 / 2**7, None)
    assert standings(measure, Rules(), [solving(12), solving(0)]).winner == 0


def test_the_first_round_has_its_strict_level():
    assert standings(measure_of(12), Rules(rounds=4), [solving(12), solving(0)]).winner is None


def test_empty_slots_that_could_turn_a_lead_leave_no_winner():
    assert standings(measure_of(12), Rules(), [solving(12), solving(0, tasks=6)]).winner == 0
    assert standings(measure_of(12), Rules(), [solving(6), solving(0, tasks=6)]).winner is None


@pytest.mark.parametrize("seed", range(10))
def test_the_frontier_agrees_with_a_sweep_by_cost(seed):
    points = [tuple(point) for point in np.random.default_rng(seed).random((9, 2)).tolist()]
    best_so_far, expected = -1.0, set()
    for score, cost in sorted(points, key=lambda point: point[1]):
        if score > best_so_far:
            best_so_far = score
            expected.add((score, cost))
    assert frontier([*points, (1.0, None)]) == [*(point in expected for point in points), None]


def test_equal_points_do_not_beat_each_other():
    assert frontier([(0.5, 1.0), (0.5, 1.0), (0.5, 2.0)]) == [True, True, False]


def test_a_decision_that_does_not_survive_the_other_tries_is_withdrawn():
    verdicts = [compare_arms(measure_of(12), Rules(), solving(3), solving(n), Context()) for n in (9, 12, 4, 3)]
    assert [verdict.decision for verdict in verdicts] == ["adopt", "adopt", "inconclusive", "inconclusive"]
    adjusted = adjusted_for_tries(verdicts)
    assert [each.decision for each in adjusted] == ["inconclusive", "adopt", "inconclusive", "inconclusive"]
    assert adjusted[0].p_value == pytest.approx(3 * 2 / 2**6)
