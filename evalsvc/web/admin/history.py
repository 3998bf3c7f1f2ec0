"""A plan's history: its versions, its score and cost over time, and its timeline."""

from collections import Counter
from string import ascii_lowercase
from typing import Any

from django.db.models import Q
from django.http import HttpRequest

from evalsvc.core.acting import Actor
from evalsvc.web import history
from evalsvc.web.admin.charts.history import Stretch, cost_history, score_history, whole_cost
from evalsvc.web.admin.forms import harness_names
from evalsvc.web.admin.news import timeline
from evalsvc.web.admin.pages import paged
from evalsvc.web.admin.session import actor_of
from planner.models import Plan
from runs.baselines import standing_baselines
from runs.models import Baseline, Run

MOST_RUNS, MOST_BASELINES, MOST_STRETCHES = 150, 30, 6
EVENTS_A_PAGE = 30
TOPICS = {
    "": ("Everything", Q()),
    "verdicts": ("Verdicts", Q(kind="comparison.created")),
    "baselines": ("Baselines", Q(kind__contains="baseline.")),
    "refusals": ("Refusals", Q(kind__endswith=".refused")),
}


def plan_history(request: HttpRequest, name: str) -> dict[str, Any]:
    actor, harness = actor_of(request), request.GET.get("harness", "")
    versions = history.versions_of(actor, name)
    stretches, cut = _stretches(actor, [version.plan for version in versions], harness)
    topic = request.GET.get("show", "") if request.GET.get("show") in TOPICS else ""
    events = paged(request, history.events_of(actor, name).filter(TOPICS[topic][1]), EVENTS_A_PAGE)
    return {
        "versions": versions[::-1],
        "harness": harness,
        "harnesses": harness_names(actor),
        "stretches": stretches,
        "cut": cut,
        "score_chart": stretches and score_history(stretches),
        "cost_chart": stretches and cost_history(stretches),
        "marks": [(stretch, mark, whole_cost(mark)) for stretch in stretches[::-1] for mark in stretch.marks[::-1]],
        "topics": {key: label for key, (label, _) in TOPICS.items()},
        "topic": topic,
        "page": events,
        "events": timeline(list(events)),
    }


def _stretches(actor: Actor, versions: list[Plan], harness: str) -> tuple[list[Stretch], bool]:
    """The newest, and whether anything older was left out."""
    plans = {plan.pk: plan for plan in versions}
    own = Q(plan__in=list(plans)) & (Q(harness__name=harness) if harness else Q())
    complete = actor.all(Run).filter(own, status=Run.Status.COMPLETE).defer("metadata", "warnings")
    runs = list(complete.select_related("harness")[: MOST_RUNS + 1])
    standing = standing_baselines(actor).filter(own).defer("drift", "task_costs")
    baselines = list(standing.select_related("harness")[: MOST_BASELINES + 1])
    marks: list[Run | Baseline] = [*runs[:MOST_RUNS], *baselines[:MOST_BASELINES]]
    found: dict[tuple[str, str, str], Stretch] = {}
    for mark in sorted(marks, key=lambda mark: mark.created_at):
        plan = plans[mark.plan_id]
        setting = (mark.harness.name, mark.configuration)
        found.setdefault((plan.protocol, *setting), Stretch(plan, *setting, [])).marks.append(mark)
    lately = sorted(found.values(), key=lambda stretch: stretch.marks[-1].created_at)[-MOST_STRETCHES:]
    shown = sorted(lately, key=lambda stretch: (stretch.plan.version, stretch.marks[0].created_at))
    sharing, seen = Counter(stretch.plan.version for stretch in shown), Counter[int]()
    for stretch in shown:
        version = stretch.plan.version
        stretch.label = f"v{version}" + (ascii_lowercase[seen[version]] if sharing[version] > 1 else "")
        seen[version] += 1
    return shown, len(marks) < len(runs) + len(baselines) or len(shown) < len(found)
