"""A table's optional columns for tokens, time, a link and other metrics.

Many tables have a `url` or a `duration` that means something else. So an odd cell is left out with a note, unless the
sender named its column.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from evalsvc.readers.results import details, optional
from evalsvc.readers.results.freshness import SHORTEST_WORK
from evalsvc.readers.tables import cells, dates
from evalsvc.readers.tables.column_hints import words
from evalsvc.readers.tables.columns import METRIC, Field, Layout, Schema
from evalsvc.readers.tables.table import Row
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.token_names import Meaning, counts_of, meaning_of
from evalsvc.readers.tables.usage import TOKEN_METRICS, Conventions, Counts
from evalsvc.readers.tables.values import BadValue, printable
from evalsvc.refusal import listing


def _spellings(*names: str) -> Field:
    return Field("raw", tuple(f"{prefix}{name}" for name in names for prefix in ("", "n_", "usage.", "metrics.")))


# These are what `columns` can name. Without it, `meaning_of` finds the counts under any spelling.
TOKEN_FIELDS = {
    **dict.fromkeys((*TOKEN_METRICS, "cache_read_input_tokens", "cache_creation_input_tokens"), Field("raw")),
    "input_tokens": Field("raw", ("prompt_tokens",)),
    "output_tokens": Field("raw", ("completion_tokens",)),
}
WORK_FIELDS = {
    "duration_s": _spellings("duration_s", "duration_sec", "duration_seconds", "elapsed_s", "elapsed_seconds"),
    "steps": _spellings("steps", "num_steps", "agent_steps"),
}
FIELDS = {
    **TOKEN_FIELDS,
    **WORK_FIELDS,
    "finished_at": Field("raw", ("completed_at", "ended_at", "end_time")),
    "timestamp": Field("raw", ("started_at", "start_time")),  # stands in for `finished_at`
    "date": Field("raw", ("run_date", "datetime", "run_at", "ran_at")),  # stands in for both
    "url": Field("raw", ("trace_url", "trajectory_url")),
}
UNEXPLAINED = (
    "No rate can price tokens whose total does not divide into one model's input and output",
    "Send their cost, or the kind of token that is missing.",
)

_SCRIPT = re.compile(r"\s*(?:javascript|vbscript|data):", re.IGNORECASE)
_SETTING = re.compile(r"(^|_)(max|limit|budget|timeout|expected|gold|reference|correct|target|setup)(_|$)")
_TIME = re.compile(r"(^|_)(duration|elapsed|latency|runtime|time|seconds|secs?|minutes|mins|wall|walltime)(_|$)")
_STEPS = re.compile(r"(^|_)(steps?|turns?|calls|iterations|episodes|actions)(_count)?$")
_ANSWER = re.compile(r"(^|_)(answer|output|response|completion|prediction|patch|solution|submission|trajectory)s?$")


class Details:
    """Reads the rows of one table. Some cells can be read only once the other rows have been seen."""

    def __init__(self, member: str, schema: Schema) -> None:
        self._member = member
        self._schema = schema
        self._token_columns = lru_cache(maxsize=32)(self._find_token_columns)
        self._conventions = Conventions()
        self._odd: Counter[str] = Counter()
        self._unexplained: dict[str, None] = {}
        self._orders = {schema.dates} if schema.dates else set(dates.ORDERS)
        self._undated: dict[int, tuple[int | None, dict[str, str | None]]] = {}

    def tokens(self, row: Row, fields: Mapping[str, Any], position: int, model: Hashable) -> dict[str, float]:
        """Zeros remain only for a row that shows no work."""
        if not (columns := self._token_columns(row.layout)):
            return {}
        stated = ((meaning, self._read(row, at, _amount, is_named)) for at, meaning, is_named in columns)
        counts = counts_of((meaning, count) for meaning, count in stated if count is not None)
        if "successes" not in fields:
            self._conventions.add(position, model, counts)
        if counts.is_unexplained and not fields.get("cost_usd"):
            self._unexplained[printable(str(fields.get("task")))] = None
        return counts.metrics(worked=counts.is_zero and _shows_work(row, fields))

    def metrics(self, row: Row, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Those beside the tokens."""
        found = {name: self._field(row, name, _amount) for name in WORK_FIELDS if name in fields}
        named = {name.removeprefix(METRIC): value for name, value in fields.items() if name.startswith(METRIC)}
        return {name: value for name, value in (found | named).items() if value is not None}

    def finished_at(self, row: Row, fields: Mapping[str, Any], position: int) -> str | None:
        times = (self._field(row, field, _times) for field in ("finished_at", "timestamp", "date") if field in fields)
        if not (by_order := next(filter(None, times), None)):
            return None
        if not self._schema.dates:
            self._orders &= by_order.keys()
        if len(set(by_order.values())) == 1:
            return next(iter(by_order.values()))
        self._undated[position] = row.number, by_order
        return None

    def url(self, row: Row, fields: Mapping[str, Any]) -> str | None:
        if _SCRIPT.match(str(fields.get("url"))):
            return details.url(fields["url"], "url")
        return self._field(row, "url", lambda row, cell, header: details.url(cell, header)) if "url" in fields else None

    def revised_tokens(self) -> Iterator[tuple[int, Counts]]:
        return self._conventions.revised()

    def late_times(self) -> Iterator[tuple[int, str | None]]:
        """For the dates whose order of day and month only other rows show."""
        for position, (number, by_order) in self._undated.items():
            if len(self._orders) != 1:
                raise unreadable("ambiguous_file", self._member, f"the date {dates.ambiguity(by_order)}", number)
            yield position, by_order[next(iter(self._orders))]

    def notes(self) -> Iterator[tuple[str, str]]:
        if self._odd:
            columns = listing(f"`{printable(header, 60)}` ({count})" for header, count in self._odd.items())
            yield "cells_not_read", f"Cells that hold no number, date or web address were left out: {columns}."
        if self._unexplained:
            yield "tokens_unexplained", f"{UNEXPLAINED[0]}: {listing(self._unexplained)}. {UNEXPLAINED[1]}"

    def _find_token_columns(self, layout: Layout) -> list[tuple[int, Meaning, bool]]:
        """A column that `columns` names takes the place of any other of its kind."""
        chosen = {c.index: c.field for c in layout.columns if c.field in self._schema.chosen}
        named = {at: meaning for at, field in chosen.items() if (meaning := meaning_of(field))}
        kinds = {meaning.kind for meaning in named.values()}
        others = ((at, meaning_of(header)) for at, header in enumerate(layout.headers) if at not in chosen)
        found = [(at, meaning, False) for at, meaning in others if meaning and meaning.kind not in kinds]
        return [(at, meaning, True) for at, meaning in named.items()] + found

    def _field(self, row: Row, field: str, parse: Callable[[Row, Any, str], Any]) -> Any:
        column = row.layout.column(field)
        return column and self._read(row, column.index, parse, field in self._schema.chosen)

    def _read(self, row: Row, at: int, parse: Callable[[Row, Any, str], Any], is_named: bool) -> Any:
        cell, header = row.cells[at], row.layout.headers[at].strip()
        if cells.is_blank(cell) or (isinstance(cell, dict) and not is_named):
            return None
        try:
            return parse(row, cell, header)
        except BadValue as bad:
            if is_named:
                raise BadValue(header, bad.problem) from None
            self._odd[header] += 1
            return None


def _amount(row: Row, cell: object, field: str) -> float | None:
    amount = row.layout.notation.metric(cell, field)
    return (details.metrics({"steps": amount}) or {}).get("steps")  # any standard metric has the same bounds


def _times(row: Row, cell: object, field: str) -> dict[str, str | None]:
    found: Mapping[str, object] = dates.readings(cell) or dict.fromkeys(dates.ORDERS, cell)
    day_first, *others = found.values()
    if all(time is day_first for time in others):
        return dict.fromkeys(found, details.timestamp(day_first, field))
    return {order: details.timestamp(time, field) for order, time in found.items()}


def _shows_work(row: Row, fields: Mapping[str, Any]) -> bool:
    """Whether any column shows time, steps or an answer. Nothing is kept of it, so its name may be loose."""
    if (optional.seconds(fields.get("timestamp"), fields.get("finished_at")) or 0) >= SHORTEST_WORK:
        return True
    named = {column.index: column.field for column in row.layout.columns}
    for at, (header, cell) in enumerate(zip(row.layout.headers, row.cells, strict=False)):
        name = words(named.get(at, header))
        if not cell or cells.is_blank(cell) or _SETTING.search(name) or meaning_of(header):
            continue
        if isinstance(cell, str) and words(cell) in ("timeout", "timed_out", "agent_timeout"):
            return True
        if _ANSWER.search(name) or (_STEPS.search(name) and isinstance(cell, list)):
            return True
        with suppress(BadValue):
            amount = _amount(row, cell.removesuffix("s") if isinstance(cell, str) else cell, header) or 0
            seconds = amount / 1000 if name.endswith("_ms") else amount * 60 if "min" in name else amount
            if (_STEPS.search(name) and amount) or (_TIME.search(name) and SHORTEST_WORK <= seconds < 1e9):
                return True
    return False
