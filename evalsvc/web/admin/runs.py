"""Runs, and the harnesses that they come from."""

import json
from typing import Any, ClassVar
from urllib.parse import urlencode

from django import forms
from django.conf import settings
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from evalsvc.core.api.parsers import parse_json
from evalsvc.web.admin.base import TeamAdmin
from evalsvc.web.admin.display import address, link
from evalsvc.web.admin.findings import as_rows, run_cost, run_score
from evalsvc.web.admin.forms import ActForm, Headers, Words, as_id, harness_names, plan_choices, prose
from evalsvc.web.admin.home import overdue
from evalsvc.web.admin.lists import BY_SETTING, CREATED, PLAN, PLAN_BULK, SETTING, STATUS, Column, choice_filter
from evalsvc.web.admin.pages import act, form_page, go_to, page, paged, show
from evalsvc.web.admin.session import actor_of
from evalsvc.web.admin.snapshots import TASKS_A_PAGE
from runs.api.runs import MoreResults, NewRun, Voiding
from runs.models import Comparison, Harness, Run
from runs.submitting import fill_run, ledger_of, submit_run, void_run

MOST_USES = 10


class SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class ResultsForm(ActForm):
    shape = MoreResults
    advanced: ClassVar[tuple[str, ...]] = ("columns", "scorer", "errors_as_zero", "ignore_other_tasks")

    file = forms.Field(
        label="Results",
        widget=SeveralFiles,
        help_text="A table, a Harbor, Pier or al result, an Inspect log, a SWE-bench report, or an archive of them. "
        "The files themselves are not kept.",
    )
    columns = Headers("task=instance_id, score=reward")
    scorer = forms.CharField(required=False, help_text="For an Inspect log with several.")
    errors_as_zero = Words(label="Errors that count as zero", required=False, help_text="Their types, with commas.")
    ignore_other_tasks = forms.BooleanField(label="Ignore tasks that are not in the plan", required=False)


class RunForm(ResultsForm):
    shape = NewRun
    advanced = ("configuration", "metadata", *ResultsForm.advanced)
    field_order = ["plan", "file", "harness", "label"]

    plan = forms.ChoiceField()
    harness = forms.CharField(help_text="Your scaffold. Keep its name while its prompts, tools and skills change.")
    label = forms.CharField(required=False, help_text="What is different in this run.")
    configuration = forms.CharField(required=False, help_text="The nearest published one; the plan's by default.")
    metadata = prose("Metadata", required=False, help_text='A JSON object, such as {"commit": "4f2a91c"}.')

    def prepare(self) -> None:
        self.offer("plan", plan_choices(self.actor, self["plan"].value()))
        self.suggest("harness", names := harness_names(self.actor))
        if len(names) == 1:
            self.fields["harness"].initial = names[0]

    def request_data(self) -> dict[str, Any]:
        data = super().request_data()
        return data | {"metadata": parse_json(data["metadata"], "`metadata`")} if "metadata" in data else data


class VoidForm(ActForm):
    shape = Voiding

    reason = prose("Reason", help_text="It stays in the history.")


def chosen_runs(request: HttpRequest) -> list[Run]:
    """Those ticked in the list, oldest first."""
    ids = request.GET.getlist("run")
    settings.LIMITS.check("arm_runs", len(ids) / 2, "runs in an arm")
    runs = actor_of(request).all(Run).filter(pk__in=[as_id(id) for id in ids])
    return list(runs.select_related("plan", "harness").defer(*PLAN_BULK).order_by("id"))


def holding(run_id: Any) -> Q:
    arms = (Comparison.candidate.through, Comparison.baseline.through)
    candidate, baseline = (Q(pk__in=arm.objects.filter(run=run_id).values("comparison")) for arm in arms)
    return candidate | baseline


class RunAdmin(TeamAdmin):
    about = "Executions of a plan in your harness. Two scores that differ prove nothing until they are compared."
    empty = "Run a plan's tasks in your own harness, and upload what it wrote."
    add_label = "Upload results"
    list_template = "run_list"
    search_fields = ("label", "configuration", "created_by", "metadata")
    list_filter = (*BY_SETTING, choice_filter("status", Run.Status.values))
    list_select_related = ("plan", "harness")
    list_defer = ("metadata", "warnings", *PLAN_BULK)
    list_display = (
        Column("Run", link, "label"),
        PLAN,
        SETTING,
        STATUS,
        Column("Score", run_score, "score", "number"),
        Column("Cost", run_cost, "cost_usd", "number"),
        CREATED,
    )

    @act(of_object=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        return form_page(
            request,
            RunForm.of(request),
            lambda **fields: go_to(request, submit_run(actor_of(request), **fields)[0], "The run is stored."),
            "run_form",
            title="Upload results",
            about="One run of a plan, as your harness wrote it.",
            submit="Upload",
            back=Run,
        )

    @page()
    def change_page(self, request: HttpRequest, run: Run) -> HttpResponse:
        actor = actor_of(request)
        return show(
            request,
            "run",
            title=str(run),
            run=run,
            page=paged(request, ledger_of(run).results, TASKS_A_PAGE),
            metadata=[
                (key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
                for key, value in run.metadata.items()
            ],
            missing=list(run.missing.items()),
            baselines=run.baselines.defer("drift")[:MOST_USES],
            comparisons=as_rows(actor.all(Comparison).filter(holding(run.pk)).defer("tasks")[:MOST_USES]),
            overdue=overdue(actor, plan__protocol=run.plan.protocol, harness=run.harness),
        )

    @act()
    def results_page(self, request: HttpRequest, run: Run) -> HttpResponse:
        return form_page(
            request,
            ResultsForm.of(request),
            lambda **fields: go_to(request, fill_run(actor_of(request), run, **fields)[0], "The results were read."),
            title=f"Add results to {run}",
            about="They fill its empty slots, or supply a missing cost. A counted result never changes.",
            submit="Upload",
            back=run,
        )

    @act()
    def void_page(self, request: HttpRequest, run: Run) -> HttpResponse:
        return form_page(
            request,
            VoidForm.of(request),
            lambda reason: go_to(request, void_run(actor_of(request), run, reason=reason), "The run is void."),
            title=f"Void {run}?",
            about="It stays visible, but it stops counting, with every baseline and comparison that holds it. "
            "This cannot be undone.",
            submit="Void the run",
            danger=True,
            back=run,
        )


class HarnessAdmin(TeamAdmin):
    about = "A scaffold and its environment. Only runs of one harness are compared."
    empty = "A harness appears here when a run or a schedule first names it."
    search_fields = ("name",)
    list_display = (Column("Harness", link, "name"), CREATED)

    @page()
    def change_page(self, request: HttpRequest, harness: Harness) -> HttpResponse:
        return redirect(f"{address(Run)}?{urlencode({'harness': harness.name})}")
