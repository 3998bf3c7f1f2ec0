"""How often an agent that has not changed is adopted or told apart, when a team keeps trying."""

import numpy as np
import pytest
from scipy import stats

from planner.method.compare import Context, compare_arms
from planner.method.compare.confirming import survives_holm, withheld
from planner.method.compare.verdict import confirm_arms
from planner.method.measure import Rules
from tests.planner.method.compare.builders import arm, equal
from tests.planner.method.compare.test_experiment import simulated_standings

pytestmark = pytest.mark.benchmark

MEASURE = equal(100)


@pytest.fixture(autouse=True)
def fewer_permutations(monkeypatch):
    """The exact test keeps its level with any number. With these it can still pass Holm among 14."""
    monkeypatch.setattr("planner.method.compare.exact._resample_count", lambda *_: 2000)


class Team:
    """Its scores have partial credit, so that the exact test uses all of its 5%. A side has an error of 2.5 points."""

    def __init__(self, seed, priced=False):
        self.rng, self.priced, self.rivals = np.random.default_rng(seed), priced, []
        self.means = self.rng.uniform(0.3, 0.7, (100, 1))
        self.baseline = self.arm()

    def scores(self, runs=1, gain=0.0):
        return self.means + gain + self.rng.normal(0, 0.25, (100, runs))

    def arm(self, gain=0.0):
        return arm(self.scores(gain=gain), self.rng.lognormal(0, 0.3, 100) if self.priced else None)

    def adopts(self, gain=0.0):
        verdict = compare_arms(MEASURE, Rules(), self.baseline, self.arm(gain), Context())
        is_doubtful = verdict.decision == "adopt" and not survives_holm(verdict, self.rivals)
        self.rivals.append((verdict.score.evidence.p_value, verdict.cost.p_value))
        if is_doubtful:
            first = withheld(verdict, "several_candidates")
            verdict = confirm_arms(MEASURE, Rules(), self.arm(), self.arm(gain), Context(), first)
        return verdict.decision == "adopt"


def share_of(teams, happens, what, **options):
    count = sum(happens(Team(seed, **options)) for seed in range(teams))
    interval = stats.binomtest(count, teams).proportion_ci()
    print(f"\n{what}: {count / teams:.1%} of {teams} ({interval.low:.1%} to {interval.high:.1%})")
    return count / teams


@pytest.mark.parametrize("priced", [False, True])
def test_any_of_14_unchanged_candidates_is_seldom_adopted(priced):
    what = f"One of 14 unchanged candidates is adopted, {'with' if priced else 'without'} costs"
    assert share_of(1000, lambda team: any(team.adopts() for _ in range(14)), what, priced=priced) <= 0.09


def test_a_real_gain_that_comes_14th_is_still_adopted():
    def comes_last(team):
        for _ in range(13):
            team.adopts()
        return team.adopts(0.1)

    first = share_of(300, lambda team: team.adopts(0.1), "A gain of 10 points that comes first is adopted")
    assert share_of(300, comes_last, "One that comes 14th") >= first - 0.15


def test_four_looks_at_one_unchanged_candidate_seldom_find_a_difference():
    def finds_one(team):
        scores = team.scores(runs=4)
        looks = (
            compare_arms(MEASURE, Rules(), team.baseline, arm(scores[:, : look + 1]), Context(earlier_looks=look))
            for look in range(4)
        )
        return any(look.score.is_significant for look in looks)

    assert share_of(3000, finds_one, "Four looks find a difference") <= 0.08


@pytest.mark.parametrize("candidates", [2, 3, 6])
def test_equal_candidates_are_seldom_told_apart(candidates):
    rng = np.random.default_rng(candidates)
    apart = sum(len(simulated_standings(rng, 300, [0] * candidates).leaders) < candidates for _ in range(1000))
    print(f"\n{candidates} equal candidates: told apart in {apart / 1000:.1%}")
    assert apart <= 50
