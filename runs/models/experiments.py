"""Experiments. One is judged again when candidates are added, and an event keeps each earlier outcome."""

from django.db import models

from evalsvc.core.models import Owned
from planner.models import Plan
from runs.models.runs import Harness, Run
from runs.models.verdicts import Baseline


class Experiment(Owned):
    name = models.TextField()
    plan = models.ForeignKey(Plan, models.RESTRICT, related_name="experiments")
    harness = models.ForeignKey(Harness, models.RESTRICT, related_name="experiments")
    runs = models.ManyToManyField(Run, related_name="experiments")  # the baseline's too
    against = models.ForeignKey(
        Baseline, models.RESTRICT, null=True, related_name="experiments", help_text="The baseline used by default."
    )
    accept = models.JSONField(default=list)

    judged_at = models.DateTimeField()
    earlier_looks = models.IntegerField(default=0)  # how often a candidate got more runs
    stage = models.IntegerField(null=True, help_text="The last that all candidates cover, on a plan in stages.")
    alpha = models.FloatField(help_text="The level at which a winner must beat each other candidate.")
    baseline = models.JSONField(null=True)  # evalsvc.contract.experiment.Entrant
    candidates = models.JSONField()  # evalsvc.contract.experiment.Candidate
    winner = models.TextField(blank=True)
    leaders = models.JSONField()
    cheapest_leader = models.TextField(blank=True)
    summary = models.TextField()
    warnings = models.JSONField(default=list)
    evidence = models.JSONField(default=dict)  # a digest of two arms' results → the id of their comparison

    def __str__(self) -> str:
        return self.name
