"""Lists as `{results, next}`. The cursor is the last key shown, so a page costs the same however deep it lies."""

from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request as HttpRequest
from rest_framework.utils.urls import replace_query_param

from evalsvc.core.api.fields import Request


class PageQuery(Request):
    cursor: serializers.Field[Any, Any, Any, Any] = serializers.UUIDField(required=False, help_text="From `next`.")
    page_size = serializers.IntegerField(min_value=1, max_value=settings.LIMITS.page_size, default=50)


class PositionQuery(PageQuery):
    """For a list in a fixed order of its own."""

    cursor = serializers.IntegerField(required=False, min_value=0, max_value=2**31 - 1, help_text="From `next`.")


def page_of(
    request: HttpRequest, objects: QuerySet[Any], *, page_size: int, cursor: Any = None, order: str = "-id"
) -> tuple[list[Any], str | None]:
    """The objects of one page, and the address of the next."""
    key = order.removeprefix("-")
    if cursor is not None:
        objects = objects.filter(**{f"{key}__{'gt' if key == order else 'lt'}": cursor})
    found = list(objects.order_by(order)[: page_size + 1])
    if len(found) <= page_size:
        return found, None
    last = getattr(found[page_size - 1], key)
    return found[:page_size], replace_query_param(request.build_absolute_uri(), "cursor", str(last))


class NewestFirst(BasePagination):
    """Describes a page in the OpenAPI schema."""

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {"results": schema, "next": {"type": ["string", "null"]}}
        return {"type": "object", "required": ["results", "next"], "properties": properties}
