"""Routes for schedules and re-baselines."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.response import Response

from evalsvc.core.api.fields import Answer, Name, Reference, Request, Text
from evalsvc.core.api.views import operation, parent_filter, subroute
from planner.models import Plan
from runs.api.targets import TargetQuery, TargetViews
from runs.models import Rebaseline, Schedule
from runs.rebaselining.closing import claim_rebaseline, release_rebaseline
from runs.rebaselining.schedules import change_schedule, create_schedule


class ScheduleChange(Request):
    plan = Reference(Plan, required=False)
    harness = Name(required=False)
    configuration = Name(required=False, allow_null=True, help_text="The plan's by default.")
    day_of_month = serializers.IntegerField(min_value=1, max_value=31, required=False, help_text="1 by default.")
    time = serializers.TimeField(required=False, input_formats=["%H:%M", "%H:%M:%S"], help_text="00:00 by default.")
    timezone = Name(required=False, help_text="An IANA name; UTC by default.")
    active = serializers.BooleanField(required=False)


class NewSchedule(ScheduleChange):
    plan = Reference(Plan)
    harness = Name()


class ScheduleAnswer(Answer):
    harness = serializers.CharField(source="harness.name")
    configuration = Text()
    time = serializers.CharField(help_text="In the schedule's time zone.")

    class Meta:
        model = Schedule
        fields = ["plan", "day_of_month", "timezone", "active", "next_due_at"]


class ScheduleQuery(TargetQuery):
    active = serializers.BooleanField(required=False)


class ScheduleViews(TargetViews):
    """When a plan's baseline is to be measured again."""

    model = Schedule
    answer = ScheduleAnswer
    filters = ScheduleQuery

    @operation({201: ScheduleAnswer}, body=NewSchedule)
    def create(self, **fields: Any) -> Response:
        return self.show(create_schedule(self.actor, **fields), 201)

    @operation({200: ScheduleAnswer}, body=ScheduleChange)
    def partial_update(self, **fields: Any) -> Response:
        return self.show(change_schedule(self.actor, self.object(), **fields))


class RebaselineAnswer(Answer):
    state = serializers.ChoiceField(Rebaseline.STATES)
    harness = serializers.CharField(source="harness.name")
    configuration = Text()
    claimed_by = Text()

    class Meta:
        model = Rebaseline
        fields = ["schedule", "plan", "month", "due_at", "baseline", "claimed_until"]


class RebaselineQuery(TargetQuery):
    schedule = parent_filter()
    baseline = parent_filter()
    state = serializers.ChoiceField(Rebaseline.STATES, required=False)


class Runner(Request):
    runner = Name(required=False, help_text="Tells apart the runners that share a token.")


class RebaselineViews(TargetViews):
    """One for each schedule and month. A remeasured baseline closes it."""

    model = Rebaseline
    answer = RebaselineAnswer
    filters = RebaselineQuery

    def narrow(self, objects: QuerySet[Any], **lookups: Any) -> QuerySet[Any]:
        if state := lookups.pop("state", None):
            objects = objects.filter(Rebaseline.in_state(state))
        return super().narrow(objects, **lookups)

    @subroute("POST")
    @operation({200: RebaselineAnswer}, body=Runner)
    def claim(self, **fields: Any) -> Response:
        """Claim it until `claimed_until`. Post again to renew."""
        return self.show(claim_rebaseline(self.actor, self.object(), **fields))

    @subroute("POST")
    @operation({200: RebaselineAnswer}, body=Runner)
    def release(self, **fields: Any) -> Response:
        """Give up the claim, so that another runner need not wait for it to lapse."""
        return self.show(release_rebaseline(self.actor, self.object(), **fields))
