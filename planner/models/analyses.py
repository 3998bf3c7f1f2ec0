"""The jobs that work on a snapshot."""

from django.db import models

from evalsvc.core.models import Job
from planner.method.fit.ranking import RankedTask
from planner.models.snapshots import Snapshot


class Ranking(Job):
    performer = "planner.rankings.perform_ranking"

    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, related_name="rankings")
    draws = models.IntegerField()
    seed = models.BigIntegerField()
    threshold = models.FloatField()
    min_runs = models.IntegerField()

    cleared_count = models.IntegerField(null=True)
    borderline_count = models.IntegerField(null=True)
    seconds = models.FloatField(null=True)
    tasks = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Ranking of {self.snapshot}, {self.draws:,} draws"

    def records(self) -> list[RankedTask]:
        return [RankedTask(**task) for task in self.tasks]


class Search(Job):
    performer = "planner.searches.perform_search"

    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, related_name="searches")
    reference = models.TextField()
    contrast = models.TextField()
    budget_usd = models.FloatField()
    min_tasks = models.IntegerField()
    max_repetitions = models.IntegerField()
    headroom = models.FloatField()
    require = models.JSONField(default=list)
    exclude = models.JSONField(default=list)
    defects = models.JSONField(default=list)  # the tasks on the defect list when it was asked
    uniform_repetitions = models.BooleanField()
    state_limit = models.IntegerField()
    chance_checks = models.IntegerField()
    prices_from = models.UUIDField(null=True)
    prices = models.JSONField(null=True)  # what `prices_from` made of the published ones
    price_warnings = models.JSONField(default=list)

    result = models.JSONField(null=True)

    class Meta(Job.Meta):
        verbose_name_plural = "searches"

    def __str__(self) -> str:
        return f"{self.reference} against {self.contrast}"


class Backtest(Job):
    performer = "planner.backtests.perform_backtest"

    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, related_name="backtests")
    methods = models.JSONField()
    budget_shares = models.JSONField()
    held_out = models.JSONField(null=True)  # The models to hold out together, or "strongest".
    seed = models.BigIntegerField()

    seconds = models.FloatField(null=True)
    result = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"Backtest of {self.snapshot}"
