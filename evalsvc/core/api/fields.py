"""The building blocks of requests and answers."""

import json
import math
import threading
from collections.abc import Collection, Mapping
from datetime import UTC
from functools import cache, lru_cache
from typing import Any, get_type_hints

from django.conf import settings
from django.utils.datastructures import MultiValueDict
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from evalsvc.core.api.parsers import parse_json
from evalsvc.core.api.schema import schema_of
from evalsvc.core.models import Owned
from evalsvc.core.names import check_name
from evalsvc.refusal import Refusal, did_you_mean


class Request(serializers.Serializer[Any]):
    """Refuses the fields that it does not know: a misspelt option must not pass for its default."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, MultiValueDict):
            data = {name: self._from_form(name, values) for name, values in data.lists()}
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            shown = [ascii(name[:100])[1:-1] for name in unknown[:10]]
            raise serializers.ValidationError(
                {name: ["Unknown field." + did_you_mean(name, self.fields)] for name in shown}
            )
        if isinstance(data, Mapping):  # scripts send null for an option that they do not use
            data = {name: value for name, value in data.items() if value is not None or self._heeds_null(name)}
        return super().to_internal_value(data)

    def _heeds_null(self, name: str) -> bool:
        return self.fields[name].allow_null or self.fields[name].required

    def _from_form(self, name: str, values: list[Any]) -> Any:
        """In a form or a query, an object is JSON text, and a list is JSON text or a repeated field."""
        field, first = self.fields.get(name), values[0]
        if isinstance(field, serializers.ListField) and not (isinstance(first, str) and first.startswith("[")):
            return values
        if len(values) > 1:
            raise serializers.ValidationError({ascii(name[:100])[1:-1]: ["Give this field once."]})
        structured = isinstance(field, serializers.ListField | serializers.DictField | serializers.JSONField)
        return parse_json(first, f"`{name}`") if structured and isinstance(first, str) else first


class Number(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool) or not math.isfinite(value := super().to_internal_value(data)):
            raise serializers.ValidationError("A finite number is required.")
        return value


class Money(Number):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=1e12, **options)


class Count(serializers.IntegerField):
    def __init__(self, min_value: int = 1, **options: Any) -> None:
        super().__init__(min_value=min_value, max_value=2**31 - 1, **options)


class Seed(serializers.IntegerField):
    def __init__(self) -> None:
        super().__init__(min_value=0, max_value=2**53, default=0)


class Name(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=settings.LIMITS.name_length, **options)

    def to_internal_value(self, data: Any) -> str:
        name = super().to_internal_value(data)
        try:
            check_name(name, "A name")
        except Refusal as refusal:
            raise serializers.ValidationError(refusal.detail) from refusal
        return name


class Names(serializers.ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=Name(), max_length=settings.LIMITS.snapshot_tasks, **options)


class Prose(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=10_000, **options)


class Columns(serializers.DictField):
    def __init__(self) -> None:
        super().__init__(child=Name(), required=False, help_text="Field → the header that holds it.")

    def to_internal_value(self, data: Any) -> dict[str, str]:
        return {Name().run_validation(field): header for field, header in super().to_internal_value(data).items()}


@extend_schema_field({"type": "object"})
class Document(serializers.JSONField):
    """A JSON object that both databases can store."""

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise serializers.ValidationError("A JSON object is required.")
        try:
            text = json.dumps(data, allow_nan=False, ensure_ascii=False).encode()
        except ValueError as error:
            raise serializers.ValidationError("NaN, infinity and broken Unicode cannot be stored.") from error
        if b"\\u0000" in text.replace(b"\\\\", b""):
            raise serializers.ValidationError("Null characters cannot be stored.")
        return data


class Reference(serializers.CharField):
    """The id of one of the team's objects, resolved to the object."""

    def __init__(self, model: type[Owned], **options: Any) -> None:
        self.model = model
        super().__init__(help_text=options.pop("help_text", f"A {model._meta.verbose_name}'s id."), **options)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        id = super().run_validation(data)
        return None if id is None else self.context["actor"].get(self.model, id)


def shaped(shape: Any, **options: Any) -> serializers.Field[Any, Any, Any, Any]:
    """An answer's field that holds JSON, passed on as it is and described by a type such as `list[Notice]`."""
    described = extend_schema_field(schema_of(shape))(type("Shaped", (serializers.ReadOnlyField,), {}))
    return described(**options)


def members_of(shape: Any, source: str, leave_out: Collection[str] = ()) -> dict[str, Any]:
    """A field for each member of a dataclass that is stored as JSON in `source`; null until it is there."""
    return {
        name: shaped(kind | None, source=f"{source}.{name}", allow_null=True)
        for name, kind in get_type_hints(shape).items()
        if name not in leave_out
    }


class Text(serializers.CharField):
    """Text that may be absent, which the database stores as empty and the API shows as null."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_null=True, **options)

    def to_representation(self, value: str) -> Any:
        return value or None


class RowAnswer(serializers.ModelSerializer[Any]):
    """A stored row, as the API shows it."""

    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for field in fields.values():
            field.read_only, field.required = True, False
            if isinstance(field, serializers.IntegerField):  # its range would make the schema depend on the database
                field.min_value, field.max_value, field.validators = None, None, []
            if isinstance(field, serializers.DateTimeField):
                field.timezone = UTC  # or each value would look up the current one
        return fields


class Answer(RowAnswer):
    """An object of a team."""

    id = serializers.UUIDField()

    def get_field_names(self, declared_fields: Any, info: Any) -> list[str]:
        return list(dict.fromkeys(["id", *self.Meta.fields, *declared_fields, "created_at", "created_by"]))


def shown_as(answer: type[serializers.Serializer[Any]], shown: object) -> dict[str, Any]:
    return reusable(answer).to_representation(shown)


@cache
def reusable(answer: type[serializers.Serializer[Any]]) -> serializers.Serializer[Any]:
    """Building a serializer's fields costs more than using them, and an answer keeps no state."""
    return answer()


def validated(kind: type[Request], data: Any, **context: Any) -> dict[str, Any]:
    if data is None:
        raise Refusal.malformed("invalid_request", "The body must be a JSON object.")
    serializer = _for_thread(kind, threading.get_ident())
    serializer.context.update(context)
    try:
        return dict(serializer.run_validation(data))
    finally:
        serializer.context.clear()


@lru_cache(maxsize=1024)
def _for_thread(kind: type[Request], thread: int) -> Any:
    """Reused like an answer, but by one thread, since its context holds the actor."""
    return kind(context={})
