"""Routes for results across runs."""

from collections.abc import Set
from itertools import islice

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from evalsvc.api.base.fields import NameField
from evalsvc.api.base.filters import MomentFilter, NameFilter
from evalsvc.api.base.pagination import KeysetPagination, PageSerializer
from evalsvc.api.base.schema import schema_of
from evalsvc.api.base.serializers import only_value, validated
from evalsvc.api.base.viewsets import TeamViewSet
from evalsvc.api.harnesses import SettingFilterSet
from evalsvc.api.runs import RunFilterSet
from evalsvc.refusal import Refusal
from runs.models import Run, Screen
from runs.reports.exporting import MEDIA_TYPES, Export, FlatResult, Place

ROW = schema_of(FlatResult) | {"additionalProperties": True}


def download_results(export: Export, format: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, f"results.{format}")
    return StreamingHttpResponse(
        export.chunks(format), content_type=MEDIA_TYPES[format], headers={"Content-Disposition": disposition}
    )


class ResultQuerySerializer(PageSerializer):
    cursor = serializers.CharField(required=False, help_text="From `next`.")
    task = NameField(required=False)

    def get_fields(self) -> dict[str, serializers.Field]:
        help_text = "`csv` and `jsonl` stream every row, in place of a page."
        return super().get_fields() | {
            "as": serializers.ChoiceField(["json", *MEDIA_TYPES], default="json", help_text=help_text)
        }

    def validate_cursor(self, cursor: str) -> Place:
        try:
            return Place.parse(cursor)
        except ValueError:
            raise serializers.ValidationError("Take it from `next`.") from None


class ResultPagination(KeysetPagination):
    """The cursor is the id of the next page's first row."""

    serializer_class = ResultQuerySerializer

    def page_of(self, export: Export, request: Request, start: Place | None, size: int) -> Response:
        rows = list(islice(export.rows(start, size + 1), size + 1))
        if len(rows) > size:
            self.next = replace_query_param(request.build_absolute_uri(), "cursor", rows.pop()["id"])
        return self.get_paginated_response(rows)


class ResultFilterSet(RunFilterSet):
    run = filters.UUIDFilter("id", help_text="Or a screen.")


class ScreenResultFilterSet(SettingFilterSet):
    """Those of the filters above that a screen can meet."""

    run = filters.UUIDFilter("id")
    label = NameFilter("name")
    ran_at_after = MomentFilter("created_at", "gte")
    ran_at_before = MomentFilter("created_at", "lt")


@extend_schema(tags=["results"])
class ResultViewSet(TeamViewSet):
    """One flat row for each result, with its run's fields. The filters are those of runs, `metadata.KEY` too."""

    queryset = Run.objects.all()
    filterset_class = ResultFilterSet
    pagination_class = ResultPagination
    list_options = ("as", "task")

    @extend_schema(
        operation_id="results_list",
        filters=True,
        responses={
            (200, "application/json"): ROW,
            (200, "text/csv"): OpenApiTypes.STR,
            (200, MEDIA_TYPES["jsonl"]): OpenApiTypes.STR,
        },
    )
    def list(self, request: Request) -> HttpResponseBase:  # type: ignore[override]
        runs = self.filter_queryset(self.get_queryset())
        names = ResultQuerySerializer().fields.keys() & request.query_params.keys()
        given = {name: only_value(name, request.query_params.getlist(name)) for name in names}
        query = validated(ResultQuerySerializer, given, actor=self.actor)
        export = Export(runs, query.get("task"), self._screens(request.query_params.keys() - names))
        if query["as"] != "json":
            if "cursor" in given:
                raise Refusal.malformed("invalid_request", "`cursor` is for pages of JSON. A stream has every row.")
            return download_results(export, query["as"])
        return ResultPagination().page_of(export, request, query.get("cursor"), query["page_size"])

    def _screens(self, filters: Set[str]) -> QuerySet[Screen]:
        screens = ScreenResultFilterSet(self.request.query_params, self.actor.all(Screen), request=self.request)
        return screens.qs if filters <= screens.filters.keys() else Screen.objects.none()

    @extend_schema(parameters=[OpenApiParameter("id", str, "path")], responses={200: ROW})
    def retrieve(self, request: Request, id: str) -> Response:
        missing = Refusal(404, "not_found", f"This team has no result with the id {id[:64]!r}.")
        try:
            place = Place.parse(id)
        except ValueError:
            raise missing from None
        screens = self.actor.all(Screen).filter(pk=place.run)
        for row in Export(self.get_queryset().filter(pk=place.run), screens=screens).rows(place):
            return Response(row)
        raise missing
