"""The sheets of an Excel workbook as CSV, so that they are read by the same rules as any table."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal

CHUNK = 1 << 16
TALLEST_SHEET = 1 << 20
MOST_HELD_ELEMENTS = 200_000  # openpyxl holds a row, a string and each of the other parts in memory as a tree

_STREAMED = re.compile(r"xl/(?:worksheets/[^/]+|sharedStrings)\.xml")
_NEVER_OPENED = re.compile(
    r"xl/(?:media|embeddings|pivotCache|printerSettings)/.*|xl/(?:calcChain\.xml|vbaProject\.bin)"
)
_END_OF_ITEM = re.compile(rb"</(?:\w+:)?(?:row|si)>|<(?:\w+:)?row [^<>]{0,200}/>")
_WAY_OUT = "Save the sheet as CSV UTF-8."


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def check_elements(parts: Iterator[tuple[str, Iterator[bytes]]], name: str, limits: Limits) -> None:
    """Counts the XML elements without parsing them, so that an enormous workbook is refused at once."""
    total = held = 0
    for part, chunks in parts:
        if _NEVER_OPENED.fullmatch(part):
            continue
        in_item = size = 0
        for chunk in chunks:
            elements = chunk.count(b"<") - chunk.count(b"</")
            total += elements
            if not _STREAMED.fullmatch(part):
                held, size = held + elements, size + len(chunk)
            elif _END_OF_ITEM.search(chunk):
                in_item = size = 0
            else:
                in_item, size = in_item + elements, size + len(chunk)
            limits.check("workbook_elements", total, f"XML elements in the workbook {name}", _WAY_OUT)
            limits.check("json_bytes", size, f"bytes in one row, text or list of styles of {name}", _WAY_OUT)
            if max(held, in_item) > MOST_HELD_ELEMENTS:
                detail = f"{name}: one row, text or list of styles has over {MOST_HELD_ELEMENTS:,} elements. {_WAY_OUT}"
                raise Refusal(413, "too_large", detail, limit="workbook_elements", maximum=MOST_HELD_ELEMENTS)


def sheets(file: IO[bytes], name: str, limits: Limits) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each sheet's title and its text. A formula gives the value that was saved with it, and is never run."""
    from openpyxl import load_workbook  # it loads NumPy, which the command line otherwise does without

    with _refusing_damage(name):
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    room = [limits.workbook_elements]
    for sheet in book.worksheets:
        yield sheet.title, _as_csv(sheet, name, limits, room)


def _as_csv(sheet: Any, name: str, limits: Limits, room: list[int]) -> Iterator[bytes]:
    """`room` is the number of cells left to the workbook. Empty ones count, since one far cell makes a row wide."""
    sheet.reset_dimensions()  # some writers state a size that would cut the sheet short
    rows = ((number, row) for number, row in enumerate(sheet.iter_rows(), 1) if row or number > TALLEST_SHEET)
    written = 0
    while True:
        text = io.StringIO()
        writer = csv.writer(text)
        with _refusing_damage(name):
            for number, row in rows:
                if number > TALLEST_SHEET:
                    raise ValueError("The row's number is impossible.")
                room[0] -= len(row) + number - written
                limits.check("workbook_elements", limits.workbook_elements - room[0], f"cells in {name}", _WAY_OUT)
                text.write("\n" * (number - written - 1))  # so that a refusal gives the sheet's own row number
                writer.writerow([_text(cell) for cell in row] if any(cell.value is not None for cell in row) else ())
                written = number
                if text.tell() > CHUNK:
                    break
        if not text.tell():
            return
        yield text.getvalue().encode(errors="replace")


def _text(cell: Any) -> object:
    value = cell.value
    if type(value) in (int, float) and cell.has_style and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{value * 100:.15g}%"
    return value


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about features that only matter to somebody who saves the workbook
            yield
    except (Refusal, MemoryError):
        raise
    except Exception:  # noqa: BLE001, since openpyxl raises whatever its parsing happens to meet
        detail = f"{name}: the workbook is damaged. Save a workbook as CSV UTF-8 if it still opens."
        raise Refusal.malformed("malformed_file", detail, member=name) from None
