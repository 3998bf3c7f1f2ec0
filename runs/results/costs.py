"""What pooled runs paid, against the published prices."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from evalsvc.contract.result import Result
from planner.method.stages import cost_of
from planner.pricing import task_prices
from runs.results.ledger import counted_by_task
from runs.results.pools import Pool


def full_suite_cost(pool: Pool) -> float | None:
    """One run of every published task: at the pool's own prices where it has them, else at the published ones."""
    listed = pool.published.configuration.full_suite_usd if pool.published else None
    return listed and listed * (cost_figures(pool, pool.stage)["cost_ratio"] or 1.0)


def cost_figures(pool: Pool, stage: int | None) -> dict[str, Any]:
    plan, repetitions, costs = pool.plan, pool.plan.repetitions_at(stage), task_costs(pool)
    listed: Mapping[str, float | None] = task_prices(pool.published, None)
    if not listed and plan.method == "selection" and pool.configuration == plan.configuration:
        listed = plan.prices
    in_stage = _mean_costs(counted_by_task(pool.results_within(repetitions)))
    paid, published = cost_of(repetitions, in_stage), cost_of(repetitions, listed)
    return {"cost_usd": paid, "cost_ratio": paid / published if paid and published else None, "task_costs": costs}


def task_costs(pool: Pool) -> dict[str, float]:
    return _mean_costs(counted_by_task(pool.results))


def _mean_costs(counted: Mapping[str, Sequence[Result]]) -> dict[str, float]:
    """A task with any unpriced result is left out: missing costs are not random, since timeouts lose theirs."""
    costs = {task: [result.cost_usd for result in results if result.cost_usd] for task, results in counted.items()}
    return {task: fmean(known) for task, known in costs.items() if len(known) == len(counted[task])}
