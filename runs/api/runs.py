"""Routes for runs and harnesses."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.response import Response

from evalsvc.core.api.fields import (
    Answer,
    Columns,
    Document,
    Name,
    Names,
    Prose,
    Reference,
    Request,
    Text,
    reusable,
    shaped,
    shown_as,
)
from evalsvc.core.api.pages import PageQuery, page_of
from evalsvc.core.api.parsers import UploadParser
from evalsvc.core.api.schema import schema_of
from evalsvc.core.api.views import TeamViews, operation, subroute
from planner.method.common import Notice
from planner.models import Plan
from runs.api.targets import TargetQuery, TargetViews
from runs.formats.result import FIELDS, Result
from runs.ledger import Ledger
from runs.models import Harness, Run
from runs.submitting import fill_run, harness_named, ledger_of, submit_run, void_run


@extend_schema_field(
    {"type": "array", "items": {**schema_of(Result), "required": ["task"], "additionalProperties": False}}
)
class Results(serializers.JSONField):
    """Checked by the readers' own code. A nested serializer would cost a third of the submission rate."""

    def to_internal_value(self, data: Any) -> Any:
        return data


class MoreResults(Request):
    results = Results(required=False, help_text="Each has `passed` and `total`, a `score`, or an `error`.")
    file = serializers.ListField(child=serializers.FileField(allow_empty_file=True), required=False)
    columns = Columns()
    scorer = Name(required=False, help_text="For an Inspect log with several.")
    ignore_other_tasks = serializers.BooleanField(default=False)
    errors_as_zero = Names(required=False, help_text="Types of error that count as a score of 0.")


class NewRun(MoreResults):
    plan = Reference(Plan)
    harness = Name(help_text="A name, created on first use.")
    label = Name(required=False, allow_blank=True)  # type: ignore[assignment]
    configuration = Name(required=False, allow_null=True, help_text="The nearest published one; the plan's by default.")
    metadata = Document(required=False)


class Voiding(Request):
    reason = Prose()


class BriefRunAnswer(Answer):
    harness = serializers.CharField(source="harness.name")
    configuration = Text()
    metadata = shaped(dict)
    errors_as_zero = shaped(list[str])
    missing = shaped(dict[str, int], help_text="Empty slots, by task.")
    warnings = shaped(list[Notice])
    voided_by = Text()
    void_reason = Text()

    class Meta:
        model = Run
        fields = [
            "plan",
            "label",
            "status",
            "score",
            "cost_usd",
            "result_count",
            "unpriced_count",
            "error_count",
            "voided_at",
        ]


@dataclass(frozen=True)
class ShownResult(Result):
    counted: bool = True


class RunAnswer(BriefRunAnswer):
    results = shaped(list[ShownResult])


class RunQuery(TargetQuery):
    status = serializers.ChoiceField(Run.Status.values, required=False)
    label = Name(required=False)  # type: ignore[assignment]


class RunViews(TargetViews):
    """Executions of a plan in the team's harness."""

    model = Run
    answer = RunAnswer
    brief_answer = BriefRunAnswer
    filters = RunQuery
    upload_limit = "upload_bytes"

    def get_parsers(self) -> list[Any]:
        return [*super().get_parsers(), UploadParser()]

    def page(self, answer: Any, objects: QuerySet[Any], **paging: Any) -> Response:
        """Straight from the columns: this list is polled, and models and serializers would double its cost."""
        fields = reusable(answer).fields
        columns = [str(field.source).replace(".", "__") for field in fields.values()]
        rows, next = page_of(self.request, objects.values_list(*columns, named=True), **paging)
        runs = [dict(zip(fields, row, strict=True)) for row in rows]
        for name in (name for name, field in fields.items() if isinstance(field, Text)):
            for run in runs:
                run[name] = run[name] or None
        return Response({"results": runs, "next": next})

    def show(self, shown: Any, status: int = 200, ledger: Ledger | None = None, **more: Any) -> Response:
        results = [
            {name: getattr(result, name) for name in FIELDS} | {"counted": result.score is not None}
            for result in (ledger or ledger_of(shown)).results
        ]
        return Response({**shown_as(BriefRunAnswer, shown), "results": results}, status)

    @operation({201: RunAnswer}, body=NewRun)
    def create(self, **fields: Any) -> Response:
        run, ledger = submit_run(self.actor, **fields)
        return self.show(run, 201, ledger)

    @subroute("POST")
    @operation({200: RunAnswer}, body=MoreResults)
    def results(self, **fields: Any) -> Response:
        """Fill an incomplete run, or supply a missing cost."""
        run, ledger = fill_run(self.actor, self.object(), **fields)
        return self.show(run, 200, ledger)

    @subroute("POST")
    @operation({200: RunAnswer}, body=Voiding)
    def void(self, reason: str) -> Response:
        """The run stays visible, but it and every baseline and comparison that holds it stop counting."""
        return self.show(void_run(self.actor, self.object(), reason=reason))


class HarnessAnswer(Answer):
    class Meta:
        model = Harness
        fields = ["name"]


class NewHarness(Request):
    name = Name()


class HarnessQuery(PageQuery):
    name = Name(required=False)


class HarnessViews(TeamViews):
    model = Harness
    answer = HarnessAnswer
    filters = HarnessQuery

    @operation({201: HarnessAnswer, 200: HarnessAnswer}, body=NewHarness)
    def create(self, name: str) -> Response:
        """Never needed: a run or a schedule creates the harness that it names."""
        with self.actor.writing():
            existed = self.objects().filter(name=name).exists()
            harness = harness_named(self.actor, name)
        return self.show(harness, 200 if existed else 201)
