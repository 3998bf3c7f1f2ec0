"""Routes for plans."""

from dataclasses import asdict
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import NameField
from evalsvc.api.base.filters import BooleanFilter, CountFilter, NameFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.schema import schema_of
from evalsvc.api.base.serializers import StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.api.events import EventSerializer
from evalsvc.api.plan_requests import PlanCreateSerializer, PlanPreviewSerializer
from evalsvc.api.plan_serializers import (
    UNSTORED,
    BriefPlanSerializer,
    CapacityQuerySerializer,
    CheckQuerySerializer,
    DraftSerializer,
    ExportQuerySerializer,
    HistoryQuerySerializer,
    HistorySerializer,
    PlanSerializer,
    PowerQuerySerializer,
    VersionSerializer,
)
from evalsvc.contract.plans import Capacity, PlanCheck
from evalsvc.contract.trend import Trend
from evalsvc.core.models import Role
from planner.formats.exports import Export, export_plan
from planner.formats.plan import Done
from planner.models import Plan
from planner.plans.checking import check_plan
from planner.plans.drafting import draft_plan
from planner.plans.exporting import document_of
from planner.plans.freezing import archive_plan, freeze_plan
from runs.comparing.power import PowerInSetting, power_of, power_of_draft
from runs.models import Run
from runs.reports import history
from runs.reports.attempts_done import attempts_done
from runs.reports.capacity import capacity
from runs.reports.trend import PlanTrend


class TrendQuerySerializer(StrictSerializer):
    harness = NameField(required=False)


def download(
    plan: Plan,
    format: str,
    stage: int | None = None,
    missing_from: Run | None = None,
    from_start: bool = False,
    max_attempts: int | None = None,
    **options: str,
) -> HttpResponse:
    done = attempts_done(missing_from, plan) if missing_from else Done({}) if from_start else None
    return attachment(
        export_plan(document_of(plan), format, stage=stage, done=done, max_attempts=max_attempts, **options)
    )


def attachment(export: Export) -> HttpResponse:
    disposition = content_disposition_header(True, export.filename)
    return HttpResponse(export.content, content_type=export.media_type, headers={"Content-Disposition": disposition})


class PlanFilterSet(filters.FilterSet):
    name = NameFilter()
    version = CountFilter()
    fingerprint = NameFilter()
    snapshot = filters.UUIDFilter()
    ranking = filters.UUIDFilter()
    search = filters.UUIDFilter()
    prices_from = filters.UUIDFilter()
    archived = BooleanFilter("archived_at", "isnull", exclude=True)


class PlanViewSet(TeamViewSet):
    """Frozen task sets."""

    queryset = Plan.objects.prefetch_related("defects")
    serializer_class = PlanSerializer
    brief_serializer_class = BriefPlanSerializer
    filterset_class = PlanFilterSet
    deferred_in_lists = ("tasks", "stages", "response")

    @extend_schema(request=PlanCreateSerializer)
    @idempotent
    def create(self, request: Request) -> Response:
        """Freeze a plan. A name that exists gets its next version."""
        return self.respond(freeze_plan(self.actor, **self.validated_body(PlanCreateSerializer)), 201)

    @extend_schema(request=PlanPreviewSerializer, responses=DraftSerializer)
    @action(["POST"], detail=False, write_role=Role.VIEWER)
    def preview(self, request: Request) -> Response:
        """What freezing would give. Stores nothing."""
        fields = self.validated_body(PlanPreviewSerializer)
        effect = fields.pop("effect")
        draft = draft_plan(self.actor, **fields)
        plan = {name: value for name, value in PlanSerializer(draft.plan).data.items() if name not in UNSTORED}
        walk = draft.choice.walk
        expected = {
            "skipped": [vars(step) for step in walk.skipped] if walk else [],
            "ranges": draft.ranges and asdict(draft.ranges),
            "power": asdict(power_of_draft(self.actor, draft, effect)),
            "methods": draft.methods and asdict(draft.methods),
            "outlook": list(map(asdict, draft.outlook)),
        }
        return Response(plan | expected)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    @idempotent
    def archive(self, request: Request, id: str) -> Response:
        """Retire the plan. It stays visible."""
        self.refuse_body()
        return self.respond(archive_plan(self.actor, self.get_object()))

    @extend_schema(responses=HistorySerializer)
    @action(detail=True, query_serializer_class=HistoryQuerySerializer)
    def history(self, request: Request, id: str) -> Response:
        """Every version of the plan's name, and what happened to them, newest first."""
        name = self.get_object().name
        events = history.events_of(self.actor, name)
        if "kind" in self.query:
            events = events.filter(kind=self.query["kind"])
        entries = history.entries_for(self.paginate_queryset(events) or [])
        shown: Any = EventSerializer([entry.event for entry in entries], many=True).data
        page = self.get_paginated_response(
            [
                event | {"void": entry.void, "holm_p_value": entry.holm_p_value, "description": entry.description}
                for event, entry in zip(shown, entries, strict=True)
            ]
        )
        verdict = history.last_verdict(self.actor, name)
        versions = VersionSerializer(history.versions_of(self.actor, name), many=True).data
        return Response({"name": name, "versions": versions, "last_verdict": verdict and verdict.pk, **page.data})

    @extend_schema(responses={200: schema_of(Trend)})
    @action(detail=True, query_serializer_class=TrendQuerySerializer)
    def trend(self, request: Request, id: str) -> Response:
        """The baselines of every version of the plan's name over time, and the changes that were tried."""
        return Response(asdict(PlanTrend(self.actor, self.get_object().name, **self.query).whole()))

    @extend_schema(responses={200: schema_of(PlanCheck)})
    @action(detail=True, query_serializer_class=CheckQuerySerializer)
    def check(self, request: Request, id: str) -> Response:
        """How the plan's tasks fare in another ranking, as of a newer snapshot."""
        return Response(asdict(check_plan(self.get_object(), **self.query)))

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.ANY})
    @action(detail=True, query_serializer_class=ExportQuerySerializer)
    def export(self, request: Request, id: str) -> HttpResponse:
        """The plan as a file for a harness."""
        return download(self.get_object(), **self.query)

    @extend_schema(responses={200: schema_of(Capacity)})
    @action(detail=True, query_serializer_class=CapacityQuerySerializer)
    def capacity(self, request: Request, id: str) -> Response:
        """Comparisons a month, beside the number on the full suite."""
        return Response(asdict(capacity(self.actor, self.get_object(), **self.query)))

    @extend_schema(responses={200: schema_of(PowerInSetting)})
    @action(detail=True, query_serializer_class=PowerQuerySerializer)
    def power(self, request: Request, id: str) -> Response:
        """The chance to see that effect, the least effect that one run sees, and what 80% power takes."""
        return Response(asdict(power_of(self.actor, self.get_object(), **self.query)))
