"""The verdict in words. An unresolved difference is given as a signed figure, never as a gain or a loss."""

from planner.method.compare.arms import Context, Pairing
from planner.method.compare.broken import Broken
from planner.method.compare.cost import CostVerdict
from planner.method.compare.findings import FEWEST_VARYING_TASKS, Decision
from planner.method.compare.next_step import NextStep
from planner.method.compare.rounds import Look
from planner.method.compare.score import ScoreVerdict
from planner.method.compare.wording import counted, dollars, joined, p_value, percent, points, probability, sentence

OPENINGS: dict[Decision, str] = {
    "adopt": "Adopt",
    "tradeoff": "Tradeoff",
    "reject": "Reject",
    "inconclusive": "Inconclusive",
    "continue": "Continue",
}


def headline(
    decision: Decision, score: ScoreVerdict, cost: CostVerdict, broken: Broken | None, look: Look | None
) -> str:
    """The decision and what is established, then what is not."""
    opening = OPENINGS[decision]
    if look:
        opening += f" (look {look.number} of {look.of}, which needs p ≤ {probability(score.alpha)})"
    parts = [f"{opening}: {_established(score, cost, broken)}.", _open_score(score), _open_cost(cost)]
    return " ".join(part for part in parts if part)


def summary(lead: str, pairing: Pairing, context: Context, step: NextStep | None, look: Look | None) -> str:
    parts = [lead, _scope(pairing, context.not_covered.strip()), _age(context.baseline_age_days)]
    if step:
        parts.append(_way_forward(step, look, context.covers_full_suite))
    return " ".join(part for part in parts if part)


def _established(score: ScoreVerdict, cost: CostVerdict, broken: Broken | None) -> str:
    of_score, of_cost = _score_claim(score), _cost_claim(cost)
    if of_score and of_cost:
        at_odds = (score.finding == "worse") == (cost.finding == "cheaper")
        first, second = (of_cost, of_score) if cost.finding == "cheaper" else (of_score, of_cost)
        text = f"{first}, but {second}" if at_odds else f"{first} and {second}"
    elif of_cost:
        text = f"{of_cost}; only the {'saving' if cost.finding == 'cheaper' else 'extra cost'} is established"
    else:
        text = of_score or "nothing is established about score or cost"
    if broken and broken.worse and broken.p_value is not None:
        text += f"; the candidate more often breaks tests that used to pass ({p_value(broken.p_value)})"
    return text


def _score_claim(score: ScoreVerdict) -> str:
    evidence = score.evidence
    if evidence is None or score.finding == "unresolved":
        return ""
    size, p = points(abs(score.difference)), p_value(evidence.p_value)
    if score.finding != "no_worse":
        return f"{size} {score.finding} ({p})"
    if score.varying_tasks < FEWEST_VARYING_TASKS:
        ruled_out = f"so few tasks vary that a loss above {points(score.margin)} is ruled out"
    elif evidence.lower_bound is not None and evidence.lower_bound <= -0.0005:
        ruled_out = f"a loss above {points(-evidence.lower_bound)} is ruled out"
    else:
        ruled_out = f"a loss above {points(min(score.margin, 0.001))} is ruled out"
    if evidence.p_value <= score.alpha:
        return f"{size} lower, a real loss within the margin of {points(score.margin)} ({p}; {ruled_out})"
    return f"no worse ({ruled_out})"


def _cost_claim(cost: CostVerdict) -> str:
    if cost.finding not in ("cheaper", "costlier") or cost.change is None or cost.p_value is None:
        return ""
    tasks = cost.tasks_cheaper if cost.finding == "cheaper" else cost.tasks_costlier
    size = (
        f"{1 + cost.change:,.1f} times the cost" if cost.change >= 1 else f"{percent(abs(cost.change))} {cost.finding}"
    )
    return f"{size} ({tasks:,} of {counted(cost.tasks_priced, 'task')}, {p_value(cost.p_value)})"


def _open_score(score: ScoreVerdict) -> str:
    evidence, difference = score.evidence, points(score.difference, "+")
    if evidence is None:
        suspicion = ", but the exact test suspects a loss" if score.suspected_loss else ""
        return f"The score difference ({difference}) could not be tested{suspicion}. {score.unavailable[score.test]}"
    if score.hangs_on_empty_slots:
        return f"The score difference ({difference}) is not established: the finding depends on the missing results."
    if evidence.p_value <= score.alpha:
        return ""
    text = f"The score difference ({difference}, {p_value(evidence.p_value)}) is not established"
    if score.finding == "no_worse":
        return f"{text}."
    blind = _blind_spot(score)
    if score.suspected_loss:
        return f"{text}, but a loss is suspected" + (f"; none could be ruled out, because {blind}." if blind else ".")
    if blind:
        return f"{text}, and the plan could not have seen a loss, because {blind}."
    if evidence.lower_bound is None:
        return f"{text}, and there are too few results to rule out a loss."
    return f"{text}, and a loss of up to {points(-evidence.lower_bound)} is not ruled out."


def _blind_spot(score: ScoreVerdict) -> str:
    if score.blind_spot == "saturated_baseline":
        return "the baseline is saturated on these tasks"
    if score.blind_spot == "few_tasks_vary":
        return f"fewer than {FEWEST_VARYING_TASKS} tasks vary (here {score.varying_tasks or 'none'})"
    return ""


def _open_cost(cost: CostVerdict) -> str:
    if cost.change is None or cost.p_value is None:
        return f"Cost is unknown: {_lack(cost.unpriced_results, 'result')} a cost, and no task is priced throughout."
    change = percent(cost.change, "+")
    if cost.finding == "unknown":
        return (
            f"Cost is unknown: {_lack(cost.tasks_unpriced, 'task')} a cost for some result, so the difference on the "
            f"other {cost.tasks_priced:,} ({change}) is not established."
        )
    if cost.finding != "unresolved":
        return ""
    if cost.ratio is not None and cost.change * (cost.ratio - 1) < 0:
        typical = percent(cost.ratio - 1, "+")
        return (
            f"The cost difference is not established: the total ({change}) and the typical task ({typical}) disagree."
        )
    return f"The cost difference ({change}, {p_value(cost.p_value)}) is not established."


def _lack(number: int, noun: str) -> str:
    return f"{counted(number, noun)} {'lacks' if number == 1 else 'lack'}"


def _scope(pairing: Pairing, not_covered: str) -> str:
    text = f"This holds for this plan's {counted(len(pairing.measure.tasks), 'task')} only"
    if pairing.left_out:
        text += f", less {len(pairing.left_out):,} left out for missing results"
    return f"{text}. Not covered: {sentence(not_covered)}" if not_covered else f"{text}."


def _age(days: float | None) -> str:
    if days is None:
        return ""
    return f"The baseline is {counted(int(days), 'day') if days >= 1 else 'less than a day'} old."


def _way_forward(step: NextStep, look: Look | None, covers_full_suite: bool) -> str:
    runs = joined(
        [
            counted(number, f"more {side} run")
            for side, number in (("baseline", step.baseline_runs), ("candidate", step.candidate_runs))
            if number
        ]
    )
    if step.baseline_runs == step.candidate_runs:
        runs = f"{counted(step.candidate_runs, 'more run')} of each arm"
    price = f" (about {dollars(step.cost_usd)})" if step.cost_usd else ""
    suite = "the full suite" + (f" (about {dollars(step.full_suite_usd)} a run)" if step.full_suite_usd else "")
    match step.action:
        case "next_round":
            return f"The next round takes {runs}{price}."
        case "fill_runs":
            return f"To settle it, run the missing results{price} and compare again."
        case "supply_costs":
            return "To settle it, send the missing costs and compare again; that takes no new run."
        case "another_run":
            return f"The difference is large enough that another run may settle it: add {runs}{price}."
        case "more_runs":
            effect = points(step.effect or 0)
            text = f"To settle it, add {runs}{price}, enough to see {effect} four times in five"
            return f"{text}." if covers_full_suite else f"{text}, or use {suite}."
        case "other_plan":
            why = "More runs of this plan are unlikely to settle it"
            if look:
                why = "Further rounds are unlikely to settle it" if look.futile else "This look is final"
            if covers_full_suite:
                return f"{why}, and it already covers the full suite."
            return f"{why}: use a larger plan made with the information method, or {suite}."
