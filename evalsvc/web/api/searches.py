"""Routes for searches, which can take their prices from a baseline."""

from dataclasses import asdict
from typing import Any

from rest_framework import serializers
from rest_framework.response import Response

from evalsvc.core.api.fields import Count, Money, Name, Names, Number, Reference, Request, members_of, shaped
from evalsvc.core.api.views import JobAnswer, JobViews, operation, parent_filter, subroute
from evalsvc.web.api.prices import PricesFrom
from planner.api.analyses import AnalysisQuery
from planner.method.search import SearchRequest, SearchResult, TaskEvidence
from planner.models import Search, Snapshot
from planner.searches import evidence, start_search


class Pair(Request):
    snapshot = Reference(Snapshot)
    reference = Name(help_text="The configuration to be tested.")
    contrast = Name()
    headroom = Number(min_value=0, max_value=0.5, default=SearchRequest.headroom)
    require = Names(required=False)
    exclude = Names(required=False)
    prices_from = PricesFrom()


class NewSearch(Pair):
    budget_usd = Money()
    min_tasks = Count(default=SearchRequest.min_tasks)
    max_repetitions = Count(2, default=SearchRequest.max_repetitions)
    uniform_repetitions = serializers.BooleanField(default=False)
    state_limit = Count(default=SearchRequest.state_limit)
    chance_checks = Count(0, default=SearchRequest.chance_checks, help_text="0 skips both optimism checks.")


class SearchQuery(AnalysisQuery):
    prices_from = parent_filter()


class BriefSearchAnswer(JobAnswer):
    require = shaped(list[str])
    exclude = shaped(list[str])
    defects = shaped(list[str])

    class Meta:
        model = Search
        fields = [
            "snapshot",
            "reference",
            "contrast",
            "budget_usd",
            "min_tasks",
            "max_repetitions",
            "headroom",
            "uniform_repetitions",
            "state_limit",
            "chance_checks",
            "prices_from",
        ]

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | members_of(SearchResult, "result", leave_out=["tasks"])


class SearchAnswer(BriefSearchAnswer):
    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | members_of(SearchResult, "result")


class EvidenceAnswer(serializers.Serializer[Any]):
    eligible_count = serializers.IntegerField()
    tasks = shaped(list[TaskEvidence])


class SearchViews(JobViews):
    """The tasks and repetitions that showed a published difference most clearly for the money."""

    model = Search
    answer = SearchAnswer
    brief_answer = BriefSearchAnswer
    filters = SearchQuery
    heavy_fields = ("prices",)

    @operation({202: SearchAnswer, 200: SearchAnswer}, body=NewSearch)
    def create(self, **fields: Any) -> Response:
        return self.accepted(*start_search(self.actor, **fields))

    @subroute("GET", detail=False)
    @operation({200: EvidenceAnswer}, query=Pair)
    def evidence(self, **fields: Any) -> Response:
        """What the published runs say of two configurations, task by task, before any search."""
        tasks = evidence(self.actor, **fields)
        return Response(
            {"eligible_count": sum(not task.ineligible for task in tasks), "tasks": list(map(asdict, tasks))}
        )
