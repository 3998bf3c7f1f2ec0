"""Celery's entry points. Each takes ids and calls the function that does the work."""

from datetime import timedelta
from typing import Any

from celery import signals
from django.apps import apps
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from evalsvc.celery import JOBS, app, wake
from evalsvc.core.jobs import running
from evalsvc.core.jobs.sweeping import sweep_jobs
from evalsvc.core.models import FailedLogin, Heartbeat, Receipt
from evalsvc.core.notify.delivery import deliver_due
from evalsvc.core.throttle import LOGIN_WINDOW

RECEIPT_LIFE = timedelta(days=30)


@app.task(soft_time_limit=settings.LIMITS.job_seconds, time_limit=settings.LIMITS.job_seconds + 60)
def run_job(kind: str, id: str) -> None:
    running.run(apps.get_model(kind), id)


@app.task
def sweep() -> None:
    sweep_jobs()
    wake(ping.name, queue=JOBS)


@app.task
def ping() -> None:
    Heartbeat.objects.update_or_create(queue=JOBS, defaults={"seen_at": timezone.now()})


@app.task
def deliver() -> None:
    deliver_due()


@app.task
def forget() -> None:
    Receipt.objects.filter(created_at__lt=timezone.now() - RECEIPT_LIFE).delete()
    FailedLogin.objects.filter(created_at__lt=timezone.now() - LOGIN_WINDOW).delete()
    SessionStore.clear_expired()


@signals.worker_ready.connect
def _sweep_at_start(**_: Any) -> None:
    running.stopping.value = 0
    wake(sweep.name)


@signals.worker_shutting_down.connect
def _hand_jobs_back(**_: Any) -> None:
    running.stopping.value = 1
