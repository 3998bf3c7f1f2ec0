"""The rows of a CSV or TSV file, below whatever title stands above its header."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

from evalsvc.limits import Limits
from evalsvc.readers.tables import wide
from evalsvc.readers.tables.cells import Notation
from evalsvc.readers.tables.columns import Layout, Schema
from evalsvc.readers.tables.stated import SUMMARY, ColumnTotals
from evalsvc.readers.tables.text import Text, unreadable, weight
from evalsvc.readers.tables.token_names import meaning_of

DELIMITERS = ",;\t|"
HEADER_LINES = 50  # how far down the header may be
WIDEST_HEADER = 1 << 16
SAMPLE_LINES, SAMPLE_SIZE = 1000, 1 << 18
FEWEST_ABOVE = 3  # rows that can show how many digits a column has
MOST_EMPTY_ROWS = 1 << 21  # twice a spreadsheet's height

_NUMBER = re.compile(r"[+-]?\d[\d.,]* ?%?")
_DANGLING = re.compile(r"\$?\d+(?:[.,]|\.\d+e-?)", re.IGNORECASE)
_DIGITS = re.compile(r"\$?(\d+)(?:[.,](\d+))?")
_RULE = re.compile(r"[\s:=\-\x1a]*|```\w*")  # blank, or drawn by a terminal or Markdown

csv.field_size_limit(2**31 - 1)  # rows are bounded here, and a cell may well hold a whole log


class Delimited:
    """Finds the header at once. `layout` is the best that was found, and may not fit the schema."""

    def __init__(self, text: Text, schema: Schema, limits: Limits) -> None:
        self.name = text.name
        self.summary_rows = 0
        self._limits = limits
        self._row_size = 0
        self._in_unfinished_line = False
        lines = self._lines(text.chunks)
        top = self._top(lines)
        self._skipped, self._delimiter, self.layout = _find_header(top, schema)
        self._body = chain(top[self._skipped :], lines)
        numeric = [column.index for column in self.layout.columns if not column.kind.endswith(("text", "raw"))]
        self.sample = list(_lenient_reader(top[self._skipped :], self._delimiter))[1:]
        notation = Notation.of((row[at] for row in self.sample for at in numeric if at < len(row)), self._delimiter)
        self.layout = schema.layout(self.layout.headers, notation)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row of data, as wide as the header, with the number that a spreadsheet shows beside it."""
        headers = list(self.layout.headers)
        width, number, empty = len(headers), self._skipped, 0
        named_width = max(at for at, header in enumerate(headers) if header.strip()) + 1
        summaries: list[tuple[int, list[str]]] = []
        totals = ColumnTotals(self.layout)
        reader = csv.reader(self._watched_body(), delimiter=self._delimiter, skipinitialspace=True, strict=True)
        try:
            next(reader)
            number += 1
            for row in reader:
                number += 1
                self._row_size = 0
                first = next(filter(None, map(str.strip, row)), "")
                repeats_header = row[1:] == headers[1:] and row[0].lstrip("\ufeff") == headers[0]
                if repeats_header or (not first[:1].isalnum() and self._is_decoration(first, row)):
                    empty += 1
                    if empty > MOST_EMPTY_ROWS:
                        raise unreadable("malformed_file", self.name, "millions of rows are empty. Remove them")
                    continue
                is_summary = len(summaries) < 3 and SUMMARY.fullmatch(first) and self._is_summary(first, row)
                if self._in_unfinished_line and not is_summary and (len(row) < named_width or self._ends_short(row)):
                    problem = (
                        "the file looks cut off in this row. Send the whole file, or end the row with a line break"
                    )
                    raise unreadable("malformed_file", self.name, problem, number)
                if len(row) > width and any(map(str.strip, row[width:])):
                    problem = f"{len(row)} cells stand under {width} headers. Quote a cell that holds the separator"
                    raise unreadable("malformed_file", self.name, problem, number)
                row += [""] * (width - len(row))  # spreadsheets drop empty cells at the end of a row
                if is_summary:
                    summaries.append((number, row))
                    continue
                for each in (*summaries, (number, row)):  # with data below them, they were tasks after all
                    totals.add(each[1])
                    yield each
                summaries.clear()
        except csv.Error:
            problem = "the file is cut off, or a quote is out of place. Inside a quoted cell, write a quote twice"
            raise unreadable("malformed_file", self.name, problem, number + 1) from None
        for number, row in summaries:
            totals.check(self.name, number, row)
        self.summary_rows = len(summaries)

    def _ends_short(self, row: list[str]) -> bool:
        """Whether the last cell is a number with a dangling mark, or with fewer digits than all those above it."""
        at, cell = len(row) - 1, row[-1].strip()
        kinds = {column.kind for column in self.layout.columns if column.index == at and column.field != "trial"}
        if not (kinds or (at < len(self.layout.headers) and meaning_of(self.layout.headers[at]))):
            return False
        if _DANGLING.fullmatch(cell):
            return True
        above = [
            _DIGITS.fullmatch(each[at].strip()) for each in self.sample[:-1] if at < len(each) and each[at].strip()
        ]
        if not (own := _DIGITS.fullmatch(cell)) or len(above) < FEWEST_ABOVE or not all(above) or "text" in kinds:
            return False
        decimals, whole = (min(len(each[part] or "") for each in above if each) for part in (2, 1))
        if decimals:
            return decimals > max(1, len(own[2] or "")) and not (own[1] == "1" and "score" in kinds)
        return not own[2] and own[1] != "0" and len(own[1]) < whole - 1

    def _task(self, row: list[str]) -> str:
        column = self.layout.column("task")
        return row[column.index].strip() if column and column.index < len(row) else ""

    def _is_summary(self, first: str, row: list[str]) -> bool:
        """`Average` may also be a task's difficulty, in a column before its name."""
        return not first.islower() and self._task(row) in ("", first)

    def _is_decoration(self, first: str, row: list[str]) -> bool:
        """A comment starts with `#`, but so may a prompt or a task's name. A task and a score make a row data."""
        if all(map(_RULE.fullmatch, row)):
            return True
        if not first.startswith("#") or not (len(row) == 1 or first.startswith("# ")):
            return False
        if not (task := self._task(row)):
            return True
        if task != first and len(row) >= len(self.layout.headers):
            return False
        graded = [column.index for column in self.layout.columns if column.kind in ("score", "percentage", "count")]
        candidates = [row[at] for at in graded if at < len(row)] if graded else row[1:]
        return not any(self.layout.notation.is_score(cell) or _NUMBER.fullmatch(cell.strip()) for cell in candidates)

    def _watched_body(self) -> Iterator[str]:
        for line in self._body:
            self._in_unfinished_line = line[-1] not in "\r\n"
            yield line

    def _top(self, lines: Iterator[str]) -> list[str]:
        top, size = [], 0
        for line in islice(lines, SAMPLE_LINES):
            top.append(line)
            size += len(line)
            if size > SAMPLE_SIZE:
                break
        return top

    def _lines(self, chunks: Iterator[str]) -> Iterator[str]:
        pending: list[str] = []
        for chunk in chunks:
            self._row_size += weight(chunk, DELIMITERS)
            self._limits.check("json_bytes", self._row_size, f"bytes in one row of {self.name}", "Is a quote unclosed?")
            pending.append(chunk)
            if "\n" in chunk or "\r" in chunk:
                # The last line waits: it may be unfinished, or lack the LF of its CRLF.
                *complete, last = io.StringIO("".join(pending), newline="")
                pending = [last]
                yield from complete
        yield from io.StringIO("".join(pending), newline="")


def _lenient_reader(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader((line[:WIDEST_HEADER] for line in lines), delimiter=delimiter, skipinitialspace=True)


def _promise(layout: Layout, schema: Schema) -> tuple[int, int]:
    """A table with a column for each agent has only one known header, so its width tells it from a title."""
    return len(layout.fields), len(layout.headers) if wide.may_be_wide(layout, schema) else 0


def _find_header(top: list[str], schema: Schema) -> tuple[int, str, Layout]:
    best = 0, ",", schema.layout([])
    for at, line in enumerate(top[:HEADER_LINES]):
        for delimiter in [mark for mark in DELIMITERS if mark in line] or [","]:
            layout = schema.layout(next(_lenient_reader(top[at : at + 10], delimiter), []))
            if schema.fits(layout):
                return at, delimiter, layout
            if _promise(layout, schema) > _promise(best[2], schema):
                best = at, delimiter, layout
    return best
