"""What explains a verdict: its metrics and groups, which are stored with it, and the attempts behind its tasks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from evalsvc.contract.explanation import MOST_FALLS, Attempt, MetricChange, TaskAttempts, moved
from evalsvc.contract.result import Result
from evalsvc.contract.verdict import TaskVerdict, Verdict
from planner.method.compare.arms import pair_at
from planner.method.compare.groups import compare_groups
from planner.method.compare.metrics import compare_metric
from planner.plans.groups import groups_of
from runs.models import Comparison
from runs.results.ledger import counted_by_task
from runs.results.pools import Pool
from runs.results.stages import within

MOST_METRICS = 32

ByTask = Mapping[str, Sequence[Result]]


def explanation_fields(before: Pool, after: Pool, verdict: Verdict) -> dict[str, Any]:
    """Returns fields of the comparison. They rest on the attempts that the verdict judged, at its level."""
    plan, alpha = after.plan, verdict.score.alpha
    slots = plan.repetitions_at(verdict.stage)
    compared = [task.task for task in verdict.tasks if not task.left_out]
    baseline, candidate = (counted_by_task(pool.results_within(slots)) for pool in (before, after))
    changes = []
    if groups := groups_of(plan):
        pairing = pair_at(plan.measure, verdict.stage, before.arm(), after.arm())
        changes = compare_groups(pairing, groups, alpha)
    falls = (task.task for task in moved(verdict.tasks, "fell")[:MOST_FALLS])
    return {
        "metrics": [asdict(metric) for metric in _metrics(compared, baseline, candidate, alpha)],
        "groups": [asdict(change) for change in changes],
        "fall_links": {task: link for task in falls if (link := _link_of_worst(candidate[task]))},
    }


def with_attempts(comparison: Comparison, tasks: Sequence[TaskVerdict]) -> list[TaskAttempts]:
    """Adds each arm's attempts to these tasks of the comparison. Those of a later stage are left out."""
    slots = comparison.plan.repetitions_at(comparison.stage)
    before, after = (_attempts(Pool.of(list(arm.all())), slots) for arm in (comparison.baseline, comparison.candidate))
    return [
        TaskAttempts(**vars(task), baseline_attempts=(*before[task.task],), candidate_attempts=(*after[task.task],))
        for task in tasks
    ]


def _metrics(tasks: Sequence[str], baseline: ByTask, candidate: ByTask, alpha: float) -> Iterator[MetricChange]:
    """A task counts for a metric only if all its attempts have it, since timeouts tend to lose theirs."""
    shared = {
        task: set.intersection(*(set(result.metrics or ()) for result in (*baseline[task], *candidate[task])))
        for task in tasks
    }
    coverage = Counter(name for names in shared.values() for name in sorted(names))
    for name in sorted(name for name, _ in coverage.most_common(MOST_METRICS)):
        covered = [task for task in tasks if name in shared[task]]
        before, after = (
            [[(result.metrics or {})[name] for result in arm[task]] for task in covered]
            for arm in (baseline, candidate)
        )
        yield compare_metric(name, before, after, alpha)


def _link_of_worst(results: Sequence[Result]) -> str | None:
    return min(results, key=lambda result: (result.score, not result.url)).url


def _attempts(pool: Pool, slots: Mapping[str, int]) -> Mapping[str, list[Attempt]]:
    by_task = defaultdict(list)
    for run, ledger in zip(pool.runs, pool.ledgers, strict=True):
        judged = [result for result in within(slots, ledger.results) if result.score is not None]
        for each in (*judged, *ledger.uncounted):
            attempt = Attempt(str(run.pk), each.score, each.error, each.cost_usd, each.metrics or {}, each.url)
            by_task[each.task].append(attempt)
    return by_task
