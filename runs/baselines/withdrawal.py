"""A finding of drift ends with what it rests on. It is kept aside, so that nothing shows it as a finding."""

from collections.abc import Iterable
from dataclasses import asdict

from django.db.models import Q

from evalsvc.contract.notice import Notice
from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from runs.models import Baseline, Run

RESTS_ON_A_VOID_RUN = "The check for drift rested on a run that is void, so its finding is withdrawn."


def withdraw_drift(actor: Actor, baselines: Iterable[Baseline], detail: str) -> None:
    for baseline in baselines:
        baseline.withdrawn_drift, baseline.drift = baseline.drift, None
        baseline.warnings = [*baseline.warnings, asdict(Notice("drift_withdrawn", detail))]
        baseline.save(update_fields=["drift", "withdrawn_drift", "warnings"])
        record("baseline.drift_withdrawn", baseline, detail, by=actor, plan_name=baseline.plan.name)


def withdraw_drift_resting_on(actor: Actor, voided: Run) -> None:
    """Call inside the transaction that voids the run, which may be on either side of a check for drift."""
    if void := [str(id) for id in voided.baselines.values_list("pk", flat=True)]:
        resting = actor.all(Baseline).filter(Q(pk__in=void) | Q(drift__previous__in=void), drift__isnull=False)
        withdraw_drift(actor, resting.select_for_update(no_key=True), RESTS_ON_A_VOID_RUN)


def withdraw_causes_resting_on(actor: Actor, voided: Run) -> None:
    """A move stands with its own runs, but its cause rests on the old baseline and on the recheck."""
    gone = {str(voided.pk), *map(str, voided.baselines.values_list("pk", flat=True))}
    for baseline in actor.all(Baseline).filter(reason=Baseline.Reason.MOVED, harness=voided.harness_id).only("move"):
        if baseline.move and gone & {baseline.move["previous"], *baseline.move["recheck"]}:
            baseline.move["cause"] = "unknown"
            baseline.save(update_fields=["move"])
