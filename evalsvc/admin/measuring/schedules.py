"""Schedules, and the re-baselines that they open."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any, ClassVar
from zoneinfo import available_timezones

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from evalsvc.admin.kit.badges import rebaseline_badge
from evalsvc.admin.kit.base import TeamAdmin
from evalsvc.admin.kit.display import badge, link, when, with_note
from evalsvc.admin.kit.forms import ChangeForm
from evalsvc.admin.kit.lists import BY_SETTING, PLAN, PLAN_BULK, SETTING, Column, choice_filter
from evalsvc.admin.kit.pages import act, form_page, page
from evalsvc.admin.kit.responses import redirect_to, render_page
from evalsvc.admin.measuring.setting_form import SettingForm
from evalsvc.api.base.serializers import StrictSerializer
from evalsvc.api.schedules import ScheduleCreateSerializer, ScheduleUpdateSerializer
from evalsvc.core.models import Role
from planner.models import Plan
from runs.baselines.schedules import change_schedule, create_schedule, schedule_notices
from runs.models import Rebaseline, Schedule
from runs.results.configurations import configuration_for


@cache
def _time_zones() -> list[str]:
    return sorted(available_timezones())


class ScheduleForm(SettingForm):
    serializer_class: ClassVar[type[StrictSerializer]] = ScheduleCreateSerializer
    clearable = ("configuration",)

    day_of_month = forms.IntegerField(initial=1, help_text="A shorter month uses its last day.")
    time = forms.CharField(initial="00:00", widget=forms.TimeInput({"type": "time"}))
    timezone = forms.CharField(label="Time zone", initial="UTC")
    active = forms.BooleanField(required=False, initial=True)

    def prepare(self) -> None:
        super().prepare()
        self.set_suggestions("timezone", _time_zones())

    def concerns(self, arguments: Mapping[str, Any]) -> Iterator[str]:
        yield from super().concerns(arguments)
        given = self.cleaned_data
        if given["active"] and arguments.keys() & {"plan", "harness", "configuration", "active"}:
            plan, harness = self.actor.get(Plan, given["plan"]), given["harness"]
            configuration = configuration_for(plan, given["configuration"], harness)
            notices = schedule_notices(
                self.actor, plan=plan, harness=harness, configuration=configuration, besides=self.initial.get("record")
            )
            yield from (notice.detail for notice in notices)


class ScheduleChangeForm(ScheduleForm, ChangeForm):
    serializer_class = ScheduleUpdateSerializer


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

    @act(detail=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        return form_page(
            request,
            ScheduleForm.from_request(request, record=None),
            create_schedule,
            then=lambda _: redirect_to(request, Schedule, "The schedule was added."),
            title="Add a schedule",
            about=self.about,
            submit="Add the schedule",
            back=Schedule,
            template="run_form",
        )

    @page(write=Role.MEMBER)
    def change_page(self, request: HttpRequest, schedule: Schedule) -> HttpResponse:
        present = {name: getattr(schedule, name) for name in ScheduleForm.base_fields}
        present |= {"plan": str(schedule.plan_id), "harness": schedule.harness.name, "time": f"{schedule.time:%H:%M}"}
        return form_page(
            request,
            ScheduleChangeForm.from_request(request, record=schedule, **present),
            partial(change_schedule, schedule=schedule),
            message="The schedule was changed.",
            title=f"Schedule of {schedule.plan}",
            submit="Save",
            back=Schedule,
            template="schedule",
            context={"schedule": schedule, "rebaselines": schedule.rebaselines.all()[:24]},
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
        Column("State", rebaseline_badge),
        Column("Due", lambda rebaseline: when(rebaseline.due_at), "due_at", "nowrap"),
    )

    @page()
    def change_page(self, request: HttpRequest, rebaseline: Rebaseline) -> HttpResponse:
        return render_page(request, "rebaseline", title=str(rebaseline), rebaseline=rebaseline)
