"""Forms that only collect input. The API's requests check it, and the acts refuse it."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self, TypeVar

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from rest_framework.exceptions import ValidationError

from evalsvc.core.acting import Actor
from evalsvc.core.api.fields import Request, validated
from evalsvc.core.api.problems import as_refusal
from evalsvc.core.models import Job
from evalsvc.refusal import Refusal
from evalsvc.web.admin.display import dollars
from evalsvc.web.admin.session import actor_of
from planner.models import Plan, Snapshot
from runs.baselines import standing_baselines
from runs.models import Harness

T = TypeVar("T")
MOST_CHOICES = 200


class ActForm(forms.Form):
    """With no fields, a confirmation. An empty field is left out, so that the act's default holds."""

    shape: ClassVar[type[Request]] = Request
    advanced: ClassVar[tuple[str, ...]] = ()  # folded away until they are wanted
    sent_empty: ClassVar[tuple[str, ...]] = ()  # where emptying the field means something

    def __init__(self, actor: Actor, data: Any = None, files: Any = None, **options: Any) -> None:
        super().__init__(data, files, label_suffix="", **options)
        self.actor = actor
        self.prepare()

    @classmethod
    def of(cls, request: HttpRequest, **initial: Any) -> Self:
        """Bound to a POST. Otherwise it starts from the query, and from `initial`."""
        sent = (request.POST, request.FILES) if request.method == "POST" else ()
        return cls(actor_of(request), *sent, initial=request.GET.dict() | initial)

    def prepare(self) -> None:
        """Fills in the choices that depend on the team."""

    def offer(self, name: str, choices: Iterable[tuple[Any, str]]) -> None:
        field: Any = self.fields[name]
        field.choices = [(str(value), label) for value, label in choices]

    def suggest(self, name: str, values: Iterable[str]) -> None:
        field: Any = self.fields[name]
        field.suggestions = list(values)
        field.widget.attrs |= {"list": f"{name}-suggestions", "autocomplete": "off"}

    def request_data(self) -> dict[str, Any]:
        given = self.cleaned_data.items()
        return {name: value for name, value in given if value not in (None, "", []) or name in self.sent_empty}

    def attempt(self, perform: Callable[..., T]) -> T | None:
        """None if the form is unsent or refused; it then holds the reasons."""
        if not self.is_valid():
            return None
        try:
            return perform(**validated(self.shape, self.request_data(), actor=self.actor))
        except (Refusal, ValidationError) as error:
            refusal = as_refusal(error)
            for path, text in refusal.facts.get("errors", {"": refusal.detail}).items():
                name = path.partition("[")[0].partition(".")[0]
                self.add_error(name if name in self.fields else None, text)
            return None

    @property
    def plain_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name not in self.advanced]

    @property
    def advanced_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.advanced]

    @property
    def shows_advanced(self) -> bool:
        return self.is_bound and any(
            field.errors or (field.data and field.name in self.changed_data) for field in self.advanced_fields
        )


class Amount(forms.FloatField):
    def prepare_value(self, value: Any) -> Any:
        return f"{value:.12g}" if isinstance(value, float) else value


class Points(Amount):
    """Typed in points of score, and passed on as a fraction."""

    def __init__(self, *, most: float = 100, **options: Any) -> None:
        super().__init__(min_value=0, max_value=most, required=False, **options)

    def clean(self, value: Any) -> float | None:
        points = super().clean(value)
        return None if points is None else round(points / 100, 12)


class Words(forms.CharField):
    """A list, typed with commas."""

    def clean(self, value: Any) -> list[str]:
        return [word.strip() for word in super().clean(value).split(",") if word.strip()]


class Headers(Words):
    def __init__(self, example: str) -> None:
        help_text = f"For a table with other headers, name the one that holds each field: {example}"
        super().__init__(label="Columns", required=False, help_text=help_text)

    def clean(self, value: Any) -> Any:
        pairs = [word.partition("=") for word in super().clean(value)]
        if not all(header for _, _, header in pairs):
            raise forms.ValidationError("Write each as field=header, with commas between them.")
        return {field.strip(): header.strip() for field, _, header in pairs} or None


class Ticked(forms.Field):
    """The tasks ticked in a table, which draws the boxes itself."""

    widget = forms.MultipleHiddenInput

    def __init__(self) -> None:
        super().__init__(required=False)


def prose(label: str, **options: Any) -> forms.CharField:
    return forms.CharField(label=label, widget=forms.Textarea({"rows": 3}), **options)


def choices_of(objects: QuerySet[Any], wanted: object = None) -> list[tuple[Any, str]]:
    """The newest, and the one that a link asks for even if it is older."""
    found = list(objects[:MOST_CHOICES])
    if wanted and len(found) == MOST_CHOICES and all(str(each.pk) != str(wanted) for each in found):
        found += [each for each in objects[MOST_CHOICES:] if str(each.pk) == str(wanted)]
    return [(each.pk, str(each)) for each in found]


def snapshot_choices(actor: Actor, wanted: object = None) -> list[tuple[Any, str]]:
    return choices_of(actor.all(Snapshot).filter(status=Job.Status.DONE).only("name"), wanted)


def plan_choices(actor: Actor, wanted: object = None) -> list[tuple[Any, str]]:
    """An archived plan only if it is asked for."""
    return choices_of(actor.all(Plan).filter(Q(archived_at=None) | Q(pk=as_id(wanted))).only("name", "version"), wanted)


def harness_names(actor: Actor) -> list[str]:
    return list(actor.all(Harness).values_list("name", flat=True)[:MOST_CHOICES])


def price_choices(actor: Actor, wanted: object = None) -> list[tuple[Any, str]]:
    priced = standing_baselines(actor).exclude(cost_usd=None)
    shown = ("pk", "plan__name", "plan__version", "harness__name", "created_at", "cost_usd")
    rows = list(priced.values_list(*shown)[:20])
    if wanted and all(str(row[0]) != str(wanted) for row in rows):
        rows += standing_baselines(actor).filter(pk=as_id(wanted)).values_list(*shown)
    return [("", "Published prices")] + [
        (id, f"{name}@{version} in {harness}, {at:%Y-%m-%d}, {dollars(cost)}")
        for id, name, version, harness, at, cost in rows
    ]


def as_id(text: object) -> Any:
    """None, which finds nothing, unless it is one."""
    try:
        return forms.UUIDField().clean(str(text))
    except forms.ValidationError:
        return None
