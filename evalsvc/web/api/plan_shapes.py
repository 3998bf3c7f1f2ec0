"""The requests and answers of the plan routes."""

from dataclasses import asdict
from typing import Any, TypedDict, get_args

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from evalsvc.core.api.fields import Answer, Count, Money, Name, Names, Number, Prose, Reference, Request, Text, shaped
from evalsvc.core.api.news import EventAnswer
from evalsvc.core.api.pages import PageQuery
from evalsvc.core.api.schema import schema_of
from evalsvc.core.api.views import parent_filter
from evalsvc.web.api.prices import PricesFrom
from planner.defects import defect_notices, flagged_tasks
from planner.formats.exports import FORMATS
from planner.method.common import Notice
from planner.method.compare import Power
from planner.method.measure import Rules, TestName
from planner.method.published import Ranges
from planner.method.scan import MethodName, Step
from planner.models import Plan, Ranking, Search, Snapshot
from planner.plans.drafting import DEFAULT_EFFECT
from runs.api.targets import harnesses_called


class PickedTask(Request):
    task = Name()
    repetitions = Count(required=False)


_PICKED = {
    "type": "object",
    "properties": {"task": {"type": "string"}, "repetitions": {"type": "integer", "minimum": 1}},
    "required": ["task"],
}


@extend_schema_field({"anyOf": [{"type": "array", "items": _PICKED, "minItems": 1}, {"const": "all"}]})
class PickedTasks(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        if data == "all":
            return data
        if not isinstance(data, list) or not data:
            raise serializers.ValidationError('Give a list of {task, repetitions}, or "all".')
        settings.LIMITS.check("plan_results", len(data), "results in one run of a plan", "Take fewer tasks.")
        return PickedTask(many=True).run_validation(data)


@extend_schema_field({"type": "object"})
class Selection(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        return data  # its reader checks it


class PlanSource(Request):
    """One of `ranking`, `search`, `tasks` and `selection`, with the fields that go with it."""

    not_covered = Prose(required=False, allow_blank=True, help_text="What these tasks say nothing about.")
    test = serializers.ChoiceField(get_args(TestName), required=False, allow_null=True)
    margin = Number(min_value=0, max_value=1, default=Rules.margin)
    rounds = serializers.ChoiceField([1, 4], default=Rules.rounds)
    ranking = Reference(Ranking, required=False)
    search = Reference(Search, required=False)
    tasks = PickedTasks(required=False)
    selection = Selection(required=False)
    snapshot = Reference(Snapshot, required=False, allow_null=True)
    configuration = Name(required=False, allow_null=True)
    budget_usd = Money(required=False, allow_null=True)
    max_tasks = Count(required=False, allow_null=True)
    method = serializers.ChoiceField(get_args(MethodName), required=False)
    repetitions = Count(required=False)
    min_headroom = Number(min_value=0, max_value=1, required=False)
    exclude = Names(required=False)
    prices_from = PricesFrom()


class NewPlan(PlanSource):
    name = Name()


class Effect(Number):
    def __init__(self) -> None:
        super().__init__(min_value=0, max_value=1, default=DEFAULT_EFFECT, help_text="A shift in the plan's score.")


class PreviewedPlan(PlanSource):
    name = Name(required=False)
    effect = Effect()


class PlanQuery(PageQuery):
    name = Name(required=False)
    version = Count(required=False)
    fingerprint = Name(required=False)
    snapshot = parent_filter()
    ranking = parent_filter()
    search = parent_filter()
    prices_from = parent_filter()
    archived = serializers.BooleanField(required=False)


class InSetting(Request):
    harness = Name(required=False, help_text="A name or an id. By default, that of the newest baseline.")
    configuration = Name(required=False)

    def validate_harness(self, given: str) -> str:
        known = harnesses_called(self.context["actor"], given).first()
        return known.name if known else given


class CapacityQuery(InSetting):
    monthly_budget_usd = Money()


class PowerQuery(InSetting):
    effect = Effect()


class CheckQuery(Request):
    ranking = Reference(Ranking)


class HistoryQuery(PageQuery):
    kind = Name(required=False)


class ExportQuery(Request):
    path = serializers.CharField(required=False, max_length=2000, help_text="harbor: the dataset's folder.")
    dataset = Name(required=False, help_text="harbor: a hub dataset's name, in place of `path`.")
    task_prefix = Name(required=False, help_text="harbor: what a hub dataset puts before its tasks' names.")
    agent = Name(required=False, help_text="harbor")
    model = Name(required=False, help_text="harbor")
    effort = Name(required=False, help_text="harbor")

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"as": serializers.ChoiceField(FORMATS, default="json", source="format")}


class FrozenTask(TypedDict, total=False):
    task: str
    repetitions: int
    weight: float
    price_usd: float | None
    intercept: float
    slope: float
    a: float
    b: float
    within_variance: float
    reference_scores: list[float]
    reference_counts: list[int]


class BriefPlanAnswer(Answer):
    configuration = Text()
    source_url = Text()
    source_sha256 = Text()
    options = shaped(dict)
    archived = serializers.SerializerMethodField()
    defective_tasks = serializers.SerializerMethodField()
    warnings = serializers.SerializerMethodField()

    class Meta:
        model = Plan
        fields = [
            *("name", "version", "not_covered", "archived_at", "fingerprint", "scale", "test", "margin", "rounds"),
            *("task_count", "results_per_run", "method", "snapshot", "ranking", "search", "prices_from"),
            *("budget_usd", "estimated_cost_usd", "published_score", "full_suite_usd"),
        ]

    def get_archived(self, plan: Plan) -> bool:
        return plan.archived_at is not None

    def get_defective_tasks(self, plan: Plan) -> list[str]:
        return flagged_tasks(plan)

    @extend_schema_field(schema_of(list[Notice]))
    def get_warnings(self, plan: Plan) -> list[dict[str, str]]:
        return [*map(asdict, defect_notices(plan)), *plan.warnings]


class PlanAnswer(BriefPlanAnswer):
    tasks = shaped(list[FrozenTask])


class PreviewAnswer(PlanAnswer):
    """A plan that is not stored, so it has no id or version."""

    skipped = shaped(list[Step])
    ranges = shaped(Ranges | None, help_text="The 5th to 95th percentile of one run, from the published runs.")
    power = shaped(Power)

    def get_fields(self) -> dict[str, Any]:
        return {name: field for name, field in super().get_fields().items() if name not in UNSTORED}


UNSTORED = ("id", "version", "created_at", "created_by", "archived", "archived_at")


class VersionAnswer(serializers.Serializer[Any]):
    id = serializers.UUIDField(source="plan.id")
    version = serializers.IntegerField(source="plan.version")
    fingerprint = serializers.CharField(source="plan.fingerprint")
    created_at = serializers.DateTimeField(source="plan.created_at")
    created_by = serializers.CharField(source="plan.created_by")
    archived_at = serializers.DateTimeField(source="plan.archived_at", allow_null=True)
    added = shaped(list[str])
    removed = shaped(list[str])
    shares_runs_with_previous = serializers.BooleanField()


class EntryAnswer(EventAnswer):
    void = serializers.BooleanField()
    holm_p_value = serializers.FloatField(allow_null=True, help_text="A comparison's, adjusted for its family.")


class HistoryAnswer(serializers.Serializer[Any]):
    name = serializers.CharField()
    versions = VersionAnswer(many=True)
    last_verdict = serializers.UUIDField(allow_null=True, help_text="The newest comparison that is not void.")
    results = EntryAnswer(many=True)
    next = serializers.CharField(allow_null=True)
