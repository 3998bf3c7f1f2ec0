"""Routes for events, webhooks and their deliveries."""

from typing import Any, TypedDict

from rest_framework import serializers
from rest_framework.response import Response

from evalsvc.core.api.fields import Answer, Name, Request, shaped
from evalsvc.core.api.pages import PageQuery
from evalsvc.core.api.views import TeamViews, operation, parent_filter
from evalsvc.core.models import Delivery, Event, Role, Webhook
from evalsvc.core.notify.webhooks import change_webhook, create_webhook, delete_webhook


class EventAnswer(Answer):
    data = shaped(dict)  # type: ignore[assignment]

    class Meta:
        model = Event
        fields = ["kind", "subject", "plan_name", "detail"]


class EventQuery(PageQuery):
    kind = Name(required=False)
    subject = parent_filter()
    plan_name = Name(required=False)


class EventViews(TeamViews):
    """What happened in the team: who, when, what."""

    model = Event
    answer = EventAnswer
    filters = EventQuery


class WebhookAnswer(Answer):
    events = shaped(list[str])

    class Meta:
        model = Webhook
        fields = ["url", "active"]


class NewWebhookAnswer(WebhookAnswer):
    secret = serializers.CharField(help_text="Verifies the signature. Shown this once.")


class WebhookChange(Request):
    url = serializers.CharField(max_length=2000, required=False)
    events = serializers.ListField(
        child=serializers.ChoiceField(Webhook.KINDS), required=False, help_text="Empty is all."
    )
    active = serializers.BooleanField(required=False)


class NewWebhook(WebhookChange):
    url = serializers.CharField(max_length=2000)


class WebhookViews(TeamViews):
    """For owners, since a webhook's address is often a secret."""

    model = Webhook
    answer = WebhookAnswer
    read_role = write_role = Role.OWNER

    @operation({201: NewWebhookAnswer}, body=NewWebhook, idempotent=False)
    def create(self, **fields: Any) -> Response:
        webhook = create_webhook(self.actor, **fields)
        return self.show(webhook, 201, secret=webhook.secret)

    @operation({200: WebhookAnswer}, body=WebhookChange)
    def partial_update(self, **fields: Any) -> Response:
        return self.show(change_webhook(self.actor, self.object(), **fields))

    @operation({204: None})
    def destroy(self) -> Response:
        delete_webhook(self.actor, self.object())
        return Response(status=204)


class LoggedAttempt(TypedDict):
    at: str
    status_code: int | None
    error: str | None


class DeliveryAnswer(Answer):
    email = serializers.CharField()
    attempts = shaped(list[LoggedAttempt])

    class Meta:
        model = Delivery
        fields = ["event", "webhook", "status", "next_attempt_at"]


class DeliveryQuery(PageQuery):
    event = parent_filter()
    webhook = parent_filter()
    status = serializers.ChoiceField(Delivery.Status.values, required=False)


class DeliveryViews(TeamViews):
    """The log of webhooks and e-mails."""

    model = Delivery
    answer = DeliveryAnswer
    filters = DeliveryQuery
    read_role = Role.OWNER
