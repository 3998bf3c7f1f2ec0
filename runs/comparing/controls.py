"""What a comparison takes from a control, and from the versions of its change that were tried before."""

from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from evalsvc.contract.control import EarlierVersion
from evalsvc.contract.verdict import Verdict
from evalsvc.core.acting import Actor
from evalsvc.refusal import Refusal
from runs.models import Baseline, Comparison
from runs.results.pools import Pool

LIFE_OF_A_LABEL = timedelta(days=30)  # A branch's name comes back.


def check_control(control: Pool, before: Pool, stage: int | None) -> None:
    if control.configuration != before.configuration:
        detail = f"The control {control.name} has another configuration than the baseline. Run the base as it is used."
        raise Refusal.conflict("mixed_arm", detail)
    if (control.stage or 0) < (stage or 0):
        detail = f"The candidate is judged at stage {stage}, which the control {control.name} does not cover."
        raise Refusal.conflict("run_incomplete", f"{detail} Add the missing results.")


def with_its_runs(verdict: Verdict, control: Pool, against: Baseline | None) -> Verdict:
    if not verdict.control:
        return verdict
    runs, commit, baseline = tuple(control.ids), control.origin["commit"], str(against.pk) if against else None
    return replace(verdict, control=replace(verdict.control, runs=runs, commit=commit, baseline=baseline))


def earlier_versions(actor: Actor, candidate: Pool) -> list[dict[str, Any]]:
    """The last verdict on each other code that had the candidate's label, so that pushing until it passes shows."""
    run = candidate.runs[-1]
    if not (run.code and run.label):
        return []
    found = actor.all(Comparison).filter(
        plan__name=run.plan.name,
        harness=run.harness_id,
        void=False,
        created_at__gt=timezone.now() - LIFE_OF_A_LABEL,
        candidate__label=run.label,
        candidate__code__gt="",
    )
    rows = found.order_by("id").values_list("candidate__code", "id", "candidate__commit", "decision")
    last = {code: EarlierVersion(str(id), commit, decision) for code, id, commit, decision in rows if code != run.code}
    return list(map(asdict, last.values()))
