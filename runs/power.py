"""A plan's power, from the team's own repeated runs once it has any."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.conf import settings

from evalsvc.core.acting import Actor, digest
from planner.method.compare import Noise, Power, plan_power
from planner.models import Plan
from planner.plans.drafting import DEFAULT_EFFECT
from planner.snapshots.reading import Published
from runs.capacity import latest_baseline
from runs.comparing.guards import priced_signature
from runs.models import Baseline, Comparison, Run
from runs.submitting import ledger_of

MOST_RUNS, MOST_RESULTS = 100, 20_000  # the newest are read; more would hardly sharpen a variance


def power_of(
    actor: Actor,
    plan: Plan,
    *,
    effect: float = DEFAULT_EFFECT,
    harness: str | None = None,
    configuration: str | None = None,
    simulate: bool = True,
) -> Power:
    noise = noise_of(actor, plan, harness, configuration)
    baseline = latest_baseline(actor, plan, harness, configuration)
    cost = (baseline and baseline.cost_usd) or plan.estimated_cost_usd
    return plan_power(
        plan.measure, plan.rules, noise, effect=effect, run_cost_usd=cost, simulate=simulate, limits=settings.LIMITS
    )


def noise_of(
    actor: Actor, plan: Plan, harness: str | None, configuration: str | None, candidate: Sequence[Run] = ()
) -> Noise:
    """`candidate` is the arm of a comparison that is not stored yet."""
    published = Published.if_any(plan.snapshot, configuration or plan.configuration)
    runs = actor.all(Run).filter(plan__protocol=plan.protocol, status=Run.Status.COMPLETE)
    if harness:
        runs = runs.filter(harness__name=harness)
    if configuration:
        runs = runs.filter(configuration=configuration)
    newest = list(runs.prefetch_related("submissions")[: min(MOST_RUNS, MOST_RESULTS // plan.results_per_run + 1)])
    return Noise(published.scores(plan.repetitions) if published else {}, list(_repeats(plan, newest, candidate)))


def _repeats(plan: Plan, runs: Sequence[Run], candidate: Sequence[Run]) -> Iterator[dict[str, list[float]]]:
    """Raw scores by task, for each group of runs of one unchanged thing."""
    by_id = {run.pk: run for run in runs}
    group_of = {id: frozenset([id]) for id in by_id}
    first_with: dict[Any, Any] = {}
    for mark, id in _marks(runs, candidate):
        merged = group_of[first_with.setdefault(mark, id)] | group_of[id]
        group_of.update(dict.fromkeys(merged, merged))
    for group in sorted(set(group_of.values()), key=min):
        scores: dict[str, list[float]] = defaultdict(list)
        seen = set()
        for id in sorted(group):
            by_id[id].plan = plan
            ledger = ledger_of(by_id[id])
            if (signature := priced_signature(ledger)) is None or signature not in seen:  # a copy shows no noise
                seen.add(signature)
                for task, values in ledger.scores.items():
                    scores[task] += values
        yield scores


def _marks(runs: Sequence[Run], candidate: Sequence[Run]) -> Iterator[tuple[Any, Any]]:
    """Runs that share a mark are repeats: the team pooled them in an arm, or nothing tells them apart."""
    candidates = list(
        Comparison.candidate.through.objects.filter(run__in=runs)
        .values_list("comparison__candidate_digest", "run")
        .distinct()
    )
    candidates += [("pending", run.pk) for run in candidate if run in runs]
    yield from candidates
    yield from (
        Comparison.baseline.through.objects.filter(run__in=runs).values_list("comparison__family", "run").distinct()
    )
    yield from Baseline.runs.through.objects.filter(run__in=runs).values_list("baseline", "run")
    tried = {id for _, id in candidates}
    for run in runs:
        if run.label or run.pk not in tried:
            yield digest(run.harness_id, run.configuration, run.label, run.metadata), run.pk
