"""Rounds: the looks of a plan whose every stage repeats every task, with O'Brien–Fleming boundaries."""

from evalsvc.contract.verdict import CostFinding
from evalsvc.refusal import Refusal
from planner.method.compare.looks import LookRule, interim_level, two_sided_tail
from planner.method.compare.samples import SINGLE_LOOK, Level
from planner.method.measure import Rules

BOUNDARIES = (4.049, 2.863, 2.337, 2.024)
FUTILITY = {2: 0.5, 3: 1.0}


def round_rule(number: int) -> LookRule:
    level = interim_level(two_sided_tail(BOUNDARIES[number - 1]))
    futile_above = two_sided_tail(FUTILITY[number]) if number in FUTILITY else None
    return LookRule(number, len(BOUNDARIES), level, level, futile_above)


def look_number(rules: Rules, baseline_runs: int, candidate_runs: int) -> int | None:
    """The runs that both arms have, so that adding runs to one arm alone never buys a laxer level."""
    if rules.rounds == 1:
        return None
    if candidate_runs > rules.rounds:
        raise Refusal.impossible(
            "too_many_rounds",
            f"The candidate has {candidate_runs} runs, but this plan was frozen with {rules.rounds} rounds and its "
            f"last look is final. Compare the first {rules.rounds} runs, or freeze a plan with more tasks.",
            rounds=rules.rounds,
            candidate_runs=candidate_runs,
        )
    return min(baseline_runs, candidate_runs)


def level_at(look: int | None) -> Level:
    return SINGLE_LOOK if look is None else round_rule(look).score


def level_after(rules: Rules, runs: int) -> Level:
    """The level once each arm has that many runs."""
    return level_at(look_number(rules, runs, runs))


def is_futile(look: int, score_p_value: float | None, cost: CostFinding) -> bool:
    return round_rule(look).is_futile(score_p_value, cost)
