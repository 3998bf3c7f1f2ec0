"""From evidence to findings, and from findings to a decision."""

from scipy.special import betaincinv

from evalsvc.contract.verdict import (
    ALPHA,
    FEWEST_VARYING_TASKS,
    BlindSpot,
    CostFinding,
    Decision,
    Evidence,
    ScoreFinding,
)
from planner.method.common import TOLERANCE
from planner.method.compare.samples import SINGLE_LOOK, Level, Samples
from planner.method.measure import ScaleName, is_saturated

SUSPICIOUS_P = 0.125

DECISIONS: dict[ScoreFinding, dict[CostFinding, Decision]] = {
    "better": {"cheaper": "adopt", "unresolved": "adopt", "unknown": "adopt", "costlier": "tradeoff"},
    "no_worse": {"cheaper": "adopt", "unresolved": "inconclusive", "unknown": "inconclusive", "costlier": "reject"},
    "unresolved": {
        "cheaper": "inconclusive",
        "unresolved": "inconclusive",
        "unknown": "inconclusive",
        "costlier": "reject",
    },
    "worse": {"cheaper": "tradeoff", "unresolved": "reject", "unknown": "reject", "costlier": "reject"},
}


def blind_spot(samples: Samples, scale: ScaleName, baseline_raw_mean: float, margin: float) -> BlindSpot | None:
    """Why the plan could not have seen a loss, or None if it could."""
    if scale == "calibrated" and is_saturated(baseline_raw_mean):
        return "saturated_baseline"
    varying, tasks = samples.varying_tasks, len(samples.weights)
    if varying >= FEWEST_VARYING_TASKS:
        return None
    # Clopper–Pearson: in a large plan, so few varying tasks themselves bound the loss.
    varying_share_limit = betaincinv(varying + 1, tasks - varying, 1 - ALPHA) if varying < tasks else 1.0
    return None if varying_share_limit < margin else "few_tasks_vary"


def is_significant(evidence: Evidence | None, level: Level = SINGLE_LOOK) -> bool:
    return evidence is not None and evidence.p_value <= level.alpha


def stretched(difference: float, share_shown: float) -> float:
    """Where a plan shows only a share of a loss, the real loss is larger. None is larger than 100 points."""
    return max(difference / share_shown, -1.0) if -1 < difference < 0 else difference


def score_finding(
    significant: bool, difference: float, lower_bound: float | None, margin: float, blind: BlindSpot | None
) -> ScoreFinding:
    if significant and difference > 0:
        return "better"
    # Pass-or-fail scores put bounds exactly on the margin, where rounding must not decide.
    if lower_bound is not None and lower_bound > TOLERANCE - margin and not blind:
        return "no_worse"
    return "worse" if significant else "unresolved"


def suspects_loss(finding: ScoreFinding, evidence: Evidence | None, difference: float, margin: float) -> bool:
    """A handful of tasks can never give a small p, so there it is enough that every one of them fell."""
    if evidence is None or finding != "unresolved" or difference >= -margin - TOLERANCE:
        return False
    return evidence.p_value <= max(SUSPICIOUS_P, 2 / evidence.deals if evidence.deals else 0)
