"""Routes for screens."""

from dataclasses import asdict
from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import (
    CountField,
    NameField,
    NameListField,
    NullIfBlankField,
    TeamObjectField,
    TypedJSONField,
)
from evalsvc.api.base.filters import ChoiceFilter, NameFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.schema import schema_of
from evalsvc.api.base.serializers import OwnedSerializer, StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.api.harnesses import SettingFilterSet
from evalsvc.api.plan_serializers import FormatQuerySerializer
from evalsvc.api.plans import attachment
from evalsvc.api.runs import ResultsField
from evalsvc.contract.result import FIELDS
from evalsvc.contract.screen import FEWEST_CHANGES, MOST_CHANGES, Call, Effect, ScreenPreview, ScreenResult
from evalsvc.core.models import Role
from planner.formats.exports import export_plan
from planner.models import Plan
from runs.models import Comparison, Screen
from runs.screens.acts import add_results, create_screen, preview_screen, set_comparison, skip_missing
from runs.screens.replaying import calls_of, document_for, progress_of, remaining_in, results_of


class ScreenPreviewSerializer(StrictSerializer):
    plan = TeamObjectField(Plan)
    harness = NameField(help_text="A name, created on first use.")
    configuration = NameField(required=False, allow_null=True)
    changes = serializers.ListField(child=NameField(), min_length=FEWEST_CHANGES, max_length=MOST_CHANGES)
    repeat = CountField(required=False, help_text="It multiplies the pairs.")
    seed = serializers.IntegerField(required=False, min_value=0, max_value=2**53)


class ScreenCreateSerializer(ScreenPreviewSerializer):
    name = NameField(required=False)
    key = NameField(required=False, help_text="If a screen has it already, that one is the answer.")
    base = NameField(required=False, help_text="The commit that the changes were made on.")


class ScreenResultsSerializer(StrictSerializer):
    changes = NameListField(default=list, help_text="Those that were on.")
    results = ResultsField()
    errors_as_zero = NameListField(required=False, help_text="Types of error that count as a score of 0.")
    ignore_other_tasks = serializers.BooleanField(default=False)


class ScreenUpdateSerializer(StrictSerializer):
    comparison = TeamObjectField(Comparison, help_text="The verdict on its bundle, from fresh runs.")


class CallQuerySerializer(FormatQuerySerializer):
    changes = NameListField(default=list, help_text="Those that are on. Repeat it for each.")


class BriefScreenSerializer(OwnedSerializer):
    harness = serializers.CharField(source="harness.name")
    configuration = NullIfBlankField()
    base = NullIfBlankField()
    step = serializers.IntegerField(source="progress.step")
    changes = TypedJSONField(list[Effect])
    bundle = TypedJSONField(list[str])
    decision = serializers.CharField(allow_null=True, help_text="That of its `comparison`.")
    summary = serializers.CharField()

    class Meta:
        model = Screen
        fields = ["name", "plan", "status", "repeat", "seed", "pairs", "cost_usd", "comparison"]


class ScreenSerializer(BriefScreenSerializer):
    """A screen with its results, and what it needs next."""

    calls = TypedJSONField(list[Call], help_text="What each combination needs at this step, in the order to run them.")
    remaining = TypedJSONField(dict[str, int], help_text="The attempts of each task, over all steps.")
    results = TypedJSONField(list[ScreenResult])

    def to_representation(self, screen: Any) -> dict[str, Any]:
        progress = progress_of(screen)
        screen.calls, screen.remaining = list(map(asdict, calls_of(progress))), remaining_in(progress)
        screen.results = [dict.fromkeys(FIELDS) | each | {"counted": "score" in each} for each in results_of(screen)]
        return super().to_representation(screen)


class ScreenFilterSet(SettingFilterSet):
    name = NameFilter()
    key = NameFilter()
    status = ChoiceFilter(Screen.Status.values)


class ScreenViewSet(TeamViewSet):
    """Many changes, judged at once on pairs of attempts."""

    queryset = Screen.objects.select_related("harness", "comparison").defer("comparison__tasks")
    serializer_class = ScreenSerializer
    brief_serializer_class = BriefScreenSerializer
    deferred_in_lists = ("design",)
    filterset_class = ScreenFilterSet

    @extend_schema(request=ScreenCreateSerializer)
    @idempotent
    def create(self, request: Request) -> Response:
        return self.respond(create_screen(self.actor, **self.validated_body(ScreenCreateSerializer)), 201)

    @extend_schema(request=ScreenUpdateSerializer)
    def partial_update(self, request: Request, id: str) -> Response:
        fields = self.validated_body(ScreenUpdateSerializer)
        return self.respond(set_comparison(self.actor, self.get_object(), **fields))

    @extend_schema(request=ScreenPreviewSerializer, responses={200: schema_of(ScreenPreview)})
    @action(["POST"], detail=False, write_role=Role.VIEWER)
    def preview(self, request: Request) -> Response:
        """Its calls, its price and the effect that it can see. Nothing is stored."""
        return Response(asdict(preview_screen(self.actor, **self.validated_body(ScreenPreviewSerializer))))

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.ANY})
    @action(detail=True, query_serializer_class=CallQuerySerializer)
    def export(self, request: Request, id: str) -> HttpResponse:
        """What one combination needs now, as a file for a harness."""
        query = self.query
        plan = document_for(self.get_object(), query.pop("changes"), query.pop("max_attempts", None))
        return attachment(export_plan(plan, **query))

    @extend_schema(request=ScreenResultsSerializer)
    @action(["POST"], detail=True)
    @idempotent
    def results(self, request: Request, id: str) -> Response:
        """Add one combination's results. The last of a step brings the early look, or the effects."""
        fields = self.validated_body(ScreenResultsSerializer)
        return self.respond(add_results(self.actor, self.get_object(), **fields))

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    @idempotent
    def skip(self, request: Request, id: str) -> Response:
        """End the step without the attempts that it lacks. Only whole pairs count."""
        self.refuse_body()
        return self.respond(skip_missing(self.actor, self.get_object()))
