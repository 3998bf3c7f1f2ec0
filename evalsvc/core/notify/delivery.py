"""Sends what is due, and schedules the next attempt of what fails."""

import asyncio
import logging
from dataclasses import asdict
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from evalsvc.core.models import Delivery
from evalsvc.core.notify.sending import Attempt, attempt

log = logging.getLogger(__name__)

BACKOFF_SECONDS = (5, 15, 60, 300, 1800, 2 * 3600, 6 * 3600, 16 * 3600, 24 * 3600)
BATCH = 50


def deliver_due() -> None:
    """A batch goes out at once, so that slow receivers hold the worker for one time limit, not for one each."""
    now = timezone.now()
    due = Delivery.objects.filter(Q(webhook=None) | Q(webhook__active=True), next_attempt_at__lte=now)
    # Moving the next attempt is the claim; if this worker dies, that attempt takes over.
    held_until = now + timedelta(seconds=settings.WEBHOOK_SECONDS + 30)
    batch = [
        delivery
        for delivery in due.select_related("webhook", "event__team").order_by("next_attempt_at")[:BATCH]
        if Delivery.objects.filter(pk=delivery.pk, next_attempt_at__lte=now).update(next_attempt_at=held_until)
    ]
    if batch:
        for delivery, outcome in zip(batch, asyncio.run(_attempt_all(batch)), strict=True):
            _log(delivery, outcome)


async def _attempt_all(batch: list[Delivery]) -> list[Attempt]:
    return await asyncio.gather(*map(attempt, batch))


def _log(delivery: Delivery, outcome: Attempt) -> None:
    now, earlier = timezone.now(), len(delivery.attempts)
    if outcome.error is None:
        status, next_attempt_at = Delivery.Status.DELIVERED, None
    elif earlier < len(BACKOFF_SECONDS):
        status, next_attempt_at = Delivery.Status.PENDING, now + timedelta(seconds=BACKOFF_SECONDS[earlier])
    else:
        status, next_attempt_at = Delivery.Status.FAILED, None
    attempts = [*delivery.attempts, {"at": now.isoformat(), **asdict(outcome)}]
    Delivery.objects.filter(pk=delivery.pk).update(status=status, next_attempt_at=next_attempt_at, attempts=attempts)
    log.info("Delivery %s is %s after attempt %d. %s", delivery.pk, status, len(attempts), outcome.error or "")
