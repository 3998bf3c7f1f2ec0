import datetime
import io
import re
import zipfile

import pytest
from openpyxl import Workbook

from evalsvc.limits import Limits
from tests.evalsvc.readers.harness_files import harbor_job, harbor_trial, refusal, results
from tests.evalsvc.readers.tables.packing import tar_gz_of, workbook_of, zip_of
from tests.planner.formats import trial_files

ROWS = [["Task", "Model", "Score", "Cost ($)"], ["café", "m", 0.577, 1.234], [17, "m", True, None]]
SHEET = "xl/worksheets/sheet1.xml"


def edited(book, part, change):
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return zip_of(parts | {part: change(parts[part])})


def plain(found):
    return [(result.task, result.score, result.cost_usd) for result in found]


@pytest.mark.parametrize("pack", [bytes, lambda book: zip_of({"a/b.xlsx": book}), lambda b: tar_gz_of({"b.xlsx": b})])
def test_a_sheet_is_read_like_any_table(pack):
    book = workbook_of({"About": [["Written in May"]], "Results": [["A title"], [], *ROWS, [], ["Total", None, 1.577]]})
    assert plain(results(pack(book))) == [("café", 0.577, 1.234), ("17", 1, None)]
    assert trial_files.imported(pack(book)).trials.trial_count == 2


def test_percentages_dates_and_formulas():
    book = Workbook()
    book.active.append(["task", "Score (%)", "finished_at"])
    book.active.append(["a", 0.6, datetime.datetime(2026, 3, 1, 14, 30)])
    book.active.append(["b", "=1/2"])
    book.active.append(["c", "=1/4"])
    for cell in book.active["B"]:
        cell.number_format = "0.0%"
    book.save(file := io.BytesIO())
    saved = edited(file.getvalue(), SHEET, lambda xml: re.sub(rb"(<f>1/2</f>)<v ?/?>(</v>)?", rb"\1<v>0.5</v>", xml))
    found = results(saved)
    assert [result.score for result in found] == [0.6, 0.5, None]
    assert found[0].finished_at == "2026-03-01T14:30:00Z"


def test_a_wrong_stated_size_loses_no_row():
    book = edited(workbook_of({"S": ROWS}), SHEET, lambda xml: re.sub(rb'ref="A1:\w+"', b'ref="A1:C2"', xml))
    assert plain(results(book)) == plain(results(workbook_of({"S": ROWS})))


def test_sheets_of_the_same_tasks_are_not_repetitions():
    book = workbook_of({"before": [["task", "score"], ["a", 0]], "after": [["task", "score"], ["a", 1]]})
    assert "--where sheet=after" in refusal(book).detail
    assert plain(results(book, where={"sheet": "after"})) == [("a", 1, None)]
    assert refusal(book, where={"sheet": "later"}).code == "no_rows_selected"


def test_a_refusal_names_the_sheet_and_its_row():
    assert "upload/S, row 4: `score`" in refusal(workbook_of({"S": [[], ["task", "score"], [], ["a", 60]]})).detail


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml[:-40],
        lambda xml: b'<!DOCTYPE a [<!ENTITY b "c">]>' + xml,
        lambda xml: xml.replace(b'<row r="3"', b'<row r="999999999"'),
    ],
)
def test_a_damaged_workbook_is_refused(change):
    assert "the workbook is damaged" in refusal(edited(workbook_of({"S": ROWS}), SHEET, change)).detail


@pytest.mark.parametrize(
    ("part", "filler", "limits", "limit"),
    [
        (SHEET, b" " * 2_000_000, Limits(upload_bytes=1_000_000), "upload_bytes"),
        (SHEET, b"<row><c/></row>" * 5000, Limits(workbook_elements=5000), "workbook_elements"),
        (SHEET, b"<c/>" * 300_000, Limits(), "workbook_elements"),
        ("xl/styles.xml", b"<xf/>" * 300_000, Limits(), "workbook_elements"),
    ],
    ids=["bytes", "rows", "one row", "styles"],
)
def test_a_workbook_past_a_limit_is_refused_before_it_is_parsed(part, filler, limits, limit):
    book = edited(workbook_of({"S": ROWS}), part, lambda xml: b"not XML" + filler)
    assert refusal(book, limits=limits).facts["limit"] == limit


def test_empty_cells_before_a_far_one_count_towards_the_limit():
    book = workbook_of({"S": [*ROWS, *[{"XFD": " "}] * 10]})
    assert refusal(book, limits=Limits(workbook_elements=100_000)).facts["limit"] == "workbook_elements"


def test_a_damaged_workbook_beside_a_job_does_no_harm():
    book = edited(workbook_of({"S": ROWS}), "xl/workbook.xml", lambda xml: xml[:50])
    assert len(results(zip_of({"job/notes.xlsx": book, **harbor_job([harbor_trial(rewards={"reward": 1})])}))) == 1
