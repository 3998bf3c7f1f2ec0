from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any, cast

from django.db import models

from evalsvc.contract.verdict import TestName
from evalsvc.core.models import Owned
from planner.method.curves import Response
from planner.method.measure import LinearScale, Measure, MeasuredTask, RankScale, Rules, ScaleName, Shrinkage
from planner.method.stages import Stage
from planner.models.analyses import Ranking, Search
from planner.models.snapshots import Snapshot


class Plan(Owned):
    """A frozen task set. Only `archived_at` ever changes."""

    name = models.TextField()
    version = models.IntegerField()
    not_covered = models.TextField(blank=True)
    archived_at = models.DateTimeField(null=True)

    fingerprint = models.TextField()
    protocol = models.TextField(db_index=True)  # of fingerprint and rules: plans that share it share their runs
    scale = models.TextField()
    test = models.TextField()
    margin = models.FloatField()
    rounds = models.IntegerField()
    tasks = models.JSONField()
    shrinkage = models.JSONField(null=True)
    response = models.JSONField(null=True)  # How its score follows the full score, if its tasks had curves.
    stages = models.JSONField(default=list)
    groups = models.JSONField(default=dict)  # It maps each task to the names of its groups.
    checksums = models.JSONField(default=dict)  # It covers the harness's tasks, also those that the plan left out.
    stage_count = models.IntegerField(default=0, help_text="0 for a plan without stages.")
    task_count = models.IntegerField()
    results_per_run = models.IntegerField()

    method = models.TextField(help_text="targeted, random, correlation, information, search, tasks, all or selection.")
    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, null=True, related_name="plans")
    ranking = models.ForeignKey(Ranking, models.RESTRICT, null=True, related_name="plans")
    search = models.ForeignKey(Search, models.RESTRICT, null=True, related_name="plans")
    configuration = models.TextField(blank=True)
    level = models.FloatField(null=True, help_text="The full score that the team expects of its agent.")
    budget_usd = models.FloatField(null=True)
    options = models.JSONField(default=dict)  # the rest of the request
    prices_from = models.UUIDField(null=True)
    source_url = models.TextField(blank=True)
    source_sha256 = models.TextField(blank=True)
    on_partial_scores = models.BooleanField(default=False)

    estimated_cost_usd = models.FloatField(null=True)
    share_of_pass = models.FloatField(null=True, help_text="What one run costs, as a share of one run of every task.")
    sensitivity = models.FloatField(null=True, help_text="How far its score moves for one point of full score.")
    published_score = models.FloatField(null=True)
    full_suite_usd = models.FloatField(null=True, help_text="One run of every task, at the prices that the plan used.")
    warnings = models.JSONField(default=list)

    class Meta(Owned.Meta):
        constraints = [models.UniqueConstraint(fields=["team", "name", "version"], name="one_plan_per_version")]

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @cached_property
    def measure(self) -> Measure:
        tasks = tuple(
            MeasuredTask(task["task"], task["repetitions"], task["weight"], _scale_in(task)) for task in self.tasks
        )
        return Measure(
            cast(ScaleName, self.scale),
            tasks,
            Shrinkage(**self.shrinkage) if self.shrinkage else None,
            Response.from_stored(self.response) if self.response else None,
            tuple(map(Stage.from_stored, self.stages)),
        )

    @property
    def rules(self) -> Rules:
        return Rules(cast(TestName, self.test), self.margin, self.rounds)

    @cached_property
    def repetitions(self) -> dict[str, int]:
        return {task["task"]: task["repetitions"] for task in self.tasks}

    def repetitions_at(self, stage: int | None) -> Mapping[str, int]:
        """Those of that stage, or without one those of the whole plan."""
        return self.measure.stages[stage - 1].repetitions if stage else self.repetitions

    @property
    def prices(self) -> dict[str, float | None]:
        return {task["task"]: task["price_usd"] for task in self.tasks}

    @property
    def own_checksums(self) -> dict[str, str]:
        return {task: self.checksums[task] for task in sorted(self.repetitions) if task in self.checksums}

    def task_changes_since(self, earlier: "Plan") -> tuple[list[str], list[str]]:
        """The tasks added, and those removed."""
        now, before = self.repetitions.keys(), earlier.repetitions.keys()
        return sorted(now - before), sorted(before - now)


def stored_tasks(measure: Measure, prices: Mapping[str, float | None]) -> list[dict[str, Any]]:
    """What `Plan.measure` reads back."""
    return [
        {"task": task.name, "repetitions": task.repetitions, "weight": task.weight, "price_usd": prices.get(task.name)}
        | vars(task.scale)
        for task in measure.tasks
    ]


def _scale_in(task: Mapping[str, Any]) -> LinearScale | RankScale:
    if "slope" in task:
        return LinearScale(task["intercept"], task["slope"])
    scores, counts, *numbers = (task[field.name] for field in fields(RankScale))
    return RankScale(tuple(scores), tuple(counts), *numbers)


class Defect(Owned):
    """A task that is itself faulty. It is named, not linked, so that the entry holds across snapshots."""

    class Kind(models.TextChoices):
        EXECUTION = "execution"
        EVALUATION = "evaluation"

    class Status(models.TextChoices):
        PROPOSED = "proposed"
        CONFIRMED = "confirmed"
        WITHDRAWN = "withdrawn"

    task = models.TextField()
    kind = models.TextField(choices=Kind)
    evidence = models.TextField()
    status = models.TextField(choices=Status, default=Status.PROPOSED)
    confirmed_at = models.DateTimeField(null=True)
    confirmed_by = models.TextField(blank=True)
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_by = models.TextField(blank=True)
    plans = models.ManyToManyField(Plan, related_name="defects")  # those that it flags while it is confirmed

    def __str__(self) -> str:
        return self.task
