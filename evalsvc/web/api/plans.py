"""Routes for plans, which need both the published trials and the team's runs."""

from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from rest_framework.response import Response

from evalsvc.core.api.fields import shown_as
from evalsvc.core.api.news import EventAnswer
from evalsvc.core.api.pages import page_of
from evalsvc.core.api.schema import schema_of
from evalsvc.core.api.views import TeamViews, operation, subroute
from evalsvc.core.models import Role
from evalsvc.web import history
from evalsvc.web.api import plan_shapes as shapes
from planner.formats.exports import export_plan
from planner.models import Plan
from planner.plans.checking import PlanCheck, check_plan
from planner.plans.drafting import draft_plan
from planner.plans.exporting import document_of
from planner.plans.freezing import archive_plan, freeze_plan
from runs.capacity import Capacity, capacity
from runs.power import PowerInSetting, power_of


def download(plan: Plan, format: str, **options: str) -> HttpResponse:
    export = export_plan(document_of(plan), format, **options)
    disposition = content_disposition_header(True, export.filename)
    return HttpResponse(export.content, content_type=export.media_type, headers={"Content-Disposition": disposition})


class PlanViews(TeamViews):
    """Frozen task sets."""

    model = Plan
    answer = shapes.PlanAnswer
    brief_answer = shapes.BriefPlanAnswer
    filters = shapes.PlanQuery
    heavy_fields = ("tasks",)

    def narrow(self, objects: QuerySet[Any], **lookups: Any) -> QuerySet[Any]:
        if "archived" in lookups:
            lookups["archived_at__isnull"] = not lookups.pop("archived")
        return super().narrow(objects, **lookups).prefetch_related("defects")

    @operation({201: shapes.PlanAnswer}, body=shapes.NewPlan)
    def create(self, **fields: Any) -> Response:
        """Freeze a plan. A name that exists gets its next version."""
        return self.show(freeze_plan(self.actor, **fields), 201)

    @subroute("POST", detail=False)
    @operation({200: shapes.PreviewAnswer}, body=shapes.PreviewedPlan, role=Role.VIEWER, idempotent=False)
    def preview(self, effect: float, **fields: Any) -> Response:
        """What freezing would give. Stores nothing."""
        draft = draft_plan(self.actor, **fields)
        shown = {
            name: value for name, value in shown_as(self.answer, draft.plan).items() if name not in shapes.UNSTORED
        }
        walk = draft.choice.walk
        more = {
            "skipped": [vars(step) for step in walk.skipped] if walk else [],
            "ranges": draft.ranges and asdict(draft.ranges),
            "power": asdict(draft.power(effect)),
        }
        return Response(shown | more)

    @subroute("POST")
    @operation({200: shapes.PlanAnswer}, role=Role.MEMBER)
    def archive(self) -> Response:
        """Retire the plan. It stays visible."""
        return self.show(archive_plan(self.actor, self.object()))

    @subroute("GET")
    @operation({200: shapes.HistoryAnswer}, query=shapes.HistoryQuery)
    def history(self, page_size: int, cursor: Any = None, **lookups: Any) -> Response:
        """Every version of the plan's name, and what happened to them, newest first."""
        name = self.object().name
        events = history.events_of(self.actor, name).filter(**lookups)
        page, next = page_of(self.request, events, page_size=page_size, cursor=cursor)
        verdict = history.last_verdict(self.actor, name)
        answer = {
            "name": name,
            "versions": [shown_as(shapes.VersionAnswer, each) for each in history.versions_of(self.actor, name)],
            "last_verdict": verdict and verdict.pk,
            "results": [
                shown_as(EventAnswer, entry.event) | {"void": entry.void, "holm_p_value": entry.holm_p_value}
                for entry in history.entries_for(page)
            ],
            "next": next,
        }
        return Response(answer)

    @subroute("GET")
    @operation({200: schema_of(PlanCheck)}, query=shapes.CheckQuery)
    def check(self, **fields: Any) -> Response:
        """How the plan's tasks fare in another ranking, as of a newer snapshot."""
        return Response(asdict(check_plan(self.object(), **fields)))

    @subroute("GET")
    @operation({(200, "*/*"): OpenApiTypes.ANY}, query=shapes.ExportQuery)
    def export(self, **fields: Any) -> HttpResponse:
        return download(self.object(), **fields)

    @subroute("GET")
    @operation({200: schema_of(Capacity)}, query=shapes.CapacityQuery)
    def capacity(self, **fields: Any) -> Response:
        """Comparisons a month, beside the number on the full suite."""
        return Response(asdict(capacity(self.actor, self.object(), **fields)))

    @subroute("GET")
    @operation({200: schema_of(PowerInSetting)}, query=shapes.PowerQuery)
    def power(self, **fields: Any) -> Response:
        """The chance to see that effect, the least effect that one run sees, and what 80% power takes."""
        return Response(asdict(power_of(self.actor, self.object(), **fields)))
