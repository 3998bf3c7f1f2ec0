"""Routes for runs."""

from typing import Any

from django.db.models import F
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import (
    ColumnsField,
    JSONObjectField,
    NameField,
    NameListField,
    NullIfBlankField,
    ProseField,
    ScaleField,
    TeamObjectField,
    TypedJSONField,
)
from evalsvc.api.base.filters import ChoiceFilter, MetadataFilterSet, MomentFilter, NameFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.parsers import BoundedJSONParser, UploadParser
from evalsvc.api.base.schema import schema_of
from evalsvc.api.base.serializers import FieldsBuiltOnce, OwnedSerializer, StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.api.harnesses import SettingFilterSet
from evalsvc.contract.notice import Notice
from evalsvc.contract.result import FIELDS, Result
from evalsvc.contract.runs import LONGEST_NOTE, MOST_NOTES, RunResult
from evalsvc.readers.results import details
from evalsvc.readers.tables.values import BadValue
from planner.models import Plan
from runs.models import Run
from runs.results.replaying import ledger_of
from runs.submitting import fill_run, submit_run, void_run


@extend_schema_field(
    {"type": "array", "items": {**schema_of(Result), "required": ["task"], "additionalProperties": False}}
)
class ResultsField(serializers.JSONField):
    """The readers check these, so that results sent as JSON and as a file follow the same rules."""

    def to_internal_value(self, data: Any) -> Any:
        return data


class RanAtField(serializers.DateTimeField):
    """Reads a time as a result's `finished_at` is read."""

    def to_internal_value(self, value: Any) -> Any:
        try:
            return details.moment(value, "ran_at") or self.fail("invalid", format="ISO 8601")
        except BadValue as bad:
            raise serializers.ValidationError(f"It {bad.problem}.") from None


@extend_schema_field(schema_of(list[Notice]))
class NotesField(serializers.ListField):
    def to_internal_value(self, data: Any) -> list[Notice]:
        notes = NoteSerializer(data=data, many=True, max_length=MOST_NOTES)  # type: ignore[call-arg]
        notes.is_valid(raise_exception=True)
        return [Notice(**note) for note in notes.validated_data]


class NoteSerializer(StrictSerializer):
    code = serializers.SlugField(max_length=64)
    detail = serializers.CharField(max_length=LONGEST_NOTE)


class RunFillSerializer(FieldsBuiltOnce, StrictSerializer):
    results = ResultsField(required=False, help_text="Each has `passed` and `total`, a `score`, or an `error`.")
    file = serializers.ListField(child=serializers.FileField(allow_empty_file=True), required=False)
    columns = ColumnsField()
    scorer = NameField(required=False, help_text="For a file with several scores.")
    where = ColumnsField("Column → value: only the file's rows that have them are read.", allow_blank=True)
    metrics = ColumnsField("A metric's name → the header that holds it.")
    scale = ScaleField()
    notes = NotesField(required=False, help_text="What the reader that made `results` noted. They join the warnings.")
    code = NameField(required=False, help_text="A digest of the files that ran. A run takes no results of another.")
    command = NameField(required=False, help_text="A digest of the command. A run takes no results of another.")
    ignore_other_tasks = serializers.BooleanField(default=False)
    errors_as_zero = NameListField(required=False, help_text="Types of error that count as a score of 0.")


class RunCreateSerializer(RunFillSerializer):
    plan = TeamObjectField(Plan)
    harness = NameField(help_text="A name, created on first use.")
    label = NameField(required=False, allow_blank=True)  # type: ignore[assignment]
    configuration = NameField(
        required=False, allow_null=True, help_text="The nearest published one; by default the plan's, or an upgrade's."
    )
    ran_at = RanAtField(required=False, help_text="By default the last `finished_at`, or else now.")
    commit = NameField(required=False, help_text="The commit that ran. Without `code`, by default `metadata.commit`.")
    base = NameField(required=False, help_text="The commit that the change was made on.")
    metadata = JSONObjectField(required=False)


class RunVoidSerializer(StrictSerializer):
    reason = ProseField()


class BriefRunSerializer(FieldsBuiltOnce, OwnedSerializer):
    harness = serializers.CharField(source="harness_name")
    configuration = NullIfBlankField()
    metadata = TypedJSONField(dict)
    errors_as_zero = TypedJSONField(list[str])
    scale = NullIfBlankField()
    code = NullIfBlankField()
    commit = NullIfBlankField()
    base = NullIfBlankField()
    command = NullIfBlankField()
    score_interval = TypedJSONField(tuple[float, float] | None, help_text="95%, with the tasks as the sample.")
    cost_per_solved_usd = serializers.FloatField(allow_null=True, help_text="Null unless every result has a cost.")
    missing = TypedJSONField(dict[str, int], help_text="Empty slots, by task.")
    warnings = TypedJSONField(list[Notice])
    voided_by = NullIfBlankField()
    void_reason = NullIfBlankField()

    class Meta:
        model = Run
        fields = [
            "plan",
            "label",
            "status",
            "stage",
            "score",
            "cost_usd",
            "result_count",
            "unpriced_count",
            "rate_priced_count",
            "error_count",
            "solved_count",
            "solved_every_time",
            "ran_at",
            "voided_at",
        ]


class RunSerializer(BriefRunSerializer):
    """A run with its results."""

    results = serializers.SerializerMethodField()

    @extend_schema_field(schema_of(list[RunResult]))
    def get_results(self, run: Run) -> list[dict[str, Any]]:
        # An act that has just built the ledger passes it in, which saves replaying the submissions.
        ledger = self.context.get("ledger") or ledger_of(run)
        return [
            {name: getattr(result, name) for name in FIELDS}
            | {"counted": result.score is not None, "priced_by_rate": at in ledger.priced_by_rate}
            for at, result in enumerate(ledger.results)
        ]


class RunFilterSet(MetadataFilterSet, SettingFilterSet):
    status = ChoiceFilter(Run.Status.values)
    label = NameFilter()
    code = NameFilter()
    commit = NameFilter()
    ran_at_after = MomentFilter("ran_at", "gte", help_text="This moment or later.")
    ran_at_before = MomentFilter("ran_at", "lt")


class RunViewSet(TeamViewSet):
    """Executions of a plan in the team's harness. The list also filters by `metadata.KEY=VALUE`."""

    queryset = Run.objects.annotate(harness_name=F("harness__name"))  # type: ignore[no-redef]
    serializer_class = RunSerializer
    brief_serializer_class = BriefRunSerializer
    filterset_class = RunFilterSet
    parser_classes = [BoundedJSONParser, UploadParser]
    upload_limit = "upload_bytes"

    @extend_schema(request=RunCreateSerializer)
    @idempotent
    def create(self, request: Request) -> Response:
        run, ledger = submit_run(self.actor, **self.validated_body(RunCreateSerializer))
        return Response(RunSerializer(run, context={"ledger": ledger}).data, 201)

    @extend_schema(request=RunFillSerializer)
    @action(["POST"], detail=True)
    @idempotent
    def results(self, request: Request, id: str) -> Response:
        """Fill an incomplete run, or supply a missing cost."""
        fields = self.validated_body(RunFillSerializer)
        run, ledger = fill_run(self.actor, self.get_object(), **fields)
        return Response(RunSerializer(run, context={"ledger": ledger}).data)

    @extend_schema(request=RunVoidSerializer)
    @action(["POST"], detail=True)
    @idempotent
    def void(self, request: Request, id: str) -> Response:
        """The run stays visible, but it and every baseline and comparison that holds it stop counting."""
        fields = self.validated_body(RunVoidSerializer)
        return self.respond(void_run(self.actor, self.get_object(), **fields))
