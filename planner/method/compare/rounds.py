"""Looking again after each run per arm without inflating false positives: O'Brien–Fleming boundaries."""

from dataclasses import dataclass

from scipy.special import ndtr

from evalsvc.refusal import Refusal
from planner.method.compare.findings import CostFinding, Decision
from planner.method.compare.samples import SINGLE_LOOK, Level
from planner.method.measure import Rules

BOUNDARIES = (4.049, 2.863, 2.337, 2.024)
FUTILITY = {2: 0.5, 3: 1.0}


@dataclass(frozen=True)
class Look:
    number: int
    of: int
    futile: bool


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
    if look is None:
        return SINGLE_LOOK
    alpha = _two_sided_tail(BOUNDARIES[look - 1])
    return Level(alpha, alpha / 2)


def level_after(rules: Rules, runs: int) -> Level:
    """The level once each arm has that many runs."""
    return level_at(look_number(rules, runs, runs))


def is_futile(look: int, score_p_value: float | None, cost: CostFinding) -> bool:
    if look not in FUTILITY or score_p_value is None or cost == "cheaper":
        return False
    return score_p_value > _two_sided_tail(FUTILITY[look])


def decide_at(look: Look, decision: Decision, score_is_significant: bool) -> Decision:
    stops = score_is_significant or decision == "adopt" or look.futile or look.number == look.of
    return decision if stops else "continue"


def _two_sided_tail(z: float) -> float:
    return 2 * float(ndtr(-z))
