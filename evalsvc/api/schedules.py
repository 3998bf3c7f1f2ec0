"""Routes for schedules."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import NameField, NullIfBlankField, TeamObjectField, TypedJSONField
from evalsvc.api.base.filters import BooleanFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.serializers import OwnedSerializer, StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.api.harnesses import SettingFilterSet
from evalsvc.contract.notice import Notice
from planner.models import Plan
from runs.baselines.schedules import change_schedule, create_schedule, schedule_notices
from runs.models import Schedule


class ScheduleUpdateSerializer(StrictSerializer):
    plan = TeamObjectField(Plan, required=False)
    harness = NameField(required=False)
    configuration = NameField(required=False, allow_null=True, help_text="The plan's by default.")
    day_of_month = serializers.IntegerField(min_value=1, max_value=31, required=False, help_text="1 by default.")
    time = serializers.TimeField(required=False, input_formats=["%H:%M", "%H:%M:%S"], help_text="00:00 by default.")
    timezone = NameField(required=False, help_text="An IANA name; UTC by default.")
    active = serializers.BooleanField(required=False)


class ScheduleCreateSerializer(ScheduleUpdateSerializer):
    plan = TeamObjectField(Plan)
    harness = NameField()


class ScheduleSerializer(OwnedSerializer):
    harness = serializers.CharField(source="harness.name")
    configuration = NullIfBlankField()
    time = serializers.CharField(help_text="In the schedule's time zone.")

    class Meta:
        model = Schedule
        fields = ["plan", "day_of_month", "timezone", "active", "next_due_at"]


class ScheduleWithWarningsSerializer(ScheduleSerializer):
    warnings = TypedJSONField(list[Notice])


class ScheduleFilterSet(SettingFilterSet):
    active = BooleanFilter()


class ScheduleViewSet(TeamViewSet):
    """When a plan's baseline is to be measured again."""

    queryset = Schedule.objects.select_related("harness")
    serializer_class = ScheduleSerializer
    filterset_class = ScheduleFilterSet

    @extend_schema(request=ScheduleCreateSerializer, responses={201: ScheduleWithWarningsSerializer})
    @idempotent
    def create(self, request: Request) -> Response:
        return self._with_warnings(create_schedule(self.actor, **self.validated_body(ScheduleCreateSerializer)), 201)

    @extend_schema(request=ScheduleUpdateSerializer, responses=ScheduleWithWarningsSerializer)
    def partial_update(self, request: Request, id: str) -> Response:
        changes = self.validated_body(ScheduleUpdateSerializer)
        return self._with_warnings(change_schedule(self.actor, self.get_object(), **changes))

    def _with_warnings(self, schedule: Schedule, status: int = 200) -> Response:
        setting: dict[str, Any] = {
            "plan": schedule.plan,
            "harness": schedule.harness.name,
            "configuration": schedule.configuration,
        }
        notices = schedule_notices(self.actor, **setting, besides=schedule) if schedule.active else []
        return Response({**self.get_serializer(schedule).data, "warnings": list(map(asdict, notices))}, status)
