"""Withholds an `adopt` that history puts in doubt, and checks the runs that are to confirm one."""

from collections.abc import Sequence
from dataclasses import asdict, fields

import msgspec
from django.db.models import Q

from evalsvc.contract.notice import Notice
from evalsvc.contract.verdict import Verdict
from evalsvc.contract.wording import counted
from evalsvc.core.acting import Actor
from evalsvc.refusal import Refusal, listing
from planner.method.compare.confirming import survives_holm, withheld
from planner.method.compare.verdict import worded
from runs.comparing import conditions
from runs.models import Comparison
from runs.results import guards
from runs.results.pools import Pool
from runs.results.resending import refuse_copies

WITHHELD_FIELDS = ("decision", "score", "next_step", "headline")


def withhold_if_doubtful(
    actor: Actor, comparison: Comparison, before: Pool, after: Pool, siblings: Sequence[Comparison] = ()
) -> None:
    """`siblings` are further comparisons with the same baseline that are about to be stored."""
    step = comparison.next_step
    found = list(conditions.overdue(actor, before, after))
    if comparison.decision == "adopt" and not comparison.confirms_id:
        rivals = _rivals(comparison, siblings)
        if not survives_holm(_verdict_of(comparison), rivals):
            detail = (
                f"With {counted(len(rivals) + 1, 'candidate')} tried against this baseline, one may look this good by "
                "luck: the finding is not significant by Holm's method. Fresh runs of both arms can confirm it."
            )
            found.append(Notice("several_candidates", detail))
    for notice in (notice for notice in found if asdict(notice) not in comparison.warnings):
        verdict = worded(withheld(_verdict_of(comparison), notice.code))
        for name in WITHHELD_FIELDS:
            setattr(comparison, name, msgspec.json.decode(msgspec.json.encode(getattr(verdict, name))))
        if step and step["action"] == "control":  # Whose finding it is comes before whether it is luck.
            comparison.next_step = step
        comparison.warnings.append(asdict(notice))


def _verdict_of(comparison: Comparison) -> Verdict:
    """Without its tasks, which take longer to read than all the rest."""
    names = (field.name for field in fields(Verdict) if field.name != "tasks")
    return msgspec.convert({name: getattr(comparison, name) for name in names}, Verdict)


def family_of(baseline: Pool) -> str:
    """Baseline arms that share a run are one baseline, so adding a run to it does not clear the count of tries."""
    earlier = Comparison.objects.filter(baseline__in=baseline.runs).order_by("-id")
    return earlier.values_list("family", flat=True).first() or baseline.digest


def _rivals(comparison: Comparison, siblings: Sequence[Comparison]) -> list[tuple[float | None, float | None]]:
    """The p-values of score and of cost of each other candidate of the family, at its last look."""
    family = Comparison.objects.filter(family=comparison.family).order_by("id")
    tries = [
        *family.values_list("candidate_digest", "p_value", "cost"),
        *((each.candidate_digest, each.p_value, each.cost) for each in siblings),
    ]
    others = (each for each in tries if each[0] != comparison.candidate_digest)
    return list({candidate: (p_value, cost["p_value"]) for candidate, p_value, cost in others}.values())


def check_confirmation(first: Comparison, before: Pool, after: Pool) -> None:
    """Only one pair of fresh arms may try, since an unchanged candidate passes one such test in ten."""
    earlier = [Pool.of(list(arm.all())) for arm in (first.baseline, first.candidate)]
    runs = [*before.runs, *after.runs]
    guards.require_same_plan(first.plan, after.plan)
    if first.void or (first.next_step or {}).get("action") != "confirm":
        raise _cannot_confirm("That comparison does not wait for a confirmation.")
    controls = set(first.controls.all()) - set(earlier[0].runs)  # They were run afresh for this very finding.
    if stale := [run for run in runs if run.pk < first.pk and run not in controls]:
        raise _cannot_confirm(
            f"Both arms must be run afresh, and {listing(map(str, stale))} is older than the verdict."
        )
    for old, new in zip(earlier, (before, after), strict=True):
        if old.configuration != new.configuration or (new is after and _are_other_changes(old, new)):
            raise _cannot_confirm(f"{new.name} has another configuration, commit or label than {old.name}.")
    for other in Comparison.objects.filter(Q(confirms=first) | Q(candidate__in=after.runs)).distinct().only("confirms"):
        if other.confirms_id != first.pk or {*other.baseline.all(), *other.candidate.all()} != set(runs):
            raise _cannot_confirm(f"A confirmation gets one look, and the comparison {other.pk} has taken it.")
    if short := [run for run in runs if (run.stage or 0) < (first.stage or 0)]:
        detail = f"The verdict was reached at stage {first.stage}, which {listing(map(str, short))} does not cover."
        raise Refusal.conflict("run_incomplete", f"{detail} Add the missing results.")
    refuse_copies([*earlier, before, after])


def _are_other_changes(old: Pool, new: Pool) -> bool:
    """Commits decide only where the code is not known, and labels only where commits cannot."""
    runs = (*old.runs, *new.runs)
    if all(run.code for run in runs):
        return len({run.code for run in runs}) > 1
    if len({run.commit for run in runs if run.commit}) > 1:
        return True
    before, after = ({run.label for run in pool.runs if run.label} for pool in (old, new))
    return not all(run.commit for run in runs) and bool(before and after - before)


def _cannot_confirm(why: str) -> Refusal:
    return Refusal.conflict("cannot_confirm", f"{why} Leave `confirms` out for an ordinary comparison.")
