"""The budget planner. Its settings are its query, so a preview can be shared, and freezing posts to that address."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

from django.http import HttpRequest, HttpResponse

from evalsvc.admin.charts.ranking import spending_chart
from evalsvc.admin.kit.choices import choices_of, price_choices
from evalsvc.admin.kit.fields import parse_id
from evalsvc.admin.kit.responses import is_ajax, render_page
from evalsvc.admin.kit.session import actor_of
from evalsvc.admin.planning.backtests import tracking
from evalsvc.admin.planning.budget_form import BudgetForm, completed, configuration_choices
from evalsvc.admin.planning.plan_forms import FreezeForm, redirect_to_frozen
from evalsvc.contract.plan_request import PlanRequest
from evalsvc.core.acting import Actor, find
from evalsvc.core.models import Job
from planner.method.select.scan import prices_for
from planner.models import Ranking
from planner.plans.drafting import Draft, draft_plan
from planner.plans.freezing import freeze_plan
from planner.pricing import full_suite_cost
from planner.snapshots.reading import Published
from runs.baselines.setting import prices_of
from runs.comparing.power import power_of_draft
from runs.models import Baseline
from runs.reports.capacity import comparisons_a_month

SKIPPED_IN_A_ROW, MOST_SHOWN, MOST_FOLDED = 2, 20, 200


def planner(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    rankings = actor.all(Ranking).select_related("snapshot").defer("tasks")
    done, wanted = rankings.filter(status=Job.Status.DONE), request.GET.get("ranking")
    if not (ranking := find(rankings, wanted) if wanted else done.first()):
        return render_page(request, "budget", title="Budget planner")
    configurations = list(ranking.snapshot.configurations.defer("cells"))
    form = BudgetForm(actor, completed(request.GET, ranking, configurations))
    form.set_choices("ranking", [(ranking.pk, "")])
    form.set_choices("configuration", configuration_choices(configurations))
    form.set_choices("prices_from", price_choices(actor, form["prices_from"].value()))
    context = form.submit(partial(_preview, actor, form)) or {}
    context |= {
        "form": form,
        "ranking": ranking,
        "sliders": _sliders(actor, ranking, form, context.get("draft")),
        "excluded": form.data.getlist("exclude"),  # type: ignore[attr-defined]
    }
    if is_ajax(request):
        return render_page(request, "budget_preview", folded=not request.GET.get("unfolded"), **context)
    naming = FreezeForm.from_request(request)
    if "plan" in context:
        naming.source = {name: value for name, value in form.request_data().items() if name != "effect"}
        if frozen := naming.submit(partial(freeze_plan, actor, shown=request.POST.get("shown"))):
            return redirect_to_frozen(request, frozen)
    others = [(id, label) for id, label in choices_of(done) if id != ranking.pk][:10]
    return render_page(request, "budget", title="Budget planner", naming=naming, other_rankings=others, **context)


def _preview(actor: Actor, form: BudgetForm, *, effect: float, **request: Unpack[PlanRequest]) -> dict[str, Any]:
    draft = draft_plan(actor, **request)
    plan, walk = draft.plan, draft.choice.walk
    assert walk and plan.snapshot and plan.share_of_pass
    monthly = form.cleaned_data["monthly_budget_usd"] or 0
    return {
        "plan": plan,
        "draft": draft,
        "ranges": draft.ranges if plan.snapshot.min_runs != 1 else None,  # Single runs show no spread.
        "power": power_of_draft(actor, draft, effect),
        "monthly_usd": monthly,
        "a_month": comparisons_a_month(monthly, plan.estimated_cost_usd),
        "full_suite_a_month": comparisons_a_month(monthly, plan.full_suite_usd),
        "spending": spending_chart(walk.steps, plan.budget_usd),
        "tracking": tracking(plan.snapshot, plan.share_of_pass),
        **_walk(draft),
    }


@dataclass(frozen=True)
class Sliders:
    """The configuration's level, and the ends of the budget. Without prices, the budget slides as a share."""

    level: float
    least_share: float
    full_pass_usd: float | None


def _sliders(actor: Actor, ranking: Ranking, form: BudgetForm, draft: Draft | None) -> Sliders | None:
    """They need no draft, since they matter most when the budget buys nothing."""
    name = form.cleaned_data.get("configuration")
    if not (published := draft.choice.published if draft else Published.if_any(ranking.snapshot, name)):
        return None
    baseline = actor.all(Baseline).filter(pk=parse_id(form.cleaned_data.get("prices_from"))).first()
    paid = prices_of(baseline) if baseline else None
    records = draft.choice.selection.bank.ranking if draft and draft.choice.selection else ranking.records()
    prices = prices_for(
        form.cleaned_data.get("method", "targeted"), records, published.cells, paid.real if paid else None
    )
    full_pass = full_suite_cost(published, paid)
    least = min(filter(None, prices.values())) / full_pass if full_pass else 1 / len(published.cells)
    return Sliders(published.configuration.full_score, least * (form.cleaned_data.get("repetitions") or 1), full_pass)


def _walk(draft: Draft) -> dict[str, Any]:
    """Most of a long stretch of skipped tasks is folded away, or it would bury a cheap one taken after it."""
    walk, weights = draft.choice.walk, draft.plan.measure.weights
    assert walk
    shown: list[dict[str, Any]] = []
    folded, in_a_row = [], 0
    for place, step in enumerate(walk.steps, 1):
        in_a_row = 0 if step.taken else in_a_row + 1
        row = {"place": place, "step": step, "weight": weights.get(step.task)}
        if (in_a_row <= SKIPPED_IN_A_ROW and len(shown) < MOST_SHOWN) or step.reason == "excluded":
            shown.append(row)
        else:
            folded.append(row)
    return {
        "walk": shown,
        "rest": folded[:MOST_FOLDED],
        "rest_noun": "more task" if any(row["weight"] for row in folded) else "more skipped task",
        "unlisted": len(folded[MOST_FOLDED:]),
        "heaviest": max(weights.values()),
    }
