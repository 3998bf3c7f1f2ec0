"""Baselines: setting one from runs, and what it measured."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from evalsvc.web.admin.base import TeamAdmin
from evalsvc.web.admin.comparisons import findings_of, to_run_list
from evalsvc.web.admin.display import badge, dollars, link, percent, with_note
from evalsvc.web.admin.findings import as_rows
from evalsvc.web.admin.forms import ActForm
from evalsvc.web.admin.home import overdue
from evalsvc.web.admin.lists import BY_SETTING, PLAN, PLAN_BULK, SETTING, Column, choice_filter, figure
from evalsvc.web.admin.pages import act, form_page, go_to, page, show
from evalsvc.web.admin.runs import MOST_USES, chosen_runs
from evalsvc.web.admin.session import actor_of
from runs.api.verdicts import NewBaseline
from runs.baselines import set_baseline, with_currency
from runs.models import Baseline, Run


class BaselineForm(ActForm):
    shape = NewBaseline

    reason = forms.ChoiceField(
        label="Why",
        choices=[
            (Baseline.Reason.ADOPTED, "Adopted: this is the first, or we changed the agent"),
            (Baseline.Reason.REMEASURED, "Remeasured: nothing changed on purpose, so check for drift"),
        ],
        initial=Baseline.Reason.ADOPTED,
        widget=forms.RadioSelect,
    )

    def request_data(self) -> dict[str, Any]:
        return super().request_data() | {"runs": [str(run.pk) for run in self.initial["runs"]]}


def _state(baseline: Any) -> str:
    return badge("void" if baseline.void else "current" if baseline.current else "replaced")


def _reason(baseline: Baseline) -> str:
    return with_note(baseline.reason, "drifted" if baseline.drift and baseline.drift["significant"] else "")


class BaselineAdmin(TeamAdmin):
    about = "A plan as measured in your own harness. Published scores never stand in for one."
    empty = "Run your unchanged agent on a plan, then choose that run in the list of runs and set it as the baseline."
    add_label = "Choose runs"
    search_fields = ("plan__name", "harness__name", "configuration")
    list_filter = (*BY_SETTING, choice_filter("reason", Baseline.Reason.values))
    list_select_related = ("plan", "harness")
    list_defer = ("task_costs", *PLAN_BULK)
    list_display = (
        Column("Baseline", lambda baseline: with_note(link(baseline), baseline.created_by), "id"),
        PLAN,
        SETTING,
        Column("State", _state),
        Column("Reason", _reason, "reason"),
        figure("Score", "score", percent),
        figure("Cost", "cost_usd", dollars),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return with_currency(super().get_queryset(request))

    @act(of_object=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        if not (runs := chosen_runs(request)):
            return to_run_list(request, "Tick the runs of the baseline, then choose Set as baseline.")
        return form_page(
            request,
            BaselineForm.of(request, runs=runs),
            lambda **fields: go_to(request, set_baseline(actor_of(request), **fields), "The baseline is set."),
            "baseline_form",
            title="Set a baseline",
            about="Later runs of this plan, harness and configuration are compared with these.",
            submit="Set the baseline",
            back=Run,
            runs=runs,
        )

    @page()
    def change_page(self, request: HttpRequest, baseline: Baseline) -> HttpResponse:
        drift = baseline.drift
        return show(
            request,
            "baseline",
            title=str(baseline),
            baseline=baseline,
            state=_state(baseline),
            runs=baseline.runs.select_related("plan", "harness").defer(*PLAN_BULK),
            comparisons=as_rows(baseline.comparisons.defer("tasks")[:MOST_USES]),
            overdue=overdue(actor_of(request), plan__protocol=baseline.plan.protocol, harness=baseline.harness),
            **(findings_of(request, drift["score"], drift["cost"], drift["tasks"], baseline.void) if drift else {}),
        )
