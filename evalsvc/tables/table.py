"""The content of a file, sorted by its structure into the records of a known format or the rows of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby
from typing import Any, Generic, Protocol, TypeVar, cast

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal
from evalsvc.tables.archives import Member
from evalsvc.tables.cells import Notation
from evalsvc.tables.columns import Layout, Schema
from evalsvc.tables.delimited import Delimited
from evalsvc.tables.records import ROW_LISTS, Record, records
from evalsvc.tables.text import Text, open_text, place, unreadable
from evalsvc.tables.values import BadValue, printable

LOOK_AHEAD = 100  # JSON rows; the first may lack a key that later ones have

_NAME_HEADERS = "naming other headers with `columns` (--column task=HEADER)"
_FOR_TEXT = f"Send JSON with nothing above it, or a table as CSV, {_NAME_HEADERS}"
_FOR_JSON = f"Send a list of objects, alone or under one of the keys {', '.join(ROW_LISTS)}, {_NAME_HEADERS}"
_FOR_BINARY = "It is not UTF-8 text. Save a table as CSV UTF-8, and pack a folder as zip or tar.gz"


@dataclass(slots=True)
class Row:
    number: int | None
    layout: Layout
    cells: Sequence[object]

    def fields(self) -> dict[str, Any]:
        """Raises `BadValue`."""
        return self.layout.parse(self.cells)


class Format(Protocol):
    def recognises(self, record: Record) -> bool: ...


F = TypeVar("F", bound=Format)


class Content(Generic[F]):
    """Iterate once. `misfit` then says why nothing was found, if the file is of another kind."""

    def __init__(self, member: Member, schema: Schema, formats: Sequence[F], limits: Limits) -> None:
        self._member = member
        self._schema = schema
        self._formats = formats
        self._limits = limits
        self._cached_layout = lru_cache(maxsize=32)(schema.layout)
        self._nearest = schema.layout([])
        self._row: int | None = None
        self.is_json = False
        self.summary_rows = 0
        self.misfit: Refusal | None = None

    def __iter__(self) -> Iterator[Row | tuple[F, Record]]:
        text = open_text(self._member)
        self.is_json = bool(text and text.is_json)
        if text is None:
            self.misfit = unreadable("empty_file", self._member.name, "the file is empty. Send it once it is written")
            return iter(())
        return self._json(text) if text.is_json else self._delimited(text)

    def refusal(self, bad: BadValue, code: str) -> Refusal:
        """For a bad value in the row or record that was last handed out."""
        return bad.refusal(code, place(self._member.name, self._row), member=self._member.name, row=self._row)

    def _delimited(self, text: Text) -> Iterator[Row]:
        table = Delimited(text, self._schema, self._limits)
        if not self._schema.fits(table.layout):
            self.misfit = self._schema.misfit(text.name, table.layout, _FOR_BINARY if text.is_binary else _FOR_TEXT)
            return
        if unmet := self._schema.unmet_choice(text.name, table.layout.fields, table.layout.headers):
            raise unmet
        yield from self._watched(Row(number, table.layout, cells) for number, cells in table.rows())
        self.summary_rows = table.summary_rows
        if self._row is None:
            raise unreadable("empty_file", text.name, "the table has a header and no rows. Send the whole file")

    def _json(self, text: Text) -> Iterator[Row | tuple[F, Record]]:
        """The first records of each list decide how all of it is read, so that no odd row is dropped in silence."""
        found = False
        for under, first, everything in _lists(records(text, self._limits)):
            if format := next((format for format in self._formats if format.recognises(first)), None):
                found = True
                for record in everything:
                    self._row = record.row
                    yield format, record
                continue
            if (under or not found) and (top := self._top_of_table(everything)):
                if found:
                    raise unreadable("ambiguous_file", text.name, f"`{under}` is a second list of rows. Keep one list")
                found = True
                yield from self._watched(self._json_rows(text.name, chain(top, everything)))
            elif under is None:
                break
            else:
                for record in everything:
                    self._limits.check("upload_results", record.row or 0, f"unknown objects in {text.name}")
        if not found and not self._nearest.headers:
            self.misfit = unreadable("empty_file", text.name, "the JSON has no rows. Send a list of objects")
        elif not found:
            self.misfit = self._schema.misfit(text.name, self._nearest, _FOR_JSON)

    def _watched(self, rows: Iterator[Row]) -> Iterator[Row]:
        """People also write `%` above fractions, so a column of percentages must show that it is one."""
        highest: dict[str, float] = {}
        for row in rows:
            self._row = row.number
            yield row
            for column in row.layout.percentages:
                cell = row.cells[column.index]
                value = Notation().score(cell, column.header)
                if type(value) in (int, float) and "%" not in str(cell):
                    highest[column.header] = max(highest.get(column.header, 0), cast(float, value))
        for header, most in highest.items():
            if 0 < most <= 1:
                problem = f"no value under `{printable(header)}` is above 1, so 1 may mean 1% or 100%"
                way_out = "Take the % out of the header, or write it after each value"
                raise unreadable("ambiguous_file", self._member.name, f"{problem}. {way_out}")

    def _top_of_table(self, group: Iterator[Record]) -> list[Record]:
        top = []
        for record in group:
            top.append(record)
            layout = self._layout(record)
            if self._schema.fits(layout):
                return top
            if len(layout.fields) > len(self._nearest.fields) or not self._nearest.headers:
                self._nearest = layout
            nested = any(isinstance(value, list | dict) for value in record.fields.values())
            if len(top) == LOOK_AHEAD or "task" not in layout.fields or nested or not _is_small(record):
                break
        return []

    def _json_rows(self, name: str, group: Iterator[Record]) -> Iterator[Row]:
        seen: set[str] = set()
        for record in group:
            layout = self._layout(record)
            seen |= layout.fields
            yield Row(record.row, layout, tuple(record.fields.values()))
        if unmet := self._schema.unmet_choice(name, seen):
            raise unmet

    def _layout(self, record: Record) -> Layout:
        headers = tuple(record.fields)
        is_worth_keeping = sum(map(len, headers)) < 10_000
        return (self._cached_layout if is_worth_keeping else self._schema.layout)(headers)


def _lists(stream: Iterator[Record]) -> Iterator[tuple[str | None, Record, Iterator[Record]]]:
    """Each list's key, its first record, and all of its records. A whole document counts as a list of one."""
    for (under, _), group in groupby(stream, lambda record: (record.under, record.row is None)):
        rest = iter(group)
        first = next(rest)
        yield under, first, chain([first], rest)


def _is_small(record: Record) -> bool:
    return len(repr(record.fields)) < 10_000
