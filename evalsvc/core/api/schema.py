"""What the OpenAPI schema needs beyond drf-spectacular's defaults."""

import dataclasses
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from drf_spectacular.openapi import AutoSchema

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null", dict: "object"}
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
    if dataclasses.is_dataclass(shape) or is_typeddict(shape):
        return {"type": "object", "properties": {name: schema_of(t) for name, t in get_type_hints(shape).items()}}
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
    def get_operation(self, *arguments: Any, **options: Any) -> Any:
        operation = super().get_operation(*arguments, **options)
        if operation:
            content = {"application/problem+json": {"schema": _PROBLEM}}
            operation["responses"]["4XX"] = {"description": "A refusal.", "content": content}
            operation["responses"]["503"] = {"description": "The database is not available.", "content": content}
        return operation
