"""Routes for rankings."""

from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import CountField, FiniteFloatField, SeedField, TeamObjectField, TypedJSONField
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.jobs import JobFilterSet, JobSerializer, JobViewSet
from evalsvc.api.base.serializers import StrictSerializer
from planner.method.fit.ranking import DEFAULT_DRAWS, DEFAULT_THRESHOLD, RankedTask
from planner.models import Ranking, Snapshot
from planner.rankings import start_ranking


class AnalysisFilterSet(JobFilterSet):
    snapshot = filters.UUIDFilter()


class RankingCreateSerializer(StrictSerializer):
    snapshot = TeamObjectField(Snapshot)
    draws = CountField(default=DEFAULT_DRAWS)
    seed = SeedField()
    threshold = FiniteFloatField(min_value=-1, max_value=1, default=DEFAULT_THRESHOLD)
    min_runs = CountField(required=False, allow_null=True, help_text="By default, the commonest size of a cell.")


class BriefRankingSerializer(JobSerializer):
    class Meta:
        model = Ranking
        fields = ["snapshot", "draws", "seed", "threshold", "min_runs", "cleared_count", "borderline_count", "seconds"]


class RankingSerializer(BriefRankingSerializer):
    tasks = TypedJSONField(list[RankedTask])


class RankingViewSet(JobViewSet):
    """A snapshot's tasks, in order of how reliably one run of each tracks the full benchmark."""

    queryset = Ranking.objects.all()
    serializer_class = RankingSerializer
    brief_serializer_class = BriefRankingSerializer
    filterset_class = AnalysisFilterSet
    deferred_in_lists = ("tasks",)

    @extend_schema(request=RankingCreateSerializer, responses={202: RankingSerializer, 200: RankingSerializer})
    @idempotent
    def create(self, request: Request) -> Response:
        return self.accepted(*start_ranking(self.actor, **self.validated_body(RankingCreateSerializer)))
