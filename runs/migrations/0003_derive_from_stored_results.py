"""Works out the dates, figures and result rows of what release 0.1.0 stored.

Each batch commits by itself, and a run that is done has a `solved_count`, so a second start goes on from there.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from django.db import connection, migrations, transaction
from django.db.models import F

from evalsvc.readers.results.result import Result
from planner.method.measure import Measure
from planner.models import Plan
from runs.results.figures import figures_of
from runs.results.ledger import Ledger
from runs.results.rows import insert_rows, rows_of

RUNS_AT_ONCE, RESULTS_AT_ONCE = 500, 20_000
SECONDS_BETWEEN_REPORTS = 2


def derive(apps: Any, schema_editor: Any) -> None:
    @lru_cache(maxsize=8)
    def measure_of(plan_id: Any) -> Measure:
        return Plan(**apps.get_model("planner", "Plan").objects.values("scale", "tasks").get(pk=plan_id)).measure

    _derive_runs(apps, measure_of)
    _derive_baselines(apps, measure_of)
    schedules = apps.get_model("runs", "Schedule").objects
    schedules.filter(configuration=F("plan__configuration")).update(follows_upgrades=True)
    if connection.vendor == "postgresql":
        connection.check_constraints()  # A restore is one transaction, where pending checks would block later changes.


def _derive_runs(apps: Any, measure_of: Callable[[Any], Measure]) -> None:
    runs = apps.get_model("runs", "Run").objects
    waiting = runs.filter(solved_count=None)
    total, reported_at = runs.count(), None
    done = total - waiting.count()
    for batch in _batches(waiting):
        with transaction.atomic():
            ledgers = _ledgers(apps, [id for id, _ in batch])
            for id, plan_id in batch:
                figures = figures_of(measure_of(plan_id), ledgers[id].results)
                if waiting.filter(pk=id).update(ran_at=F("created_at"), **figures.run_fields):
                    insert_rows(rows_of(id, ledgers[id], figures.score_parts))
        done += len(batch)
        if reported_at is None or done == total or time.monotonic() - reported_at >= SECONDS_BETWEEN_REPORTS:
            sys.stderr.write(f"Upgrading stored runs: {done:,} of {total:,}. It is safe to stop and start again.\n")
            reported_at = time.monotonic()


def _batches(runs: Any) -> Iterator[list[tuple[Any, Any]]]:
    """Pairs of a run's id and its plan's. A run can hold many results, so they bound a batch too."""
    rest = runs = runs.order_by("id").values_list("id", "plan_id", F("result_count") + F("error_count"))
    while found := list(rest[:RUNS_AT_ONCE]):
        batch, results = [], 0
        for id, plan_id, size in found:
            batch.append((id, plan_id))
            if (results := results + size) >= RESULTS_AT_ONCE:
                break
        yield batch
        rest = runs.filter(id__gt=batch[-1][0])


def _ledgers(apps: Any, run_ids: Sequence[Any]) -> dict[Any, Ledger]:
    ledgers = {id: Ledger({}) for id in run_ids}
    submissions = apps.get_model("runs", "Submission").objects.filter(run__in=run_ids).order_by("position")
    for run_id, results, late_costs in submissions.values_list("run_id", "results", "late_costs"):
        ledgers[run_id].replay([Result(**result) for result in results], late_costs)
    return ledgers


def _derive_baselines(apps: Any, measure_of: Callable[[Any], Measure]) -> None:
    baselines = apps.get_model("runs", "Baseline").objects
    for id, plan_id in list(baselines.exclude(effective_at=F("created_at")).values_list("id", "plan_id")):
        ran_at = dict(apps.get_model("runs", "Run").objects.filter(baselines=id).values_list("id", "ran_at"))
        results = [result for ledger in _ledgers(apps, list(ran_at)).values() for result in ledger.results]
        baselines.filter(pk=id).update(
            effective_at=F("created_at"),
            ran_at=max(ran_at.values(), default=F("created_at")),
            score_interval=figures_of(measure_of(plan_id), results).score_interval,
        )


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("runs", "0002_dates_figures_and_result_rows")]
    operations = [migrations.RunPython(derive)]
