import pytest

from tests.evalsvc.readers.harness_files import refusal, results
from tests.evalsvc.readers.more_harness_files import evalplus_results
from tests.evalsvc.readers.tables.rows import table


def days(*cells, **options):
    content = table("task,score,date", *(f't{at},1,"{cell}"' for at, cell in enumerate(cells)))
    return [result.finished_at and result.finished_at[:16] for result in results(content, **options)]


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-02 14:30", "2026/03/02 14:30", "2026.03.02 14:30", "02.03.2026 14:30", "2.3.26 14:30"),
        *("March 2, 2026 2:30 PM", "2 Mar 2026 14:30", "02-Mar-26 14:30", "Mon, 02 Mar 2026 14:30:00 GMT"),
        *("Mon Mar 02 2026 15:30:00 GMT+0100 (Central European Time)", "2026-03-02 14:30:00 UTC", "20260302_143000"),
        *("2026-03-02T14-30-00", "2026年3月2日 14:30", "1772461800", "1772461800000", "46083.6041666667"),
    ],
)
def test_an_ordinary_date_is_read(cell):
    assert days(cell) == ["2026-03-02T14:30"]


@pytest.mark.parametrize("cell", ["14:30", "March", "March 2026", "12", "31/31/2026", "1e400"])
def test_a_part_of_a_date_is_not_filled_in(cell):
    assert days(cell) == [None]


def test_another_row_shows_whether_the_day_comes_first():
    assert days("02/03/2026", "13/03/2026") == days("3/2/2026", "3/13/2026") == ["2026-03-02T00:00", "2026-03-13T00:00"]


def test_otherwise_the_sender_must_say():
    assert "2026-03-02 (--column dates=day-first)" in refusal(table("task,score,date", "a,1,02/03/2026")).detail
    assert days("02/03/2026", columns={"dates": "day-first"}) == ["2026-03-02T00:00"]
    assert days("02/03/2026", columns={"dates": "month-first"}) == ["2026-02-03T00:00"]


@pytest.mark.parametrize(
    "content",
    [
        {"date": "02/03/2026", "results": [{"task": "a", "score": 1}]},
        evalplus_results(a=[("pass", "pass")]) | {"date": "02/03/2026"},
    ],
)
def test_likewise_for_the_date_of_a_whole_file(content):
    assert "--column dates=month-first" in refusal(content).detail
    assert results(content, columns={"dates": "month-first"})[0].finished_at == "2026-02-03T00:00:00Z"
