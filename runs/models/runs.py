from functools import cached_property

from django.db import models
from django.utils import timezone

from evalsvc.core.models import Owned
from planner.models import Plan
from runs.models.fields import CompressedListField


class Harness(Owned):
    """A scaffold and its environment. Its name stays while its prompts, tools and skills change."""

    name = models.TextField()

    class Meta(Owned.Meta):
        verbose_name_plural = "harnesses"
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="one_harness_per_name")]

    def __str__(self) -> str:
        return self.name


class Run(Owned):
    """One execution of a plan. Its results are in its submissions; the totals here follow from them."""

    class Status(models.TextChoices):
        COMPLETE = "complete"
        INCOMPLETE = "incomplete"
        VOID = "void"

    plan = models.ForeignKey(Plan, models.RESTRICT, related_name="runs", db_index=False)
    harness = models.ForeignKey(Harness, models.RESTRICT, related_name="runs")
    label = models.TextField(blank=True)
    configuration = models.TextField(blank=True)
    metadata = models.JSONField(default=dict)
    errors_as_zero = models.JSONField(default=list)
    scale = models.TextField(blank=True, help_text="What the files' scores were stated to mean, if anything.")
    ignore_other_tasks = models.BooleanField(default=False)
    ran_at = models.DateTimeField(
        default=timezone.now, help_text="As given, or else the last `finished_at`, or else the time of the upload."
    )
    ran_at_given = models.BooleanField(default=False)
    configuration_given = models.BooleanField(default=False)
    code = models.TextField(blank=True, help_text="A digest of the files that ran.")
    commit = models.TextField(blank=True, help_text="The commit that ran, if the work tree was clean.")
    base = models.TextField(blank=True, help_text="The commit that the change was made on.")
    command = models.TextField(blank=True, help_text="A digest of the command, whose text may hold a key.")

    status = models.TextField(choices=Status)
    stage = models.IntegerField(null=True, help_text="On a plan in stages, the last that it covers wholly, or 0.")
    missing = models.JSONField(default=dict)
    score = models.FloatField(null=True, help_text="Over the tasks that have a counted result.")
    cost_usd = models.FloatField(null=True, help_text="The known part of the counted results' cost.")
    result_count = models.IntegerField(help_text="Counted results.")
    unpriced_count = models.IntegerField()
    error_count = models.IntegerField(help_text="Results that are kept but not counted.")
    rate_priced_count = models.IntegerField(default=0, help_text="Counted results whose cost comes from a rate.")
    score_interval = models.JSONField(null=True)
    solved_count = models.IntegerField(null=True, help_text="Counted results with a full score that broke no test.")
    solved_every_time = models.FloatField(null=True, help_text="A share of the tasks; null without repetitions.")
    metric_names = models.JSONField(default=list)  # An export needs its columns before it reads any result.
    warnings = models.JSONField(default=list)

    voided_at = models.DateTimeField(null=True)
    voided_by = models.TextField(blank=True)
    void_reason = models.TextField(blank=True)

    class Meta(Owned.Meta):
        indexes = [
            *Owned.Meta.indexes,
            models.Index(fields=["plan", "id"]),
            models.Index(fields=["team", "status", "id"]),
            models.Index(fields=["team", "label", "id"]),
            models.Index(fields=["team", "ran_at"]),
        ]

    def __str__(self) -> str:
        return self.label or f"Run {str(self.id)[-8:]}"

    @cached_property
    def harness_name(self) -> str:
        """A list annotates it, which spares building a harness for every run."""
        return self.harness.name

    @property
    def whole_cost_usd(self) -> float | None:
        """None while a result is unpriced, since a part of the cost would pass for a saving."""
        return None if self.unpriced_count else self.cost_usd

    @property
    def cost_per_solved_usd(self) -> float | None:
        cost = self.whole_cost_usd
        return cost / self.solved_count if cost and self.solved_count else None


class Submission(Owned):
    """What one request added to a run. Never changed: a late cost comes in a new row."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="submissions", db_index=False)
    position = models.IntegerField()
    results = CompressedListField()
    late_costs = models.JSONField(default=list)  # pairs of a result's position in the run and its cost
    rate_costs = models.JSONField(default=list)  # likewise, for costs that were worked out from a rate
    notes = models.JSONField(default=list)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="one_submission_per_position")]

    def __str__(self) -> str:
        return f"Submission {self.position} of run {self.run_id}"


class ResultRow(models.Model):
    """One result, for questions that span runs. It is derived from the run's submissions, which are the record."""

    pk = models.CompositePrimaryKey("run_id", "position")
    run = models.ForeignKey(Run, models.CASCADE, related_name="result_rows", db_index=False)
    position = models.IntegerField()
    repetition = models.BigIntegerField(null=True)
    score = models.FloatField(null=True)
    score_part = models.FloatField(null=True)
    cost_usd = models.FloatField(null=True)
    passed = models.BigIntegerField(null=True)
    total = models.BigIntegerField(null=True)
    broken = models.BigIntegerField(null=True)
    finished_at = models.DateTimeField(null=True)
    priced_by_rate = models.BooleanField()
    task = models.TextField()
    result_id = models.TextField(blank=True)
    error = models.TextField(blank=True)
    agent = models.TextField(blank=True)
    model = models.TextField(blank=True)
    url = models.TextField(blank=True)
    metrics = models.JSONField(null=True)

    class Meta:
        indexes = [models.Index(fields=["result_id"], condition=models.Q(result_id__gt=""), name="identified_results")]

    def __str__(self) -> str:
        return f"Result {self.position} of run {self.run_id}"
