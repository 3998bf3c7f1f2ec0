"""How the time to read a workbook grows, and how soon one past the limits is refused."""

import io
import resource
import zipfile

import pytest
from openpyxl import Workbook

from evalsvc.limits import MB
from tests.benchmarks.test_readers import measure, pytestmark, result_count  # noqa: F401
from tests.evalsvc.readers.tables.packing import workbook_of

SHEET = "xl/worksheets/sheet1.xml"


def test_ten_times_the_rows(tmp_path):
    seconds = {}
    for rows in (10_000, 100_000):
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.append(["task", "score", "cost", "status"])
        for at in range(rows):
            sheet.append([f"task-{at}", at % 2, 0.25 + at / 1e6, "completed"])
        book.save(path := tmp_path / f"{rows}.xlsx")
        count, seconds[rows], _ = measure(f"a workbook of {rows:,} rows", result_count, path)
        assert count == rows
    assert seconds[100_000] <= 12 * seconds[10_000]


# A part, what is repeated inside it, and how many megabytes that makes.
EXCESSES = {
    "600 MB of spaces": (SHEET, b" ", 600),
    "400 MB of rows": (SHEET, b'<row><c t="n"><v>1</v></c></row>', 400),
    "one endless row": (SHEET, b"<c/>", 400),
    "one endless text": (SHEET, b"x", 400),
    "endless nesting": (SHEET, b"<c>", 400),
    "endless styles": ("xl/styles.xml", b"<xf/>", 400),
    "endless strings": ("xl/sharedStrings.xml", b"<si><t>a</t></si>", 400),
}


def count_within_a_gigabyte(path):
    resource.setrlimit(resource.RLIMIT_AS, (1000 * MB, 1000 * MB))
    return result_count(path)


@pytest.mark.parametrize("label", EXCESSES)
def test_a_workbook_past_a_limit(tmp_path, label):
    part, filler, megabytes = EXCESSES[label]
    original = zipfile.ZipFile(io.BytesIO(workbook_of({"S": [["task", "score"], ["a", 1]]})))
    with original, zipfile.ZipFile(path := tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name in set(original.namelist()) - {part}:
            book.writestr(name, original.read(name))
        with book.open(part, "w") as file:
            file.writelines([b"<a>", *[filler * (MB // len(filler))] * megabytes])
    outcome, seconds, _ = measure(label, count_within_a_gigabyte, path)
    assert outcome in ("upload_bytes", "workbook_elements", "json_bytes")
    assert seconds < 2
