"""The API's fields for a `PlanRequest`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from evalsvc.api.base.fields import (
    CountField,
    FiniteFloatField,
    MoneyField,
    NameField,
    NameListField,
    ProseField,
    TeamObjectField,
)
from evalsvc.api.base.serializers import StrictSerializer
from evalsvc.api.baselines import PricesFromField
from evalsvc.contract.plan_request import OPTIONS, SOURCES, Kind, Option, PlanRequest
from planner.models import Ranking, Search, Snapshot
from planner.plans.drafting import DEFAULT_EFFECT


class PickedTaskSerializer(StrictSerializer):
    task = NameField()
    repetitions = CountField(required=False)


_PICKED = {
    "type": "object",
    "properties": {"task": {"type": "string"}, "repetitions": {"type": "integer", "minimum": 1}},
    "required": ["task"],
}


@extend_schema_field({"anyOf": [{"type": "array", "items": _PICKED, "minItems": 1}, {"const": "all"}]})
class PickedTasksField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        if data == "all":
            return data
        if not isinstance(data, list) or not data:
            raise serializers.ValidationError('Give a list of {task, repetitions}, or "all".')
        settings.LIMITS.check("plan_results", len(data), "results in one run of a plan", "Take fewer tasks.")
        return PickedTaskSerializer(many=True).run_validation(data)


@extend_schema_field({"type": "object"})
class SelectionField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        return data  # its reader checks it


_NAME = {"type": "string"}


@extend_schema_field({"type": "object", "additionalProperties": {"anyOf": [_NAME, {"type": "array", "items": _NAME}]}})
class GroupsField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> dict[str, list[str]]:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Give an object that maps each task to its group.")
        settings.LIMITS.check("snapshot_tasks", len(data), "tasks in groups")
        task_field, names_field = NameField(), NameListField()
        return {
            task_field.run_validation(task): names_field.run_validation(names if isinstance(names, list) else [names])
            for task, names in data.items()
        }


class ChecksumsField(serializers.DictField):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=NameField(), **options)

    def to_internal_value(self, data: Any) -> dict[str, str]:
        if isinstance(data, dict):
            settings.LIMITS.check("snapshot_tasks", len(data), "tasks with checksums")
        task_field = NameField()
        return {task_field.run_validation(task): each for task, each in super().to_internal_value(data).items()}


FIELDS: dict[Kind, Callable[..., Any]] = {
    "name": NameField,
    "names": NameListField,
    "prose": partial(ProseField, allow_blank=True),
    "count": CountField,
    "seed": partial(serializers.IntegerField, min_value=0, max_value=2**53),
    "share": partial(FiniteFloatField, min_value=0, max_value=1),
    "passes": FiniteFloatField,
    "dollars": MoneyField,
    "ranking": partial(TeamObjectField, Ranking),
    "search": partial(TeamObjectField, Search),
    "snapshot": partial(TeamObjectField, Snapshot),
    "baseline": PricesFromField,
    "tasks": PickedTasksField,
    "selection": SelectionField,
    "groups": GroupsField,
    "checksums": ChecksumsField,
}


def _field(option: Option) -> Any:
    make = partial(serializers.ChoiceField, option.choices) if option.choices else FIELDS[option.kind]
    # A default that only some sources take would get the others refused.
    has_default = option.default is not None and option.sources == SOURCES
    presence = {"default": option.default} if has_default else {"required": False, "allow_null": True}
    return make(help_text=option.help, **presence)


class PlanSourceSerializer(StrictSerializer):
    __doc__ = PlanRequest.__doc__

    def get_fields(self) -> dict[str, Any]:
        return {name: _field(option) for name, option in OPTIONS.items()} | super().get_fields()


class PlanCreateSerializer(PlanSourceSerializer):
    name = NameField()


class EffectField(FiniteFloatField):
    def __init__(self) -> None:
        super().__init__(
            min_value=0, max_value=1, default=DEFAULT_EFFECT, help_text="The change to see, as a fraction."
        )


class PlanPreviewSerializer(PlanSourceSerializer):
    name = NameField(required=False)
    effect = EffectField()
