"""Any table with one result a row."""

import re
from collections.abc import Mapping

from evalsvc.limits import Limits
from evalsvc.tables import cells
from evalsvc.tables.columns import COMMON_FIELDS, SCORE_FIELDS, Field, Layout, Schema, Score, score_of
from evalsvc.tables.table import Row
from evalsvc.tables.values import printable
from runs.formats.result import (
    CRASHED_VERIFIER,
    SCORED_ERRORS,
    UNKNOWN_ERROR,
    UNSCORED,
    Result,
    checked_result,
    error_type,
)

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

_LIKE_A_COST = re.compile(r"[\w ()$€£-]{0,20}(?:cost|price|spend|usd|\$)[\w ()$€£-]{0,20}", re.IGNORECASE)


def schema(columns: Mapping[str, str] | None) -> Schema:
    return Schema(FIELDS, [("task",), ("score", *SCORE_FIELDS)], columns)


def read_row(row: Row, limits: Limits) -> Result:
    fields = row.fields()
    error = _error(fields.pop("exception_type", None)) or _error(fields.get("error"))
    fields.pop("error", None)
    score = score_of({**fields, "error": error} if error else fields)
    is_ungraded = score.reward_only and not score.value and row.layout.fields & {"passed", "score"}
    if error and is_ungraded and error_type(error) not in SCORED_ERRORS:
        score = Score()  # beside an empty score, `resolved` is false only because nothing ran
    if score.crashed or score.unscored:
        error = error or (CRASHED_VERIFIER if score.crashed else UNSCORED)
    outcome = {"score": score.value, "passed": score.passed, "total": score.total, "reward_only": score.reward_only}
    return checked_result({**fields, **outcome, "error": error}, limits)


def unread_cost(layout: Layout) -> list[tuple[str, str]]:
    """A note for a table that has no cost column but seems to hold costs."""
    header = next(filter(_LIKE_A_COST.fullmatch, layout.headers), None)
    if header is None or "cost_usd" in layout.fields:
        return []
    detail = f"The column `{printable(header)}` was not read. If it holds each attempt's cost in US dollars, name it"
    return [("cost_not_read", f"{detail} with `columns` (--column cost_usd=HEADER).")]


def _error(cell: object) -> str | None:
    """The column may hold a flag, a type, a message or an object."""
    if isinstance(cell, dict):
        cell = cell.get("exception_type") or cell.get("type") or bool(cell)
    if not cell or str(cell).lower() == "nan" or (flag := cells.flag(cell)) is False:  # pandas writes NaN for none
        return None
    return cell if isinstance(cell, str) and not flag else UNKNOWN_ERROR
