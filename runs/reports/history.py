"""A plan's history, across all versions of its name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from evalsvc.core.acting import Actor
from evalsvc.core.models import Event
from planner.models import Plan
from runs.baselines.setting import adoption_of
from runs.models import Baseline, Comparison, Run
from runs.models.verdicts import with_holm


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
    description: str  # the event's sentence, with a verdict told afresh and the change that was judged or adopted


def versions_of(actor: Actor, name: str) -> list[Version]:
    """Oldest first. The plans come without their tasks, since the event of each freezing lists what changed."""
    shown = ("name", "version", "fingerprint", "protocol", "task_count", "created_at", "created_by", "archived_at")
    first, *later = plans = list(actor.all(Plan).filter(name=name).only(*shown).order_by("version"))
    frozen = dict(events_of(actor, name).filter(kind="plan.frozen").values_list("subject", "data")) if later else {}
    return [Version(first, [], [], False)] + [
        Version(plan, frozen[plan.pk]["added"], frozen[plan.pk]["removed"], plan.protocol == before.protocol)
        for before, plan in zip(plans, later, strict=False)
    ]


def events_of(actor: Actor, name: str) -> QuerySet[Event]:
    return actor.all(Event).filter(plan_name=name)


def entries_for(events: Sequence[Event]) -> list[Entry]:
    """In a fixed number of queries."""
    subjects = [event.subject for event in events]
    comparisons = with_holm(Comparison.objects.filter(pk__in=subjects).defer("tasks"))
    void: set[Any] = {comparison.pk for comparison in comparisons if comparison.void}
    void.update(Baseline.objects.filter(pk__in=subjects, void=True).values_list("pk", flat=True))
    withdrawn = set(
        Baseline.objects.filter(pk__in=subjects, withdrawn_drift__isnull=False).values_list("pk", flat=True)
    )
    void.update(event.pk for event in events if event.kind == "baseline.drifted" and event.subject in withdrawn)
    void.update(Run.objects.filter(pk__in=subjects, status=Run.Status.VOID).values_list("pk", flat=True))
    verdicts = {comparison.pk: comparison for comparison in comparisons}
    adopted = Baseline.runs.through.objects.filter(baseline__in=subjects, baseline__reason=Baseline.Reason.ADOPTED)
    labels = defaultdict(list)
    for baseline, label in adopted.order_by("run_id").values_list("baseline", "run__label"):
        labels[baseline].append(label)

    def entry(event: Event) -> Entry:
        is_void = event.subject in void or event.pk in void
        if comparison := verdicts.get(event.subject):
            return Entry(event, is_void, comparison.holm_p_value, comparison.presentation.in_a_line)
        adoption = adoption_of(Baseline.Reason.ADOPTED, labels[event.subject]) if event.kind == "baseline.set" else ""
        return Entry(event, is_void, None, event.detail if adoption in event.detail else f"{event.detail} {adoption}")

    return [entry(event) for event in events]


def last_verdict(actor: Actor, name: str) -> Comparison | None:
    return actor.all(Comparison).filter(plan__name=name, void=False).defer("tasks").first()
