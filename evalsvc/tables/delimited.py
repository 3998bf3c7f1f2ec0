"""The rows of a CSV or TSV file, below whatever title stands above its header."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

from evalsvc.limits import Limits
from evalsvc.tables.cells import Notation
from evalsvc.tables.columns import Layout, Schema
from evalsvc.tables.text import Text, unreadable, weight

DELIMITERS = ",;\t|"
HEADER_LINES = 50  # how far down the header may be
WIDEST_HEADER = 1 << 16
SAMPLE_LINES, SAMPLE_SIZE = 1000, 1 << 18
MOST_EMPTY_ROWS = 1 << 21  # twice a spreadsheet's height

_RULE = re.compile(r"[\s:=\-\x1a]*|```\w*")  # blank, or drawn by a terminal or Markdown
_SUMMARY = re.compile(r"(?:grand )?(?:total[es]?|sum|summe|gesamt|overall|average|avg|mean|median):?", re.IGNORECASE)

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
        numeric = [column.index for column in self.layout.columns if not column.kind.endswith("text")]
        sample = _lenient_reader(top[self._skipped :], self._delimiter)
        notation = Notation.of((row[at] for row in sample for at in numeric if at < len(row)), self._delimiter)
        self.layout = schema.layout(self.layout.headers, notation)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row of data, as wide as the header, with the number that a spreadsheet shows beside it."""
        headers = list(self.layout.headers)
        width, number, empty = len(headers), self._skipped, 0
        named_width = max(at for at, header in enumerate(headers) if header.strip()) + 1
        summaries: list[tuple[int, list[str]]] = []
        reader = csv.reader(self._watched_body(), delimiter=self._delimiter, skipinitialspace=True, strict=True)
        try:
            next(reader)
            number += 1
            for row in reader:
                number += 1
                self._row_size = 0
                first = next(filter(None, map(str.strip, row)), "")
                if _is_decoration(first, row) or (row[1:] == headers[1:] and row[0].lstrip("\ufeff") == headers[0]):
                    empty += 1
                    if empty > MOST_EMPTY_ROWS:
                        raise unreadable("malformed_file", self.name, "millions of rows are empty. Remove them")
                    continue
                is_summary = len(summaries) < 3 and _SUMMARY.fullmatch(first) and not first.islower()
                if len(row) < named_width and self._in_unfinished_line and not is_summary:
                    problem = "the file is cut off in this row. Send the whole file, or end the row with a line break"
                    raise unreadable("malformed_file", self.name, problem, number)
                if len(row) > width and any(map(str.strip, row[width:])):
                    problem = f"{len(row)} cells stand under {width} headers. Quote a cell that holds the separator"
                    raise unreadable("malformed_file", self.name, problem, number)
                row += [""] * (width - len(row))  # spreadsheets drop empty cells at the end of a row
                if is_summary:
                    summaries.append((number, row))
                    continue
                yield from summaries  # with data below them, they were tasks after all
                summaries.clear()
                yield number, row
        except csv.Error:
            problem = "the file is cut off, or a quote is out of place. Inside a quoted cell, write a quote twice"
            raise unreadable("malformed_file", self.name, problem, number + 1) from None
        self.summary_rows = len(summaries)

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


def _is_decoration(first: str, row: list[str]) -> bool:
    if first[:1].isalnum():
        return False
    return all(map(_RULE.fullmatch, row)) or (first.startswith("#") and (len(row) == 1 or first.startswith("# ")))


def _lenient_reader(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader((line[:WIDEST_HEADER] for line in lines), delimiter=delimiter, skipinitialspace=True)


def _find_header(top: list[str], schema: Schema) -> tuple[int, str, Layout]:
    best = 0, ",", schema.layout([])
    for at, line in enumerate(top[:HEADER_LINES]):
        for delimiter in [mark for mark in DELIMITERS if mark in line] or [","]:
            layout = schema.layout(next(_lenient_reader(top[at : at + 10], delimiter), []))
            if schema.fits(layout):
                return at, delimiter, layout
            if len(layout.fields) > len(best[2].fields):
                best = at, delimiter, layout
    return best
