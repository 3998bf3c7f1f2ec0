"""An `adopt` that may be luck is withheld, until fresh runs of both arms confirm it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Literal, TypeAlias, TypeVar

from evalsvc.contract.verdict import NextStep, Verdict
from planner.method.compare.findings import score_finding
from planner.method.compare.holm import holm
from planner.method.compare.samples import SINGLE_LOOK, Level

Claim: TypeAlias = Literal["better", "cheaper"]
AnyVerdict = TypeVar("AnyVerdict", bound=Verdict)

CONFIRMING = Level(0.2, 0.1)  # a one-sided 0.1


def claim_of(verdict: Verdict) -> Claim:
    """The finding behind its `adopt`, given or withheld."""
    return "better" if verdict.score.finding == "better" else "cheaper"


def levels_to_confirm(claim: Claim) -> tuple[Level, Level]:
    """Of score and of cost. Only what was claimed gets the laxer one."""
    return (CONFIRMING, SINGLE_LOOK) if claim == "better" else (SINGLE_LOOK, CONFIRMING)


def survives_holm(verdict: Verdict, rivals: Sequence[tuple[float | None, float | None]]) -> bool:
    """Whether an `adopt` stands beside the p-values, of score and of cost, of the other candidates of its baseline.

    A saving is each candidate's second chance of an `adopt`, so it must stand beside both kinds.
    """
    score, cost = verdict.score, verdict.cost

    def survives(p_value: float | None, others: Iterable[float | None], alpha: float) -> bool:
        adjusted = holm([p_value, *others])[0]
        return adjusted is not None and adjusted <= alpha

    of_scores = (p_value for p_value, _ in rivals)
    if score.finding == "better" and score.evidence and survives(score.evidence.p_value, of_scores, score.alpha):
        return True
    rules_out_loss = score_finding(False, 0, score.lower_bound, score.margin, score.blind_spot) == "no_worse"
    is_saving = cost.finding == "cheaper" and rules_out_loss
    return is_saving and survives(cost.p_value, chain(*rivals), cost.alpha or score.alpha)


def withheld(verdict: AnyVerdict, code: str, *, can_be_confirmed: bool = True) -> AnyVerdict:
    """Without `adopt` and `no_worse`. Its headline and summary are left to be worded again."""
    score = verdict.score
    if verdict.decision != "adopt" and score.finding != "no_worse":
        return verdict
    score = replace(score, finding="better" if score.finding == "better" else "unresolved", withheld_by=code)
    if verdict.decision != "adopt":
        return replace(verdict, score=score)
    cost, step = verdict.cost, None
    if can_be_confirmed:
        price = None if cost.tasks_unpriced else (cost.baseline_usd or 0) + (cost.candidate_usd or 0)
        step = NextStep("confirm", 1, 1, cost_usd=price or None, stage=verdict.stage)
    return replace(verdict, decision="inconclusive", score=score, next_step=step)
