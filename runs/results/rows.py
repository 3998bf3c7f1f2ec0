"""Keeps the table that has a row for each result in step with the runs' submissions."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import connection

from runs.models import ResultRow, Run
from runs.results.ledger import Ledger

COLUMNS = (
    *("run_id", "position", "task", "repetition", "score", "score_part", "passed", "total", "broken", "cost_usd"),
    *("priced_by_rate", "finished_at", "result_id", "error", "agent", "model", "url", "metrics"),
)
IDS_AT_ONCE = 500


def rows_of(run_id: UUID, ledger: Ledger, score_parts: Mapping[int, float]) -> Iterator[tuple[Any, ...]]:
    """The values of `COLUMNS`, ready for the database."""
    as_stored = connection.ops.adapt_datetimefield_value
    for at, r in enumerate(ledger.results):
        yield (
            *(run_id.hex, at, r.task, r.repetition, r.score, score_parts.get(at), r.passed, r.total, r.broken),
            *(r.cost_usd, at in ledger.priced_by_rate),
            as_stored(datetime.fromisoformat(r.finished_at)) if r.finished_at else None,
            *(text or "" for text in (r.id, r.error, r.agent, r.model, r.url)),
            json.dumps(r.metrics, separators=(",", ":")) if r.metrics else None,
        )


def insert_rows(rows: Iterable[Sequence[Any]]) -> None:
    """In each database's bulk form, since `bulk_create` would take as long as all the rest of storing a run."""
    table = f"{ResultRow._meta.db_table} ({', '.join(COLUMNS)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(COLUMNS))})", list(rows))


def run_sharing_results(run: Run, ids: Sequence[str]) -> Run | None:
    """Another standing run of the plan that counts a result with one of these ids."""
    for start in range(0, len(ids), IDS_AT_ONCE):
        # The first condition lets the database use the partial index.
        rows = ResultRow.objects.filter(result_id__gt="", result_id__in=ids[start : start + IDS_AT_ONCE])
        others = rows.filter(run__plan=run.plan_id, run__voided_at=None, score__isnull=False).exclude(run=run.pk)
        for other in others.values_list("run_id", flat=True)[:1]:
            return Run.objects.only("label").get(pk=other)
    return None
