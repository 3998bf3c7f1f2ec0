"""From an uploaded file to a snapshot."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from django.conf import settings
from django.core.files import File

from evalsvc.core.acting import Actor
from evalsvc.core.jobs.queueing import existing_job, queue_job
from evalsvc.core.jobs.running import Claim
from evalsvc.core.models import Role
from evalsvc.readers.tables.scale import Scale
from evalsvc.readers.tables.values import printable
from evalsvc.refusal import Refusal
from planner.formats.published import read_trials
from planner.formats.task_details import read_task_details
from planner.method.trials import Trials, split_configuration
from planner.models import Configuration, Snapshot, SnapshotTask
from planner.rates import PriceList
from planner.snapshots import packing, uploads

READING_SHARE = 0.9  # of the progress
OPTIONAL_INPUTS = ("runs", "where", "scorer", "scale", "rates_digest")
BATCH_TRIALS, BATCH_ROWS = 100_000, 500


def import_snapshot(
    actor: Actor,
    *,
    file: File,
    name: str,
    tasks_file: File | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    scorer: str = "",
    scale: str = "",
    source_url: str = "",
    source_sha256: str = "",
    runs: Sequence[str] = (),
) -> tuple[Snapshot, bool]:
    """Queues the import. Returns the snapshot, and whether it is new.

    `runs` are the ids of the team's runs from which the file was written, if it was.
    """
    actor.require(Role.MEMBER)
    for given in filter(None, (file, tasks_file)):
        settings.LIMITS.check("snapshot_bytes", given.size, "bytes in a snapshot's file")
    inputs = {
        "name": name,
        "sha256": uploads.sha256_of(file),
        "tasks_sha256": uploads.sha256_of(tasks_file) if tasks_file else "",
        "columns": dict(columns or {}),
        "source_url": source_url,
        "source_sha256": source_sha256.lower(),
        "runs": list(runs),
        "where": dict(where or {}),
        "scorer": scorer,
        "scale": scale and str(Scale.parse(scale)),
        "rates_digest": PriceList(actor.team_id).digest,
    }
    # Those that are unused stay out of the digest, so that a snapshot of release 0.1.0 is still recognised.
    inputs = {field: value for field, value in inputs.items() if value or field not in OPTIONAL_INPUTS}
    if snapshot := existing_job(actor, Snapshot, inputs):
        return snapshot, False
    stored = {
        "upload": uploads.store(actor, file),
        "tasks_upload": uploads.store(actor, tasks_file) if tasks_file else None,
    }
    try:
        return queue_job(actor, Snapshot, inputs, file_name=printable(file.name or name), **stored)
    except Refusal:
        uploads.discard(*stored.values())
        raise


def perform_import(snapshot: Snapshot, claim: Claim) -> dict[str, Any]:
    details: Mapping[str, Any] = {}
    if snapshot.tasks_upload:
        with uploads.fetched(snapshot.tasks_upload, lambda: claim.progress(0)) as file:
            details = read_task_details(file, "tasks_file", limits=settings.LIMITS)
    with uploads.fetched(snapshot.upload, lambda: claim.progress(0)) as file:
        imported = read_trials(
            file,
            snapshot.file_name,
            columns=snapshot.columns,
            where=snapshot.where,
            scorer=snapshot.scorer,
            scale=snapshot.scale,
            price=PriceList(snapshot.team_id).cost,
            limits=settings.LIMITS,
            progress=lambda share: claim.progress(READING_SHARE * share),
        )
    trials = imported.trials
    with claim.writing():  # what an interrupted attempt left
        snapshot.tasks.all().delete()
        snapshot.configurations.all().delete()
    _write(claim, _tasks(snapshot, trials, details))
    _write(claim, _configurations(snapshot, trials))
    return {
        "format": imported.format,
        "excluded": imported.excluded,
        "trials_priced_by_rate": imported.priced,
        "notes": [{"code": code, "detail": detail} for code, detail in imported.notes],
        "trial_count": trials.trial_count,
        "task_count": len(trials.tasks),
        "configuration_count": len(trials.configurations),
        "model_count": len({split_configuration(name)[0] for name in trials.configurations}),
        "min_runs": trials.commonest_cell_size(),
        "cell_sizes": Counter(str(size) for task in trials.tasks for size in task.cells.runs.tolist()),
        "partial_scores": any(((task.score > 0) & (task.score < 1)).any() for task in trials.tasks),
    }


def _write(claim: Claim, rows: Iterator[Any]) -> None:
    """In short transactions, so that submissions go on meanwhile."""
    for first in rows:
        batch, trials = [first], first.trial_count
        while trials < BATCH_TRIALS and len(batch) < BATCH_ROWS and (row := next(rows, None)):
            batch.append(row)
            trials += row.trial_count
        with claim.writing():
            type(first).objects.bulk_create(batch)


def _tasks(snapshot: Snapshot, trials: Trials, details: Mapping[str, Any]) -> Iterator[SnapshotTask]:
    for position, task in enumerate(trials.tasks):
        yield SnapshotTask(
            snapshot=snapshot,
            name=task.name,
            position=position,
            trial_count=len(task.score),
            mean_score=float(task.score.mean()),
            configuration_count=len(task.cells.runs),
            details=details.get(task.name, {}),
            runs=packing.pack_runs(task),
        )


def _configurations(snapshot: Snapshot, trials: Trials) -> Iterator[Configuration]:
    for position, cells in enumerate(packing.cells_by_configuration(trials)):
        prices = cells["mean_cost"][~np.isnan(cells["mean_cost"])]
        yield Configuration(
            snapshot=snapshot,
            name=trials.configurations[position],
            position=position,
            trial_count=int(cells["runs"].sum()),
            mean_score=float(cells["mean"].mean()),
            full_score=float(trials.full_scores[position]),
            task_count=len(cells),
            full_suite_usd=float(prices.mean() * len(trials.tasks)) if len(prices) else None,
            cells=cells.tobytes(),
        )
