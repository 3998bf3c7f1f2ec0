"""Routes for snapshots, and for their configurations and tasks."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import ColumnsField, NameField, NullIfBlankField, ScaleField, TypedJSONField
from evalsvc.api.base.filters import NameFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.jobs import JobFilterSet, JobSerializer, JobViewSet
from evalsvc.api.base.pagination import PositionPageSerializer, PositionPagination
from evalsvc.api.base.parsers import BoundedJSONParser, UploadParser
from evalsvc.api.base.serializers import ReadOnlyModelSerializer, StrictSerializer
from evalsvc.api.baselines import ArmField
from evalsvc.contract.notice import Notice
from evalsvc.core.jobs.queueing import require_done
from evalsvc.readers.tables.values import printable
from evalsvc.refusal import Refusal, listing
from planner.method.trials import split_configuration
from planner.models import Configuration, Snapshot, SnapshotTask
from planner.snapshots.importing import import_snapshot
from planner.snapshots.reading import TaskCell, task_cells
from runs.reports.own_snapshots import snapshot_from_runs

DETAILS = ("title", "description", "language", "repository", "repository_url")


class SnapshotCreateSerializer(StrictSerializer):
    file = serializers.FileField(
        required=False, allow_empty_file=True, help_text="Trials as a table or as JSON, or an archive of submissions."
    )
    runs = ArmField(required=False, help_text="In place of `file`: the team's own complete runs of a whole benchmark.")
    name = NameField()
    tasks_file = serializers.FileField(required=False, allow_empty_file=True, help_text="DeepSWE's tasks.json.")
    columns = ColumnsField()
    where = ColumnsField("Column → value: only the rows that have them are read.", allow_blank=True)
    scorer = NameField(required=False, help_text="The score to read, in submissions with several.")
    scale = ScaleField()
    source_url = serializers.RegexField(r"^https?://\S+$", required=False, allow_blank=True, max_length=2000)
    source_sha256 = serializers.RegexField(
        r"^[0-9a-fA-F]{64}$", required=False, allow_blank=True, help_text="For a converted file: its source's hash."
    )

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if ("file" in fields) == ("runs" in fields):
            raise serializers.ValidationError("Give either a `file` of trials, or your own `runs`.")
        if "runs" in fields and (idle := sorted(fields.keys() - {"name", "runs"})):
            raise serializers.ValidationError(f"A snapshot of `runs` does not take {listing(idle)}.")
        return fields


class SnapshotSerializer(JobSerializer):
    excluded = TypedJSONField(dict[str, int], help_text="Rows left out, by reason.")
    notes = TypedJSONField(list[Notice], help_text="What the reader noticed.")
    columns = TypedJSONField(dict[str, str])
    where = TypedJSONField(dict[str, str])
    scorer = NullIfBlankField()
    scale = NullIfBlankField()
    runs = TypedJSONField(list[str], help_text="The team's own runs that it was made from, if any.")
    source_url = NullIfBlankField()
    source_sha256 = NullIfBlankField()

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
            "trials_priced_by_rate",
        ]


class ConfigurationSerializer(ReadOnlyModelSerializer):
    model = serializers.SerializerMethodField()
    effort = serializers.SerializerMethodField()

    class Meta:
        model = Configuration
        fields = ["name", "model", "effort", "full_score", "mean_score", "trial_count", "task_count", "full_suite_usd"]

    def get_model(self, configuration: Configuration) -> str:
        return split_configuration(configuration.name)[0]

    def get_effort(self, configuration: Configuration) -> str:
        return split_configuration(configuration.name)[1]


class TaskSerializer(ReadOnlyModelSerializer):
    task = serializers.CharField(source="name")

    class Meta:
        model = SnapshotTask
        fields = ["name", "task", "mean_score", "trial_count", "configuration_count"]

    def get_fields(self) -> dict[str, Any]:
        details = {name: serializers.CharField(source=f"details.{name}", allow_null=True) for name in DETAILS}
        return super().get_fields() | details


class TaskDetailSerializer(TaskSerializer):
    cells = TypedJSONField(list[TaskCell])

    class Meta(TaskSerializer.Meta):
        fields = [*TaskSerializer.Meta.fields, "cells"]


class SnapshotFilterSet(JobFilterSet):
    name = NameFilter()
    sha256 = NameFilter()


class SnapshotViewSet(JobViewSet):
    """Imported sets of published trials."""

    queryset = Snapshot.objects.all()
    serializer_class = SnapshotSerializer
    filterset_class = SnapshotFilterSet
    parser_classes = [UploadParser, BoundedJSONParser]
    upload_limit = "snapshot_bytes"

    @extend_schema(request=SnapshotCreateSerializer, responses={202: SnapshotSerializer, 200: SnapshotSerializer})
    @idempotent
    def create(self, request: Request) -> Response:
        fields = self.validated_body(SnapshotCreateSerializer)
        act = snapshot_from_runs if "runs" in fields else import_snapshot
        return self.accepted(*act(self.actor, **fields))

    @extend_schema(responses=ConfigurationSerializer(many=True), operation_id="snapshots_configurations_list")
    @action(detail=True, pagination_class=PositionPagination, query_serializer_class=PositionPageSerializer)
    def configurations(self, request: Request, id: str) -> Response:
        """In order of name."""
        page = self.paginate_queryset(self._imported().configurations.defer("cells"))
        return self.get_paginated_response(ConfigurationSerializer(page, many=True).data)

    @extend_schema(responses=TaskSerializer(many=True), operation_id="snapshots_tasks_list")
    @action(detail=True, pagination_class=PositionPagination, query_serializer_class=PositionPageSerializer)
    def tasks(self, request: Request, id: str) -> Response:
        """In order of name."""
        page = self.paginate_queryset(self._imported().tasks.defer("runs"))
        return self.get_paginated_response(TaskSerializer(page, many=True).data)

    @extend_schema(responses=TaskDetailSerializer, parameters=[OpenApiParameter("name", str, OpenApiParameter.PATH)])
    @action(detail=True, url_path="tasks/(?P<name>.+)")
    def task(self, request: Request, id: str, name: str) -> Response:
        """One task, with its runs under each configuration."""
        snapshot, name = self._imported(), printable(name)
        if not (task := snapshot.tasks.filter(name=name).first()):
            raise Refusal(404, "not_found", f"This snapshot has no task {name}.")
        return Response({**TaskSerializer(task).data, "cells": task_cells(task)})

    def _imported(self) -> Snapshot:
        snapshot = self.get_object()
        require_done(snapshot)
        return snapshot
