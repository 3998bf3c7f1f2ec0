"""Routes for baselines and comparisons."""

from collections.abc import Sequence
from typing import Any, TypedDict

from django.conf import settings
from django.db.models import Prefetch, Q, QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.response import Response

from evalsvc.core.api.fields import Answer, Name, Reference, Request, Text, shaped
from evalsvc.core.api.views import operation, parent_filter
from planner.method.common import Notice
from planner.method.compare import Verdict
from runs.api.targets import TargetQuery, TargetViews
from runs.baselines import set_baseline, with_currency
from runs.comparing.comparisons import compare
from runs.comparing.drift import Drift
from runs.comparing.guards import ACCEPTABLE
from runs.comparing.pools import Errors
from runs.models import Baseline, Comparison, Run

VERDICT = Verdict.__annotations__


class Arm(serializers.ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=Reference(Run), allow_empty=False, **options)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, list):  # before each id costs a query
            settings.LIMITS.check("arm_runs", len(data), "runs in an arm")
        return super().to_internal_value(data)


@extend_schema_field({"type": "array", "items": {"type": "string", "format": "uuid"}})
class RunIds(serializers.ReadOnlyField):
    def to_representation(self, value: Any) -> Sequence[str]:
        return sorted(str(run.pk) for run in value.all())


def _ids_of(*arms: str) -> list[Any]:
    return [Prefetch(arm, Run.objects.only("id")) for arm in arms]


class NewBaseline(Request):
    runs = Arm()
    reason = serializers.ChoiceField(Baseline.Reason.values, default=Baseline.Reason.ADOPTED.value)


class BaselineAnswer(Answer):
    harness = serializers.CharField(source="harness.name")
    configuration = Text()
    runs = RunIds()
    current = serializers.BooleanField()
    drift = shaped(Drift | None)
    warnings = shaped(list[Notice])

    class Meta:
        model = Baseline
        fields = [
            "plan",
            "reason",
            "void",
            "score",
            "predicted_full_score",
            "published_score",
            "harness_gap",
            "cost_usd",
            "cost_ratio",
        ]


class BriefBaselineAnswer(BaselineAnswer):
    def to_representation(self, instance: Baseline) -> dict[str, Any]:
        shown = super().to_representation(instance)
        return shown | {
            "drift": shown["drift"] and {name: part for name, part in shown["drift"].items() if name != "tasks"}
        }


class BaselineQuery(TargetQuery):
    run = parent_filter("runs")
    current = serializers.BooleanField(required=False)
    reason = serializers.ChoiceField(Baseline.Reason.values, required=False)


class BaselineViews(TargetViews):
    """A plan as measured in the team's own harness."""

    model = Baseline
    answer = BaselineAnswer
    brief_answer = BriefBaselineAnswer
    filters = BaselineQuery
    heavy_fields = ("task_costs",)

    def objects(self) -> QuerySet[Baseline]:
        return with_currency(super().objects()).prefetch_related(*_ids_of("runs"))

    @operation({201: BaselineAnswer}, body=NewBaseline)
    def create(self, **fields: Any) -> Response:
        return self.show(self.objects().get(pk=set_baseline(self.actor, **fields).pk), 201)


class NewComparison(Request):
    candidate = Arm()
    baseline = Arm(required=False, allow_null=True, help_text="By default, the runs of the current baseline.")
    accept = serializers.ListField(child=serializers.ChoiceField(ACCEPTABLE), required=False)


class ErrorsByArm(TypedDict):
    baseline: Errors
    candidate: Errors


class BriefComparisonAnswer(Answer):
    harness = serializers.CharField(source="harness.name")
    configuration = Text()
    candidate = RunIds()
    baseline = RunIds()
    accept = shaped(list[str])
    decision = shaped(VERDICT["decision"])
    score = shaped(VERDICT["score"])
    cost = shaped(VERDICT["cost"])
    broken = shaped(VERDICT["broken"])
    look = shaped(VERDICT["look"])
    next_step = shaped(VERDICT["next_step"])
    errors = shaped(ErrorsByArm)  # type: ignore[assignment]
    warnings = shaped(list[Notice])

    class Meta:
        model = Comparison
        fields = ["plan", "against", "void", "headline", "summary", "p_value", "baseline_age_days"]


class ComparisonAnswer(BriefComparisonAnswer):
    tasks = shaped(VERDICT["tasks"])


class ComparisonQuery(TargetQuery):
    run = serializers.UUIDField(required=False, help_text="In either arm.")
    candidate = parent_filter()
    baseline = serializers.UUIDField(required=False, help_text="A run of the baseline arm, or a baseline.")
    decision = Name(required=False)
    void = serializers.BooleanField(required=False)


class ComparisonViews(TargetViews):
    """Verdicts."""

    model = Comparison
    answer = ComparisonAnswer
    brief_answer = BriefComparisonAnswer
    filters = ComparisonQuery
    heavy_fields = ("tasks",)

    def objects(self) -> QuerySet[Comparison]:
        return super().objects().prefetch_related(*_ids_of("candidate", "baseline"))

    def narrow(self, objects: QuerySet[Any], **lookups: Any) -> QuerySet[Any]:
        def holding(arm: str, run: Any) -> Q:
            return Q(pk__in=Comparison.objects.filter(**{arm: run}))

        if run := lookups.pop("run", None):
            objects = objects.filter(holding("candidate", run) | holding("baseline", run))
        if baseline := lookups.pop("baseline", None):
            objects = objects.filter(holding("baseline", baseline) | Q(against=baseline))
        return super().narrow(objects, **lookups)

    @operation({201: ComparisonAnswer}, body=NewComparison)
    def create(self, **fields: Any) -> Response:
        return self.show(compare(self.actor, **fields), 201)
