"""Values that a result can do without. One that is absent, odd or too large to keep is unknown, and refuses nothing."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from evalsvc.readers.results import details
from evalsvc.readers.tables import dates
from evalsvc.readers.tables.values import BadValue, printable, tidy


def at(parent: object, *path: str) -> Any:
    for key in path:
        parent = parent.get(key) if isinstance(parent, dict) else None
    return parent


def mapping(parent: object, *path: str) -> dict[str, Any]:
    value = at(parent, *path)
    return value if isinstance(value, dict) else {}


def items(parent: object, *path: str) -> list[Any]:
    value = at(parent, *path)
    return value if isinstance(value, list) else []


def label(value: object) -> str | None:
    """A name that only tells results apart."""
    return tidy(printable(value.strip(), most=150)).strip() or None if isinstance(value, str) else None


def amount(value: object) -> float | None:
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value <= details.LARGEST_METRIC / 2 else None


def total(parts: Iterable[object]) -> float | None:
    """Of those that are known."""
    known = [value for part in parts if (value := amount(part)) is not None]
    return amount(sum(known)) if known else None


def moment(value: object) -> datetime | None:
    times = set(dates.readings(value).values())
    with suppress(BadValue):
        return details.moment(times.pop(), "") if len(times) == 1 else None
    return None


def seconds(start: object, end: object) -> float | None:
    first, last = moment(start), moment(end)
    return amount((last - first).total_seconds()) if first and last else None


def url(value: object) -> str | None:
    with suppress(BadValue):
        return details.url(value, "")
    return None


def metrics(**given: object) -> dict[str, float]:
    return {name: value for name in given if (value := amount(given[name])) is not None}
