"""Figures for a table's cells, where a value may be missing and decimals line up."""

from collections.abc import Callable, Sequence
from datetime import datetime

from evalsvc.cli import terminal
from evalsvc.contract import findings, wording
from evalsvc.contract.findings import MISSING

MOST_ROWS = 25


def number(value: float | None, form: str, unit: str = "") -> str:
    return MISSING if value is None else f"{value:{form}}{unit}".replace("-", "−")


def share(value: float | None, sign: str = "") -> str:
    return number(value, f"{sign}z.1%")


def shift(value: float | None, unit: str = " points") -> str:
    """A difference of scores."""
    return number(value and 100 * value, "+z.1f", unit)


def money(value: float | None) -> str:
    return findings.shown(value, wording.dollars)


def price(value: float | None) -> str:
    """Of one task, which is often a few cents."""
    return findings.shown(value, findings.price)


def chance(value: float | None) -> str:
    return findings.shown(value, wording.probability)


def span(ends: Sequence[float | None] | None, shown: Callable[[float | None], str]) -> str:
    return f"{shown(ends[0])} to {shown(ends[1])}" if ends else MISSING


def moment(stamp: datetime | None) -> str:
    """In this machine's time zone."""
    return f"{stamp.astimezone():%Y-%m-%d %H:%M}" if stamp else MISSING


def amount(count: int | None, noun: str) -> str:
    return f"{number(count, ',d')} {noun}{'' if count == 1 else 's'}"


def short(id: str) -> str:
    """An id begins with its time, so the end tells it apart."""
    return id[-8:]


def long_table(
    headers: Sequence[str], rows: Sequence[Sequence[terminal.Cell]], most: int | None, flag: str = "--all"
) -> None:
    terminal.table(headers, rows[:most])
    if most is not None and len(rows) > most:
        terminal.say(terminal.Styled(f"And {amount(len(rows) - most, 'more row')}, which {flag} shows.", "dim"))


def row_limit(every_row: bool) -> int | None:
    return None if every_row else MOST_ROWS
