from django.db import models

from evalsvc.core.models import Owned
from planner.models import Plan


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
    ignore_other_tasks = models.BooleanField(default=False)

    status = models.TextField(choices=Status)
    missing = models.JSONField(default=dict)
    score = models.FloatField(null=True, help_text="Over the tasks that have a counted result.")
    cost_usd = models.FloatField(null=True, help_text="The known part of the counted results' cost.")
    result_count = models.IntegerField(help_text="Counted results.")
    unpriced_count = models.IntegerField()
    error_count = models.IntegerField(help_text="Results that are kept but not counted.")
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
        ]

    def __str__(self) -> str:
        return self.label or f"Run {str(self.id)[-8:]}"


class Submission(Owned):
    """What one request added to a run. Never changed: a late cost comes in a new row."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="submissions", db_index=False)
    position = models.IntegerField()
    results = models.JSONField()
    late_costs = models.JSONField(default=list)  # pairs of a result's position in the run and its cost
    notes = models.JSONField(default=list)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="one_submission_per_position")]

    def __str__(self) -> str:
        return f"Submission {self.position} of run {self.run_id}"
