"""Routes for what `try` commands share: a candidate's spend, and claims on measuring."""

from typing import get_args

from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import CountField, MoneyField, NameField, TeamObjectField
from evalsvc.api.base.filters import NameFilter
from evalsvc.api.base.serializers import OwnedSerializer, StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.api.rebaselines import RunnerSerializer
from evalsvc.contract.runs import Role
from runs.baselines.claims import release_claim, take_claim
from runs.models import Charge, Claim, Run
from runs.results.charges import record_charge


class ChargeCreateSerializer(StrictSerializer):
    candidate = NameField()
    call = NameField()
    role = serializers.ChoiceField(get_args(Role))
    run = TeamObjectField(Run, required=False)
    usd = MoneyField()
    attempts = CountField(0)
    stored = CountField(0, default=0)


class ChargeSerializer(OwnedSerializer):
    class Meta:
        model = Charge
        fields = ["candidate", "call", "role", "run", "usd", "attempts", "stored"]


class ChargeFilterSet(filters.FilterSet):
    candidate = NameFilter()
    run = filters.UUIDFilter()


class ChargeViewSet(TeamViewSet):
    """What each call of a team's command cost. A candidate's charges add up to its spend."""

    queryset = Charge.objects.all()
    serializer_class = ChargeSerializer
    filterset_class = ChargeFilterSet

    @extend_schema(request=ChargeCreateSerializer)
    def create(self, request: Request) -> Response:
        """Sending a call again replaces its figures, so this needs no idempotency key."""
        return self.respond(record_charge(self.actor, **self.validated_body(ChargeCreateSerializer)), 201)


class ClaimCreateSerializer(RunnerSerializer):
    work = NameField(help_text="It names what is measured.")


class ClaimSerializer(OwnedSerializer):
    class Meta:
        model = Claim
        fields = ["work", "claimed_until"]


class ClaimFilterSet(filters.FilterSet):
    work = NameFilter()


class ClaimViewSet(TeamViewSet):
    """Leases on the measuring of a baseline or a control."""

    queryset = Claim.objects.all()
    serializer_class = ClaimSerializer
    filterset_class = ClaimFilterSet

    @extend_schema(request=ClaimCreateSerializer)
    def create(self, request: Request) -> Response:
        """Claim it until `claimed_until`. Post again to renew."""
        return self.respond(take_claim(self.actor, **self.validated_body(ClaimCreateSerializer)), 201)

    @extend_schema(request=ClaimCreateSerializer, responses={204: None})
    @action(["POST"], detail=False)
    def release(self, request: Request) -> Response:
        """Give up the claim, so that the others need not wait for it to lapse."""
        release_claim(self.actor, **self.validated_body(ClaimCreateSerializer))
        return Response(status=204)
