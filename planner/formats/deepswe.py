"""The rows of DeepSWE's `trials.json`, or of a table that was made from it."""

from typing import Any

from evalsvc.limits import Limits
from evalsvc.readers.tables import cells, values
from evalsvc.readers.tables.columns import Schema
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.row_filter import RowFilter
from evalsvc.readers.tables.scores import fraction_of
from evalsvc.readers.tables.table import Row
from evalsvc.readers.tables.token_names import counts_in
from evalsvc.readers.tables.values import BadValue
from planner.formats.gathering import KEPT, NO_OUTCOME, TrialCollector
from planner.method.trials import configuration_name

FILTERS = ("source", "eval_scope", "included_in_score", "errored")
_TOKENS = ("n_input_tokens", "n_cache_tokens", "n_output_tokens")
_KEYS = {
    "task": "task_name",
    "trial": "trial_name",
    "effort": "reasoning_effort",
    "passed": "f2p_passed",
    "total": "f2p_total",
}


def recognises(record: Record) -> bool:
    return record.fields.keys() >= {"source", "eval_scope", "task_name"}


def is_selected(record: Record, schema: Schema, selection: RowFilter) -> bool:
    return selection.keeps(schema.layout_of(record.fields), tuple(record.fields.values()))


def from_table(row: Row) -> Record:
    """For a row that has all of `FILTERS`: read as a plain table, the rows that they rule out would count."""
    fields = {_KEYS.get(field, field): value for field, value in row.fields().items()}
    for field in fields.keys() & {"included_in_score", "errored"}:
        if (flag := cells.flag(fields[field])) is not None:
            fields[field] = flag
    return Record("", fields, row.number)


def gather(record: Record, gathering: TrialCollector, limits: Limits) -> None:
    row = record.fields
    if not row:
        raise BadValue("task_name", "is missing")
    if row.get("source") != "deep-swe":
        gathering.leave_out("other_benchmark")
        return
    if row.get("eval_scope") != "full":
        gathering.leave_out("other_scope")
        return
    for flag in ("included_in_score", "errored"):
        if row.get(flag) not in (True, False, None):
            raise BadValue(flag, "must be true or false")
    outcome = fraction_of(row.get("score_value"), "score_value") if row.get("included_in_score") else None
    score = _score(row)
    reason = _exclusion(row, score)
    tokens = None if row.get("cost_usd") else counts_in({key: row.get(key) for key in _TOKENS}).metrics()
    model = values.required_name(row.get("model"), "model", limits)
    gathering.add(
        row=record.row,
        task=values.required_name(row.get("task_name"), "task_name", limits),
        configuration=configuration_name(model, values.name(row.get("reasoning_effort"), "reasoning_effort", limits)),
        trial=values.name(row.get("trial_name"), "trial_name", limits),
        score=score,
        cost=None if reason else values.cost(row["cost_usd"], "cost_usd"),
        outcome=NO_OUTCOME if outcome is None else (0, outcome),
        reason=reason,
        tokens=tokens,
    )


def _score(row: dict[str, Any]) -> float | None:
    """From the counts alone: `partial` includes the tests that already passed, so doing nothing gets nearly 1."""
    try:
        passed, total = (values.count(row.get(field), field) for field in ("f2p_passed", "f2p_total"))
        return values.share_passed(passed, total)
    except BadValue:
        return None


def _exclusion(row: dict[str, Any], score: float | None) -> str:
    """`error_category` is no reason: timeouts are scored, and some of them pass."""
    if not row.get("included_in_score"):
        return "not_included_in_score"
    if row.get("errored"):
        return "errored"
    if score is None:
        return "unusable_counts"
    if row.get("cost_usd") is None or values.number(row["cost_usd"], "cost_usd") < 0:
        return "unusable_cost"
    return KEPT
