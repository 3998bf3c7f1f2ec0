"""Looking several times without inflating false positives: each look's levels, and when to stop.

A plan in stages and a plan with rounds differ only in where their `LookRule` comes from.
"""

from dataclasses import dataclass, replace

from scipy.special import ndtr

from evalsvc.contract.verdict import CostFinding, Decision, Look
from planner.method.compare.samples import Level


@dataclass(frozen=True)
class LookRule:
    number: int
    of: int
    score: Level
    cost: Level
    futile_above: float | None  # the score's p-value; None where no p-value is futile

    def halved(self, times: int) -> "LookRule":
        return replace(self, score=self.score.halved(times), cost=self.cost.halved(times))

    def is_futile(self, score_p_value: float | None, cost: CostFinding) -> bool:
        """A saving is worth confirming, however small the difference in score."""
        if self.futile_above is None or score_p_value is None or cost == "cheaper":
            return False
        return score_p_value > self.futile_above

    def decide(self, decision: Decision, score_p_value: float | None, cost: CostFinding) -> tuple[Decision, Look]:
        """`decision` is what the findings would decide at a last look. It stands, or becomes `continue`."""
        look = Look(self.number, self.of, self.is_futile(score_p_value, cost))
        return decide_at(look, decision, score_p_value is not None and score_p_value <= self.score.alpha), look


def decide_at(look: Look, decision: Decision, score_is_significant: bool) -> Decision:
    stops = score_is_significant or decision == "adopt" or look.futile or look.number == look.of
    return decision if stops else "continue"


def interim_level(alpha: float) -> Level:
    """The lower bound is the interval's lower end, since only that keeps its level over all looks."""
    return Level(alpha, alpha / 2)


def two_sided_tail(z: float) -> float:
    return 2 * float(ndtr(-z))
