"""Schedules, and the re-baselines that they open."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from evalsvc.core.models import Role
from evalsvc.web.admin.base import TeamAdmin
from evalsvc.web.admin.display import badge, link, when, with_note
from evalsvc.web.admin.findings import duty
from evalsvc.web.admin.forms import ActForm, harness_names, plan_choices
from evalsvc.web.admin.lists import BY_SETTING, PLAN, PLAN_BULK, SETTING, Column, choice_filter
from evalsvc.web.admin.pages import act, form_page, go_to, page, show
from evalsvc.web.admin.session import actor_of
from runs.api.schedules import NewSchedule
from runs.models import Rebaseline, Schedule
from runs.rebaselining.schedules import change_schedule, create_schedule


@cache
def _time_zones() -> list[str]:
    return sorted(available_timezones())


class ScheduleForm(ActForm):
    shape = NewSchedule
    sent_empty = ("configuration",)

    plan = forms.ChoiceField()
    harness = forms.CharField()
    configuration = forms.CharField(required=False, empty_value=None, help_text="The plan's by default.")
    day_of_month = forms.IntegerField(initial=1, help_text="A shorter month uses its last day.")
    time = forms.CharField(initial="00:00", widget=forms.TimeInput({"type": "time"}))
    timezone = forms.CharField(label="Time zone", initial="UTC")
    active = forms.BooleanField(required=False, initial=True)

    def prepare(self) -> None:
        self.offer("plan", plan_choices(self.actor, self["plan"].value()))
        self.suggest("harness", harness_names(self.actor))
        self.suggest("timezone", _time_zones())


def _timing(schedule: Schedule) -> str:
    return with_note(link(schedule, f"Day {schedule.day_of_month} at {schedule.time:%H:%M}"), schedule.timezone)


class ScheduleAdmin(TeamAdmin):
    about = "Models and harnesses drift, so a baseline is measured again every month."
    empty = "With a schedule, the team hears when a baseline is due to be measured again."
    add_label = "Add a schedule"
    search_fields = ("plan__name", "harness__name", "configuration")
    list_filter = (*BY_SETTING, choice_filter("state", ("active", "paused"), lambda state: Q(active=state == "active")))
    list_select_related = ("plan", "harness")
    list_defer = PLAN_BULK
    list_display = (
        Column("Every month", _timing, "day_of_month"),
        PLAN,
        SETTING,
        Column("State", lambda schedule: badge("active" if schedule.active else "paused"), "active"),
        Column("Next due", lambda schedule: when(schedule.next_due_at), "next_due_at", "nowrap"),
    )

    @act(of_object=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        def create(**fields: Any) -> HttpResponse:
            create_schedule(actor_of(request), **fields)
            return go_to(request, Schedule, "The schedule was added.")

        context = {"title": "Add a schedule", "about": self.about, "submit": "Add the schedule"}
        return form_page(request, ScheduleForm.of(request), create, "run_form", back=Schedule, **context)

    @page(write=Role.MEMBER)
    def change_page(self, request: HttpRequest, schedule: Schedule) -> HttpResponse:
        def change(**fields: Any) -> HttpResponse:
            return go_to(request, change_schedule(actor_of(request), schedule, **fields), "The schedule was changed.")

        now = {name: getattr(schedule, name) for name in ScheduleForm.base_fields}
        form = ScheduleForm.of(request, **now | {"plan": str(schedule.plan_id), "harness": schedule.harness.name})
        return form_page(
            request,
            form,
            change,
            "schedule",
            title=f"Schedule of {schedule.plan}",
            submit="Save",
            back=Schedule,
            schedule=schedule,
            rebaselines=schedule.rebaselines.all()[:24],
        )


class RebaselineAdmin(TeamAdmin):
    about = "One for each schedule and month. Setting a remeasured baseline closes it."
    empty = "A schedule opens one here every month."
    search_fields = ("plan__name", "harness__name", "configuration")
    list_filter = (*BY_SETTING, choice_filter("state", Rebaseline.STATES, Rebaseline.in_state))
    list_select_related = ("plan", "harness")
    list_defer = PLAN_BULK
    list_display = (
        Column("Month", lambda rebaseline: link(rebaseline, f"{rebaseline.month:%B %Y}"), "month"),
        PLAN,
        SETTING,
        Column("State", duty),
        Column("Due", lambda rebaseline: when(rebaseline.due_at), "due_at", "nowrap"),
    )

    @page()
    def change_page(self, request: HttpRequest, rebaseline: Rebaseline) -> HttpResponse:
        return show(request, "rebaseline", title=str(rebaseline), rebaseline=rebaseline)
