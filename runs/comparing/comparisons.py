"""A candidate against a baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.utils import timezone

from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.core.models import Role
from evalsvc.refusal import Refusal
from planner.method.compare import Context, compare_arms, holm
from runs.baselines import current_baseline, full_suite_cost, standing_baselines
from runs.comparing import guards
from runs.comparing.caveats import carried_notices, doubts, fallback_notices, history_notices, result_notices
from runs.comparing.pools import Pool
from runs.models import Baseline, Comparison, Run
from runs.power import noise_of


def compare(
    actor: Actor, *, candidate: Sequence[Run], baseline: Sequence[Run] | None = None, accept: Collection[str] = ()
) -> Comparison:
    """Without `baseline`, against the current one of the candidate's plan, harness and configuration."""
    actor.require(Role.MEMBER)
    after = Pool.of(candidate)
    with guards.recording_conflicts(actor, "comparison.refused", [*(baseline or ()), *candidate]):
        against = None
        if baseline is None:
            guards.check_pools([after], guards.ACCEPTABLE)  # a fault of its own comes before a missing baseline
            against = _default_baseline(actor, after)
            baseline = list(against.runs.all())
        before = Pool.of(baseline)
        comparison = _judge(actor, before, after, accept, against)
        with actor.writing(lock_team=True):
            guards.refuse_newly_void(before, after)
            comparison.warnings += [asdict(notice) for notice in history_notices(actor, before, after)]
            comparison.save(force_insert=True)
            comparison.candidate.set(after.runs)
            comparison.baseline.set(before.runs)
            _record(actor, comparison, before, after)
    return comparison


def holm_adjusted(comparisons: Iterable[Comparison]) -> dict[Any, float | None]:
    """By id. A family is the candidates tried against one baseline, void ones too, each at its last look."""
    comparisons = list(comparisons)
    families: dict[str, dict[str, float | None]] = defaultdict(dict)
    members = Comparison.objects.filter(family__in={comparison.family for comparison in comparisons}).order_by("id")
    for family, candidate, p_value in members.values_list("family", "candidate_digest", "p_value"):
        families[family][candidate] = p_value
    everyone = {family: dict(zip(tries, holm(list(tries.values())), strict=True)) for family, tries in families.items()}
    adjusted = {}
    for comparison in comparisons:
        tries, candidate = families[comparison.family], comparison.candidate_digest
        if tries[candidate] == comparison.p_value:
            adjusted[comparison.pk] = everyone[comparison.family][candidate]
        else:  # the candidate was compared again, with more results
            others = [p_value for other, p_value in tries.items() if other != candidate]
            adjusted[comparison.pk] = holm([comparison.p_value, *others])[0]
    return adjusted


def _default_baseline(actor: Actor, candidate: Pool) -> Baseline:
    if current := current_baseline(actor, **candidate.target):
        return current
    plan, harness, configuration = candidate.target.values()
    same_setting = standing_baselines(actor).filter(harness=harness, configuration=configuration)
    if outdated := same_setting.filter(plan__name=plan.name, plan__version__lt=plan.version).first():
        guards.require_same_plan(outdated.plan, plan)
    setting = f"the harness {harness}" + (f" with {configuration}" if configuration else "")
    detail = (
        f"{plan} has no baseline in {setting}. Published scores come from another harness and cannot stand in: "
        "run your unchanged agent and set that run as the baseline, or name the runs in `baseline`."
    )
    raise Refusal.conflict("no_baseline", detail)


def _judge(actor: Actor, before: Pool, after: Pool, accept: Collection[str], against: Baseline | None) -> Comparison:
    notices = guards.check_pools([before, after], accept)
    guards.refuse_non_agents(before)
    plan = after.plan
    age = max(0.0, (timezone.now() - before.runs[0].created_at).total_seconds() / 86_400)
    context = Context(
        not_covered=plan.not_covered,
        baseline_age_days=age,
        run_cost_usd=plan.estimated_cost_usd,
        full_suite_usd=full_suite_cost(after),
        covers_full_suite=plan.method == "all" or bool(plan.snapshot and plan.task_count == plan.snapshot.task_count),
        noise=noise_of(actor, plan, after.runs[-1].harness.name, after.configuration, after.runs),
        limits=settings.LIMITS,
    )
    verdict = compare_arms(plan.measure, plan.rules, before.arm(), after.arm(), context)
    # The verdict itself speaks of empty slots, at more length.
    notices = [notice for notice in notices if notice.code != "run_incomplete"]
    accepted = [notice.detail for notice in notices if notice.code in accept]
    notices += [*verdict.warnings, *result_notices(before, after), *carried_notices(before, after)]
    notices += fallback_notices(against)
    figures = asdict(verdict) | {
        "summary": " ".join([verdict.summary, *accepted, *doubts(notices)]),
        "warnings": [asdict(notice) for notice in notices],
    }
    return Comparison(
        **actor.stamp,
        **after.target,
        **figures,
        against=against,
        accept=sorted(set(accept)),
        family=before.digest,
        candidate_digest=after.digest,
        p_value=verdict.score.evidence.p_value if verdict.score.evidence else None,
        errors={"baseline": before.errors(), "candidate": after.errors()},
        baseline_age_days=age,
    )


def _record(actor: Actor, comparison: Comparison, before: Pool, after: Pool) -> None:
    facts = {
        "version": after.plan.version,
        "decision": comparison.decision,
        "p_value": comparison.p_value,
        "score_finding": comparison.score["finding"],
        "cost_finding": comparison.cost["finding"],
        "summary": comparison.summary,
        "baseline": before.ids,
        "candidate": after.ids,
    }
    record("comparison.created", comparison, comparison.headline, by=actor, plan_name=after.plan.name, **facts)
