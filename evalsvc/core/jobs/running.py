"""A job as a worker sees it: claim it, hold the lease, end it once."""

import logging
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from multiprocessing.sharedctypes import RawValue
from time import monotonic
from typing import Any

from celery.exceptions import SoftTimeLimitExceeded
from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from evalsvc.core.jobs.queueing import end, wake_a_worker
from evalsvc.core.logs import logging_as
from evalsvc.core.models import Job
from evalsvc.refusal import Refusal

log = logging.getLogger(__name__)

RENEWAL_SECONDS = 0.25
WAITING = {"status": Job.Status.QUEUED, "claim": None, "lease_until": None, "started_at": None, "progress": 0}

# Shared memory, so that a worker's main process can tell its forked children that it is stopping.
stopping = RawValue("b", 0)


class Interrupted(Exception):
    """The job was cancelled, another worker has it, or this worker is stopping."""


class Claim:
    def __init__(self, kind: type[Job], id: Any) -> None:
        self.token = uuid.uuid4()
        self._row = kind._default_manager.filter(pk=id)
        self._began = self._renewed = monotonic()

    @property
    def held(self) -> QuerySet[Job]:
        return self._row.filter(status=Job.Status.RUNNING, claim=self.token)

    def take(self) -> Job | None:
        self._row.filter(status=Job.Status.QUEUED).update(
            status=Job.Status.RUNNING, claim=self.token, lease_until=_lease_end(), started_at=timezone.now(), progress=0
        )
        return self.held.first()

    def progress(self, share: float) -> None:
        """Cheap enough for an inner loop. Raises when the work must stop."""
        if monotonic() - self._renewed >= RENEWAL_SECONDS:
            self._renew(progress=min(max(share, 0.0), 0.99))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction for part of a result, which only the claim's holder can commit."""
        with transaction.atomic():
            self._renew()
            yield

    def _renew(self, **fields: Any) -> None:
        if monotonic() - self._began > settings.LIMITS.job_seconds:
            raise SoftTimeLimitExceeded
        if stopping.value or not self.held.update(lease_until=_lease_end(), **fields):
            raise Interrupted
        self._renewed = monotonic()


def run_next() -> None:
    """The oldest job of the teams with the fewest running, so that one team's queue does not hold up the others."""
    running: Counter[Any] = Counter()
    waiting = []
    for kind in Job.kinds():
        under_way = kind._default_manager.filter(status__in=Job.UNDER_WAY).order_by()
        for id, team, status in under_way.values_list("id", "team", "status"):
            if status == Job.Status.RUNNING:
                running[team] += 1
            else:
                waiting.append((team, id, kind))
    for _, id, kind in sorted(waiting, key=lambda job: (running[job[0]], job[1])):
        if run(kind, id):
            return


def run(kind: type[Job], id: Any) -> bool:
    """False if the job was not there to be claimed."""
    claim = Claim(kind, id)
    if stopping.value or not (job := claim.take()):
        return False
    with logging_as(f"job={id}"):
        log.info("Started the %s.", kind._meta.model_name)
        try:
            _perform(job, claim)
        except (OperationalError, InterfaceError) as error:
            log.warning("The database failed, so the job will start again when its lease ends: %s", error)
    return True


def _perform(job: Job, claim: Claim) -> None:
    try:
        result = import_string(job.performer)(job, claim)
        done = end(job, claim.held, Job.Status.DONE, progress=1.0, **result)
        log.info("Done." if done else "Done too late: the claim is gone.")
    except Interrupted:
        log.info("Interrupted.")
        if claim.held.update(**WAITING):
            wake_a_worker()
    except (OperationalError, InterfaceError):
        raise
    except Refusal as refusal:
        fail(job, claim.held, refusal)
    except SoftTimeLimitExceeded:
        fail(job, claim.held, time_limit())
    except Exception:  # a bug must end the job, or it would run again and again
        if not claim.held.exists():
            log.info("Interrupted.")  # a cancelled or purged job may have lost its rows
            return
        log.exception("Crashed.")
        detail = f"The service met a fault of its own. The operator will find it in the log under job={job.pk}."
        fail(job, claim.held, Refusal(500, "internal_error", detail))


def fail(job: Job, still: QuerySet[Job], refusal: Refusal) -> None:
    if end(job, still, Job.Status.FAILED, error=refusal.as_json()):
        log.info("The %s %s failed: %s.", job._meta.model_name, job.pk, refusal.code)


def time_limit() -> Refusal:
    detail = (
        f"The job passed its limit of {settings.LIMITS.job_seconds} s (EVALSVC_MAX_JOB_SECONDS). Ask for less work."
    )
    return Refusal.impossible("time_limit", detail)


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)
