"""The team's prices per token."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from evalsvc.admin.kit.base import TeamAdmin
from evalsvc.admin.kit.display import link
from evalsvc.admin.kit.fields import AmountField
from evalsvc.admin.kit.forms import ActForm, ChangeForm
from evalsvc.admin.kit.lists import CREATED, Column, figure
from evalsvc.admin.kit.pages import act, form_page, page
from evalsvc.admin.kit.responses import redirect_to
from evalsvc.api.rates import RateCreateSerializer, RateUpdateSerializer
from evalsvc.core.models import Role
from planner.models import Rate
from planner.rates import change_rate, delete_rate, set_rate

PRICES = ("input", "cached", "cache_write", "output")
KEPT = "What is already priced keeps its price."


class PriceFields(forms.Form):
    input = AmountField(min_value=0, help_text="US dollars per million input tokens that were not cached.")
    cached = AmountField(
        min_value=0, required=False, help_text="Per million cached input tokens. Empty means the same."
    )
    cache_write = AmountField(
        min_value=0,
        required=False,
        help_text="Per million tokens written to a cache. Left empty, results that have any stay unpriced.",
    )
    output = AmountField(min_value=0, help_text="Per million output tokens, reasoning included.")


class RateForm(ActForm, PriceFields):
    serializer_class = RateCreateSerializer
    field_order = ["model"]

    model = forms.CharField(help_text="As your results name it. A provider in front, as in openai/, may be left out.")

    def concerns(self, arguments: Mapping[str, Any]) -> Iterator[str]:
        if self.actor.all(Rate).filter(model=arguments["model"]).exists():
            yield f"{arguments['model']} has a rate already, and this would replace it."


class RateChangeForm(ChangeForm, PriceFields):
    serializer_class = RateUpdateSerializer

    cached = AmountField(min_value=0, help_text="Per million cached input tokens.")


def _per_million(amount: float | None) -> str:
    if amount is None:
        return "none"
    return f"${amount:,.2f}" if amount == round(amount, 2) else f"${amount:g}"


class RateAdmin(TeamAdmin):
    about = "Prices per million tokens. They give a cost to results and published trials that have only tokens."
    empty = "If your harness counts tokens but no dollars, add the model's prices before you upload its results."
    add_label = "Add a rate"
    search_fields = ("model",)
    list_display = (
        Column("Model", link, "model"),
        *(figure(name.replace("_", " ").capitalize(), name, _per_million) for name in PRICES),
        CREATED,
    )

    @act(detail=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        return form_page(
            request,
            RateForm.from_request(request),
            set_rate,
            then=lambda _: redirect_to(request, Rate, "The rate is set."),
            title="Add a rate",
            about=f"It prices what is stored from now on. {KEPT}",
            submit="Add",
            back=Rate,
        )

    @page(write=Role.MEMBER)
    def change_page(self, request: HttpRequest, rate: Rate) -> HttpResponse:
        return form_page(
            request,
            RateChangeForm.from_request(request, **{name: getattr(rate, name) for name in PRICES}),
            partial(change_rate, rate=rate),
            message="The rate is saved.",
            title=f"Rate of {rate}",
            about=KEPT,
            submit="Save",
            back=Rate,
            template="rate",
            context={"rate": rate, "prices": [_per_million(getattr(rate, name)) for name in PRICES]},
        )

    @act()
    def delete_page(self, request: HttpRequest, rate: Rate) -> HttpResponse:
        return form_page(
            request,
            ActForm.from_request(request),
            partial(delete_rate, rate=rate),
            then=lambda _: redirect_to(request, Rate, "The rate is deleted."),
            title=f"Delete the rate of {rate}?",
            about=KEPT,
            submit="Delete",
            danger=True,
            back=rate,
        )
