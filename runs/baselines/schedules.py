"""Schedules, and the re-baselines that they open."""

from datetime import date, time
from types import EllipsisType
from typing import Any
from zoneinfo import available_timezones

from django.db import transaction
from django.utils import timezone as clock

from evalsvc.contract.notice import Notice
from evalsvc.contract.runs import UNNAMED
from evalsvc.core.acting import Actor, lock_team_row
from evalsvc.core.events import record
from evalsvc.refusal import Refusal, did_you_mean, listing
from planner.models import Plan
from runs.baselines.calendar import due_in, month_after, month_of
from runs.baselines.rebaselines import stages_to_measure
from runs.models import Rebaseline, Schedule
from runs.models.standing import standing_baselines
from runs.results.configurations import configuration_for, harness_named

DEFAULT_TIME = time(0, 0)


def create_schedule(
    actor: Actor,
    *,
    plan: Plan,
    harness: str,
    configuration: str | None = None,
    day_of_month: int = 1,
    time: time = DEFAULT_TIME,
    timezone: str = "UTC",
    active: bool = True,
) -> Schedule:
    with actor.writing():
        schedule = Schedule(
            **actor.stamp,
            plan=plan,
            harness=harness_named(actor, harness),
            configuration=configuration_for(plan, configuration, harness),
            follows_upgrades=not configuration,
            day_of_month=day_of_month,
            time=time,
            timezone=timezone,
            active=active,
        )
        _save(actor, schedule, "schedule.created")
    return schedule


def change_schedule(
    actor: Actor,
    schedule: Schedule,
    *,
    plan: Plan | None = None,
    harness: str | None = None,
    configuration: str | EllipsisType | None = ...,
    day_of_month: int | None = None,
    time: time | None = None,
    timezone: str | None = None,
    active: bool | None = None,
) -> Schedule:
    """Changes what is given. A `configuration` of None means the default one.

    An open re-baseline follows the schedule to its new plan or harness, and is missed if the schedule stops.
    """
    with actor.writing(lock_team=True):
        schedule = actor.get(Schedule, schedule.pk)
        _open_due(schedule)  # under the old terms, so that an edit never swallows a month
        if configuration is ...:
            leaves_its_plans_own = plan and schedule.configuration == schedule.plan.configuration
            configuration = (
                None if schedule.follows_upgrades or leaves_its_plans_own else schedule.configuration or UNNAMED
            )
        changes = {"plan": plan, "day_of_month": day_of_month, "time": time, "timezone": timezone, "active": active}
        for name, value in changes.items():
            if value is not None:
                setattr(schedule, name, value)
        if harness is not None:
            schedule.harness = harness_named(actor, harness)
        if schedule.active or configuration:  # A schedule can be stopped while its default is in doubt.
            schedule.configuration = configuration_for(schedule.plan, configuration, schedule.harness.name)
        schedule.follows_upgrades = not configuration
        _save(actor, schedule, "schedule.changed")
        schedule.rebaselines.filter(outcome="").update(**_target(schedule))
        if not schedule.active:
            _miss_open(schedule)
    return schedule


def stop_schedules(*, plan: Plan, by: Actor | None, **_: object) -> None:
    """Receives `plan_archived`. An open re-baseline is missed, as with any schedule that stops."""
    lock_team_row(plan.team_id)
    for schedule in Schedule.objects.filter(plan=plan, active=True):
        schedule.active, schedule.next_month, schedule.next_due_at = False, None, None
        schedule.save()
        _miss_open(schedule)
        detail = f"The schedule of {plan} in {schedule.harness} stopped, since the plan is archived."
        record("schedule.changed", schedule, detail, by=by, plan_name=plan.name)


def schedule_notices(
    actor: Actor, *, plan: Plan, harness: str, configuration: str, besides: Schedule | None = None
) -> list[Notice]:
    """Says why an active schedule of this setting may not do what is meant. `besides` is that schedule, if stored."""
    notices, setting = [], {"plan__protocol": plan.protocol, "harness__name": harness}
    others = actor.all(Schedule).filter(**setting, configuration=configuration, active=True)
    if other := others.exclude(pk__in=[besides.pk] if besides else []).first():
        detail = f"There is a schedule for {other}, so each month would have two re-baselines."
        notices.append(Notice("equal_schedule", detail))
    measured = set(standing_baselines(actor).filter(**setting).values_list("configuration", flat=True))
    if measured and configuration not in measured:
        names = listing(sorted(name or "no configuration" for name in measured))
        detail = (
            f"The baseline of {plan} in {harness} is of {names}, "
            f"not of {configuration or 'no configuration'}, so the first re-baseline would not check for drift."
        )
        notices.append(Notice("other_configuration", detail))
    return notices


def open_due_rebaselines() -> None:
    """Any number of callers may do this at once, however long after the last."""
    # An earlier release may have left a schedule running on an archived plan.
    for plan in Plan.objects.filter(archived_at__isnull=False, schedules__active=True).only("name", "version", "team"):
        with transaction.atomic():
            stop_schedules(plan=plan, by=None)
    due = Schedule.objects.filter(next_due_at__lte=clock.now())
    for id, team_id in due.values_list("id", "team_id"):
        with transaction.atomic():
            lock_team_row(team_id)
            if schedule := due.filter(pk=id).first():
                _open_due(schedule)


def _open_due(schedule: Schedule) -> None:
    now, opened = clock.now(), None
    while schedule.next_month and schedule.next_due_at and schedule.next_due_at <= now:
        _miss_open(schedule)
        dates = {"month": schedule.next_month, "due_at": schedule.next_due_at}
        opened = Rebaseline.objects.create(
            team_id=schedule.team_id, schedule=schedule, stage=stages_to_measure(schedule), **dates, **_target(schedule)
        )
        _aim_at(schedule, month_after(schedule.next_month))
        schedule.save()
    if opened:
        detail = f"Measure the baseline of {opened.plan} in {opened.harness} again, for {opened.month:%B %Y}."
        _record("rebaseline.due", opened, detail)


def _miss_open(schedule: Schedule) -> None:
    for rebaseline in schedule.rebaselines.filter(outcome=""):
        rebaseline.outcome = "missed"
        rebaseline.save(update_fields=["outcome"])
        _record("rebaseline.missed", rebaseline, f"The re-baseline for {rebaseline.month:%B %Y} was missed.")


def _save(actor: Actor, schedule: Schedule, kind: str) -> None:
    if schedule.timezone not in (known := available_timezones()):
        detail = f"`timezone` is an IANA name such as Europe/Berlin.{did_you_mean(schedule.timezone, known)}"
        raise Refusal.malformed("invalid_request", detail)
    if schedule.active and schedule.plan.archived_at:
        raise Refusal.conflict(
            "plan_archived", f"{schedule.plan} is archived. Schedule another plan, or set `active` false."
        )
    now = clock.now()
    month = month_of(now, schedule.timezone)
    if last := Rebaseline.objects.filter(schedule=schedule.pk).order_by("-month").first():
        month = max(month, month_after(last.month))
    _aim_at(schedule, month)
    if schedule.next_due_at and schedule.next_due_at <= now:
        _aim_at(schedule, month_after(month))
    schedule.save()
    when = (
        f"on day {schedule.day_of_month} at {schedule.time:%H:%M} {schedule.timezone}" if schedule.active else "never"
    )
    detail = f"{schedule.plan} is to be re-baselined in {schedule.harness} {when}."
    record(kind, schedule, detail, by=actor, plan_name=schedule.plan.name)


def _aim_at(schedule: Schedule, month: date) -> None:
    due_at = due_in(month, schedule.day_of_month, schedule.time, schedule.timezone)
    schedule.next_month, schedule.next_due_at = (month, due_at) if schedule.active else (None, None)


def _target(schedule: Schedule) -> dict[str, Any]:
    return {"plan": schedule.plan, "harness": schedule.harness, "configuration": schedule.configuration}


def _record(kind: str, rebaseline: Rebaseline, detail: str) -> None:
    facts = {
        "plan": str(rebaseline.plan_id),
        "harness": rebaseline.harness.name,
        "configuration": rebaseline.configuration or None,
        "due_at": rebaseline.due_at.isoformat(),
    }
    record(kind, rebaseline, detail, by=None, plan_name=rebaseline.plan.name, **facts)
