"""The content of a file, sorted by its structure into the records of a known format or the rows of a table."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import Any, Generic, Protocol, TypeVar, cast

from evalsvc.limits import Limits
from evalsvc.readers.tables import cells, nested, wrong_files
from evalsvc.readers.tables.archives import Member
from evalsvc.readers.tables.cells import Notation
from evalsvc.readers.tables.columns import (
    FILE,
    FOLDER,
    PREFIX,
    ROWS,
    SCORE_FIELDS,
    SHEET,
    Layout,
    Schema,
    list_headers,
    places_of,
    same_header,
)
from evalsvc.readers.tables.delimited import Delimited
from evalsvc.readers.tables.records import ROW_LISTS, Omitted, Record, records, records_at
from evalsvc.readers.tables.row_filter import ANY, RowFilter, flag, is_about_attempts, label, shown
from evalsvc.readers.tables.stated import RowTotals
from evalsvc.readers.tables.text import Text, open_text, place, unreadable
from evalsvc.readers.tables.values import BadValue, printable
from evalsvc.readers.tables.wide import Wide
from evalsvc.refusal import Refusal, listing

LOOK_AHEAD = 100  # JSON rows; the first may lack a key that later ones have

_NAME_HEADERS = "naming other headers with `columns` (--column task=HEADER)"
_FOR_TEXT = f"Send JSON with nothing above it, or a table as CSV, {_NAME_HEADERS}"
_FOR_JSON = (
    f"Send an object keyed by task, or a list of objects, alone or under one of the keys {', '.join(ROW_LISTS[:4])},"
    f" {_NAME_HEADERS}"
)
_FOR_BINARY = "It is not UTF-8 text. Save a table as CSV UTF-8 or .xlsx, and pack a folder as zip or tar.gz"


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
        self._named = schema.named_headers
        self._formats = formats
        self._limits = limits
        self._nearest = schema.layout([])
        self._row: int | None = None
        self._place = member.name
        self._places = places_of(member.name)
        where = {name: value for name, value in schema.where.items() if not self._names_the_sheet(name)}
        where = {name: value for name, value in where.items() if not is_about_attempts(name, value)}
        self._selection = RowFilter(where) if where else None
        self._other_paths: list[str] = []
        self._may_be_one_task = False
        self.is_json = False
        self.is_keyed = False  # an object keyed by task or outcome, which has the fewest marks of all formats
        self.is_wide = False
        self.summary_rows = 0
        self.notes: list[tuple[str, str]] = []
        self.envelope: dict[str, Any] = {}  # what a JSON document says beside its list of rows
        self.columns_left_out: list[str] = []  # of a table with a column for each agent
        self.misfit: Refusal | None = None

    def __iter__(self) -> Iterator[Row | tuple[F, Record]]:
        sheets = [value for name, value in self._schema.where.items() if self._names_the_sheet(name)]
        if sheets and sheets[0] not in (self._member.sheet, ANY):
            detail = f"{self._member.name}: `where` names another sheet, `{printable(sheets[0], 60)}`."
            self.misfit = Refusal.impossible("no_rows_selected", detail, member=self._member.name)
            return iter(())
        head = next(self._member.chunks, b"")
        if problem := wrong_files.pointer_problem(head):
            raise unreadable("pointer_file", self._member.name, problem)
        if problem := wrong_files.format_problem(head):
            self.misfit = unreadable("unknown_format", self._member.name, problem)
            return iter(())
        text = open_text(replace(self._member, chunks=chain([head], self._member.chunks)))
        self.is_json = bool(text and text.is_json)
        if text is None:
            self.misfit = unreadable("empty_file", self._member.name, "the file is empty. Send it once it is written")
            return iter(())
        return self._json(text) if text.is_json else self._delimited(text)

    def refusal(self, bad: BadValue, code: str) -> Refusal:
        """For a bad value in the row or record that was last handed out."""
        return bad.refusal(code, place(self._place, self._row), member=self._member.name, row=self._row)

    def _names_the_sheet(self, column: str) -> bool:
        return self._member.sheet is not None and same_header(column, SHEET)

    def _delimited(self, text: Text) -> Iterator[Row]:
        table = Delimited(text, self._schema, self._limits)
        wide = Wide(table.layout, table.sample, self._schema)
        if wide.scores:
            self.is_wide, self.columns_left_out = True, wide.left_out
            yield from self._watched(Row(number, *cell) for number, row in table.rows() for cell in wide.rows(row))
        elif not self._schema.fits(table.layout):
            self.misfit = self._schema.misfit(text.name, table.layout, _FOR_BINARY if text.is_binary else _FOR_TEXT)
            return
        elif unmet := self._schema.unmet_choice(text.name, table.layout.fields, table.layout.headers):
            raise unmet
        else:
            yield from self._watched(Row(number, table.layout, row) for number, row in table.rows())
        self.summary_rows = table.summary_rows
        if self._row is None:
            raise unreadable("empty_file", text.name, "the table has a header and no rows. Send the whole file")

    def _json(self, text: Text) -> Iterator[Row | tuple[F, Record]]:
        """The first records of each list decide how all of it is read, so that no odd row is dropped in silence."""
        path = self._schema.rows_path
        stream = records_at(text, self._limits, path) if path else records(text, self._limits)
        found = has_lists = False
        totals: tuple[str, RowTotals] | None = None
        for under, first, everything in _lists(stream):
            if format := next((format for format in self._formats if format.recognises(first)), None):
                found = True
                for record in everything:
                    self._row = record.row
                    yield format, record
                continue
            if (under or not found) and (top := self._top_of_table(everything)):
                if found:
                    problem = f"`{under}` is a second list of rows. Choose one with `columns` (--column rows={under})"
                    raise unreadable("ambiguous_file", text.name, problem)
                found, totals = True, (under, RowTotals()) if under and not self._selection else None
                for row in self._watched(self._json_rows(text.name, chain(top, everything))):
                    yield row
                    if totals:
                        totals[1].add(row.fields())
            elif under is None:
                if totals:
                    self.envelope = first.fields
                    is_default_score = self._schema.chosen.keys().isdisjoint({"score", "reward", "passed", "resolved"})
                    scores_too = is_default_score and not self._schema.scale
                    self.notes += totals[1].check(text.name, first.fields, totals[0], scores_too=scores_too)
                elif not found and first.row is None:
                    found = yield from self._keyed(text.name, first.fields, has_lists)
                break
            else:
                has_lists = True
                for record in everything:
                    self._limits.check("upload_results", record.row or 0, f"unknown objects in {text.name}")
        if not found:
            self.misfit = self._json_misfit(text.name)

    def _json_misfit(self, name: str) -> Refusal:
        if path := self._schema.rows_path:
            if not self._nearest.headers:
                problem = f"`columns` gives `{printable(path, 60)}` for `rows`, but no rows lie there. Correct the path"
                return unreadable("missing_column", name, problem, field="rows")
        elif not self._nearest.headers:
            return unreadable("empty_file", name, "the JSON has no rows. Send a list of objects")
        plain = [each for each in self._other_paths if shown([each.replace("*", "x")]) != ["…"]]
        paths = [f"{path}.{each}" if path else each for each in plain]
        rows = paths and f"If the rows lie under {listing(paths, 5)}, say which ({flag('column', ROWS, paths[0])})"
        if self._may_be_one_task and "task" not in self._schema.chosen and not rows:
            by_folder, by_file = (flag("column", "task", place) for place in (FOLDER, FILE))
            problem = f"it has a score and no `task`.{list_headers(self._nearest.headers)} Name the key that holds it"
            problem += f" with `columns`, or name the task by its place ({by_folder}, or {by_file})"
            return unreadable("missing_column", name, problem, field="task")
        misfit = self._schema.misfit(name, self._nearest, rows or _FOR_JSON)
        if rows and rows not in misfit.detail:
            misfit.detail += f" {rows}."
        return misfit

    def _keyed(self, name: str, document: dict[str, Any], has_lists: bool) -> Generator[Row, None, bool]:
        """Returns whether the document, or an object under one of the usual keys, holds rows."""
        inner = [document[key] for key in ROW_LISTS if isinstance(document.get(key), dict)]
        keyed = inner[0] if len(inner) == 1 else document
        # A list under one of the usual keys has been taken out, so it would be lost if that key were a task's name.
        shapes = () if has_lists else (nested.column_rows, nested.listed_rows)
        rows = next(filter(None, (shape(keyed, self._schema) for shape in shapes)), [])
        paths = [] if rows else list(dict.fromkeys(islice(nested.paths_to_rows(document, self._schema), 20)))
        is_too_large = Omitted in keyed.values() and any(path.endswith("*") for path in paths)
        if not (rows or has_lists or is_too_large):
            rows = nested.rows_by_outcome(keyed, self._schema) or nested.keyed_rows(keyed, self._schema)
            self.is_keyed = bool(rows)
        if not rows:
            self._other_paths = paths
            plain = self._schema.layout([key for key in document if not isinstance(document[key], list | dict)]).fields
            self._may_be_one_task = "task" not in plain and not plain.isdisjoint(SCORE_FIELDS)
            return False
        totals = RowTotals()
        for row in self._watched(self._json_rows(name, self._keyed_records(name, rows))):
            yield row
            totals.add(row.fields())
        if keyed is not document and not self._selection:
            under = next(key for key in ROW_LISTS if document.get(key) is keyed)
            self.notes += totals.check(
                name, document, under, scores_too=not (self._schema.chosen or self._schema.scale)
            )
        return True

    def _keyed_records(self, name: str, rows: list[tuple[str, dict[str, Any]]]) -> Iterator[Record]:
        for path, fields in rows:
            self._place = f"{name}, at {shown([path])[0]}"
            if fields.get(self._schema.header_for("score")) is Omitted:
                raise unreadable("malformed_file", self._place, "the value is too large. Send a list of rows instead")
            yield Record(name, fields)

    def _watched(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows that `where` selects. People also write `%` above fractions, so percentages must show themselves."""
        highest: dict[str, float] = {}
        for row in rows:
            self._row = row.number
            if self._selection and not self._selection.keeps(row.layout, row.cells):
                continue
            yield self._prefixed(row) if self._schema.prefix else row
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
        if self._selection:
            if lacking := self._selection.lacking_column(self._member.name):
                raise lacking
            self.misfit = self._selection.nothing_kept(self._member.name)

    def _prefixed(self, row: Row) -> Row:
        parts = []
        for name in self._schema.prefix:
            at = next((at for at, header in enumerate(row.layout.headers) if same_header(header, name)), None)
            parts.append(self._places.get(name) if at is None else label(row.cells[at]))
            if not parts[-1]:
                raise BadValue(name, f"is missing, though `columns` gives it for `{PREFIX}`")
        named = list(row.cells)
        for at in (column.index for column in row.layout.columns if column.field == "task"):
            if isinstance(task := cells.text(named[at], "task"), str):
                named[at] = "/".join([*filter(None, parts), task])
        return Row(row.number, row.layout, named)

    def _flattened(self, record: Record) -> dict[str, Any]:
        fields, task = nested.flattened(record.fields, self._named), self._schema.chosen.get("task")
        return fields | {task: self._places[task]} if task in self._places and task not in fields else fields

    def _top_of_table(self, group: Iterator[Record]) -> list[Record]:
        top = []
        for record in group:
            top.append(record)
            layout = self._schema.layout_of(self._flattened(record))
            if self._schema.fits(layout):
                return [] if record.row is None and nested.column_rows(record.fields, self._schema) else top
            if len(layout.fields) > len(self._nearest.fields) or not self._nearest.headers:
                self._nearest = layout
            if len(top) == LOOK_AHEAD or "task" not in layout.fields or not _is_small(record):
                break
        return []

    def _json_rows(self, name: str, group: Iterator[Record]) -> Iterator[Row]:
        seen: set[str] = set()
        for record in group:
            fields = self._flattened(record)
            layout = self._schema.layout_of(fields)
            seen |= layout.fields
            yield Row(record.row, layout, tuple(fields.values()))
        if unmet := self._schema.unmet_choice(name, seen):
            raise unmet


def _lists(stream: Iterator[Record]) -> Iterator[tuple[str | None, Record, Iterator[Record]]]:
    """Each list's key, its first record, and all of its records. A whole document counts as a list of one."""
    for (under, _), group in groupby(stream, lambda record: (record.under, record.row is None)):
        rest = iter(group)
        first = next(rest)
        yield under, first, chain([first], rest)


def _is_small(record: Record) -> bool:
    return len(repr(record.fields)) < 10_000
