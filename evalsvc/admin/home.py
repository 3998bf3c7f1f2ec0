"""The first page: where each plan stands, and what needs doing."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse

from evalsvc.admin.kit.pages import paginate
from evalsvc.admin.kit.responses import render_page
from evalsvc.admin.kit.session import actor_of
from evalsvc.admin.kit.standings import overdue, standings
from evalsvc.admin.team.events import timeline
from evalsvc.core.acting import Actor
from evalsvc.core.models import Event, Job, Role, Webhook
from evalsvc.core.notify.webhooks import with_failing
from planner.models import Plan, Ranking, Snapshot

PLANS_A_PAGE, RECENT_EVENTS = 12, 8


def home(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    newer = actor.all(Plan).filter(name=OuterRef("name"), version__gt=OuterRef("version"), archived_at=None)
    plans = paginate(request, actor.all(Plan).filter(~Exists(newer), archived_at=None).only("id"), PLANS_A_PAGE)
    return render_page(
        request,
        "home",
        title=actor.member.team.name,
        page=plans,
        standings=standings(actor, [plan.pk for plan in plans]),
        overdue=overdue(actor),
        failing=actor.has(Role.OWNER) and with_failing(actor.all(Webhook)).filter(active=True, failing=True),
        jobs=[job for kind in Job.kinds() for job in _under_way(actor, kind)],
        events=timeline(list(actor.all(Event)[:RECENT_EVENTS])),
        snapshot=actor.all(Snapshot).filter(status=Job.Status.DONE).first(),
        ranking=actor.all(Ranking).filter(status=Job.Status.DONE).defer("tasks").first(),
    )


def _under_way(actor: Actor, kind: type[Job]) -> QuerySet[Job]:
    jobs: Any = actor.all(kind).filter(status__in=Job.UNDER_WAY)
    return jobs if kind is Snapshot else jobs.select_related("snapshot")
