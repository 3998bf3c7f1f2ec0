"""A remeasured baseline against the one before it, when nothing was changed on purpose."""

from dataclasses import dataclass, replace

from django.conf import settings

from planner.method.common import ALPHA, Notice
from planner.method.compare import Context, compare_arms
from planner.method.compare.cost import CostVerdict
from planner.method.compare.score import ScoreVerdict
from planner.method.compare.verdict import TaskVerdict
from planner.method.compare.wording import p_value, percent, points
from runs.comparing.caveats import result_notices
from runs.comparing.guards import check_pools
from runs.comparing.pools import Pool
from runs.models import Baseline


@dataclass(frozen=True)
class Drift:
    previous: str  # the id of the baseline before
    significant: bool
    score_drifted: bool
    cost_drifted: bool
    summary: str
    score: ScoreVerdict
    cost: CostVerdict
    tasks: tuple[TaskVerdict, ...]
    warnings: tuple[Notice, ...]


def measure_drift(previous: Baseline, now: Pool) -> Drift:
    before = Pool.of(list(previous.runs.all()))
    # Changed tasks are a cause of drift, and no reason to refuse the new baseline.
    notices = check_pools([before, now], ["task_content_changed"])
    rules = replace(now.plan.rules, rounds=1)  # a re-baseline is a single look
    verdict = compare_arms(now.plan.measure, rules, before.arm(), now.arm(), Context(limits=settings.LIMITS))
    score, cost = verdict.score, verdict.cost
    score_drifted = score.evidence is not None and score.evidence.p_value <= ALPHA
    cost_drifted = cost.finding in ("cheaper", "costlier")
    return Drift(
        previous=str(previous.pk),
        significant=score_drifted or cost_drifted,
        score_drifted=score_drifted,
        cost_drifted=cost_drifted,
        summary=f"{_of_score(score, score_drifted)} {_of_cost(cost, cost_drifted)}",
        score=score,
        cost=cost,
        tasks=verdict.tasks,
        warnings=(*notices, *(notice for notice in result_notices(before, now) if notice.code != "more_errors")),
    )


def _of_score(score: ScoreVerdict, drifted: bool) -> str:
    doubt = ", but a loss is suspected: measure again" if score.suspected_loss else ""
    if score.evidence is None:
        return f"Drift in score could not be tested{doubt}."
    figures = f"{points(score.difference, '+')}, {p_value(score.evidence.p_value)}"
    return f"The score has drifted ({figures})." if drifted else f"No drift in score is established ({figures}){doubt}."


def _of_cost(cost: CostVerdict, drifted: bool) -> str:
    if cost.finding == "unknown" or cost.change is None or cost.p_value is None:
        return "Drift in cost could not be tested."
    figures = f"{percent(cost.change, '+')}, {p_value(cost.p_value)}"
    return f"The cost has drifted ({figures})." if drifted else f"No drift in cost is established ({figures})."
