"""Screens. Their attempts are no runs, so that none can become a side of a comparison."""

import msgspec
from django.db import models

from evalsvc.contract.screen import Effect, summary_of
from evalsvc.core.models import Owned
from planner.models import Plan
from runs.models.fields import CompressedListField
from runs.models.runs import Harness
from runs.models.verdicts import Comparison


class Screen(Owned):
    class Status(models.TextChoices):
        RUNNING = "running"
        DONE = "done"

    name = models.TextField()
    plan = models.ForeignKey(Plan, models.RESTRICT, related_name="screens")
    harness = models.ForeignKey(Harness, models.RESTRICT, related_name="screens")
    configuration = models.TextField(blank=True)
    key = models.TextField(blank=True, help_text="A digest of the code and the command, by which it is found again.")
    base = models.TextField(blank=True, help_text="The commit that the changes were made on.")
    repeat = models.IntegerField()
    seed = models.BigIntegerField()
    design = CompressedListField()  # planner.method.screen.design.Pair, of every deal
    progress = models.JSONField()  # the fields of planner.method.screen.progress.Progress that say where it stands

    status = models.TextField(choices=Status, default=Status.RUNNING)
    changes = models.JSONField()  # evalsvc.contract.screen.Effect
    bundle = models.JSONField(default=list)
    pairs = models.IntegerField(help_text="Those on which the effects rest, or will.")
    cost_usd = models.FloatField(null=True, help_text="The known cost of all its attempts.")
    metric_names = models.JSONField(default=list)  # An export needs its columns before it reads any result.
    comparison = models.ForeignKey(Comparison, models.RESTRICT, null=True, related_name="screens")

    class Meta(Owned.Meta):
        constraints = [
            models.UniqueConstraint(fields=["team", "key"], condition=~models.Q(key=""), name="one_screen_per_key")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def names(self) -> list[str]:
        return [each["name"] for each in self.changes]

    @property
    def effects(self) -> list[Effect]:
        return msgspec.convert(self.changes, list[Effect])

    @property
    def summary(self) -> str:
        return summary_of(self.effects, self.bundle, self.status == self.Status.DONE)

    @property
    def decision(self) -> str | None:
        return ("void" if self.comparison.void else self.comparison.decision) if self.comparison else None


class ScreenSubmission(Owned):
    """What one request added to a screen. It never changes."""

    screen = models.ForeignKey(Screen, models.CASCADE, related_name="submissions", db_index=False)
    position = models.IntegerField()
    combination = models.IntegerField()
    results = CompressedListField()  # A result's fields, with its `pair`, and `priced_by_rate` if it is.

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["screen", "position"], name="one_screen_submission_per_position")
        ]

    def __str__(self) -> str:
        return f"Submission {self.position} of screen {self.screen_id}"
