"""A good finding must also hold when the same arms are read in a way that is less kind to the candidate."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from evalsvc.contract.verdict import ALPHA, CostVerdict, ScoreVerdict
from planner.method.compare.arms import Pairing, Result
from planner.method.compare.cost import judge_cost
from planner.method.compare.exact import exact_test
from planner.method.compare.samples import Level, Samples
from planner.method.compare.score import finding_of
from planner.method.measure import Rules

GOOD = ("no_worse", "better")


def errs_more(pairing: Pairing) -> bool:
    """Whether significantly more of the candidate's results took a retry, at a one-sided 5%."""
    arms = (pairing.baseline, pairing.candidate)
    if not any(result.lost_tries for task in pairing.tasks for result in pairing.candidate.of(task)):
        return False
    retried = Samples.equally_weighted(
        *([[float(bool(result.lost_tries)) for result in arm.of(task)] for task in pairing.tasks] for arm in arms)
    )
    return retried.difference > 0 and exact_test(retried).p_value <= 2 * ALPHA


def with_errors_as_zero(pairing: Pairing, rules: Rules, level: Level) -> ScoreVerdict:
    return finding_of(pairing.mapped(lambda each: replace(each, score=0.0) if each.lost_tries else each), rules, level)


def allowing_for_errors(score: ScoreVerdict, as_zero: ScoreVerdict) -> ScoreVerdict:
    """Running a crashing candidate until it is whole hides a loss, so one is suspected if the readings differ."""
    if score.finding in GOOD and as_zero.finding in GOOD:
        return score if as_zero.finding == "better" else _at_most_no_worse(score, "more_errors")
    if score.finding == "worse" or not (score.finding in GOOD or as_zero.finding == "worse" or as_zero.suspected_loss):
        return score
    return replace(score, finding="unresolved", suspected_loss=True, withheld_by="more_errors")


def without_doubtful_tasks(
    score: ScoreVerdict, pairing: Pairing, rules: Rules, level: Level, doubtful: Mapping[str, Collection[str]]
) -> ScoreVerdict:
    """Such tasks can both make up a gain and hide a loss."""
    for code, names in doubtful.items():
        tasks = tuple(task for task in pairing.tasks if task.name not in names)
        if score.finding == "worse" or score.suspected_loss or len(tasks) == len(pairing.tasks):
            continue
        has_weight = any(task.weight for task in tasks)
        rest = finding_of(replace(pairing, tasks=tasks, left_out=()), rules, level) if has_weight else None
        if rest and (rest.finding == "worse" or rest.suspected_loss):
            score = replace(score, finding="unresolved", suspected_loss=True, withheld_by=code)
        elif score.finding in GOOD and (rest is None or rest.finding not in GOOD):
            score = replace(score, finding="unresolved", withheld_by=code)
        elif rest and rest.finding == "no_worse":
            score = _at_most_no_worse(score, code)
    return score


def _at_most_no_worse(score: ScoreVerdict, code: str) -> ScoreVerdict:
    return replace(score, finding="no_worse", withheld_by=code) if score.finding == "better" else score


def saving_that_holds(cost: CostVerdict, pairing: Pairing, level: Level, *, priced_differently: bool) -> CostVerdict:
    """`cheaper` must hold with the cost of the errors, and between arms that were priced alike."""
    if cost.finding != "cheaper":
        return cost
    if priced_differently:
        return replace(cost, finding="unknown", priced_differently=True)
    arms = (pairing.baseline, pairing.candidate)
    if any(result.lost_tries for arm in arms for task in pairing.tasks for result in arm.of(task)):
        paid = judge_cost(pairing.mapped(with_lost_costs), level)
        if paid.finding != "cheaper":
            return replace(cost, finding="unresolved", filled_p_value=None, change_with_errors=paid.change)
    return cost


def with_lost_costs(result: Result) -> Result:
    """A try whose cost is not known counts as much as the one that got through."""
    if not (own := result.cost_usd):
        return result
    return replace(result, cost_usd=own + sum(own if cost is None else cost for cost in result.lost_tries))
