"""Routes for the re-baselines that schedules open."""

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import NameField, NullIfBlankField
from evalsvc.api.base.filters import ChoiceFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.serializers import OwnedSerializer, StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.api.harnesses import SettingFilterSet
from runs.baselines.rebaselines import claim_rebaseline, release_rebaseline
from runs.models import Rebaseline


class RebaselineSerializer(OwnedSerializer):
    state = serializers.ChoiceField(Rebaseline.STATES)
    harness = serializers.CharField(source="harness.name")
    configuration = NullIfBlankField()
    claimed_by = NullIfBlankField()

    class Meta:
        model = Rebaseline
        fields = ["schedule", "plan", "month", "due_at", "stage", "baseline", "claimed_until"]


class RunnerSerializer(StrictSerializer):
    runner = NameField(required=False, help_text="Tells apart the runners that share a token.")


class RebaselineFilterSet(SettingFilterSet):
    schedule = filters.UUIDFilter()
    baseline = filters.UUIDFilter()
    state = ChoiceFilter(Rebaseline.STATES, method="filter_state")

    def filter_state(self, queryset: QuerySet[Rebaseline], name: str, value: str) -> QuerySet[Rebaseline]:
        return queryset.filter(Rebaseline.in_state(value))


class RebaselineViewSet(TeamViewSet):
    """One for each schedule and month. A remeasured baseline closes it."""

    queryset = Rebaseline.objects.select_related("harness")
    serializer_class = RebaselineSerializer
    filterset_class = RebaselineFilterSet

    @extend_schema(request=RunnerSerializer)
    @action(["POST"], detail=True)
    @idempotent
    def claim(self, request: Request, id: str) -> Response:
        """Claim it until `claimed_until`. Post again to renew."""
        fields = self.validated_body(RunnerSerializer)
        return self.respond(claim_rebaseline(self.actor, self.get_object(), **fields))

    @extend_schema(request=RunnerSerializer)
    @action(["POST"], detail=True)
    @idempotent
    def release(self, request: Request, id: str) -> Response:
        """Give up the claim, so that another runner need not wait for it to lapse."""
        fields = self.validated_body(RunnerSerializer)
        return self.respond(release_rebaseline(self.actor, self.get_object(), **fields))
