"""The team's records, as the choices of a form or a filter."""

from collections import Counter
from typing import Any

from django.db.models import Q, QuerySet

from evalsvc.admin.kit.display import day, dollars, whole
from evalsvc.admin.kit.fields import parse_id
from evalsvc.core.acting import Actor
from evalsvc.core.models import Job, Owned
from planner.models import Plan, Ranking, Snapshot
from runs.models import Harness
from runs.models.standing import standing_baselines

MOST_CHOICES = 200


def choices_of(objects: QuerySet[Any], wanted: object = None) -> list[tuple[Any, str]]:
    """Lists the newest objects, and the one that a link asks for even if it is older."""
    found = list(objects[:MOST_CHOICES])
    if wanted and len(found) == MOST_CHOICES and all(str(each.pk) != str(wanted) for each in found):
        found += [each for each in objects[MOST_CHOICES:] if str(each.pk) == str(wanted)]
    names = Counter(map(str, found))
    return _numbered(
        [(each.pk, f"{each} · {_particulars(each)}" if names[str(each)] > 1 else str(each)) for each in found]
    )


def _particulars(record: Owned) -> str:
    """Tells a record apart from others of the same name."""
    made = f"{day(record.created_at)}, {record.created_at:%H:%M}"
    if isinstance(record, Snapshot):
        return f"{whole(record.trial_count)} trials · {made}"
    if isinstance(record, Ranking):
        return f"threshold {record.threshold:g}, seed {record.seed} · {made}"
    return made


def _numbered(choices: list[tuple[Any, str]]) -> list[tuple[Any, str]]:
    """Numbers the labels that are still alike. The choices come newest first, and the oldest gets 1."""
    total = Counter(label for _, label in choices)
    left, numbered = total.copy(), []
    for id, label in choices:
        numbered.append((id, f"{label} ({left[label]})" if total[label] > 1 else label))
        left[label] -= 1
    return numbered


def snapshot_choices(actor: Actor, wanted: object = None) -> list[tuple[Any, str]]:
    return choices_of(
        actor.all(Snapshot).filter(status=Job.Status.DONE).only("name", "trial_count", "created_at"), wanted
    )


def plan_choices(actor: Actor, wanted: object = None) -> list[tuple[Any, str]]:
    """An archived plan is listed only if it is asked for."""
    return choices_of(
        actor.all(Plan).filter(Q(archived_at=None) | Q(pk=parse_id(wanted))).only("name", "version"), wanted
    )


def harness_names(actor: Actor) -> list[str]:
    return list(actor.all(Harness).values_list("name", flat=True)[:MOST_CHOICES])


def price_choices(actor: Actor, wanted: object = None) -> list[tuple[Any, str]]:
    priced = standing_baselines(actor).exclude(cost_usd=None)
    shown = ("pk", "plan__name", "plan__version", "harness__name", "ran_at", "cost_usd")
    rows = list(priced.values_list(*shown)[:20])
    if wanted and all(str(row[0]) != str(wanted) for row in rows):
        rows += standing_baselines(actor).filter(pk=parse_id(wanted)).values_list(*shown)
    measured = [
        (id, f"{name}@{version} in {harness}, {at:%Y-%m-%d}, {dollars(cost)}")
        for id, name, version, harness, at, cost in rows
    ]
    return [("", "Published prices"), *_numbered(measured)]
