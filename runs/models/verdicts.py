"""Baselines and comparisons. A comparison stays as computed, while a baseline's figures follow its runs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from functools import cached_property
from typing import Any

import msgspec
from django.db import models
from django.utils import timezone

from evalsvc.contract.control import Move
from evalsvc.contract.presentation import DriftPresentation, Presentation
from evalsvc.contract.stored_verdict import StoredVerdict
from evalsvc.contract.verdict import Drift
from evalsvc.core.models import Owned
from planner.method.compare.holm import holm
from planner.models import Plan
from runs.models.fields import CompressedListField
from runs.models.runs import Harness, Run


class Baseline(Owned):
    class Reason(models.TextChoices):
        ADOPTED = "adopted"
        REMEASURED = "remeasured"
        MOVED = "moved"

    plan = models.ForeignKey(Plan, models.RESTRICT, related_name="baselines")
    harness = models.ForeignKey(Harness, models.RESTRICT, related_name="baselines")
    configuration = models.TextField(blank=True)
    runs = models.ManyToManyField(Run, related_name="baselines")
    reason = models.TextField(choices=Reason)
    is_extension = models.BooleanField(default=False, help_text="It only adds runs to the baseline before it.")
    void = models.BooleanField(default=False, help_text="One of its runs is void.")
    replaces = models.ForeignKey(
        "self", models.RESTRICT, null=True, related_name="+", help_text="A baseline of another configuration."
    )
    ran_at = models.DateTimeField(default=timezone.now, help_text="As given, or else that of its last run.")
    # Baselines succeed each other in this order. It is the time of setting, unless the baseline was given a date.
    effective_at = models.DateTimeField(default=timezone.now)

    stage = models.IntegerField(null=True, help_text="On a plan in stages, the last that all its runs cover.")
    score = models.FloatField()
    score_interval = models.JSONField(null=True)
    predicted_full_score = models.FloatField(null=True, help_text="On the rank scale only.")
    published_score = models.FloatField(null=True)
    harness_gap = models.FloatField(null=True)
    cost_usd = models.FloatField(null=True, help_text="Of one run; null if any result has no cost.")
    cost_ratio = models.FloatField(null=True)
    task_costs = models.JSONField(default=dict)  # the mean cost of each task that is priced throughout
    drift = models.JSONField(null=True)
    withdrawn_drift = models.JSONField(null=True)  # It holds `drift` once that no longer stands.
    move = models.JSONField(null=True)
    code = models.TextField(blank=True)  # This and the next two are those of its runs.
    commit = models.TextField(blank=True)
    command = models.TextField(blank=True)
    warnings = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Baseline of {self.ran_at:%Y-%m-%d %H:%M}"

    @property
    def whole_run_usd(self) -> float | None:
        """What a run of the whole plan costs. Stages that it did not measure are scaled from the plan's prices."""
        if self.cost_usd is None or not self.stage or self.stage == self.plan.stage_count:
            return self.cost_usd
        measured, last = (self.plan.measure.stages[at] for at in (self.stage - 1, -1))
        if measured.estimated_cost_usd and last.estimated_cost_usd:
            return self.cost_usd * last.estimated_cost_usd / measured.estimated_cost_usd
        return self.cost_usd * last.results / measured.results

    @cached_property
    def drift_presentation(self) -> DriftPresentation | None:
        return DriftPresentation(msgspec.convert(self.drift, Drift), self.void) if self.drift else None

    @property
    def move_shown(self) -> Move | None:
        return msgspec.convert(self.move, Move) if self.move else None

    def successors(self) -> "models.QuerySet[Baseline]":
        """The later baselines of the same thing, void ones too."""
        same = {"plan__protocol": self.plan.protocol, "harness": self.harness_id, "configuration": self.configuration}
        return Baseline.objects.filter(later_than(self.effective_at, self.pk), **same)

    def upgrades(self) -> "models.QuerySet[Baseline]":
        """The later baselines that replace one of its configuration, void ones too."""
        same = {"plan__protocol": self.plan.protocol, "harness": self.harness_id}
        later = Baseline.objects.filter(later_than(self.effective_at, self.pk), **same)
        return later.filter(replaces__configuration=self.configuration)


def later_than(effective_at: object, id: object) -> models.Q:
    """Selects the baselines that succeed the one with these values, which may be references to an outer query."""
    return models.Q(effective_at__gt=effective_at) | models.Q(effective_at=effective_at, id__gt=id)


class Comparison(Owned):
    plan = models.ForeignKey(Plan, models.RESTRICT, related_name="comparisons")
    harness = models.ForeignKey(Harness, models.RESTRICT, related_name="comparisons")
    configuration = models.TextField(blank=True)
    candidate = models.ManyToManyField(Run, related_name="as_candidate")
    baseline = models.ManyToManyField(Run, related_name="as_baseline")
    controls = models.ManyToManyField(Run, related_name="as_control")
    against = models.ForeignKey(
        Baseline, models.RESTRICT, null=True, related_name="comparisons", help_text="The baseline used by default."
    )
    accept = models.JSONField(default=list)
    confirms = models.ForeignKey(
        "self", models.RESTRICT, null=True, related_name="+", help_text="The one whose finding these fresh runs test."
    )
    void = models.BooleanField(default=False, help_text="One of its runs is void.")
    # Digests of each arm's oldest run. Comparisons with one `family` were tried against one baseline.
    family = models.TextField(db_index=True)
    candidate_digest = models.TextField()
    candidate_name = models.TextField(default="", help_text="The labels of its runs.")
    baseline_name = models.TextField(default="", help_text="The labels of its runs.")

    decision = models.TextField()
    p_value = models.FloatField(null=True, help_text="Of the deciding test.")
    headline = models.TextField()
    summary = models.TextField()
    score = models.JSONField()
    cost = models.JSONField()
    tasks = CompressedListField()
    errors = models.JSONField()
    broken = models.JSONField(null=True)
    look = models.JSONField(null=True)
    next_step = models.JSONField(null=True)
    scope = models.JSONField(null=True)
    stage = models.IntegerField(null=True, help_text="On a plan in stages, the one that was judged.")
    progress = models.JSONField(null=True)
    control = models.JSONField(null=True)
    earlier_versions = models.JSONField(default=list)
    metrics = models.JSONField(default=list)
    groups = models.JSONField(default=list)
    fall_links = models.JSONField(default=dict)
    baseline_age_days = models.FloatField()
    warnings = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Comparison of {self.created_at:%Y-%m-%d %H:%M}: {self.decision}"

    @cached_property
    def holm_p_value(self) -> float | None:
        """For many comparisons, `with_holm` finds it in one query."""
        return holm_adjusted([self])[self.pk]

    @property
    def verdict(self) -> StoredVerdict:
        """The stored JSON as types. It has no tasks where a query deferred them."""
        names = {field.name for field in fields(StoredVerdict)} - ({"tasks"} & self.get_deferred_fields())
        return msgspec.convert({name: getattr(self, name) for name in names}, StoredVerdict)

    @cached_property
    def presentation(self) -> Presentation:
        return Presentation(self.verdict)


def with_holm(comparisons: Iterable[Comparison]) -> list[Comparison]:
    rows = list(comparisons)
    adjusted = holm_adjusted(rows)
    for row in rows:
        row.holm_p_value = adjusted[row.pk]
    return rows


def holm_adjusted(comparisons: Iterable[Comparison]) -> dict[Any, float | None]:
    """By id. A family is the candidates tried against one baseline, void ones too, each at its last look."""
    comparisons = list(comparisons)
    families: dict[str, dict[str, float | None]] = defaultdict(dict)
    members = Comparison.objects.filter(family__in={comparison.family for comparison in comparisons}).order_by("id")
    for family, candidate, p_value in members.values_list("family", "candidate_digest", "p_value"):
        families[family][candidate] = p_value
    for unsaved in (comparison for comparison in comparisons if comparison._state.adding):
        families[unsaved.family][unsaved.candidate_digest] = unsaved.p_value
    everyone = {family: dict(zip(tries, holm(list(tries.values())), strict=True)) for family, tries in families.items()}
    adjusted = {}
    for comparison in comparisons:
        tries, candidate = families[comparison.family], comparison.candidate_digest
        if candidate in tries and tries[candidate] == comparison.p_value:
            adjusted[comparison.pk] = everyone[comparison.family][candidate]
        else:  # Its candidate was compared again.
            others = [p_value for other, p_value in tries.items() if other != candidate]
            adjusted[comparison.pk] = holm([comparison.p_value, *others])[0]
    return adjusted
