"""The menu."""

from typing import Any

from django.http import HttpRequest

from evalsvc.core.models import Delivery, Event, Member, Role, Token, Webhook
from evalsvc.web.admin.display import address
from evalsvc.web.admin.session import actor_of, memberships
from planner.models import Backtest, Defect, Plan, Ranking, Search, Snapshot
from runs.models import Baseline, Comparison, Harness, Rebaseline, Run, Schedule

SECTIONS: dict[str, tuple[Any, ...]] = {
    "Plan": (Snapshot, Ranking, Search, Backtest, Plan, Defect),
    "Measure": (Run, Comparison, Baseline, Schedule, Rebaseline, Harness),
    "Team": (Event, Member, Token, Webhook, Delivery),
}
FOR_OWNERS = (Webhook, Delivery)


def menu(request: HttpRequest) -> dict[str, Any]:
    actor = actor_of(request)
    overdue = actor.all(Rebaseline).filter(outcome="").count()
    sections = {
        title: [
            {
                "label": str(model._meta.verbose_name_plural).capitalize(),
                "url": address(model),
                "current": request.path.startswith(address(model)),
                "overdue": overdue if model is Rebaseline else 0,
            }
            for model in models
            if model not in FOR_OWNERS or actor.has(Role.OWNER)
        ]
        for title, models in SECTIONS.items()
    }
    items = [item for items in sections.values() for item in items]
    parent = next((item for item in items if item["current"] and item["url"] != request.path), None)
    return {"sections": sections, "parent": parent, "member": actor.member, "others": memberships(request)[1:]}
