"""Routes for harnesses, and the filters of whatever belongs to a plan in a harness."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import NameField
from evalsvc.api.base.filters import NameFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.serializers import OwnedSerializer, StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.core.acting import Actor
from runs.models import Harness
from runs.results.configurations import harness_named


def harnesses_called(actor: Actor, name_or_id: str) -> QuerySet[Harness]:
    named = Q(name=name_or_id)
    with suppress(ValueError):
        named |= Q(pk=UUID(name_or_id))
    return actor.all(Harness).filter(named)


class SettingFilterSet(filters.FilterSet):
    """Filters by plan, harness and configuration, which runs, baselines, comparisons and schedules all have."""

    plan = filters.UUIDFilter()
    plan_name = NameFilter("plan__name", help_text="Any version of the plan with this name.")
    harness = NameFilter(method="filter_harness", help_text="A name or an id.")
    configuration = NameFilter()

    def filter_harness(self, queryset: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
        return queryset.filter(harness__in=harnesses_called(self.request.auth, value))


class HarnessSerializer(OwnedSerializer):
    class Meta:
        model = Harness
        fields = ["name"]


class HarnessCreateSerializer(StrictSerializer):
    name = NameField()


class HarnessFilterSet(filters.FilterSet):
    name = NameFilter()


class HarnessViewSet(TeamViewSet):
    """The scaffolds in which the team runs its agents."""

    queryset = Harness.objects.all()
    serializer_class = HarnessSerializer
    filterset_class = HarnessFilterSet

    @extend_schema(request=HarnessCreateSerializer, responses={201: HarnessSerializer, 200: HarnessSerializer})
    @idempotent
    def create(self, request: Request) -> Response:
        """Never needed: a run or a schedule creates the harness that it names."""
        name = self.validated_body(HarnessCreateSerializer)["name"]
        with self.actor.writing():
            existed = self.get_queryset().filter(name=name).exists()
            harness = harness_named(self.actor, name)
        return self.respond(harness, 200 if existed else 201)
