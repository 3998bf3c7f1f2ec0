"""The defect list."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator

from evalsvc.core.models import Role
from evalsvc.web.admin.base import TeamAdmin
from evalsvc.web.admin.display import link
from evalsvc.web.admin.forms import ActForm, prose
from evalsvc.web.admin.lists import CREATED, STATUS, Column, choice_filter
from evalsvc.web.admin.pages import act, form_page, go_to, page, show
from evalsvc.web.admin.session import actor_of
from planner.api.defects import NewDefect
from planner.defects import confirm_defect, propose_defect, withdraw_defect
from planner.models import Defect


class DefectForm(ActForm):
    shape = NewDefect

    task = forms.CharField()
    kind = forms.ChoiceField(
        choices=[
            (Defect.Kind.EXECUTION, "Execution: its environment fails, whatever the agent does"),
            (Defect.Kind.EVALUATION, "Evaluation: its tests judge the work wrongly"),
        ],
        widget=forms.RadioSelect,
    )
    evidence = prose("Evidence", help_text="A low score alone is no defect.")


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

    @act(of_object=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        return form_page(
            request,
            DefectForm.of(request),
            lambda **fields: go_to(request, propose_defect(actor_of(request), **fields), "The defect is proposed."),
            title="Propose a defect",
            about="It counts once an owner confirms it, and then holds across snapshots.",
            submit="Propose",
            back=Defect,
        )

    @page()
    def change_page(self, request: HttpRequest, defect: Defect) -> HttpResponse:
        return show(request, "defect", title=defect.task, defect=defect, plans=defect.plans.only("name", "version"))

    @act(Role.OWNER)
    def confirm_page(self, request: HttpRequest, defect: Defect) -> HttpResponse:
        return form_page(
            request,
            ActForm.of(request),
            lambda: go_to(request, confirm_defect(actor_of(request), defect), "The defect is confirmed."),
            title=f"Confirm {defect} as defective?",
            about="New plans and searches will leave it out, and frozen plans that hold it will be flagged.",
            submit="Confirm",
            back=defect,
        )

    @act()
    def withdraw_page(self, request: HttpRequest, defect: Defect) -> HttpResponse:
        return form_page(
            request,
            ActForm.of(request),
            lambda: go_to(request, withdraw_defect(actor_of(request), defect), "The entry is withdrawn."),
            title=f"Take {defect} off the list?",
            about="Plans can hold it again.",
            submit="Withdraw",
            back=defect,
        )
