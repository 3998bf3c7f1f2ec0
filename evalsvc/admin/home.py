"""The first page: where each plan stands, and what needs doing."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse

from evalsvc.admin.kit.lists import PLAN_BULK
from evalsvc.admin.kit.pages import paginate
from evalsvc.admin.kit.responses import render_page
from evalsvc.admin.kit.session import actor_of
from evalsvc.admin.team.events import timeline
from evalsvc.core.acting import Actor
from evalsvc.core.models import Event, Job, Role, Webhook
from evalsvc.core.notify.webhooks import with_failing
from planner.models import Plan, Ranking, Snapshot
from runs.baselines.setting import standing_baselines
from runs.models import Baseline, Comparison, Rebaseline, Schedule
from runs.models.verdicts import with_holm

PLANS_A_PAGE, RECENT_EVENTS, MOST_OVERDUE = 12, 8, 10


@dataclass(frozen=True)
class Standing:
    plan: Plan
    baseline: Baseline | None
    verdict: Comparison | None
    schedule: Schedule | None
    overdue: bool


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


def overdue(actor: Actor, *conditions: Q) -> list[Rebaseline]:
    found = actor.all(Rebaseline).filter(*conditions, outcome="").select_related("plan", "harness").defer(*PLAN_BULK)
    return list(found.order_by("due_at")[:MOST_OVERDUE])


def standings(actor: Actor, plan_ids: list[Any]) -> list[Standing]:
    """Finds each plan's baseline, last verdict and schedule in a fixed number of queries."""

    def first(objects: QuerySet[Any]) -> Subquery:
        return Subquery(objects.values("id")[:1])

    same_name = {"plan__name": OuterRef("name")}
    plans: QuerySet[Any] = (
        actor.all(Plan)
        .filter(pk__in=plan_ids)
        .defer("tasks")
        .prefetch_related("defects")
        .annotate(
            baseline_id=first(standing_baselines(actor).filter(plan__protocol=OuterRef("protocol"))),
            verdict_id=first(actor.all(Comparison).filter(void=False, **same_name)),
            schedule_id=first(actor.all(Schedule).filter(active=True, **same_name).order_by("next_due_at")),
            overdue=Exists(actor.all(Rebaseline).filter(outcome="", **same_name)),
        )
    )
    measured = actor.all(Baseline).select_related("harness", "plan").defer(*PLAN_BULK)
    baselines = measured.in_bulk([plan.baseline_id for plan in plans])
    judged = actor.all(Comparison).select_related("plan").defer("tasks", *PLAN_BULK)
    verdicts = {each.pk: each for each in with_holm(judged.filter(pk__in=[plan.verdict_id for plan in plans]))}
    schedules = actor.all(Schedule).in_bulk([plan.schedule_id for plan in plans])
    return [
        Standing(
            plan,
            baselines.get(plan.baseline_id),
            verdicts.get(plan.verdict_id),
            schedules.get(plan.schedule_id),
            plan.overdue,
        )
        for plan in plans
    ]


def _under_way(actor: Actor, kind: type[Job]) -> QuerySet[Job]:
    jobs: Any = actor.all(kind).filter(status__in=Job.UNDER_WAY)
    return jobs if kind is Snapshot else jobs.select_related("snapshot")
