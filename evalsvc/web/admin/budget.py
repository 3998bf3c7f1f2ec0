"""The budget planner. Its settings are its query, so a preview can be shared, and freezing posts to that address."""

import math
from functools import partial
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict

from evalsvc.core.acting import Actor
from evalsvc.core.models import Job
from evalsvc.web.admin.backtests import tracking
from evalsvc.web.admin.charts.ranking import spending_chart
from evalsvc.web.admin.display import dollars, percent
from evalsvc.web.admin.forms import Amount, Points, Ticked, choices_of, price_choices
from evalsvc.web.admin.freezing import RULES, FreezeForm, RulesForm, freeze
from evalsvc.web.admin.pages import is_scripted, show
from evalsvc.web.admin.session import actor_of
from evalsvc.web.api.plan_shapes import PreviewedPlan
from planner.method.compare import Power
from planner.method.prices import published_prices
from planner.models import Configuration, Ranking
from planner.plans.drafting import DEFAULT_EFFECT, Draft, draft_plan
from planner.pricing import run_cost
from runs.capacity import comparisons_a_month
from runs.models import Run
from runs.power import power_of

FIRST_SHARE, FIRST_TASKS = 0.1, 8  # what the page opens with, with prices and without
MONTHLY_USD = 500
SKIPPED_IN_A_ROW, MOST_FOLDED = 2, 200


def monthly_budget() -> Amount:
    return Amount(label="Monthly budget, $", required=False, min_value=0, max_value=1e12, initial=MONTHLY_USD)


def effect_to_see() -> Points:
    return Points(label="Change to see, points", initial=100 * DEFAULT_EFFECT)


def round_amount(amount: float) -> float:
    return float(f"{amount:.2g}")


def configuration_choices(configurations: list[Configuration]) -> list[tuple[str, str]]:
    return [
        (each.name, f"{each.name} · {percent(each.full_score)} · {dollars(each.full_suite_usd)} a pass")
        for each in configurations
    ]


class BudgetForm(RulesForm):
    shape = PreviewedPlan
    advanced = ("max_tasks", "repetitions", "min_headroom", "prices_from", *RULES, "effect")

    ranking = forms.ChoiceField(widget=forms.HiddenInput)
    configuration = forms.ChoiceField(help_text="The published one nearest to your agent.")
    budget_usd = Amount(label="Budget for one run, $", required=False, min_value=0)
    method = forms.ChoiceField(
        choices=[("correlation", "Correlation"), ("information", "Information")],
        initial="correlation",
        widget=forms.RadioSelect,
    )
    max_tasks = forms.IntegerField(label="Most tasks", required=False)
    repetitions = forms.IntegerField(required=False, initial=1)
    min_headroom = Points(label="Least headroom, points", initial=0)
    prices_from = forms.ChoiceField(label="Prices", required=False)
    effect = effect_to_see()
    monthly_budget_usd = monthly_budget()
    exclude = Ticked()

    def request_data(self) -> dict[str, Any]:
        return {name: value for name, value in super().request_data().items() if name != "monthly_budget_usd"}


def planner(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    rankings = actor.all(Ranking).filter(status=Job.Status.DONE).select_related("snapshot").defer("tasks")
    wanted = request.GET.get("ranking")
    if not (ranking := actor.get(Ranking, wanted) if wanted else rankings.first()):
        return show(request, "budget", title="Budget planner")
    configurations = list(ranking.snapshot.configurations.defer("cells"))
    form = BudgetForm(actor, _settings(request.GET, ranking, configurations))
    form.offer("ranking", [(ranking.pk, "")])
    form.offer("configuration", configuration_choices(configurations))
    form.offer("prices_from", price_choices(actor, form["prices_from"].value()))
    context = form.attempt(partial(_preview, actor, form)) or {}
    context |= {"form": form, "ranking": ranking, "excluded": form.data.getlist("exclude")}  # type: ignore[attr-defined]
    if is_scripted(request):
        return show(request, "budget_preview", folded=not request.GET.get("unfolded"), **context)
    naming = FreezeForm.of(request)
    if "plan" in context:
        naming.source = {name: value for name, value in form.request_data().items() if name != "effect"}
        if frozen := naming.attempt(partial(freeze, request)):
            return frozen
    others = [(id, label) for id, label in choices_of(rankings) if id != ranking.pk][:10]
    return show(request, "budget", title="Budget planner", naming=naming, other_rankings=others, **context)


def _settings(query: QueryDict, ranking: Ranking, configurations: list[Configuration]) -> QueryDict:
    """The query, with a sensible start for whatever it leaves out."""
    settings = query.copy()
    settings["ranking"] = str(ranking.pk)
    ordered, quarter = sorted(configurations, key=lambda each: each.full_score), len(configurations) // 4
    middling = min(ordered[quarter : len(ordered) - quarter], key=lambda each: each.full_suite_usd or math.inf)
    chosen = next((each for each in configurations if each.name == query.get("configuration")), middling)
    settings.setdefault("configuration", chosen.name)
    if "budget_usd" not in query and "max_tasks" not in query:
        if chosen.full_suite_usd:
            settings["budget_usd"] = f"{round_amount(FIRST_SHARE * chosen.full_suite_usd):g}"
        else:
            settings["max_tasks"] = str(FIRST_TASKS)
    for name, field in BudgetForm.base_fields.items():
        if field.initial is not None:
            settings.setdefault(name, str(field.prepare_value(field.initial)))
    return settings


def _preview(actor: Actor, form: BudgetForm, *, effect: float, **request: Any) -> dict[str, Any]:
    draft = draft_plan(actor, **request)
    plan, choice = draft.plan, draft.choice
    assert choice.walk and choice.published and plan.snapshot
    full_suite, listed_suite = plan.full_suite_usd, choice.published.configuration.full_suite_usd
    listed = run_cost(plan.repetitions, published_prices(choice.published.cells))
    share = listed and listed_suite and listed / listed_suite
    monthly = form.cleaned_data["monthly_budget_usd"] or 0
    return {
        "plan": plan,
        "ranges": draft.ranges,
        "power": power_of_draft(actor, draft, effect),
        "share": share,
        "slider": _slider_ends(draft, full_suite),
        "monthly_usd": monthly,
        "a_month": comparisons_a_month(monthly, plan.estimated_cost_usd),
        "full_suite_a_month": comparisons_a_month(monthly, full_suite),
        "spending": spending_chart(choice.walk.steps, plan.budget_usd),
        "tracking": tracking(plan.snapshot, share) if share else None,
        **_walk(draft),
    }


def power_of_draft(actor: Actor, draft: Draft, effect: float = DEFAULT_EFFECT) -> Power:
    """From the team's own runs, if it has run the same plan in this configuration before."""
    plan = draft.plan
    same = {"plan__protocol": plan.protocol, "configuration": plan.configuration}
    if actor.all(Run).filter(**same, status=Run.Status.COMPLETE).exists():
        return power_of(actor, plan, effect=effect, configuration=plan.configuration, simulate=False)
    return draft.power(effect)


def _slider_ends(draft: Draft, full_suite_usd: float | None) -> tuple[float, float] | None:
    walk = draft.choice.walk
    assert walk
    if not (prices := [step.price_usd * walk.repetitions for step in walk.steps if step.price_usd]):
        return None
    return min(prices), max(sum(prices), full_suite_usd or 0)


def _walk(draft: Draft) -> dict[str, Any]:
    """Most of a long stretch of skipped tasks is folded away, or it would bury a cheap one taken after it."""
    walk = draft.choice.walk
    assert walk
    weights = {task.name: task.weight for task in draft.plan.measure.tasks}
    shown, folded, in_a_row = [], [], 0
    for place, step in enumerate(walk.steps, 1):
        in_a_row = 0 if step.taken else in_a_row + 1
        row = {"place": place, "step": step, "weight": weights.get(step.task)}
        if in_a_row <= SKIPPED_IN_A_ROW or step.reason == "excluded":
            shown.append(row)
        else:
            folded.append(row)
    unlisted = len(folded[MOST_FOLDED:])
    return {"walk": shown, "rest": folded[:MOST_FOLDED], "unlisted": unlisted, "heaviest": max(weights.values())}
