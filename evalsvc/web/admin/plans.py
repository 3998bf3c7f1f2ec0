"""Plans: what was frozen, what it can see, and what became of it."""

from dataclasses import asdict
from functools import partial
from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from evalsvc.core.models import Job, Role
from evalsvc.web.admin.base import TeamAdmin
from evalsvc.web.admin.budget import effect_to_see, monthly_budget, planner
from evalsvc.web.admin.display import badge, dollars, link, method_name, whole, with_note
from evalsvc.web.admin.forms import ActForm, choices_of, harness_names
from evalsvc.web.admin.freezing import PickForm, freeze
from evalsvc.web.admin.history import plan_history
from evalsvc.web.admin.home import overdue, standings
from evalsvc.web.admin.lists import BY_SNAPSHOT, CREATED, Column, choice_filter, figure
from evalsvc.web.admin.pages import act, form_page, go_to, page, paged, show
from evalsvc.web.admin.session import actor_of
from evalsvc.web.admin.snapshots import TASKS_A_PAGE
from evalsvc.web.api.plan_shapes import CheckQuery, ExportQuery, PowerQuery
from evalsvc.web.api.plans import download
from planner.defects import defect_notices
from planner.models import Plan, Ranking
from planner.plans.checking import check_plan
from planner.plans.freezing import archive_plan
from runs.capacity import capacity
from runs.models import Run
from runs.power import power_of

METHODS = ("correlation", "information", "search", "tasks", "all", "selection")
TABS = {"change": "Overview", "history": "History", "power": "Power", "check": "Check", "export": "Export"}
NOISE_SOURCES: dict[Any, str] = {"repeated_runs": "Your runs", "published": "Published", "snapshot": "The snapshot"}
EXPORTS = {
    "json": "JSON: everything that was frozen",
    "csv": "CSV: the tasks, for a spreadsheet",
    "al": "al: a selection for al benchmark",
    "harbor": "Harbor: a job for Harbor or Pier",
}


class PowerForm(ActForm):
    shape = PowerQuery

    effect = effect_to_see()
    monthly_budget_usd = monthly_budget()
    harness = forms.ChoiceField(required=False)
    configuration = forms.ChoiceField(required=False)

    def prepare(self) -> None:
        plan = self.initial["plan"]
        runs = self.actor.all(Run).filter(plan__protocol=plan.protocol).order_by()
        configurations = {plan.configuration, *runs.values_list("configuration", flat=True).distinct()}
        for field, names in (("harness", harness_names(self.actor)), ("configuration", sorted(configurations - {""}))):
            self.offer(field, [("", "The baseline's"), *((name, name) for name in names)])

    def request_data(self) -> dict[str, Any]:
        return {name: value for name, value in super().request_data().items() if name != "monthly_budget_usd"}


class CheckForm(ActForm):
    shape = CheckQuery

    ranking = forms.ChoiceField()


class ExportForm(ActForm):
    shape = ExportQuery
    advanced = ("path", "dataset", "task_prefix", "agent", "model", "effort")

    def prepare(self) -> None:
        self.fields["as"] = forms.ChoiceField(
            label="Format", choices=list(EXPORTS.items()), initial="json", widget=forms.RadioSelect
        )
        for name, field in ExportQuery().fields.items():
            if name in self.advanced:
                self.fields[name] = forms.CharField(required=False, help_text=f"Only for {field.help_text}")


class PlanAdmin(TeamAdmin):
    about = "Frozen task sets. Freezing a name again makes its next version."
    empty = "A plan is the few tasks that you run after each change. Choose them by budget, by search or by hand."
    add_label = "Open the budget planner"
    add_role = Role.VIEWER
    list_template = "plan_list"
    search_fields = ("name", "configuration", "fingerprint")
    list_defer = ("tasks",)
    list_filter = (
        choice_filter("method", METHODS),
        choice_filter("state", ("in_use", "archived"), lambda state: Q(archived_at__isnull=state != "archived")),
        BY_SNAPSHOT,
    )
    list_display = (
        Column("Plan", lambda plan: with_note(link(plan), plan.configuration), "name"),
        Column("Method", lambda plan: with_note(method_name(plan.method), f"{plan.test} test"), "method"),
        Column("State", lambda plan: badge("archived" if plan.archived_at else "in_use")),
        figure("Tasks", "task_count", whole),
        figure("Estimated cost", "estimated_cost_usd", dollars),
        CREATED,
    )

    @page(of_object=False, write=Role.MEMBER)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        return planner(request)

    @act(of_object=False)
    def pick_page(self, request: HttpRequest) -> HttpResponse:
        return form_page(
            request,
            PickForm.of(request),
            partial(freeze, request),
            title="Pick tasks by hand",
            about="For a team with no published trials, a plan that you already run, or the full suite.",
            submit="Freeze",
            back=Plan,
        )

    @page()
    def change_page(self, request: HttpRequest, plan: Plan) -> HttpResponse:
        return _tab(
            request,
            plan,
            "change",
            standing=standings(actor_of(request), [plan.pk])[0],
            warnings=[*map(asdict, defect_notices(plan)), *plan.warnings],
            page=paged(request, plan.tasks, TASKS_A_PAGE),
            heaviest=max(task["weight"] for task in plan.tasks),
        )

    @page()
    def history_page(self, request: HttpRequest, plan: Plan) -> HttpResponse:
        return _tab(request, plan, "history", **plan_history(request, plan.name))

    @page()
    def power_page(self, request: HttpRequest, plan: Plan) -> HttpResponse:
        actor = actor_of(request)
        defaults = {name: field.initial for name, field in PowerForm.base_fields.items()}
        form = PowerForm(actor, defaults | request.GET.dict(), initial={"plan": plan})

        def figures(effect: float, **setting: Any) -> dict[str, Any]:
            monthly = form.cleaned_data["monthly_budget_usd"] or 0
            power = power_of(actor, plan, effect=effect, **setting)
            return {
                "power": power,
                "noise_source": NOISE_SOURCES.get(power.variance_source, "Nowhere"),
                "capacity": capacity(actor, plan, monthly_budget_usd=monthly, **setting),
            }

        found = form.attempt(figures) or {}
        return _tab(request, plan, "power", form=form, **found)

    @page()
    def check_page(self, request: HttpRequest, plan: Plan) -> HttpResponse:
        actor = actor_of(request)
        done = actor.all(Ranking).filter(status=Job.Status.DONE).select_related("snapshot").defer("tasks")
        if not (choices := choices_of(done, request.GET.get("ranking"))):
            return _tab(request, plan, "check")
        form = CheckForm(actor, {"ranking": request.GET.get("ranking", choices[0][0])})
        form.offer("ranking", choices)
        check = form.attempt(partial(check_plan, plan))
        tasks = paged(request, check.tasks if check else [], TASKS_A_PAGE)
        return _tab(request, plan, "check", form=form, check=check, page=tasks)

    @page()
    def export_page(self, request: HttpRequest, plan: Plan) -> HttpResponse:
        form = ExportForm(actor_of(request), request.GET or None)
        return form.attempt(partial(download, plan)) or _tab(request, plan, "export", form=form)

    @act()
    def archive_page(self, request: HttpRequest, plan: Plan) -> HttpResponse:
        return form_page(
            request,
            ActForm.of(request),
            lambda: go_to(request, archive_plan(actor_of(request), plan), f"{plan} is archived."),
            title=f"Archive {plan}?",
            about="It leaves the home page and its schedules end. Its history stays. This cannot be undone.",
            submit="Archive",
            danger=True,
            back=plan,
        )


def _tab(request: HttpRequest, plan: Plan, tab: str, /, **context: Any) -> HttpResponse:
    actor = actor_of(request)
    return show(
        request,
        f"plan_{tab}",
        title=str(plan),
        plan=plan,
        tab=tab,
        tabs=TABS,
        overdue=overdue(actor, plan__name=plan.name),
        newer=actor.all(Plan).filter(name=plan.name, version__gt=plan.version).only("name", "version").first(),
        **context,
    )
