"""A snapshot of the team's own runs, for a benchmark on which nobody has published trials."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from django.core.files.base import ContentFile

from evalsvc.core.acting import Actor
from evalsvc.core.models import Role
from evalsvc.refusal import Refusal, listing
from planner.method.trials import configuration_name, split_configuration
from planner.models import Snapshot
from planner.snapshots.importing import import_snapshot
from runs.models import Run
from runs.results.guards import check_pools, refuse_non_agents
from runs.results.pools import Pool


def snapshot_from_runs(actor: Actor, *, name: str, runs: Collection[Run]) -> tuple[Snapshot, bool]:
    """Queues the import of complete runs of one set of tasks. Returns the snapshot, and whether it is new."""
    actor.require(Role.MEMBER)
    everything = Pool.of(runs)
    _require_one_benchmark(everything.runs)
    alike, by_configuration = defaultdict(list), defaultdict(list)
    for run in everything.runs:
        alike[run.plan.protocol, run.harness_id, run.configuration].append(run)
        by_configuration[_configuration_of(run)].append(run)
    for same in alike.values():
        check_pools([Pool.of(same)])
    refuse_non_agents(everything)
    rows = (row for name, own in by_configuration.items() for row in _trials(name, Pool.of(own)))
    file = ContentFile("\n".join(map(json.dumps, rows)).encode(), "runs.jsonl")
    return import_snapshot(actor, file=file, name=name, runs=everything.ids)


def _require_one_benchmark(runs: Sequence[Run]) -> None:
    """A configuration's full score is its mean over the tasks, which means nothing unless all had the same tasks."""
    first = runs[0]
    for run in runs:
        if run.plan.stages:
            detail = f"{run} belongs to a plan in stages. A snapshot needs runs of the whole benchmark."
            raise Refusal.impossible("not_full_runs", detail)
        if differing := sorted(first.plan.repetitions.keys() ^ run.plan.repetitions.keys()):
            detail = f"Only one of {first} and {run} has {listing(differing)}. Give runs of the same, whole benchmark."
            raise Refusal.impossible("not_full_runs", detail, tasks=differing)


def _configuration_of(run: Run) -> str:
    return configuration_name(*split_configuration(run.configuration or run.label or run.harness.name))


def _trials(configuration: str, pool: Pool) -> Iterator[dict[str, object]]:
    model, effort = split_configuration(configuration)
    of_all = {"model": model, "effort": effort, "full_score": fmean(map(fmean, pool.scores.values()))}
    for result in pool.results:
        if result.score is not None:
            yield {"task": result.task, "score": result.score, "cost_usd": result.cost_usd, **of_all}
