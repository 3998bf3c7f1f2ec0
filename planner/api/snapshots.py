"""Routes for snapshots, and for their configurations and tasks."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from evalsvc.core.api.fields import Columns, Name, Request, RowAnswer, Text, shaped
from evalsvc.core.api.pages import PositionQuery
from evalsvc.core.api.parsers import UploadParser
from evalsvc.core.api.views import JobAnswer, JobQuery, JobViews, operation, subroute
from evalsvc.core.jobs.queueing import require_done
from evalsvc.refusal import Refusal
from evalsvc.tables.values import printable
from planner.method.trials import split_configuration
from planner.models import Configuration, Snapshot, SnapshotTask
from planner.snapshots.importing import import_snapshot
from planner.snapshots.reading import TaskCell, task_cells

DETAILS = ("title", "description", "language", "repository", "repository_url")


class NewSnapshot(Request):
    file = serializers.FileField(allow_empty_file=True, help_text="A table of trials, or DeepSWE's trials.json.")
    name = Name()
    tasks_file = serializers.FileField(required=False, allow_empty_file=True, help_text="DeepSWE's tasks.json.")
    columns = Columns()
    source_url = serializers.RegexField(r"^https?://\S+$", required=False, allow_blank=True, max_length=2000)
    source_sha256 = serializers.RegexField(
        r"^[0-9a-fA-F]{64}$", required=False, allow_blank=True, help_text="For a converted file: its source's hash."
    )


class SnapshotAnswer(JobAnswer):
    excluded = shaped(dict[str, int], help_text="Rows left out, by reason.")
    columns = shaped(dict[str, str])
    source_url = Text()
    source_sha256 = Text()

    class Meta:
        model = Snapshot
        fields = [
            "name",
            "sha256",
            "file_name",
            "format",
            "trial_count",
            "task_count",
            "configuration_count",
            "model_count",
            "min_runs",
        ]


class ConfigurationAnswer(RowAnswer):
    model = serializers.SerializerMethodField()
    effort = serializers.SerializerMethodField()

    class Meta:
        model = Configuration
        fields = ["name", "model", "effort", "full_score", "mean_score", "trial_count", "task_count", "full_suite_usd"]

    def get_model(self, configuration: Configuration) -> str:
        return split_configuration(configuration.name)[0]

    def get_effort(self, configuration: Configuration) -> str:
        return split_configuration(configuration.name)[1]


class TaskAnswer(RowAnswer):
    task = serializers.CharField(source="name")

    class Meta:
        model = SnapshotTask
        fields = ["name", "task", "mean_score", "trial_count", "configuration_count"]

    def get_fields(self) -> dict[str, Any]:
        details = {name: serializers.CharField(source=f"details.{name}", allow_null=True) for name in DETAILS}
        return super().get_fields() | details


class TaskDetailAnswer(TaskAnswer):
    cells = shaped(list[TaskCell])

    class Meta(TaskAnswer.Meta):
        fields = [*TaskAnswer.Meta.fields, "cells"]


class SnapshotQuery(JobQuery):
    name = Name(required=False)
    sha256 = Name(required=False)


class SnapshotViews(JobViews):
    """Imported sets of published trials."""

    model = Snapshot
    answer = SnapshotAnswer
    filters = SnapshotQuery
    upload_limit = "snapshot_bytes"

    def get_parsers(self) -> list[Any]:
        return [UploadParser(), *super().get_parsers()]

    @operation({202: SnapshotAnswer, 200: SnapshotAnswer}, body=NewSnapshot)
    def create(self, **fields: Any) -> Response:
        return self.accepted(*import_snapshot(self.actor, **fields))

    @subroute("GET")
    @operation({200: ConfigurationAnswer(many=True)}, query=PositionQuery, operation_id="snapshots_configurations_list")
    def configurations(self, **paging: Any) -> Response:
        """In order of name."""
        return self.page(ConfigurationAnswer, self._done().configurations.defer("cells"), order="position", **paging)

    @subroute("GET")
    @operation({200: TaskAnswer(many=True)}, query=PositionQuery, operation_id="snapshots_tasks_list")
    def tasks(self, **paging: Any) -> Response:
        """In order of name."""
        return self.page(TaskAnswer, self._done().tasks.defer("runs"), order="position", **paging)

    @subroute("GET", url_path="tasks/(?P<name>.+)")
    @extend_schema(parameters=[OpenApiParameter("name", str, OpenApiParameter.PATH)])
    @operation({200: TaskDetailAnswer})
    def task(self) -> Response:
        """One task, with its runs under each configuration."""
        snapshot, name = self._done(), printable(self.kwargs["name"])
        if not (task := snapshot.tasks.filter(name=name).first()):
            raise Refusal(404, "not_found", f"This snapshot has no task {name}.")
        return Response({**TaskAnswer(task).data, "cells": task_cells(task)})

    def _done(self) -> Snapshot:
        snapshot = self.object()
        require_done(snapshot)
        return snapshot
