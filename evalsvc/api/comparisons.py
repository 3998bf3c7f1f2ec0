"""Routes for comparisons."""

from dataclasses import asdict
from typing import Any, get_args
from uuid import UUID

from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from evalsvc.api.base.fields import NullIfBlankField, TeamObjectField, TypedJSONField
from evalsvc.api.base.filters import BooleanFilter, NameFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.pagination import KeysetPagination, PositionPageSerializer
from evalsvc.api.base.schema import schema_of
from evalsvc.api.base.serializers import OwnedSerializer, StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.api.baselines import ArmField, RunIdsField, prefetch_run_ids
from evalsvc.api.harnesses import SettingFilterSet
from evalsvc.contract.conditions import ACCEPTABLE
from evalsvc.contract.control import EarlierVersion
from evalsvc.contract.explanation import Direction, GroupChange, MetricChange, TaskAttempts, moved
from evalsvc.contract.notice import Notice
from evalsvc.contract.stored_verdict import ErrorsByArm
from evalsvc.contract.verdict import Verdict
from runs.comparing.comparisons import compare
from runs.comparing.explaining import with_attempts
from runs.models import Comparison
from runs.models.verdicts import with_holm

VERDICT = Verdict.__annotations__


class ComparisonCreateSerializer(StrictSerializer):
    candidate = ArmField()
    baseline = ArmField(required=False, allow_null=True, help_text="By default, the runs of the current baseline.")
    accept = serializers.ListField(child=serializers.ChoiceField(ACCEPTABLE), required=False)
    confirms = TeamObjectField(Comparison, required=False, help_text="A comparison whose next step is `confirm`.")
    control = ArmField(required=False, help_text="Fresh runs of the candidate's base, which say whose a finding is.")
    await_control = serializers.BooleanField(
        required=False, help_text="A finding gives `continue`, until a control comes."
    )


class BriefComparisonSerializer(OwnedSerializer):
    harness = serializers.CharField(source="harness.name")
    configuration = NullIfBlankField()
    candidate = RunIdsField()
    baseline = RunIdsField()
    accept = TypedJSONField(list[str])
    decision = TypedJSONField(VERDICT["decision"])
    score = TypedJSONField(VERDICT["score"])
    cost = TypedJSONField(VERDICT["cost"])
    broken = TypedJSONField(VERDICT["broken"])
    look = TypedJSONField(VERDICT["look"])
    next_step = TypedJSONField(VERDICT["next_step"])
    scope = TypedJSONField(VERDICT["scope"])
    progress = TypedJSONField(VERDICT["progress"])
    control = TypedJSONField(VERDICT["control"])
    earlier_versions = TypedJSONField(list[EarlierVersion], help_text="Other code that had the candidate's label.")
    holm_p_value = serializers.FloatField(allow_null=True, help_text="Allowing for the other candidates so far.")
    doubts = TypedJSONField(list[str], source="verdict.doubts", help_text="Why the verdict could be wrong.")
    errors = TypedJSONField(ErrorsByArm)  # type: ignore[assignment]
    warnings = TypedJSONField(list[Notice])

    class Meta:
        model = Comparison
        fields = [
            "plan",
            "against",
            "confirms",
            "void",
            "headline",
            "summary",
            "p_value",
            "baseline_age_days",
            "stage",
            "candidate_name",
            "baseline_name",
        ]


class ComparisonSerializer(BriefComparisonSerializer):
    tasks = TypedJSONField(VERDICT["tasks"])
    metrics = TypedJSONField(list[MetricChange])
    groups = TypedJSONField(list[GroupChange])
    fall_links = TypedJSONField(dict[str, str], help_text="For the largest falls, the worst attempt's link.")


class TaskQuerySerializer(PositionPageSerializer):
    change = serializers.ChoiceField(get_args(Direction), required=False, help_text="Of the task's raw score.")


def _holding(arm: str, run: UUID) -> Q:
    return Q(pk__in=Comparison.objects.filter(**{arm: run}))


class ComparisonFilterSet(SettingFilterSet):
    run = filters.UUIDFilter(method="filter_run", help_text="In either arm.")
    candidate = filters.UUIDFilter()
    baseline = filters.UUIDFilter(method="filter_baseline", help_text="A run of the baseline arm, or a baseline.")
    decision = NameFilter()
    void = BooleanFilter()

    def filter_run(self, queryset: QuerySet[Comparison], name: str, value: UUID) -> QuerySet[Comparison]:
        return queryset.filter(_holding("candidate", value) | _holding("baseline", value))

    def filter_baseline(self, queryset: QuerySet[Comparison], name: str, value: UUID) -> QuerySet[Comparison]:
        return queryset.filter(_holding("baseline", value) | Q(against=value))


class ComparisonViewSet(TeamViewSet):
    """Verdicts."""

    queryset = Comparison.objects.select_related("harness")
    serializer_class = ComparisonSerializer
    brief_serializer_class = BriefComparisonSerializer
    filterset_class = ComparisonFilterSet
    deferred_in_lists = ("tasks",)

    def get_queryset(self) -> QuerySet[Comparison]:
        return super().get_queryset().prefetch_related(*prefetch_run_ids("candidate", "baseline"))

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return with_holm(super().paginate_queryset(queryset) or ())

    @extend_schema(request=ComparisonCreateSerializer)
    @idempotent
    def create(self, request: Request) -> Response:
        return self.respond(compare(self.actor, **self.validated_body(ComparisonCreateSerializer)), 201)

    @extend_schema(responses={200: KeysetPagination().get_paginated_response_schema(schema_of(list[TaskAttempts]))})
    @action(detail=True, query_serializer_class=TaskQuerySerializer)
    def tasks(self, request: Request, id: str) -> Response:
        """Each task with its attempts. With `change`, those that moved the score most come first."""
        comparison, start = self.get_object(), self.query.get("cursor", 0)
        tasks, end = comparison.verdict.tasks, start + self.query["page_size"]
        if "change" in self.query:
            tasks = moved(tasks, self.query["change"])
        next = replace_query_param(request.build_absolute_uri(), "cursor", end) if end < len(tasks) else None
        return Response({"results": list(map(asdict, with_attempts(comparison, tasks[start:end]))), "next": next})
