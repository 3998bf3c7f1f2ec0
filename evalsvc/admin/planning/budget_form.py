"""The budget planner's settings."""

import math
from typing import Any

from django import forms
from django.http import QueryDict

from evalsvc.admin.kit.display import dollars, percent
from evalsvc.admin.kit.fields import AmountField, PointsField, TaskListField
from evalsvc.admin.planning.plan_forms import RULES, RulesForm
from evalsvc.api.plan_serializers import PlanPreviewSerializer
from planner.method.select.advice import METHODS
from planner.method.select.bank import BY_ATTEMPT
from planner.method.stages import STAGES
from planner.models import Configuration, Ranking
from planner.plans.drafting import DEFAULT_EFFECT
from planner.plans.request import BUDGETS, FEWEST_CONFIGURATIONS

MONTHLY_USD = 500


def monthly_budget() -> AmountField:
    return AmountField(label="Monthly budget, $", required=False, min_value=0, max_value=1e12, initial=MONTHLY_USD)


def effect_to_see() -> PointsField:
    return PointsField(label="Change to see, points", initial=100 * DEFAULT_EFFECT, positive=True)


def round_amount(amount: float) -> float:
    return float(f"{amount:.2g}")


def configuration_choices(configurations: list[Configuration]) -> list[tuple[str, str]]:
    def label(each: Configuration) -> str:
        price = f"{dollars(each.full_suite_usd)} a pass" if each.full_suite_usd else "no prices"
        return f"{each.name} · {percent(each.full_score)} · {price}"

    return [(each.name, label(each)) for each in configurations]


class BudgetForm(RulesForm):
    serializer_class = PlanPreviewSerializer
    advanced = ("max_tasks", "repetitions", "max_repetitions", "min_headroom", "prices_from", "seed", *RULES, "effect")

    ranking = forms.ChoiceField(widget=forms.HiddenInput)
    configuration = forms.ChoiceField(help_text="The published one nearest to your agent. It gives the prices.")
    level = PointsField(label="Level, %", help_text="Your agent's full score.")
    method = forms.ChoiceField(
        choices=[(name, name.capitalize()) for name in METHODS], initial="targeted", widget=forms.RadioSelect
    )
    stages = forms.TypedChoiceField(
        label="Spend it",
        coerce=int,
        choices=[(1, "At once"), (4, "In stages")],
        initial=1,
        widget=forms.RadioSelect,
        help_text="Stages go with targeted and random.",
    )
    budget_usd = AmountField(label="Budget for one run, $", required=False, min_value=0)
    budget_share = PointsField(label="Share of a pass, %", most=10_000, positive=True)
    max_tasks = forms.IntegerField(label="Most tasks", required=False)
    repetitions = forms.IntegerField(required=False, initial=1)
    max_repetitions = forms.IntegerField(label="Most repetitions", required=False, help_text="Targeted and random: 2.")
    min_headroom = PointsField(label="Least headroom, points", initial=0)
    prices_from = forms.ChoiceField(label="Prices", required=False)
    seed = forms.IntegerField(required=False, help_text="Of the random method.")
    effect = effect_to_see()
    monthly_budget_usd = monthly_budget()
    exclude = TaskListField()

    def request_data(self) -> dict[str, Any]:
        data = super().request_data()
        data.pop("monthly_budget_usd", None)
        if data["stages"] == 1 or data["method"] not in BY_ATTEMPT:
            del data["stages"]
        return data


def completed(query: QueryDict, ranking: Ranking, configurations: list[Configuration]) -> QueryDict:
    """Completes the query with a sensible start for whatever it leaves out."""
    settings = query.copy()
    settings["ranking"] = str(ranking.pk)
    # A team's agent is seldom among the weaker half, and of the stronger half the cheapest is the likeliest.
    stronger = sorted(configurations, key=lambda each: each.full_score)[len(configurations) // 2 :]
    usual = min(stronger, key=lambda each: each.full_suite_usd or math.inf)
    chosen = next((each for each in configurations if each.name == query.get("configuration")), usual)
    settings.setdefault("configuration", chosen.name)
    if not any(name in query for name in BUDGETS):
        settings["budget_share"] = "100"
        # At one pass, `random` is the list of all tasks.
        settings.setdefault("method", "targeted" if len(configurations) >= FEWEST_CONFIGURATIONS else "random")
        settings.setdefault("stages", str(STAGES))
    for name, field in BudgetForm.base_fields.items():
        if field.initial is not None:
            settings.setdefault(name, str(field.prepare_value(field.initial)))
    return settings
