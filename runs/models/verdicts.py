"""Baselines and comparisons. They keep their figures as computed; only `void` ever changes."""

from django.db import models

from evalsvc.core.models import Owned
from planner.models import Plan
from runs.models.runs import Harness, Run


class Baseline(Owned):
    class Reason(models.TextChoices):
        ADOPTED = "adopted"
        REMEASURED = "remeasured"

    plan = models.ForeignKey(Plan, models.RESTRICT, related_name="baselines")
    harness = models.ForeignKey(Harness, models.RESTRICT, related_name="baselines")
    configuration = models.TextField(blank=True)
    runs = models.ManyToManyField(Run, related_name="baselines")
    reason = models.TextField(choices=Reason)
    void = models.BooleanField(default=False, help_text="One of its runs is void.")

    score = models.FloatField()
    predicted_full_score = models.FloatField(null=True, help_text="On the rank scale only.")
    published_score = models.FloatField(null=True)
    harness_gap = models.FloatField(null=True)
    cost_usd = models.FloatField(null=True, help_text="Of one run; null if any result has no cost.")
    cost_ratio = models.FloatField(null=True)
    task_costs = models.JSONField(default=dict)  # the mean cost of each task that is priced throughout
    drift = models.JSONField(null=True)
    warnings = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Baseline of {self.created_at:%Y-%m-%d %H:%M}"

    def successors(self) -> "models.QuerySet[Baseline]":
        """The later baselines of the same thing, void ones too."""
        same = {"plan__protocol": self.plan.protocol, "harness": self.harness_id, "configuration": self.configuration}
        return Baseline.objects.filter(**same, id__gt=self.pk)


class Comparison(Owned):
    plan = models.ForeignKey(Plan, models.RESTRICT, related_name="comparisons")
    harness = models.ForeignKey(Harness, models.RESTRICT, related_name="comparisons")
    configuration = models.TextField(blank=True)
    candidate = models.ManyToManyField(Run, related_name="as_candidate")
    baseline = models.ManyToManyField(Run, related_name="as_baseline")
    against = models.ForeignKey(
        Baseline, models.RESTRICT, null=True, related_name="comparisons", help_text="The baseline used by default."
    )
    accept = models.JSONField(default=list)
    void = models.BooleanField(default=False, help_text="One of its runs is void.")
    # Digests of each arm's oldest run. Comparisons with one `family` were tried against one baseline.
    family = models.TextField(db_index=True)
    candidate_digest = models.TextField()

    decision = models.TextField()
    p_value = models.FloatField(null=True, help_text="Of the deciding test.")
    headline = models.TextField()
    summary = models.TextField()
    score = models.JSONField()
    cost = models.JSONField()
    tasks = models.JSONField()
    errors = models.JSONField()
    broken = models.JSONField(null=True)
    look = models.JSONField(null=True)
    next_step = models.JSONField(null=True)
    baseline_age_days = models.FloatField()
    warnings = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Comparison of {self.created_at:%Y-%m-%d %H:%M}: {self.decision}"
