"""The queries and answers of the plan routes."""

from dataclasses import asdict
from typing import Any, TypedDict

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from evalsvc.api.base.fields import CountField, MoneyField, NameField, NullIfBlankField, TeamObjectField, TypedJSONField
from evalsvc.api.base.pagination import PageSerializer
from evalsvc.api.base.schema import schema_of
from evalsvc.api.base.serializers import OwnedSerializer, StrictSerializer
from evalsvc.api.events import EventSerializer
from evalsvc.api.harnesses import harnesses_called
from evalsvc.api.plan_requests import EffectField
from evalsvc.contract.notice import Notice
from evalsvc.contract.plans import Methods, Prospect, Ranges
from planner.defects import defect_notices, flagged_tasks
from planner.formats.exports import FORMATS
from planner.method.compare import Power
from planner.method.select.scan import Step
from planner.method.stages import StageTask
from planner.models import Plan, Ranking
from runs.models import Run


class SettingQuerySerializer(StrictSerializer):
    harness = NameField(required=False, help_text="A name or an id. By default, that of the newest baseline.")
    configuration = NameField(required=False)

    def validate_harness(self, given: str) -> str:
        known = harnesses_called(self.context["actor"], given).first()
        return known.name if known else given


class CapacityQuerySerializer(SettingQuerySerializer):
    monthly_budget_usd = MoneyField()


class PowerQuerySerializer(SettingQuerySerializer):
    effect = EffectField()


class CheckQuerySerializer(StrictSerializer):
    ranking = TeamObjectField(Ranking)


class HistoryQuerySerializer(PageSerializer):
    kind = NameField(required=False)


class FormatQuerySerializer(StrictSerializer):
    max_attempts = CountField(required=False, help_text="At most so many, to learn what attempts cost.")
    path = serializers.CharField(required=False, max_length=2000, help_text="harbor: the dataset's folder.")
    dataset = NameField(required=False, help_text="harbor: a hub dataset's name, in place of `path`.")
    task_prefix = NameField(required=False, help_text="harbor: what a hub dataset puts before its tasks' names.")
    agent = NameField(required=False, help_text="harbor")
    model = NameField(required=False, help_text="harbor")
    effort = NameField(required=False, help_text="harbor")
    source_url = serializers.CharField(
        required=False, max_length=2000, help_text="al: where the trials were published."
    )
    source_sha256 = NameField(required=False, help_text="al: that file's hash; by default the imported file's.")

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"as": serializers.ChoiceField(FORMATS, default="json", source="format")}


class ExportQuerySerializer(FormatQuerySerializer):
    stage = CountField(required=False, help_text="Only the attempts that this stage adds.")
    from_start = serializers.BooleanField(required=False, help_text="With `stage`: the earlier stages too.")
    missing_from = TeamObjectField(
        Run, required=False, help_text="Only the attempts that this run lacks, up to `stage`."
    )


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


class BriefPlanSerializer(OwnedSerializer):
    configuration = NullIfBlankField()
    source_url = NullIfBlankField()
    source_sha256 = NullIfBlankField()
    options = TypedJSONField(dict)
    archived = serializers.SerializerMethodField()
    defective_tasks = serializers.SerializerMethodField()
    warnings = serializers.SerializerMethodField()

    class Meta:
        model = Plan
        fields = [
            *("name", "version", "not_covered", "archived_at", "fingerprint", "scale", "test", "margin", "rounds"),
            *("task_count", "results_per_run", "method", "snapshot", "ranking", "search", "prices_from"),
            *("budget_usd", "estimated_cost_usd", "published_score", "full_suite_usd"),
            *("level", "sensitivity", "share_of_pass", "stage_count"),
        ]

    def get_archived(self, plan: Plan) -> bool:
        return plan.archived_at is not None

    def get_defective_tasks(self, plan: Plan) -> list[str]:
        return flagged_tasks(plan)

    @extend_schema_field(schema_of(list[Notice]))
    def get_warnings(self, plan: Plan) -> list[dict[str, str]]:
        return [*map(asdict, defect_notices(plan)), *plan.warnings]


class StageSerializer(serializers.Serializer[Any]):
    """A stage holds the one before, so its tasks, results and cost are cumulative."""

    stage = serializers.IntegerField(source="number")
    tasks = TypedJSONField(list[StageTask])
    results = serializers.IntegerField()
    estimated_cost_usd = serializers.FloatField(allow_null=True)
    information = serializers.FloatField(source="information_share", help_text="Its share of the final precision.")
    alpha = serializers.FloatField(help_text="The score is significant at this look if p is at most this.")
    cost_alpha = serializers.FloatField(help_text="The same for the cost.")


class PlanSerializer(BriefPlanSerializer):
    groups = TypedJSONField(dict[str, list[str]])
    checksums = TypedJSONField(dict[str, str])
    tasks = TypedJSONField(list[FrozenTask])
    stages = StageSerializer(many=True, read_only=True)


class DraftSerializer(PlanSerializer):
    """A plan that is not stored, so it has no id or version."""

    skipped = TypedJSONField(list[Step])
    ranges = TypedJSONField(Ranges | None, help_text="The 5th to 95th percentile of one run, from the published runs.")
    power = TypedJSONField(Power)
    methods = TypedJSONField(Methods | None, help_text="From a ranking: each method's plan for the same money.")
    outlook = TypedJSONField(list[Prospect], help_text="In stages: the chance of an answer, and the likely spend.")

    def get_fields(self) -> dict[str, Any]:
        return {name: field for name, field in super().get_fields().items() if name not in UNSTORED}


UNSTORED = ("id", "version", "created_at", "created_by", "archived", "archived_at")


class VersionSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(source="plan.id")
    version = serializers.IntegerField(source="plan.version")
    fingerprint = serializers.CharField(source="plan.fingerprint")
    created_at = serializers.DateTimeField(source="plan.created_at")
    created_by = serializers.CharField(source="plan.created_by")
    archived_at = serializers.DateTimeField(source="plan.archived_at", allow_null=True)
    added = TypedJSONField(list[str])
    removed = TypedJSONField(list[str])
    shares_runs_with_previous = serializers.BooleanField()


class EntrySerializer(EventSerializer):
    """An event in a plan's history."""

    void = serializers.BooleanField()
    holm_p_value = serializers.FloatField(allow_null=True, help_text="A comparison's, adjusted for its family.")
    description = serializers.CharField(help_text="The detail, with the change that was judged or adopted.")


class HistorySerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    versions = VersionSerializer(many=True)
    last_verdict = serializers.UUIDField(allow_null=True, help_text="The newest comparison that is not void.")
    results = EntrySerializer(many=True)
    next = serializers.CharField(allow_null=True)
