"""Routes for baselines."""

from collections.abc import Sequence
from typing import Any, get_args

from django.conf import settings
from django.db.models import Prefetch, QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import (
    NameField,
    NullIfBlankField,
    ProseField,
    TeamObjectField,
    TypedJSONField,
)
from evalsvc.api.base.filters import BooleanFilter, ChoiceFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.serializers import OwnedSerializer, StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.api.harnesses import SettingFilterSet
from evalsvc.api.runs import RanAtField
from evalsvc.contract.control import MOST_COMMITS, Commit, Move
from evalsvc.contract.notice import Notice
from evalsvc.contract.verdict import Decision, Drift
from planner.models import Plan
from runs.baselines.setting import prices_of, set_baseline
from runs.models import Baseline, Comparison, Harness, Run
from runs.models.standing import current_baseline, with_currency
from runs.results.configurations import configuration_for


class ArmField(serializers.ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=TeamObjectField(Run), allow_empty=False, **options)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, list):  # before each id costs a query
            settings.LIMITS.check("arm_runs", len(data), "runs in an arm")
        return super().to_internal_value(data)


@extend_schema_field({"type": "array", "items": {"type": "string", "format": "uuid"}})
class RunIdsField(serializers.ReadOnlyField):
    def to_representation(self, value: Any) -> Sequence[str]:
        return sorted(str(run.pk) for run in value.all())


def prefetch_run_ids(*arms: str) -> list[Any]:
    return [Prefetch(arm, Run.objects.only("id")) for arm in arms]


class PricesFromField(TeamObjectField):
    """A baseline's id, resolved to the prices that it paid."""

    def __init__(self, **options: Any) -> None:
        usual = {"required": False, "allow_null": True, "help_text": "A baseline whose real costs to use."}
        super().__init__(Baseline, **usual | options)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        baseline = super().run_validation(data)
        return baseline and prices_of(baseline)


class CommitSerializer(StrictSerializer):
    commit = NameField()
    subject = ProseField(required=False, allow_blank=True)
    decision = serializers.ChoiceField(get_args(Decision), required=False)
    comparison = serializers.UUIDField(required=False)

    def validate(self, fields: dict[str, Any]) -> Commit:
        return Commit(**{name: str(value) for name, value in fields.items()})


class BaselineCreateSerializer(StrictSerializer):
    runs = ArmField()
    reason = serializers.ChoiceField(Baseline.Reason.values, default=Baseline.Reason.ADOPTED.value)
    replaces = TeamObjectField(Baseline, required=False, help_text="For an upgrade, the old configuration's baseline.")
    ran_at = RanAtField(required=False, help_text="By default its last run's. One in the past only joins the history.")
    if_current = NameField(required=False, help_text="Set it only while this baseline is current, or `none` is.")
    comparison = TeamObjectField(Comparison, required=False, help_text="moved: the one whose control these runs are.")
    recheck = ArmField(required=False, help_text="moved: fresh runs of the old baseline's commit.")
    commits = serializers.ListField(
        child=CommitSerializer(), max_length=MOST_COMMITS, required=False, help_text="moved: the commits between."
    )


class BaselineSerializer(OwnedSerializer):
    harness = serializers.CharField(source="harness.name")
    configuration = NullIfBlankField()
    runs = RunIdsField()
    current = serializers.BooleanField()
    stage_covered = serializers.IntegerField(source="stage", allow_null=True, help_text="The same as `stage`.")
    score_interval = TypedJSONField(tuple[float, float] | None)
    code = NullIfBlankField()
    commit = NullIfBlankField()
    command = NullIfBlankField()
    move = TypedJSONField(Move | None)
    drift = TypedJSONField(Drift | None)
    warnings = TypedJSONField(list[Notice])

    class Meta:
        model = Baseline
        fields = [
            "plan",
            "reason",
            "void",
            "replaces",
            "ran_at",
            "stage",
            "score",
            "predicted_full_score",
            "published_score",
            "harness_gap",
            "cost_usd",
            "cost_ratio",
        ]


class BriefBaselineSerializer(BaselineSerializer):
    def to_representation(self, instance: Baseline) -> dict[str, Any]:
        shown = super().to_representation(instance)
        return shown | {
            "drift": shown["drift"] and {name: part for name, part in shown["drift"].items() if name != "tasks"}
        }


class DefaultBaselineQuerySerializer(StrictSerializer):
    plan = TeamObjectField(Plan)
    harness = NameField()
    configuration = NameField(required=False, help_text="By default, the current baseline's or else the plan's.")


class DefaultBaselineSerializer(serializers.Serializer[Any]):
    configuration = NullIfBlankField()
    baseline = serializers.UUIDField(allow_null=True)
    runs = serializers.ListField(child=serializers.UUIDField())


class BaselineFilterSet(SettingFilterSet):
    run = filters.UUIDFilter("runs")
    current = BooleanFilter()
    reason = ChoiceFilter(Baseline.Reason.values)


class BaselineViewSet(TeamViewSet):
    """A plan as measured in the team's own harness."""

    queryset = Baseline.objects.select_related("harness")
    serializer_class = BaselineSerializer
    brief_serializer_class = BriefBaselineSerializer
    filterset_class = BaselineFilterSet
    deferred_in_lists = ("task_costs",)

    def get_queryset(self) -> QuerySet[Baseline]:
        return with_currency(super().get_queryset()).prefetch_related(*prefetch_run_ids("runs"))

    @extend_schema(request=BaselineCreateSerializer)
    @idempotent
    def create(self, request: Request) -> Response:
        baseline = set_baseline(self.actor, **self.validated_body(BaselineCreateSerializer))
        return self.respond(self.get_queryset().get(pk=baseline.pk), 201)

    @extend_schema(responses=DefaultBaselineSerializer)
    @action(detail=False, query_serializer_class=DefaultBaselineQuerySerializer)
    def default(self, request: Request) -> Response:
        """The baseline that a new run would be compared with, if any, and the configuration that the run would get."""
        plan, name = self.query["plan"], self.query["harness"]
        configuration = configuration_for(plan, self.query.get("configuration"), name)
        harness = self.actor.all(Harness).filter(name=name).first()
        found = harness and current_baseline(self.actor, plan=plan, harness=harness, configuration=configuration)
        runs = sorted(found.runs.values_list("pk", flat=True)) if found else []
        answer = {"configuration": configuration, "baseline": found and found.pk, "runs": runs}
        return Response(DefaultBaselineSerializer(answer).data)
