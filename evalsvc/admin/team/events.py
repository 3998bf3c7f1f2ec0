"""The team's events, as a list and as a timeline."""

import re
from collections.abc import Sequence
from typing import Any

from django.apps import apps
from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from evalsvc.admin.kit.base import TeamAdmin
from evalsvc.admin.kit.lists import Column, by_plan, choice_filter
from evalsvc.admin.kit.pages import page
from evalsvc.admin.kit.responses import render_page
from evalsvc.core.models import Event
from runs.reports.history import entries_for

# These kinds of subject are never deleted, and every role can open them.
APPS = dict.fromkeys(("plan", "defect", "snapshot", "ranking", "search", "backtest"), "planner") | dict.fromkeys(
    ("run", "baseline", "comparison", "experiment", "screen", "schedule", "rebaseline"), "runs"
)
TOPICS = (
    "plan",
    "run",
    "baseline",
    "comparison",
    "experiment",
    "screen",
    "rebaseline",
    "schedule",
    "defect",
    "job",
    "member",
    "token",
    "webhook",
)


def subject_of(event: Event) -> Any:
    """Returns a stand-in that has only its id, which is enough for a link."""
    name = "plan" if event.kind.endswith(".refused") else event.data.get("job", event.kind.partition(".")[0])
    return apps.get_model(APPS[name], name)(id=event.subject) if name in APPS else None


def _title(event: Event) -> str:
    if event.kind == "job.finished":
        return f"{event.data['job']} {event.data['status']}".capitalize()
    return kind_in_words(event.kind)


def kind_in_words(kind: str) -> str:
    if kind == "comparison.created":
        return "Verdict"
    return re.sub("[._]", " ", kind).replace("rebaseline", "re-baseline").capitalize()


def timeline(events: Sequence[Event]) -> list[dict[str, Any]]:
    return [
        vars(entry)
        | {
            "title": _title(entry.event),
            "subject": subject_of(entry.event),
            "refused": entry.event.kind.endswith("refused"),
        }
        for entry in entries_for(events)
    ]


class EventAdmin(TeamAdmin):
    about = "What happened in the team: who, when, what. Times are in UTC."
    empty = "Nothing has happened yet."
    list_template = "event_list"
    search_fields = ("detail", "created_by")
    list_filter = (
        by_plan("plan_name"),
        choice_filter("topic", TOPICS, lambda topic: Q(kind__startswith=f"{topic}.")),
        choice_filter("subject", ()),
    )
    list_display = (Column("Event", lambda entry: entry["title"]),)

    def listed(self, rows: list[Any]) -> list[Any]:
        return timeline(rows)

    @page()
    def change_page(self, request: HttpRequest, event: Event) -> HttpResponse:
        return render_page(request, "event", title=_title(event), events=timeline([event]))
