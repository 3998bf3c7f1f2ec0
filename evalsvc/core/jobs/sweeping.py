"""Recovers the jobs whose message was lost or whose worker died."""

from datetime import timedelta

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from evalsvc.celery import JOBS
from evalsvc.core.jobs.queueing import send
from evalsvc.core.jobs.running import fail, time_limit
from evalsvc.core.models import Heartbeat, Job
from evalsvc.refusal import Refusal

MOST_EXPIRED_CLAIMS = 3


def sweep_jobs() -> None:
    for kind in Job.kinds():
        _release_expired(kind)
        _resend_waiting(kind)


def expire_everything() -> None:
    """For a start after which no earlier worker or message can exist."""
    past = timezone.now() - timedelta(days=1)
    Heartbeat.objects.all().delete()
    for kind in Job.kinds():
        kind._default_manager.filter(status=Job.Status.QUEUED).update(sent_at=past)
        kind._default_manager.filter(status=Job.Status.RUNNING).update(lease_until=past)


def a_worker_is_alive() -> bool:
    """A worker too busy to answer a ping shows itself by its lease."""
    recently = timezone.now() - timedelta(seconds=max(30, 3 * settings.SWEEP_SECONDS))
    return Heartbeat.objects.filter(queue=JOBS, seen_at__gt=recently).exists() or any(
        kind._default_manager.filter(status=Job.Status.RUNNING, lease_until__gt=timezone.now()).exists()
        for kind in Job.kinds()
    )


def _release_expired(kind: type[Job]) -> None:
    expired = kind._default_manager.filter(status=Job.Status.RUNNING, lease_until__lt=timezone.now())
    for job in expired:
        assert job.lease_until and job.started_at
        still = expired.filter(pk=job.pk, claim=job.claim)
        if (
            job.lease_until - job.started_at
        ).total_seconds() > settings.LIMITS.job_seconds + settings.JOB_LEASE_SECONDS:
            fail(job, still, time_limit())
        elif job.expired_claims + 1 >= MOST_EXPIRED_CLAIMS:
            detail = "Three workers in turn were lost during this job; it may need more memory than they have."
            fail(job, still, Refusal(500, "worker_lost", detail))
        elif still.update(
            status=Job.Status.QUEUED, claim=None, lease_until=None, expired_claims=F("expired_claims") + 1
        ):
            send(kind, job.pk)


def _resend_waiting(kind: type[Job]) -> None:
    now = timezone.now()
    stale = now - timedelta(seconds=2 * settings.SWEEP_SECONDS)
    waiting = kind._default_manager.filter(status=Job.Status.QUEUED, sent_at__lt=stale)
    for id in waiting.order_by("id").values_list("id", flat=True):
        if waiting.filter(pk=id).update(sent_at=now):
            send(kind, id)
