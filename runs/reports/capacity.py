"""How many comparisons a month's budget buys."""

import math

from evalsvc.contract.plans import Capacity
from evalsvc.core.acting import Actor
from planner.method.common import TOLERANCE
from planner.models import Plan
from planner.snapshots.reading import Published
from runs.models.standing import latest_baseline


def comparisons_a_month(monthly_budget_usd: float, run_cost_usd: float | None) -> int | None:
    """After one run has been set aside for the re-baseline."""
    if not run_cost_usd:
        return None
    return max(0, math.floor((monthly_budget_usd - run_cost_usd + TOLERANCE) / run_cost_usd))


def capacity(
    actor: Actor, plan: Plan, *, monthly_budget_usd: float, harness: str | None = None, configuration: str | None = None
) -> Capacity:
    baseline = latest_baseline(actor, plan, harness, configuration)
    cost = full_suite = reason = None
    if baseline is None:
        where = f" in the harness {harness}" if harness else ""
        reason = f"The real cost is unknown, since {plan} has no baseline{where}. Measure one."
    elif (cost := baseline.whole_run_usd) is None:
        reason = (
            "The real cost is unknown, since some of the baseline's results had no cost. "
            "Send its runs their costs, and set them as the baseline again."
        )
    else:
        published = Published.if_any(plan.snapshot, baseline.configuration)
        if published and published.configuration.full_suite_usd and baseline.cost_ratio:
            full_suite = published.configuration.full_suite_usd * baseline.cost_ratio
        else:
            reason = "The full suite's cost is unknown, since the baseline's configuration has no published prices."
    return Capacity(
        monthly_budget_usd=monthly_budget_usd,
        comparisons_per_month=comparisons_a_month(monthly_budget_usd, cost),
        full_suite_comparisons_per_month=comparisons_a_month(monthly_budget_usd, full_suite),
        cost_per_run_usd=cost,
        full_suite_cost_usd=full_suite,
        baseline=str(baseline.pk) if baseline else None,
        reason=reason,
        estimated_comparisons_per_month=comparisons_a_month(monthly_budget_usd, plan.estimated_cost_usd),
    )
