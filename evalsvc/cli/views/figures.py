"""Figures for a table's cells, where a value may be missing and decimals line up."""

from collections.abc import Callable, Sequence
from datetime import datetime

from evalsvc.cli import terminal

MISSING = "–"
MOST_ROWS = 25


def number(value: float | None, form: str, unit: str = "") -> str:
    return MISSING if value is None else f"{value:{form}}{unit}".replace("-", "−")


def share(value: float | None, sign: str = "") -> str:
    return number(value, f"{sign}z.1%")


def shift(value: float | None, unit: str = " points") -> str:
    """A difference of scores."""
    return number(value and 100 * value, "+z.1f", unit)


def money(value: float | None) -> str:
    return MISSING if value is None else f"${value:,.{4 if 0 < value < 0.01 else 2}f}"


def price(value: float | None) -> str:
    """Of one task, which is often a few cents."""
    return MISSING if value is None else f"${value:,.3f}"


def chance(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value, ".3f")


def span(ends: Sequence[float | None] | None, shown: Callable[[float | None], str]) -> str:
    return f"{shown(ends[0])} to {shown(ends[1])}" if ends else MISSING


def moment(stamp: str | None) -> str:
    """In this machine's time zone."""
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M}" if stamp else MISSING


def amount(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
