"""The columns and filters of lists."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from evalsvc.admin.kit.choices import MOST_CHOICES, harness_names, snapshot_choices
from evalsvc.admin.kit.display import badge, link, when, with_note
from evalsvc.admin.kit.session import actor_of
from evalsvc.core.acting import Actor
from planner.models import Plan

Choices = Iterable[tuple[Any, str]]


@dataclass(frozen=True)
class Column:
    """An entry of `list_display`. Django reads `short_description` and `admin_order_field`."""

    short_description: str
    cell: Callable[[Any], object]
    admin_order_field: str | None = None
    css: str = ""

    @property
    def __name__(self) -> str:
        """Django takes a callable for a function."""
        return self.short_description

    def __call__(self, row: Any) -> Any:
        return self.cell(row)


def figure(title: str, field: str, form: Callable[[Any], str]) -> Column:
    return Column(title, lambda row: form(getattr(row, field)), field, "number")


def choice_filter(
    name: str,
    choices: Sequence[str] | Callable[[Actor], Choices],
    lookup: str | Callable[[str], Q] = "",
    title: str = "",
) -> type[admin.SimpleListFilter]:
    """Makes a filter for a list. Without choices it has no menu, and only links set it."""

    def lookups(self: Any, request: HttpRequest, model_admin: Any) -> Choices:
        if callable(choices):
            return [(str(value), label) for value, label in choices(actor_of(request))]
        return [(value, value.replace("_", " ").capitalize()) for value in choices]

    def queryset(self: Any, request: HttpRequest, objects: QuerySet[Any]) -> QuerySet[Any]:
        if not (value := self.value()):
            return objects
        try:
            return objects.filter(lookup(value) if callable(lookup) else Q(**{lookup or name: value}))
        except ValidationError:
            return objects.none()

    members = {"lookups": lookups, "queryset": queryset, "has_output": lambda self: True}
    return type("Filter", (admin.SimpleListFilter,), members | {"parameter_name": name, "title": title or name})


def _plan_names(actor: Actor) -> Choices:
    return actor.all(Plan).order_by("name").values_list("name", "name").distinct()[:MOST_CHOICES]


def by_plan(lookup: str = "plan__name") -> type[admin.SimpleListFilter]:
    return choice_filter("plan_name", _plan_names, lookup, "plan")


BY_HARNESS = choice_filter("harness", lambda actor: [(name, name) for name in harness_names(actor)], "harness__name")
BY_SNAPSHOT = choice_filter("snapshot", snapshot_choices)
BY_SETTING = (by_plan(), BY_HARNESS, choice_filter("configuration", ()))

CREATED = Column("Created", lambda row: with_note(when(row.created_at), row.created_by), "id", "nowrap")
STATUS = Column("Status", lambda row: badge(row.status), "status")
PLAN = Column("Plan", lambda row: link(row.plan))
SETTING = Column("Harness", lambda row: with_note(row.harness.name, row.configuration))
PLAN_BULK = ("plan__tasks", "plan__warnings", "plan__options")  # A row names its plan without these.
