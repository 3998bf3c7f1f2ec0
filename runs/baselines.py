"""Baselines: a plan as measured in the team's own harness."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.core.models import Role
from evalsvc.refusal import Refusal
from planner.method.common import Notice
from planner.method.compare.wording import percent
from planner.method.measure import is_saturated
from planner.method.prices import RealPrices
from planner.models import Plan
from planner.pricing import BaselinePrices, run_cost, task_prices
from runs.comparing import guards
from runs.comparing.caveats import carried_notices
from runs.comparing.drift import Drift, measure_drift
from runs.comparing.pools import Pool
from runs.models import Baseline, Harness, Run
from runs.rebaselining.closing import close_rebaselines


def standing_baselines(actor: Actor) -> QuerySet[Baseline]:
    """Those without a void run, newest first."""
    return actor.all(Baseline).filter(void=False)


def current_baseline(actor: Actor, *, plan: Plan, harness: Harness, configuration: str) -> Baseline | None:
    same = standing_baselines(actor).filter(plan__protocol=plan.protocol, harness=harness, configuration=configuration)
    return same.first()


def with_currency(baselines: QuerySet[Baseline]) -> QuerySet[Any]:
    """Marks as `current` those that `current_baseline` would find."""
    same = {name: OuterRef(name) for name in ("harness", "configuration", "plan__protocol")}
    newer = Baseline.objects.filter(**same, void=False, id__gt=OuterRef("id"))
    return baselines.annotate(current=Q(void=False) & ~Exists(newer))


def set_baseline(actor: Actor, *, runs: Sequence[Run], reason: str = Baseline.Reason.ADOPTED) -> Baseline:
    actor.require(Role.MEMBER)
    pool = Pool.of(runs)
    with guards.recording_conflicts(actor, "baseline.refused", runs):
        notices = guards.check_pools([pool])
        guards.refuse_non_agents(pool)
        figures = _figures(pool) | {
            "warnings": [asdict(notice) for notice in (*notices, *carried_notices(pool), *_notices(pool))]
        }
        remeasured = reason == Baseline.Reason.REMEASURED
        while True:
            previous = current_baseline(actor, **pool.target)
            drift = measure_drift(previous, pool) if remeasured and previous else None
            try:
                with actor.writing(lock_team=True):
                    if remeasured and current_baseline(actor, **pool.target) != previous:
                        raise _Overtaken
                    guards.refuse_newly_void(pool)
                    baseline = Baseline.objects.create(
                        **actor.stamp, **pool.target, **figures, reason=reason, drift=drift and asdict(drift)
                    )
                    baseline.runs.set(pool.runs)
                    _record(actor, baseline, pool, drift)
                    if remeasured:
                        close_rebaselines(actor, baseline)
                return baseline
            except _Overtaken:
                continue


class _Overtaken(Exception):
    """Another baseline was set while the drift was computed, so it must be computed against that one."""


def prices_of(baseline: Baseline) -> BaselinePrices:
    if baseline.void:
        raise Refusal.conflict("run_void", "That baseline has a void run. Take prices from another.")
    if not baseline.task_costs:
        detail = "That baseline's results had no costs. Send its runs their costs, and set them as the baseline again."
        raise Refusal.impossible("unpriced_baseline", detail)
    return BaselinePrices(baseline.pk, baseline.configuration, RealPrices(baseline.task_costs, baseline.cost_ratio))


def full_suite_cost(pool: Pool) -> float | None:
    """One run of every published task: at the pool's own prices where it has them, else at the published ones."""
    listed = pool.published.configuration.full_suite_usd if pool.published else None
    return listed and listed * (_cost_ratio(pool) or 1.0)


def _figures(pool: Pool) -> dict[str, object]:
    plan, costs = pool.plan, _task_costs(pool)
    score = plan.measure.score(pool.scores)
    published_runs = pool.published.scores(plan.repetitions) if pool.published else {}
    published = plan.measure.score(published_runs) if len(published_runs) == plan.task_count else None
    return {
        "score": score,
        "predicted_full_score": plan.measure.shrinkage.predict(score) if plan.measure.shrinkage else None,
        "published_score": published,
        "harness_gap": None if published is None else score - published,
        "cost_usd": run_cost(plan.repetitions, costs),
        "cost_ratio": _cost_ratio(pool),
        "task_costs": costs,
    }


def _task_costs(pool: Pool) -> dict[str, float]:
    """A task with any unpriced result is left out: missing costs are not random, since timeouts lose theirs."""
    costs = {task: [result.cost_usd for result in results if result.cost_usd] for task, results in pool.counted.items()}
    return {task: fmean(known) for task, known in costs.items() if len(known) == len(pool.counted[task])}


def _cost_ratio(pool: Pool) -> float | None:
    plan = pool.plan
    listed: Mapping[str, float | None] = task_prices(pool.published, None)
    if not listed and plan.method == "selection" and pool.configuration == plan.configuration:
        listed = plan.prices
    paid, published = run_cost(plan.repetitions, _task_costs(pool)), run_cost(plan.repetitions, listed)
    return paid / published if paid and published else None


def _notices(pool: Pool) -> Iterator[Notice]:
    raw = fmean(fmean(scores) for scores in pool.scores.values())
    if pool.plan.scale != "rank" and is_saturated(raw):
        detail = (
            f"The baseline is saturated, with a mean raw score of {percent(raw)}, so these tasks leave a change little "
            "room to show. Freeze a plan with the method information."
        )
        yield Notice("saturated", detail)
    if len(_task_costs(pool)) < pool.plan.task_count:
        yield Notice("unpriced", "Some results have no cost, so comparisons with this baseline cannot judge cost.")


def _record(actor: Actor, baseline: Baseline, pool: Pool, drift: Drift | None) -> None:
    plan = pool.plan
    facts = {"version": plan.version, "harness": baseline.harness.name, "score": baseline.score, "runs": pool.ids}
    detail = f"The baseline of {plan} in {baseline.harness} was {baseline.reason}, at {percent(baseline.score)}."
    record("baseline.set", baseline, detail, by=actor, plan_name=plan.name, reason=baseline.reason, **facts)
    if drift and drift.significant:
        facts |= {"score_drifted": drift.score_drifted, "cost_drifted": drift.cost_drifted, "previous": drift.previous}
        detail = f"{plan} in {baseline.harness}, with nothing changed on purpose: {drift.summary}"
        record("baseline.drifted", baseline, detail, by=actor, plan_name=plan.name, **facts)
