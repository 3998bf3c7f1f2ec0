"""An open re-baseline: claimed by one runner at a time, and closed by a remeasured baseline."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from evalsvc.core.acting import Actor, digest
from evalsvc.core.events import record
from evalsvc.refusal import Refusal
from runs.models import Baseline, Rebaseline, Run, Schedule
from runs.models.standing import open_rebaselines
from runs.results.configurations import follow_default


def stages_to_measure(setting: Schedule | Rebaseline) -> int | None:
    """On a plan in stages, as many as the current baseline covers, or else the first."""
    if not setting.plan.stage_count:
        return None
    same = {"plan__protocol": setting.plan.protocol, "harness": setting.harness, "configuration": setting.configuration}
    current = Baseline.objects.filter(**same, void=False).order_by("-effective_at", "-id").first()
    return current.stage if current else 1


def close_rebaselines(actor: Actor, baseline: Baseline, given_date: datetime | None = None) -> None:
    """Inside the transaction that sets the baseline. One that is dated before a re-baseline's month leaves it open."""
    found = open_rebaselines(actor, plan=baseline.plan, harness=baseline.harness, configuration=baseline.configuration)
    for rebaseline in found.filter(month__lte=given_date.date() + timedelta(days=1)) if given_date else found:
        Rebaseline.objects.filter(pk=rebaseline.pk).update(outcome="done", baseline=baseline, claimed_until=None)
        unchecked = "" if baseline.drift else ", with no check for drift"
        detail = f"The re-baseline for {rebaseline.month:%B %Y} is done{unchecked}."
        record("rebaseline.done", rebaseline, detail, by=actor, plan_name=rebaseline.plan.name)


def reopen_rebaselines(actor: Actor, voided: Run) -> None:
    """Inside the transaction that voids a run: a void baseline has measured nothing."""
    later = Rebaseline.objects.filter(schedule=OuterRef("schedule"), month__gt=OuterRef("month"))
    for rebaseline in actor.all(Rebaseline).filter(~Exists(later), baseline__runs=voided, schedule__active=True):
        if rebaseline.baseline and not rebaseline.baseline.successors().filter(void=False).exists():
            Rebaseline.objects.filter(pk=rebaseline.pk).update(outcome="", baseline=None, holder="", claimed_by="")
            detail = f"The re-baseline for {rebaseline.month:%B %Y} is due again, since {voided} was voided."
            record("rebaseline.reopened", rebaseline, detail, by=actor, plan_name=rebaseline.plan.name)


def claim_rebaseline(actor: Actor, rebaseline: Rebaseline, *, runner: str = "") -> Rebaseline:
    """Claims it, or renews the claim. Runners that share a token tell themselves apart by `runner`."""
    holder = digest(actor.token_id, runner)
    until = timezone.now() + timedelta(seconds=settings.CLAIM_SECONDS)
    with actor.writing():
        if rebaseline.schedule.follows_upgrades and not rebaseline.outcome:
            follow_default(actor, rebaseline.schedule)
            rebaseline.refresh_from_db()
        free_or_mine = Rebaseline.in_state("due") | Q(outcome="", holder=holder)
        claimed = (
            actor.all(Rebaseline)
            .filter(free_or_mine, pk=rebaseline.pk)
            .update(holder=holder, claimed_by=actor.name, claimed_until=until, stage=stages_to_measure(rebaseline))
        )
        rebaseline.refresh_from_db()
        if not claimed:
            raise _not_yours(rebaseline)
    return rebaseline


def release_rebaseline(actor: Actor, rebaseline: Rebaseline, *, runner: str = "") -> Rebaseline:
    with actor.writing():
        mine = actor.all(Rebaseline).filter(pk=rebaseline.pk, outcome="", holder=digest(actor.token_id, runner))
        released = mine.update(holder="", claimed_by="", claimed_until=None)
        rebaseline.refresh_from_db()
        if not released and rebaseline.state != "due":
            raise _not_yours(rebaseline)
    return rebaseline


def _not_yours(rebaseline: Rebaseline) -> Refusal:
    if rebaseline.outcome:
        return Refusal.conflict(
            "rebaseline_closed", f"This re-baseline is {rebaseline.outcome}. Look for one that is due."
        )
    detail = (
        f"A runner of {rebaseline.claimed_by} holds this re-baseline. Leave it to them, or wait until the claim lapses."
    )
    return Refusal.conflict("already_claimed", detail)
