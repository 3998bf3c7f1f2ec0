"""What the OpenAPI schema needs beyond drf-spectacular's defaults."""

import dataclasses
from collections.abc import Mapping, Sequence
from datetime import datetime
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter

from evalsvc.contract.answer import Answer

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null", dict: "object"}
_KEY = OpenApiParameter("Idempotency-Key", str, OpenApiParameter.HEADER, description="A repeat gets the first answer.")
_EMPTY: dict[str, Any] = {"array": [], "object": {}}
_PROBLEM = {
    "type": "object",
    "properties": {"code": {"type": "string"}, "detail": {"type": "string"}, "status": {"type": "integer"}},
    "required": ["code", "detail"],
}


def schema_of(shape: Any) -> dict[str, Any]:
    """The JSON Schema of a type as `dataclasses.asdict` writes it.

    No member is required, since JSON that an earlier release stored lacks the members added since.
    """
    origin, arguments = get_origin(shape), get_args(shape)
    if shape is Any:
        return {}
    if shape is datetime:
        return {"type": "string", "format": "date-time"}
    if dataclasses.is_dataclass(shape) or is_typeddict(shape):
        members = {name: kind for name, kind in get_type_hints(shape).items() if name not in Answer.__annotations__}
        return {"type": "object", "properties": {name: schema_of(kind) for name, kind in members.items()}}
    if origin in (Union, UnionType):
        return {"anyOf": [schema_of(argument) for argument in arguments]}
    if origin is Literal:
        return {"type": _SCALARS[type(arguments[0])], "enum": list(arguments)}
    if origin in (list, tuple, Sequence):
        uniform = len(set(arguments) - {...}) == 1
        return {"type": "array", "items": schema_of(arguments[0]) if uniform else {}}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": schema_of(arguments[1])}
    return {"type": _SCALARS[shape]}


class Schema(AutoSchema):
    """Adds a route's query, its idempotency key and the refusals to what drf-spectacular finds."""

    def get_override_parameters(self) -> list[Any]:
        view: Any = self.view
        query = view.pagination_class.serializer_class if view.action == "list" else view.query_serializer_class
        parameters = [query] if query().fields else []
        return [*parameters, _KEY] if hasattr(getattr(view, view.action), "idempotent") else parameters

    def get_filter_backends(self) -> list[Any]:
        view: Any = self.view
        return super().get_filter_backends() if view.action == "list" else []

    def get_operation(self, *arguments: Any, **options: Any) -> Any:
        operation = super().get_operation(*arguments, **options)
        if operation:
            content = {"application/problem+json": {"schema": _PROBLEM}}
            operation["responses"]["4XX"] = {"description": "A refusal.", "content": content}
            operation["responses"]["503"] = {"description": "The database is not available.", "content": content}
            if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
                form["schema"] = self._with_empty_options(form["schema"])
        return operation

    def _with_empty_options(self, reference: dict[str, str]) -> dict[str, Any]:
        """Swagger UI would fill each optional field of a form with a made-up value, and send that."""
        schema = self.registry[reference["$ref"].rpartition("/")[2], "schemas"].schema
        fields = {
            name: field
            if name in schema.get("required", ())
            else field | {"example": _EMPTY.get(str(field.get("type")), "")}
            for name, field in schema["properties"].items()
        }
        return schema | {"properties": fields}
