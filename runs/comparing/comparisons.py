"""A candidate against a baseline."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import cast

import msgspec
from django.conf import settings
from django.utils import timezone
from django.utils.functional import SimpleLazyObject

from evalsvc.contract.conditions import ACCEPTABLE
from evalsvc.contract.presentation import Presentation
from evalsvc.contract.sentences import paragraph
from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.core.models import Role
from evalsvc.refusal import Refusal
from planner.defects import defect_notices
from planner.method.compare import Context, Noise, compare_arms
from planner.method.compare.control import awaiting_control, compare_with_control, control_step, findings_to_attribute
from planner.method.compare.verdict import confirm_arms, worded
from planner.plans.levels import measure_for
from planner.plans.offering import offer_for
from runs.comparing import conditions
from runs.comparing.confirming import check_confirmation, family_of, withhold_if_doubtful
from runs.comparing.controls import check_control, earlier_versions, with_its_runs
from runs.comparing.explaining import explanation_fields
from runs.comparing.power import noise_of
from runs.comparing.pricing import pricing_notices
from runs.comparing.scoring import on_one_scoring
from runs.models import Baseline, Comparison, Run
from runs.models.standing import current_baseline, standing_baselines
from runs.results import guards
from runs.results.costs import full_suite_cost
from runs.results.pools import Pool
from runs.results.resending import refuse_other_candidates_files


def compare(
    actor: Actor,
    *,
    candidate: Sequence[Run],
    baseline: Sequence[Run] | None = None,
    accept: Collection[str] = (),
    confirms: Comparison | None = None,
    control: Sequence[Run] = (),
    await_control: bool = False,
) -> Comparison:
    """Without `baseline`, against the current one of the candidate's plan, harness and configuration.

    `confirms` is a comparison whose next step is `confirm`. Both arms must then be fresh runs.
    `control` holds fresh runs of the candidate's base. With `await_control`, a finding waits for them.
    """
    actor.require(Role.MEMBER)
    if confirms and (control or await_control):
        raise Refusal.malformed(
            "invalid_request", "A confirmation's `baseline` is a fresh run, so it takes no control."
        )
    after, fresh = Pool.of(candidate), Pool.of(control) if control else None
    with guards.recording_conflicts(actor, "comparison.refused", [*(baseline or ()), *candidate]):
        against = None
        if baseline is None:
            guards.check_pools([after], ACCEPTABLE)  # a fault of its own comes before a missing baseline
            against = _default_baseline(actor, after)
            baseline = list(against.runs.all())
        before = Pool.of(baseline)
        comparison = judge_comparison(actor, before, after, accept, against, (), confirms, fresh, await_control)
        if fresh and comparison.control and comparison.control["outcome"] == "moved":
            before = fresh
        with actor.writing(lock_team=True):
            store_comparison(actor, comparison, before, after)
            if fresh and comparison.control:
                guards.refuse_newly_void(fresh)
                comparison.controls.set(fresh.runs)
    return comparison


def store_comparison(actor: Actor, comparison: Comparison, before: Pool, after: Pool) -> None:
    """Call inside a transaction that locks the team, since what is withheld depends on what came before."""
    guards.refuse_newly_void(before, after)
    withhold_if_doubtful(actor, comparison, before, after)
    told = Presentation(comparison.verdict)
    in_full = [each.detail for each in told.verdict.warnings if each.code in comparison.accept]
    comparison.summary = paragraph(told.headline, told.outlook, *in_full, told.caution)
    comparison.save(force_insert=True)
    comparison.candidate.set(after.runs)
    comparison.baseline.set(before.runs)
    facts = {
        "version": after.plan.version,
        "decision": comparison.decision,
        "p_value": comparison.p_value,
        "score_finding": told.verdict.score.finding,
        "cost_finding": told.verdict.cost.finding,
        "summary": comparison.summary,
        "doubts": list(told.verdict.doubts),
        "stage": comparison.stage,
        "baseline": before.ids,
        "candidate": after.ids,
        "candidate_name": comparison.candidate_name,
        "control": comparison.control,
    }
    record("comparison.created", comparison, told.in_a_line, by=actor, plan_name=after.plan.name, **facts)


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


def judge_comparison(
    actor: Actor,
    before: Pool,
    after: Pool,
    accept: Collection[str],
    against: Baseline | None,
    already_read: Sequence[Pool] = (),
    confirms: Comparison | None = None,
    control: Pool | None = None,
    await_control: bool = False,
) -> Comparison:
    """The comparison, not yet stored. `against` is the baseline that `before` came from by default."""
    notices = guards.check_pools([before, after], accept)
    guards.refuse_non_agents(before)
    refuse_other_candidates_files(after, before)
    if confirms:
        check_confirmation(confirms, before, after)
    if control:
        check_control(control, before, min(before.stage or 0, after.stage or 0))
        notices = guards.check_pools([before, control, after], accept)
    (before, after), rescored = on_one_scoring(before, after)
    looks = 0 if confirms else conditions.earlier_looks(actor, before, after)
    found = [
        *rescored,
        *conditions.of_candidate(after),
        *conditions.of_baseline(actor, before, after),
        *conditions.scored_errors(before),
        *conditions.different_models(before, after),
        *pricing_notices(before, after),
        *conditions.repeated_look(looks),
        *conditions.of_earlier_comparisons(actor, before, after),
        *defect_notices(after.plan),
    ]
    notices += guards.enforced(found, accept)
    plan = after.plan
    dates = [run.ran_at for run in before.runs]
    if against and against.stage:  # A later stage moves a run's date, and leaves its first stages as old as they were.
        dates.append(against.ran_at)
    age = max(0.0, (timezone.now() - min(dates)).total_seconds() / 86_400)
    harness, read = after.runs[-1].harness.name, [*already_read, before, after]
    noise = partial(noise_of, actor, plan, harness, after.configuration, after.runs, read)
    context = Context(
        not_covered=plan.not_covered,
        baseline_age_days=age,
        run_cost_usd=plan.estimated_cost_usd,
        full_suite_usd=full_suite_cost(after),
        covers_full_suite=plan.method == "all" or bool(plan.snapshot and plan.task_count == plan.snapshot.task_count),
        noise=cast(Noise, SimpleLazyObject(noise)),  # Only an open verdict needs the team's earlier runs.
        limits=settings.LIMITS,
        prices=plan.prices,
        offer=partial(offer_for, actor, plan, after.configuration),
        earlier_looks=looks,
        doubtful_tasks=conditions.doubtful_tasks(before, after),
        priced_differently=any(notice.code == "priced_differently" for notice in notices),
    )
    measure, rules = measure_for(plan, after.configuration), plan.rules
    if confirms:
        verdict = confirm_arms(measure, rules, before.arm(), after.arm(), context, confirms.verdict)
    elif control:
        on_one_scoring(control, after)
        control = replace(control, all_or_nothing=after.all_or_nothing)
        verdict = compare_with_control(measure, rules, before.arm(), control.arm(), after.arm(), context)
        verdict = with_its_runs(verdict, control, against)
        if verdict.control and verdict.control.outcome == "moved":
            # From here on the control is the baseline arm, and it has conditions of its own.
            moved = judge_comparison(actor, control, after, accept, None, already_read)
            moved.control = msgspec.json.decode(msgspec.json.encode(verdict.control))
            return moved
    else:
        verdict = compare_arms(measure, rules, before.arm(), after.arm(), context)
        if await_control:
            verdict = awaiting_control(verdict)
        elif findings_to_attribute(verdict) and (doubts := list(conditions.other_base(before, after))):
            verdict, notices = worded(replace(verdict, next_step=control_step(verdict))), [*notices, *doubts]
    # The verdict itself speaks of empty slots, at more length.
    notices = [*(notice for notice in notices if notice.code != "run_incomplete"), *verdict.warnings]
    return Comparison(
        **actor.stamp,
        **after.target,
        **msgspec.json.decode(msgspec.json.encode(replace(verdict, warnings=tuple(notices)))),
        **explanation_fields(before, after, verdict),
        earlier_versions=earlier_versions(actor, after),
        against=against,
        confirms=confirms,
        accept=sorted(set(accept)),
        family=family_of(before),
        candidate_digest=after.digest,
        candidate_name=after.name,
        baseline_name=before.name,
        p_value=verdict.score.evidence.p_value if verdict.score.evidence else None,
        errors={"baseline": asdict(before.errors()), "candidate": asdict(after.errors())},
    )
