"""A plan's history, across all versions of its name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from evalsvc.core.acting import Actor
from evalsvc.core.models import Event
from planner.models import Plan
from runs.comparing.comparisons import holm_adjusted
from runs.models import Baseline, Comparison, Run


@dataclass(frozen=True)
class Version:
    plan: Plan
    added: list[str]
    removed: list[str]
    shares_runs_with_previous: bool


@dataclass(frozen=True)
class Entry:
    """An event, with what is true of its subject now."""

    event: Event
    void: bool
    holm_p_value: float | None


def versions_of(actor: Actor, name: str) -> list[Version]:
    """Oldest first."""
    first, *later = plans = list(actor.all(Plan).filter(name=name).order_by("version"))
    return [Version(first, [], [], False)] + [
        Version(plan, *plan.task_changes_since(before), plan.protocol == before.protocol)
        for before, plan in zip(plans, later, strict=False)
    ]


def events_of(actor: Actor, name: str) -> QuerySet[Event]:
    return actor.all(Event).filter(plan_name=name)


def entries_for(events: Sequence[Event]) -> list[Entry]:
    """In a fixed number of queries."""
    subjects = [event.subject for event in events]
    comparisons = list(Comparison.objects.filter(pk__in=subjects).only("family", "candidate_digest", "p_value", "void"))
    void: set[Any] = {comparison.pk for comparison in comparisons if comparison.void}
    void.update(Baseline.objects.filter(pk__in=subjects, void=True).values_list("pk", flat=True))
    void.update(Run.objects.filter(pk__in=subjects, status=Run.Status.VOID).values_list("pk", flat=True))
    adjusted = holm_adjusted(comparisons)
    return [Entry(event, event.subject in void, adjusted.get(event.subject)) for event in events]


def last_verdict(actor: Actor, name: str) -> Comparison | None:
    return actor.all(Comparison).filter(plan__name=name, void=False).defer("tasks").first()
