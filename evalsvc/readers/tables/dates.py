"""A date as people, spreadsheets and programs write it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

from evalsvc.readers.tables.values import BadValue

DATES = "dates"  # in `columns`: whether 03/02/2026 has the day or the month first
DAY_FIRST = "day-first"
ORDERS = (DAY_FIRST, "month-first")

_SINCE_1970 = re.compile(r"([1-9]\d{9})(?:\d{3}){0,3}(?:\.\d+)?", re.ASCII)  # in seconds or their thousandths
_SPREADSHEET_DAYS = re.compile(r"[4-6]\d{4}(?:[.,]\d+)?", re.ASCII)
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])\d{1,2} ?[/-] ?\d{1,2} ?[/-] ?\d\d", re.ASCII)
_WITH_DOTS = re.compile(r"(?<![\d.])(\d{1,2})\. ?(\d{1,2})\. ?(\d\d)", re.ASCII)  # No locale puts the month first.
_IN_A_FILE_NAME = re.compile(r"(\d{4}-?\d\d-?\d\d)[T_-](\d\d)-?(\d\d)-?(\d\d)", re.ASCII)
_EAST_ASIAN = re.compile(r"(\d{4})[年년.] ?(\d{1,2})[月월.] ?(\d{1,2})[日일.]?")


def readings(cell: object) -> dict[str, datetime]:
    """The time under each of the `ORDERS` that can read it. They differ only for the likes of 03/02/2026."""
    text = str(cell).strip() if isinstance(cell, str | int | float | datetime) else ""
    with suppress(ValueError):
        return dict.fromkeys(ORDERS, _from_number(text) or datetime.fromisoformat(text))
    if not 0 < len(text) <= 80:
        return {}
    text = _EAST_ASIAN.sub(r"\1-\2-\3 ", _IN_A_FILE_NAME.sub(r"\1T\2:\3:\4", " ".join(text.split())))
    text = re.sub(r"(?:GMT|UTC)(?=[+-])| \(.*\)$", "", text)  # dateutil reads GMT+1 as POSIX does, an hour behind.
    if not _DAY_AND_MONTH.search(text):
        time = _parsed(_WITH_DOTS.sub(r"\1/\2/\3", text), day_first=not text[:4].isdigit())
        return dict.fromkeys(ORDERS, time) if time else {}
    found = {order: time for order in ORDERS if (time := _parsed(text, day_first=order == DAY_FIRST))}
    # dateutil swaps the day and the month where the order that it was given is impossible.
    first = int(re.findall(r"\d+", _DAY_AND_MONTH.findall(text)[0])[0])
    return {order: time for order, time in found.items() if first == (time.day if order == DAY_FIRST else time.month)}


def in_order(cell: object, order: str | None, field: str) -> datetime | None:
    """For a date that no other can explain. Raises `BadValue` if it needs an `order` and has none."""
    found = readings(cell)
    if len(set(found.values())) > 1 and order not in found:
        raise BadValue(field, ambiguity({order: time.isoformat() for order, time in found.items()}))
    return found.get(order or "") or next(iter(found.values()), None)


def ambiguity(by_order: Mapping[str, str | None]) -> str:
    choices = (f"{time:.10} (--column {DATES}={order})" for order, time in by_order.items())
    return f"may be {' or '.join(choices)}. Say which"


def _from_number(text: str) -> datetime | None:
    if seconds := _SINCE_1970.fullmatch(text):
        return datetime.fromtimestamp(int(seconds[1]), UTC)
    if _SPREADSHEET_DAYS.fullmatch(text):
        return datetime(1899, 12, 30) + timedelta(seconds=round(86400 * float(text.replace(",", "."))))
    return None


def _parsed(text: str, *, day_first: bool) -> datetime | None:
    """dateutil fills in what a text lacks, so only a whole date is the same from two defaults."""
    with suppress(ValueError, ArithmeticError):
        first, second = (
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=lambda name, offset: offset or 0)
            for default in (datetime(2001, 1, 1), datetime(2002, 3, 3))
        )
        return first if first == second else None
    return None
