"""Serializer fields that several subjects use."""

import json
import math
from collections.abc import Collection
from typing import Any, get_type_hints

from django.conf import settings
from drf_spectacular.extensions import OpenApiSerializerFieldExtension
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from evalsvc.api.base.schema import schema_of
from evalsvc.core.models import Owned
from evalsvc.core.names import check_name
from evalsvc.refusal import Refusal


class FiniteFloatField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool) or not math.isfinite(value := super().to_internal_value(data)):
            raise serializers.ValidationError("A finite number is required.")
        return value


class MoneyField(FiniteFloatField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=1e12, **options)


class CountField(serializers.IntegerField):
    def __init__(self, min_value: int = 1, **options: Any) -> None:
        super().__init__(min_value=min_value, max_value=2**31 - 1, **options)


class SeedField(serializers.IntegerField):
    def __init__(self) -> None:
        super().__init__(min_value=0, max_value=2**53, default=0)


class NameField(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=settings.LIMITS.name_length, **options)

    def to_internal_value(self, data: Any) -> str:
        name = super().to_internal_value(data)
        try:
            check_name(name, "A name")
        except Refusal as refusal:
            raise serializers.ValidationError(refusal.detail) from refusal
        return name


class NameListField(serializers.ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=NameField(), max_length=settings.LIMITS.snapshot_tasks, **options)


class ProseField(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=10_000, **options)


class ColumnsField(serializers.DictField):
    def __init__(self, help_text: str = "Field → the header that holds it.", *, allow_blank: bool = False) -> None:
        super().__init__(child=NameField(allow_blank=allow_blank), required=False, help_text=help_text)

    def to_internal_value(self, data: Any) -> dict[str, str]:
        return {NameField().run_validation(field): header for field, header in super().to_internal_value(data).items()}


class ScaleField(serializers.CharField):
    def __init__(self) -> None:
        help_text = "What the file's scores mean: a range such as `1..5`, words such as `partial=0.5`, or both."
        super().__init__(required=False, help_text=help_text)


@extend_schema_field({"type": "object"})
class JSONObjectField(serializers.JSONField):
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


class TeamObjectField(serializers.CharField):
    """The id of one of the team's objects, resolved to the object."""

    def __init__(self, model: type[Owned], **options: Any) -> None:
        self.model = model
        super().__init__(help_text=options.pop("help_text", f"A {model._meta.verbose_name}'s id."), **options)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        id = super().run_validation(data)
        return None if id is None else self.context["actor"].get(self.model, id)


class TypedJSONField(serializers.ReadOnlyField):
    """Stored JSON, passed on as it is. The schema describes it by a type, such as `list[Notice]`."""

    def __init__(self, shape: Any, **options: Any) -> None:
        self.shape = shape
        super().__init__(**options)


class TypedJSONFieldExtension(OpenApiSerializerFieldExtension):
    target_class = TypedJSONField

    def map_serializer_field(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        return schema_of(self.target.shape)


def fields_of(shape: Any, source: str, leave_out: Collection[str] = ()) -> dict[str, Any]:
    """A field for each member of a dataclass that is stored as JSON in `source`; null until it is there."""
    return {
        name: TypedJSONField(kind | None, source=f"{source}.{name}", allow_null=True)
        for name, kind in get_type_hints(shape).items()
        if name not in leave_out
    }


class NullIfBlankField(serializers.CharField):
    """Text that may be absent, which the database stores as empty and the API shows as null."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_null=True, **options)

    def to_representation(self, value: str) -> Any:
        return value or None
