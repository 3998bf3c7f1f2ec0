"""The runs of one arm, pooled."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db.models import prefetch_related_objects

from evalsvc.contract.result import Result
from evalsvc.contract.stored_verdict import ArmErrors
from evalsvc.core.acting import digest
from evalsvc.refusal import Refusal, listing
from planner.method import compare
from planner.models import Plan
from planner.snapshots.reading import Published
from runs.models import Run
from runs.results.figures import is_solved
from runs.results.ledger import Ledger
from runs.results.replaying import ledger_of
from runs.results.retries import lost_tries
from runs.results.stages import Coverage, coverage_of, within


@dataclass(frozen=True)
class Pool:
    runs: Sequence[Run]  # oldest first
    all_or_nothing: frozenset[str] = frozenset()  # the tasks that count only as solved or not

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
    def origin(self) -> dict[str, str]:
        """The code, the commit and the command, each where the runs that state one agree."""
        stated = {name: {getattr(run, name) for run in self.runs} - {""} for name in ("code", "commit", "command")}
        return {name: values.pop() if len(values) == 1 else "" for name, values in stated.items()}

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

    @property
    def name(self) -> str:
        return listing(dict.fromkeys(map(str, self.runs)), most=3)

    @cached_property
    def coverages(self) -> list[Coverage]:
        return [coverage_of(self.plan.measure, ledger) for ledger in self.ledgers]

    @property
    def stage(self) -> int | None:
        """The last stage that every run covers, or 0. None on a plan without stages."""
        return min(coverage.stage or 0 for coverage in self.coverages) if self.plan.stage_count else None

    @property
    def missing(self) -> Counter[str]:
        """The empty slots that keep the runs from being judged. A half-filled later stage has none such."""
        if not self.plan.stage_count:
            return sum((Counter(ledger.missing) for ledger in self.ledgers), Counter[str]())
        first = Counter(self.plan.measure.stages[0].repetitions)
        return sum((first - counts for counts in self.arm().counts_by_run()), Counter[str]())

    def results_within(self, repetitions: Mapping[str, int]) -> list[Result]:
        """Only each run's first attempts of those tasks keep their score."""
        return [result for ledger in self.ledgers for result in within(repetitions, ledger.results)]

    @cached_property
    def counted(self) -> dict[str, list[compare.Result]]:
        by_task: dict[str, list[compare.Result]] = defaultdict(list)
        for task, results in (item for run in self._counted_by_run for item in run.items()):
            by_task[task] += results
        return dict(by_task)

    @property
    def scores(self) -> dict[str, list[float]]:
        return {task: [result.score for result in results] for task, results in self.counted.items()}

    @cached_property
    def published(self) -> Published | None:
        return Published.if_any(self.plan.snapshot, self.configuration)

    def arm(self) -> compare.Arm:
        cells = self.published.cells if self.published else {}
        arm = compare.Arm(len(self.runs), self.counted, self.configuration or None, cells)
        if not self.plan.stage_count:
            return arm
        return replace(arm, by_run=self._counted_by_run, error_costs=[result.cost_usd for result in self.uncounted])

    @cached_property
    def uncounted(self) -> list[Result]:
        erring = (ledger for run, ledger in zip(self.runs, self.ledgers, strict=True) if run.error_count)
        return [result for ledger in erring for result in ledger.uncounted]

    def errors(self) -> ArmErrors:
        uncounted = self.uncounted
        errored = uncounted + [result for result in self.results if result.error and result.score is not None]
        costs = [result.cost_usd for result in errored if result.cost_usd]
        types = Counter(result.error for result in errored if result.error)
        return ArmErrors(count=len(errored), not_counted=len(uncounted), cost_usd=sum(costs) or None, types=dict(types))

    @cached_property
    def _counted_by_run(self) -> list[dict[str, list[compare.Result]]]:
        return list(map(self._counted, self.runs, self.ledgers))

    def _counted(self, run: Run, ledger: Ledger) -> dict[str, list[compare.Result]]:
        by_task, lost = defaultdict(list), lost_tries(ledger) if run.error_count else {}
        for at, result in enumerate(ledger.results):
            if result.score is not None:
                score = float(is_solved(result)) if result.task in self.all_or_nothing else result.score
                by_task[result.task].append(compare.Result(score, result.cost_usd, result.broken, (*lost.get(at, ()),)))
        return dict(by_task)
