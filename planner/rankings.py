"""Ranking as a job."""

import time
from typing import Any

from django.conf import settings

from evalsvc.core.acting import Actor
from evalsvc.core.jobs.queueing import queue_job, require_done
from evalsvc.core.jobs.running import Claim
from planner.method.fit.ranking import DEFAULT_DRAWS, DEFAULT_THRESHOLD, rank_tasks
from planner.models import Ranking, Snapshot
from planner.snapshots.curves import curves_of
from planner.snapshots.reading import load_trials


def start_ranking(
    actor: Actor,
    *,
    snapshot: Snapshot,
    draws: int = DEFAULT_DRAWS,
    seed: int = 0,
    threshold: float = DEFAULT_THRESHOLD,
    min_runs: int | None = None,
) -> tuple[Ranking, bool]:
    settings.LIMITS.check("ranking_draws", draws, "draws in a ranking")
    require_done(snapshot)
    min_runs = min_runs or snapshot.min_runs
    assert min_runs
    work = draws * snapshot.complete_cells(min_runs)
    settings.LIMITS.check("ranking_work", work, "draws × complete cells in a ranking", "Ask for fewer draws.")
    inputs = {"snapshot_id": snapshot.pk, "draws": draws, "seed": seed, "threshold": threshold, "min_runs": min_runs}
    return queue_job(actor, Ranking, inputs)


def perform_ranking(ranking: Ranking, claim: Claim) -> dict[str, Any]:
    trials = load_trials(ranking.snapshot)
    curves_of(ranking.snapshot, trials)
    start = time.perf_counter()
    records = rank_tasks(
        trials,
        draws=ranking.draws,
        seed=ranking.seed,
        threshold=ranking.threshold,
        min_runs=ranking.min_runs,
        progress=claim.progress,
    )
    return {
        "seconds": time.perf_counter() - start,
        "cleared_count": sum(record.clears for record in records),
        "borderline_count": sum(record.borderline for record in records),
        "tasks": [vars(record) for record in records],
    }
