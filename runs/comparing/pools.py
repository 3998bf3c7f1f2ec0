"""The runs of one arm, pooled."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict

from django.conf import settings
from django.db.models import prefetch_related_objects

from evalsvc.core.acting import digest
from evalsvc.refusal import Refusal
from planner.method import compare
from planner.models import Plan
from planner.snapshots.reading import Published
from runs.formats.result import Result
from runs.ledger import Ledger
from runs.models import Run
from runs.submitting import ledger_of


class Errors(TypedDict):
    """Attempts that ended in an error. Those that are `not_counted` cost money and left no score."""

    count: int
    not_counted: int
    cost_usd: float | None
    types: dict[str, int]


@dataclass(frozen=True)
class Pool:
    runs: Sequence[Run]  # oldest first

    @classmethod
    def of(cls, runs: Collection[Run]) -> "Pool":
        if not runs:
            raise Refusal.malformed("invalid_request", "An arm needs at least one run.")
        settings.LIMITS.check("arm_runs", len(runs), "runs in an arm")
        ordered = sorted(runs, key=lambda run: run.pk)
        prefetch_related_objects(ordered, "plan", "harness")
        settings.LIMITS.check("arm_results", sum(run.plan.results_per_run for run in ordered), "results in an arm")
        return cls(ordered)

    @property
    def plan(self) -> Plan:
        return self.runs[-1].plan

    @property
    def configuration(self) -> str:
        return self.runs[-1].configuration

    @property
    def target(self) -> dict[str, Any]:
        """What a baseline or a comparison of these runs is about."""
        return {"plan": self.plan, "harness": self.runs[-1].harness, "configuration": self.configuration}

    @property
    def ids(self) -> list[str]:
        return [str(run.pk) for run in self.runs]

    @property
    def digest(self) -> str:
        """Of the oldest run alone, so that an arm stays the same arm as runs are added to it."""
        return digest(self.ids[0])

    @cached_property
    def ledgers(self) -> list[Ledger]:
        prefetch_related_objects(list(self.runs), "submissions")
        return [ledger_of(run) for run in self.runs]

    @cached_property
    def results(self) -> list[Result]:
        return [result for ledger in self.ledgers for result in ledger.results]

    @cached_property
    def counted(self) -> dict[str, list[compare.Result]]:
        by_task = defaultdict(list)
        for result in self.results:
            if result.score is not None:
                by_task[result.task].append(compare.Result(result.score, result.cost_usd, result.broken))
        return dict(by_task)

    @property
    def scores(self) -> dict[str, list[float]]:
        return {task: [result.score for result in results] for task, results in self.counted.items()}

    @cached_property
    def published(self) -> Published | None:
        return Published.if_any(self.plan.snapshot, self.configuration)

    def arm(self) -> compare.Arm:
        cells = self.published.cells if self.published else {}
        return compare.Arm(len(self.runs), self.counted, self.configuration or None, cells)

    def errors(self) -> Errors:
        uncounted = [result for ledger in self.ledgers for result in ledger.uncounted]
        errored = uncounted + [result for result in self.results if result.error and result.score is not None]
        costs = [result.cost_usd for result in errored if result.cost_usd]
        types = Counter(result.error for result in errored if result.error)
        return Errors(count=len(errored), not_counted=len(uncounted), cost_usd=sum(costs) or None, types=dict(types))
