"""Writes history, and queues each event for those who asked to hear of it."""

from typing import Any

from django.conf import settings

from evalsvc.celery import wake
from evalsvc.core.acting import Actor
from evalsvc.core.models import Delivery, Event, Member, Owned, Webhook

EMAILED = ("rebaseline.due", "baseline.drifted", "baseline.moved")


def record(
    kind: str, subject: Owned, detail: str, /, *, by: Actor | None, plan_name: str = "", **data: object
) -> Event:
    """Stores an event, with `data` as its JSON payload.

    Call it inside the act's transaction, so that an event exists exactly when its cause does.
    """
    event = Event.objects.create(
        team_id=subject.team_id,
        created_by=by.name if by else "",
        kind=kind,
        subject=subject.pk,
        plan_name=plan_name,
        detail=detail,
        data=data,
    )
    if kind in Webhook.KINDS:
        _queue_deliveries(event)
    return event


def _queue_deliveries(event: Event) -> None:
    webhooks = Webhook.objects.filter(team_id=event.team_id, active=True)
    targets: list[dict[str, Any]] = [{"webhook": webhook} for webhook in webhooks if webhook.hears(event)]
    if settings.EMAIL_ENABLED and event.kind in EMAILED:
        addresses = Member.objects.filter(team_id=event.team_id).exclude(email="").values_list("email", flat=True)
        targets += [{"email": address} for address in set(addresses)]
    if targets:
        Delivery.objects.bulk_create(Delivery(team_id=event.team_id, event=event, **target) for target in targets)
        wake_a_sender()


def wake_a_sender() -> None:
    wake("evalsvc.core.tasks.deliver")
