"""Comparisons: choosing the arms, and the verdict."""

from typing import Any, get_args
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from evalsvc.refusal import Refusal
from evalsvc.web.admin import findings
from evalsvc.web.admin.base import TeamAdmin
from evalsvc.web.admin.charts import verdict
from evalsvc.web.admin.charts.plot import Plot, as_percent
from evalsvc.web.admin.display import address, link, probability, when, with_note
from evalsvc.web.admin.forms import ActForm
from evalsvc.web.admin.home import overdue
from evalsvc.web.admin.lists import BY_SETTING, PLAN_BULK, Column, choice_filter
from evalsvc.web.admin.pages import act, form_page, go_to, page, paged, show
from evalsvc.web.admin.runs import chosen_runs, holding
from evalsvc.web.admin.session import actor_of
from evalsvc.web.admin.snapshots import TASKS_A_PAGE
from planner.method.common import ALPHA
from planner.method.compare.findings import Decision
from runs.api.verdicts import NewComparison
from runs.comparing.comparisons import compare
from runs.comparing.guards import ACCEPTABLE
from runs.models import Comparison, Run

MOST_RELATIVES = 20
ARMS = [("baseline", "Baseline"), ("candidate", "Candidate"), ("neither", "Leave out")]


class ComparisonForm(ActForm):
    """A field for each chosen run says which arm it is in."""

    shape = NewComparison
    advanced = ("accept",)

    accept = forms.MultipleChoiceField(
        label="Compare in spite of",
        required=False,
        choices=[(code, code.replace("_", " ").capitalize()) for code in ACCEPTABLE],
        widget=forms.CheckboxSelectMultiple,
        help_text="The verdict then says so.",
    )

    def prepare(self) -> None:
        runs = self.initial["runs"]
        for run in runs:
            arm = "baseline" if run is runs[0] and len(runs) > 1 else "candidate"
            self.fields[str(run.pk)] = forms.ChoiceField(label=f"Arm of {run}", choices=ARMS, initial=arm)

    @property
    def rows(self) -> list[tuple[Run, forms.BoundField]]:
        return [(run, self[str(run.pk)]) for run in self.initial["runs"]]

    def request_data(self) -> dict[str, Any]:
        def arm(name: str) -> list[str]:
            return [id for id, value in self.cleaned_data.items() if value == name]

        if not arm("candidate"):
            raise Refusal.malformed("invalid_request", "Put at least one run in the candidate arm.")
        return {
            "candidate": arm("candidate"),
            "baseline": arm("baseline") or None,
            "accept": self.cleaned_data["accept"],
        }


def to_run_list(request: HttpRequest, advice: str) -> HttpResponse:
    messages.info(request, advice)
    plan = request.GET.get("plan_name")
    return redirect(address(Run) + (f"?{urlencode({'plan_name': plan})}" if plan else ""))


def findings_of(
    request: HttpRequest, score: dict[str, Any], cost: dict[str, Any], tasks: list[dict[str, Any]], void: bool
) -> dict[str, Any]:
    """What the templates of findings and of tasks need, for a comparison or for a baseline's drift."""
    of_score, of_cost = findings.read_score(score, void), findings.read_cost(cost, void)
    shown = paged(request, tasks, TASKS_A_PAGE)
    return {
        "score": score,
        "cost": cost,
        "evidence": score["tests"][score["test"]],
        "level": as_percent(round(1 - score["alpha"], 5)),
        "needed": score["alpha"] if score["alpha"] != ALPHA else None,
        "score_reading": of_score,
        "cost_reading": of_cost,
        "score_chart": verdict.score_chart(score, of_score),
        "cost_chart": verdict.cost_chart(cost, of_cost),
        "cost_ratio": cost["ratio"] and [ratio - 1 for ratio in (cost["ratio"], *(cost["interval"] or ()))],
        "tests": [(name, evidence, score["unavailable"].get(name)) for name, evidence in score["tests"].items()],
        "page": shown,
        "ruler": Plot(verdict.SCORE_AXIS).ruler(),
        "tasks": [
            (task, verdict.change_strip(task["baseline"]["raw_score"], task["candidate"]["raw_score"]))
            for task in shown
        ],
    }


class ComparisonAdmin(TeamAdmin):
    about = "Verdicts on a candidate against a baseline. Each holds for its plan's tasks only."
    empty = "Once a plan has a baseline, choose a later run in the list of runs and compare it."
    add_label = "Choose runs"
    search_fields = ("headline", "plan__name", "candidate__label")
    list_filter = (*BY_SETTING, choice_filter("decision", get_args(Decision)), choice_filter("run", (), holding))
    list_select_related = ("plan", "harness")
    list_defer = ("tasks", "summary", *PLAN_BULK)
    list_display = (
        Column("Candidate", lambda row: with_note(link(row, row.candidate_name), when(row.created_at)), "id"),
        Column("Decision", findings.decision, "decision"),
        Column("Score", findings.score_in_brief, css="nowrap"),
        Column("Cost", findings.cost_in_brief, css="nowrap"),
        Column("Score's p", lambda row: probability(row.p_value), "p_value", "number"),
        Column("Holm p", lambda row: probability(row.holm_p_value), css="number"),
        Column("Plan", lambda row: with_note(link(row.plan), row.harness.name)),
    )

    def listed(self, rows: list[Any]) -> list[Any]:
        return findings.as_rows(rows)

    @act(of_object=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        if not (runs := chosen_runs(request)):
            return to_run_list(request, "Tick the runs to compare, then choose Compare.")
        return form_page(
            request,
            ComparisonForm.of(request, runs=runs),
            lambda **fields: go_to(request, compare(actor_of(request), **fields)),
            "comparison_form",
            title="Compare runs",
            about="Runs in one arm are pooled. With none in the baseline arm, the current baseline is used.",
            submit="Compare",
            back=Run,
        )

    @page()
    def change_page(self, request: HttpRequest, comparison: Any) -> HttpResponse:
        actor = actor_of(request)
        family = actor.all(Comparison).filter(family=comparison.family)
        others = family.exclude(pk=comparison.pk).defer("tasks", "summary")[: MOST_RELATIVES - 1]
        relatives = findings.as_rows([comparison, *others])
        alpha, holm_p_value = comparison.score["alpha"], comparison.holm_p_value
        setting = {"harness": comparison.harness, "configuration": comparison.configuration}
        doubt, due = (
            findings.doubt_about(comparison),
            overdue(actor, plan__protocol=comparison.plan.protocol, **setting),
        )
        return show(
            request,
            "comparison",
            title=comparison.candidate_name,
            comparison=comparison,
            headline=comparison.headline.removeprefix(f"{comparison.decision.capitalize()}: "),  # the badge says it
            rest_of_summary=comparison.summary.removeprefix(comparison.headline).removesuffix(doubt),
            doubt=doubt,
            warnings=[each for each in comparison.warnings if not (due and each["code"] == "baseline_overdue")],
            arms=[
                (
                    arm,
                    getattr(comparison, arm).order_by("id"),
                    comparison.errors[arm],
                    (comparison.broken or {}).get(arm),
                )
                for arm in ("baseline", "candidate")
            ],
            family=sorted(relatives, key=lambda relative: relative.pk, reverse=True),
            tries=family.order_by().values("candidate_digest").distinct().count(),
            lost_in_family=holm_p_value is not None and comparison.p_value <= alpha < holm_p_value,
            overdue=due,
            **findings_of(request, comparison.score, comparison.cost, comparison.tasks, comparison.void),
        )
