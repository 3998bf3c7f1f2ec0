"""A plan's power, from the team's own repeated runs once it has any."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings

from evalsvc.core.acting import Actor, digest
from planner.method.common import Notice
from planner.method.compare import Noise, Power, plan_power
from planner.method.compare.wording import points
from planner.models import Plan
from planner.plans.drafting import DEFAULT_EFFECT
from planner.snapshots.reading import Published
from runs import copies
from runs.capacity import latest_baseline
from runs.models import Baseline, Comparison, Harness, Run
from runs.submitting import configuration_for, ledger_of

MOST_RUNS, MOST_RESULTS = 100, 20_000  # the newest are read; more would hardly sharpen a variance
DISTANT_GAP = 0.1


@dataclass(frozen=True)
class PowerInSetting(Power):
    """With the harness and the configuration whose noise and prices it rests on."""

    harness: str | None = None
    configuration: str | None = None


def power_of(
    actor: Actor,
    plan: Plan,
    *,
    effect: float = DEFAULT_EFFECT,
    harness: str | None = None,
    configuration: str | None = None,
    simulate: bool = True,
) -> PowerInSetting:
    """By default, in the harness and configuration of the newest baseline."""
    if baseline := latest_baseline(actor, plan, harness, configuration):
        harness, configuration = baseline.harness.name, baseline.configuration
    published_as = configuration_for(plan, configuration)
    noise = noise_of(actor, plan, harness, configuration)
    cost = (baseline and baseline.cost_usd) or plan.estimated_cost_usd
    power = plan_power(
        plan.measure, plan.rules, noise, effect=effect, run_cost_usd=cost, simulate=simulate, limits=settings.LIMITS
    )
    if baseline and power.variance_source == "published" and abs(baseline.harness_gap or 0) > DISTANT_GAP:
        detail = (
            f"Your baseline lies {points(abs(baseline.harness_gap or 0))} from the published runs, so their noise, "
            "which these figures use, may be far from yours. A baseline of two runs would measure it."
        )
        warnings = (*power.warnings, Notice("published_noise_distant", detail))
        power = replace(power, summary=f"{power.summary} {detail}", warnings=warnings)
    return PowerInSetting(**vars(power), harness=harness, configuration=published_as or None)


def noise_of(
    actor: Actor, plan: Plan, harness: str | None, configuration: str | None, candidate: Sequence[Run] = ()
) -> Noise:
    """`candidate` is the arm of a comparison that is not stored yet."""
    published = Published.if_any(plan.snapshot, configuration or plan.configuration)
    # Ids, not joins, with which PostgreSQL sorts every run to find the newest few.
    plans = list(actor.all(Plan).filter(protocol=plan.protocol).values_list("id", flat=True))
    runs = actor.all(Run).filter(plan__in=plans, status=Run.Status.COMPLETE)
    if harness:
        runs = runs.filter(harness=actor.one(Harness, "name", harness))
    if configuration:
        runs = runs.filter(configuration=configuration)
    newest = list(runs.prefetch_related("submissions")[: min(MOST_RUNS, MOST_RESULTS // plan.results_per_run + 1)])
    scores = published.scores(plan.repetitions) if published else {}
    return Noise(scores, list(_repeats(plan, newest, candidate)), searched=plan.method == "search")


def _repeats(plan: Plan, runs: Sequence[Run], candidate: Sequence[Run]) -> Iterator[dict[str, list[float]]]:
    """Raw scores by task, for each group of runs of one unchanged thing."""
    by_id = {run.pk: run for run in runs}
    group_of = {id: frozenset([id]) for id in by_id}
    first_with: dict[Any, Any] = {}
    for mark, id in _marks(plan, runs, candidate):
        merged = group_of[first_with.setdefault(mark, id)] | group_of[id]
        group_of.update(dict.fromkeys(merged, merged))
    for group in sorted(set(group_of.values()), key=min):
        scores: dict[str, list[float]] = defaultdict(list)
        seen = set()
        for id in sorted(group):
            by_id[id].plan = plan
            ledger = ledger_of(by_id[id])
            signature = copies.signature(ledger.results)
            if signature not in seen or not copies.identifies_a_run(signature):  # a copy shows no noise
                seen.add(signature)
                for task, values in ledger.scores.items():
                    scores[task] += values
        yield scores


def _marks(plan: Plan, runs: Sequence[Run], candidate: Sequence[Run]) -> Iterator[tuple[Any, Any]]:
    """Runs that share a mark are repeats: the team pooled them in an arm, or nothing tells them apart."""

    def members(arm: Any, mark: str) -> list[tuple[Any, Any]]:
        return list(arm.through.objects.filter(run__in=runs).values_list(mark, "run").distinct())

    candidates = members(Comparison.candidate, "comparison__candidate_digest")
    candidates += [("pending", run.pk) for run in candidate if run in runs]
    opponents, baselines = members(Comparison.baseline, "comparison__family"), members(Baseline.runs, "baseline")
    yield from (*candidates, *opponents, *baselines)

    described = {run.pk: digest(run.harness_id, run.configuration, run.label, run.metadata) for run in runs}
    tried = {id for _, id in candidates}
    of_baselines = {described[id] for _, id in (*opponents, *baselines) if id not in tried}
    changes, set_at = _adopted_changes(plan), {id: baseline for baseline, id in sorted(baselines, reverse=True)}
    for run in runs:
        # A candidate is a change. Only a description that no baseline shares can say which one.
        if run.pk not in tried or (run.label and described[run.pk] not in of_baselines):
            changes_before = bisect_right(changes[run.harness_id, run.configuration], set_at.get(run.pk, run.pk))
            yield (described[run.pk], changes_before), run.pk


def _adopted_changes(plan: Plan) -> dict[tuple[Any, str], list[Any]]:
    """By harness and configuration, the ids of the baselines that marked a change. Ids sort by time."""
    same = Baseline.objects.filter(team_id=plan.team_id, plan__protocol=plan.protocol).order_by("id")
    changes: dict[tuple[Any, str], list[Any]] = defaultdict(list)
    for harness, configuration, reason, id in same.values_list("harness", "configuration", "reason", "id"):
        is_first = (harness, configuration) not in changes
        changes[harness, configuration] += [id] if reason == Baseline.Reason.ADOPTED and not is_first else []
    return changes
