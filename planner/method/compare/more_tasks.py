"""Weighs a new `targeted` plan against more runs of the present one."""

import math
from dataclasses import replace

from evalsvc.contract.verdict import ALPHA, NextStep, ScoreVerdict
from planner.method.compare.aim import likely_level, standard_error
from planner.method.compare.arms import Context, Pairing
from planner.method.compare.power import MUCH_SMALLER
from planner.method.compare.sensitivity import errors_to_see
from planner.method.curves import Response
from planner.method.measure import Measure

ERRORS_TO_SEE = errors_to_see(ALPHA)


def more_tasks(
    pairing: Pairing, context: Context, score: ScoreVerdict, rival: NextStep, margin: float, run_usd: float | None
) -> NextStep | None:
    """A `targeted` plan that sees about as much as the rival step for less, or much more than the present plan.

    `run_usd` is the price of one run of the present plan in both arms.
    """
    measure, response = pairing.compared, pairing.measure.response
    if not (context.offer and response):
        return None
    runs = min(pairing.baseline.runs + rival.baseline_runs, pairing.candidate.runs + rival.candidate_runs)
    level = likely_level(measure, response, score.baseline, pairing.baseline.runs)
    rival_sees = ERRORS_TO_SEE * math.sqrt(2) * _error(measure, replace(response, level=level), runs)
    if rival.action == "more_runs":
        # Between steps that see about as much, the cheaper and wider one is the better.
        goal, most_runs = max(margin, min(rival_sees, 1)), (rival.baseline_runs + rival.candidate_runs) / 2
        acceptable = goal / MUCH_SMALLER
    else:
        goal, most_runs, acceptable = margin, None, rival_sees * MUCH_SMALLER
    offer = context.offer(pairing.measure, level, goal, most_runs)
    if not offer or offer.effect > min(acceptable, 1):
        return None
    return NextStep(
        "more_tasks",
        cost_usd=run_usd and run_usd * offer.price_in_runs,
        effect=offer.effect,
        variance_source="curves",
        level=offer.level,
        budget_share=offer.budget_share,
        tasks=offer.tasks,
    )


def _error(measure: Measure, response: Response, runs: int) -> float:
    """Of one arm's full score, for the kind of loss that the plan shows least."""
    sensitivity = float(min(response.sensitivities(measure.weights, response.level)))
    return standard_error(measure, response, runs) / sensitivity if sensitivity > 0 else math.inf
