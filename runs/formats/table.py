"""Any table with one result a row."""

from collections.abc import Mapping, Sequence

from evalsvc.limits import Limits
from evalsvc.refusal import listing
from evalsvc.tables.columns import COMMON_FIELDS, SCORE_FIELDS, Field, Schema, score_of
from evalsvc.tables.table import Row
from runs.formats.result import CRASHED_VERIFIER, SCORED_ERRORS, UNKNOWN_ERROR, UNSCORED, Result, checked_result

NAME = "table"
FIELDS = {
    **COMMON_FIELDS,
    "repetition": Field("count"),
    "checksum": Field("optional_text", ("task_checksum",)),
    "error": Field("optional_text"),
    "exception_type": Field("optional_text"),
    "broken": Field("count"),
    "agent": Field("optional_text"),
    "model": Field("optional_text", ("model_name",)),
}


def schema(columns: Mapping[str, str] | None) -> Schema:
    return Schema(FIELDS, [("task",), ("score", *SCORE_FIELDS)], columns)


def read_row(row: Row, limits: Limits) -> Result:
    fields = row.fields()
    error = _error(fields.pop("exception_type", None)) or _error(fields.get("error"))
    fields.pop("error", None)
    score = score_of({**fields, "error": error} if error else fields)
    if score.crashed or score.unscored:
        error = error or (CRASHED_VERIFIER if score.crashed else UNSCORED)
    outcome = {"score": score.value, "passed": score.passed, "total": score.total, "reward_only": score.reward_only}
    return checked_result({**fields, **outcome, "error": error}, limits)


def notes(results: Sequence[Result]) -> list[tuple[str, str]]:
    errors = {result.error for result in results if result.error and result.score is not None} - SCORED_ERRORS
    detail = (
        f"Rows with the error {listing(sorted(errors))} have a score, and so they count. "
        "If the fault was not the agent's, leave their score empty."
    )
    return [("errors_scored", detail)] if errors else []


def _error(cell: object) -> str | None:
    """The column may hold a flag, a type, a message or an object."""
    if isinstance(cell, dict):
        cell = cell.get("exception_type") or cell.get("type") or bool(cell)
    if isinstance(cell, str):
        word = cell[:10].lower()
        return None if word in ("false", "no", "0") else UNKNOWN_ERROR if word in ("true", "yes") else cell
    return UNKNOWN_ERROR if cell else None
