"""One `try` at a time measures a stage of a baseline or a control."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from evalsvc.core.acting import Actor, digest
from evalsvc.refusal import Refusal
from runs.models import Claim

LONGEST_LEASE_SECONDS = 30  # Pull requests wait for it, so a dead holder's lease must end soon.


def take_claim(actor: Actor, *, work: str, runner: str = "") -> Claim:
    """Takes it, or renews it. Runners that share a token tell themselves apart by `runner`."""
    holder, now = digest(actor.token_id, runner), timezone.now()
    until = now + timedelta(seconds=min(settings.CLAIM_SECONDS, LONGEST_LEASE_SECONDS))
    with actor.writing(lock_team=True):
        actor.all(Claim).filter(Q(claimed_until__lte=now) | Q(work=work, holder=holder)).delete()
        if other := actor.all(Claim).filter(work=work).first():
            detail = f"A `try` of {other.created_by} is measuring this. Wait for it, or until its claim lapses."
            raise Refusal.conflict("already_claimed", detail)
        return Claim.objects.create(**actor.stamp, work=work, holder=holder, claimed_until=until)


def release_claim(actor: Actor, *, work: str, runner: str = "") -> None:
    with actor.writing():
        actor.all(Claim).filter(work=work, holder=digest(actor.token_id, runner)).delete()
