"""The defect list."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator

from evalsvc.admin.kit.base import TeamAdmin
from evalsvc.admin.kit.display import link
from evalsvc.admin.kit.fields import text_area
from evalsvc.admin.kit.forms import ActForm
from evalsvc.admin.kit.lists import CREATED, STATUS, Column, choice_filter
from evalsvc.admin.kit.pages import act, form_page, page
from evalsvc.admin.kit.responses import render_page
from evalsvc.admin.kit.session import actor_of
from evalsvc.api.defects import DefectCreateSerializer
from evalsvc.core.models import Role
from planner.defects import confirm_defect, entry_notices, propose_defect, role_to_withdraw, withdraw_defect
from planner.models import Defect


class DefectForm(ActForm):
    serializer_class = DefectCreateSerializer

    task = forms.CharField()
    kind = forms.ChoiceField(
        choices=[
            (Defect.Kind.EXECUTION, "Execution: its environment fails, whatever the agent does"),
            (Defect.Kind.EVALUATION, "Evaluation: its tests judge the work wrongly"),
        ],
        widget=forms.RadioSelect,
    )
    evidence = text_area("Evidence", help_text="A low score alone is no defect.")

    def concerns(self, arguments: Mapping[str, Any]) -> Iterator[str]:
        return (notice.detail for notice in entry_notices(self.actor, arguments["task"]))


class DefectConfirmForm(ActForm):
    def concerns(self, arguments: Mapping[str, Any]) -> Iterator[str]:
        defect = self.initial["defect"]
        return (notice.detail for notice in entry_notices(self.actor, defect.task, defect))


class DefectAdmin(TeamAdmin):
    about = "Tasks that are themselves faulty. Once an owner confirms one, new plans and searches leave it out."
    empty = "No task is known to be faulty."
    add_label = "Propose a defect"
    search_fields = ("task", "evidence")
    list_filter = (choice_filter("status", Defect.Status.values), choice_filter("kind", Defect.Kind.values))
    list_display = (
        Column("Task", link, "task"),
        STATUS,
        Column("Kind", lambda defect: defect.kind, "kind"),
        Column("Evidence", lambda defect: Truncator(defect.evidence).chars(90), css="prose"),
        CREATED,
    )

    @act(detail=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        return form_page(
            request,
            DefectForm.from_request(request),
            propose_defect,
            message="The defect is proposed.",
            title="Propose a defect",
            about="It counts once an owner confirms it, and then holds across snapshots.",
            submit="Propose",
            back=Defect,
        )

    @page()
    def change_page(self, request: HttpRequest, defect: Defect) -> HttpResponse:
        actor, listed = actor_of(request), defect.status != Defect.Status.WITHDRAWN
        return render_page(
            request,
            "defect",
            title=defect.task,
            defect=defect,
            plans=defect.plans.only("name", "version"),
            warnings=entry_notices(actor, defect.task, defect) if listed else (),
            can_withdraw=listed and actor.has(role_to_withdraw(actor, defect)),
        )

    @act(Role.OWNER)
    def confirm_page(self, request: HttpRequest, defect: Defect) -> HttpResponse:
        return form_page(
            request,
            DefectConfirmForm.from_request(request, defect=defect),
            partial(confirm_defect, defect=defect),
            message="The defect is confirmed.",
            title=f"Confirm {defect} as defective?",
            about="New plans and searches will leave it out, and frozen plans that hold it will be flagged.",
            submit="Confirm",
            back=defect,
        )

    @act()
    def withdraw_page(self, request: HttpRequest, defect: Defect) -> HttpResponse:
        actor = actor_of(request)
        actor.require(role_to_withdraw(actor, defect))
        twin = actor.all(Defect).filter(task=defect.task, status=Defect.Status.CONFIRMED).exclude(pk=defect.pk)
        return form_page(
            request,
            ActForm.from_request(request),
            partial(withdraw_defect, defect=defect),
            message="The entry is withdrawn.",
            title=f"Take {defect} off the list?",
            about="Another confirmed entry still keeps it out of plans."
            if twin.exists()
            else "Plans can hold it again.",
            submit="Withdraw",
            back=defect,
        )
