"""The forms that freeze a plan."""

import re
from typing import Any, get_args

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse

from evalsvc.core.api.parsers import parse_json
from evalsvc.web.admin.forms import ActForm, Points, prose, snapshot_choices
from evalsvc.web.admin.pages import go_to
from evalsvc.web.admin.session import actor_of
from evalsvc.web.api.plan_shapes import NewPlan
from planner.method.measure import Rules, TestName
from planner.plans.freezing import freeze_plan

RULES = ("test", "margin", "rounds")


class RulesForm(ActForm):
    test = forms.ChoiceField(
        label="Deciding test",
        required=False,
        choices=[("", "Default"), *((name, name.capitalize()) for name in get_args(TestName))],
    )
    margin = Points(label="Margin, points", initial=100 * Rules.margin, help_text="A loss that you can accept.")
    rounds = forms.TypedChoiceField(
        coerce=int,
        required=False,
        initial=Rules.rounds,
        choices=[(1, "One look"), (4, "Up to four looks")],
        help_text="With four, you can add runs until you know.",
    )


class FreezeForm(ActForm):
    """Names a plan whose tasks were chosen elsewhere: `source` is the rest of the request."""

    shape = NewPlan
    source: dict[str, Any] = {}

    name = forms.CharField(help_text="A name that exists gets its next version.")
    not_covered = prose("What it does not cover", required=False, help_text="Every verdict repeats this.")

    def request_data(self) -> dict[str, Any]:
        return self.source | super().request_data()


class SearchFreezeForm(FreezeForm, RulesForm):
    advanced = RULES


class PickForm(FreezeForm, RulesForm):
    advanced = ("selection", "repetitions", *RULES)
    field_order = ["name", "tasks", "snapshot", "configuration", "not_covered"]

    tasks = prose(
        "Tasks",
        required=False,
        help_text="One on each line; “name x3” repeats it. Leave this empty for every task of the snapshot.",
    )
    snapshot = forms.ChoiceField(required=False, help_text="Checks the names, and gives prices.")
    configuration = forms.CharField(required=False, help_text="The published model::effort nearest to your agent.")
    selection = forms.FileField(label="An al selection", required=False, help_text="In place of the tasks.")
    repetitions = forms.IntegerField(required=False, help_text="Of each task; 1 by default.")

    def prepare(self) -> None:
        self.offer("snapshot", [("", "None"), *snapshot_choices(self.actor, self["snapshot"].value())])
        self.fields["tasks"].widget.attrs["rows"] = 8

    def request_data(self) -> dict[str, Any]:
        data = super().request_data()
        if file := data.get("selection"):
            settings.LIMITS.check("json_bytes", file.size, "bytes in a selection")
            data["selection"] = parse_json(file.read(), "The selection")
        if "tasks" in data:
            data["tasks"] = [_picked(line.strip()) for line in data["tasks"].splitlines() if line.strip()]
        elif not file:
            data["tasks"] = "all"
        return data


def _picked(line: str) -> dict[str, str]:
    repeated = re.fullmatch(r"(.*\S)\s[x×](\d{1,9})", line)
    return {"task": repeated[1], "repetitions": repeated[2]} if repeated else {"task": line}


def freeze(request: HttpRequest, **fields: Any) -> HttpResponse:
    plan = freeze_plan(actor_of(request), **fields)
    return go_to(request, plan, f"{plan} is frozen.")
