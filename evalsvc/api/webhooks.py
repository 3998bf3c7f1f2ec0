"""Routes for webhooks, and for the log of what was delivered."""

from typing import TypedDict

from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import TypedJSONField
from evalsvc.api.base.filters import ChoiceFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.serializers import OwnedSerializer, StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.core.models import Delivery, Role, Webhook
from evalsvc.core.notify.webhooks import (
    change_webhook,
    create_webhook,
    delete_webhook,
    resend_delivery,
    send_test,
    with_failing,
)


class LoggedAttempt(TypedDict):
    at: str
    status_code: int | None
    error: str | None


class DeliverySerializer(OwnedSerializer):
    email = serializers.CharField()
    attempts = TypedJSONField(list[LoggedAttempt])

    class Meta:
        model = Delivery
        fields = ["event", "webhook", "status", "next_attempt_at"]


class WebhookSerializer(OwnedSerializer):
    events = TypedJSONField(list[str])
    failing = serializers.BooleanField(help_text="The newest delivery that was attempted has not got through.")

    class Meta:
        model = Webhook
        fields = ["url", "format", "active"]


class WebhookWithSecretSerializer(WebhookSerializer):
    secret = serializers.CharField(help_text="Verifies the signature. Shown this once.")


class WebhookUpdateSerializer(StrictSerializer):
    url = serializers.CharField(max_length=2000, required=False)
    format = serializers.ChoiceField(
        Webhook.Format.choices,
        required=False,
        help_text="By default slack for Slack's hosts, or else standard.",
    )
    events = serializers.ListField(
        child=serializers.ChoiceField(Webhook.KINDS), required=False, help_text="Empty is all."
    )
    active = serializers.BooleanField(required=False)


class WebhookCreateSerializer(WebhookUpdateSerializer):
    url = serializers.CharField(max_length=2000)


class WebhookViewSet(TeamViewSet):
    """For owners, since a webhook's address is often a secret."""

    queryset = with_failing(Webhook.objects.all())
    serializer_class = WebhookSerializer
    read_role = write_role = Role.OWNER

    @extend_schema(request=WebhookCreateSerializer, responses={201: WebhookWithSecretSerializer})
    def create(self, request: Request) -> Response:
        webhook = create_webhook(self.actor, **self.validated_body(WebhookCreateSerializer))
        return Response(WebhookWithSecretSerializer(self.get_queryset().get(pk=webhook.pk)).data, 201)

    @extend_schema(request=WebhookUpdateSerializer)
    def partial_update(self, request: Request, id: str) -> Response:
        changes = self.validated_body(WebhookUpdateSerializer)
        change_webhook(self.actor, self.get_object(), **changes)
        return self.respond(self.get_object())

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(["POST"], detail=True)
    @idempotent
    def test(self, request: Request, id: str) -> Response:
        """Queue a `webhook.test` event for this webhook alone."""
        self.refuse_body()
        return Response(DeliverySerializer(send_test(self.actor, self.get_object())).data, 202)

    def destroy(self, request: Request, id: str) -> Response:
        self.refuse_body()
        delete_webhook(self.actor, self.get_object())
        return Response(status=204)


class DeliveryFilterSet(filters.FilterSet):
    event = filters.UUIDFilter()
    webhook = filters.UUIDFilter()
    status = ChoiceFilter(Delivery.Status.values)


class DeliveryViewSet(TeamViewSet):
    """The log of webhooks and e-mails."""

    queryset = Delivery.objects.all()
    serializer_class = DeliverySerializer
    filterset_class = DeliveryFilterSet
    read_role = write_role = Role.OWNER

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(["POST"], detail=True)
    @idempotent
    def resend(self, request: Request, id: str) -> Response:
        """Attempt a pending delivery at once, or queue a new delivery of the same event."""
        self.refuse_body()
        return self.respond(resend_delivery(self.actor, self.get_object()), 202)
