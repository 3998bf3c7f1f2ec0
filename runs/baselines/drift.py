"""A remeasured baseline against the one before it, when nothing was changed on purpose."""

from dataclasses import replace

from django.conf import settings

from evalsvc.contract.sentences import drift_summary
from evalsvc.contract.verdict import Drift
from planner.method.compare import Context, compare_arms
from planner.method.compare.staging import shared_stage
from planner.plans.levels import measure_for
from runs.comparing.conditions import different_models
from runs.comparing.pricing import pricing_notices
from runs.comparing.scoring import on_one_scoring
from runs.models import Baseline
from runs.results.guards import check_pools
from runs.results.pools import Pool


def measure_drift(previous: Baseline, now: Pool) -> Drift:
    before = Pool.of(list(previous.runs.all()))
    # Changed tasks are a cause of drift, and no reason to refuse the new baseline.
    # Scores like those that chose the tasks only warn a baseline, which has no way to accept them.
    notices = check_pools([before, now], ["task_content_changed", "same_scores_as_planning"])
    (before, now), rescored = on_one_scoring(before, now)
    notices += rescored
    # A re-baseline is a single look, whatever the plan's rounds or stages.
    measure, rules = measure_for(now.plan, now.configuration), replace(now.plan.rules, rounds=1)
    earlier, later = before.arm(), now.arm()
    if measure.stages:
        stage = measure.stages[shared_stage(measure.stages, earlier, later) - 1]
        measure = measure.at_stage(stage.number)
        earlier, later = earlier.up_to(stage.repetitions), later.up_to(stage.repetitions)
    verdict = compare_arms(measure, rules, earlier, later, Context(limits=settings.LIMITS))
    score, cost = verdict.score, verdict.cost
    score_drifted = score.is_significant
    cost_drifted = cost.finding in ("cheaper", "costlier")
    return Drift(
        previous=str(previous.pk),
        significant=score_drifted or cost_drifted,
        score_drifted=score_drifted,
        cost_drifted=cost_drifted,
        summary=drift_summary(score, cost, score_drifted),
        score=score,
        cost=cost,
        tasks=verdict.tasks,
        warnings=(*notices, *different_models(before, now), *pricing_notices(before, now)),
    )
