"""Routes for rankings and backtests."""

from typing import Any

from rest_framework import serializers
from rest_framework.response import Response

from evalsvc.core.api.fields import Count, Number, Reference, Request, Seed, members_of, shaped
from evalsvc.core.api.views import JobAnswer, JobQuery, JobViews, operation, parent_filter
from planner.backtests import start_backtest
from planner.method import backtest
from planner.method.ranking import DEFAULT_DRAWS, DEFAULT_THRESHOLD, RankedTask
from planner.models import Backtest, Ranking, Snapshot
from planner.rankings import start_ranking


class AnalysisQuery(JobQuery):
    snapshot = parent_filter()


class NewRanking(Request):
    snapshot = Reference(Snapshot)
    draws = Count(default=DEFAULT_DRAWS)
    seed = Seed()
    threshold = Number(min_value=-1, max_value=1, default=DEFAULT_THRESHOLD)
    min_runs = Count(required=False, allow_null=True, help_text="By default, the commonest size of a cell.")


class BriefRankingAnswer(JobAnswer):
    class Meta:
        model = Ranking
        fields = ["snapshot", "draws", "seed", "threshold", "min_runs", "cleared_count", "borderline_count", "seconds"]


class RankingAnswer(BriefRankingAnswer):
    tasks = shaped(list[RankedTask])


class RankingViews(JobViews):
    """A snapshot's tasks, in order of how reliably one run of each tracks the full benchmark."""

    model = Ranking
    answer = RankingAnswer
    brief_answer = BriefRankingAnswer
    filters = AnalysisQuery
    heavy_fields = ("tasks",)

    @operation({202: RankingAnswer, 200: RankingAnswer}, body=NewRanking)
    def create(self, **fields: Any) -> Response:
        return self.accepted(*start_ranking(self.actor, **fields))


class NewBacktest(Request):
    snapshot = Reference(Snapshot)
    methods = serializers.ListField(child=serializers.ChoiceField(backtest.METHODS), required=False)
    budget_shares = serializers.ListField(child=Number(), required=False, help_text="Of one pass: 0.15 is 15%.")
    seed = Seed()


class BriefBacktestAnswer(JobAnswer):
    methods = shaped(list[str])
    budget_shares = shaped(list[float])

    class Meta:
        model = Backtest
        fields = ["snapshot", "seed", "seconds"]


class BacktestAnswer(BriefBacktestAnswer):
    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | members_of(backtest.Backtest, "result")


class BacktestViews(JobViews):
    """Error, false positives and power of each method, test and budget, on models held out of the fits."""

    model = Backtest
    answer = BacktestAnswer
    brief_answer = BriefBacktestAnswer
    filters = AnalysisQuery
    heavy_fields = ("result",)

    @operation({202: BacktestAnswer, 200: BacktestAnswer}, body=NewBacktest)
    def create(self, **fields: Any) -> Response:
        return self.accepted(*start_backtest(self.actor, **fields))
