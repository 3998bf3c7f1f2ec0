"""What a result says beside its outcome: when it finished, what it used, and where its trace is."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import urlsplit

from evalsvc.readers.tables import values
from evalsvc.readers.tables.usage import TOKEN_METRICS
from evalsvc.readers.tables.values import BadValue

MOST_METRICS = 32
LARGEST_METRIC = 1e15  # so that sums and squares stay finite
LONGEST_METRIC_NAME = 64
LONGEST_URL = 2000
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
STANDARD_METRICS = (*TOKEN_METRICS, "duration_s", "steps")

_METRIC_NAME = re.compile(rf"\w[\w .%/@()-]{{0,{LONGEST_METRIC_NAME - 1}}}(?<! )")


def moment(value: object, field: str) -> datetime | None:
    """From ISO 8601. A time without a zone is taken as UTC."""
    if value is None or value == "":
        return None
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip())  # type: ignore[attr-defined]
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise BadValue(field, "must be a date and time such as 2026-03-01T14:30:00Z") from None
    if time < EARLIEST:
        raise BadValue(field, f"lies before {EARLIEST.year}. Leave it empty if it is unknown")
    return time


def timestamp(value: object, field: str) -> str | None:
    """In UTC and of one length, so that the texts sort as the times do."""
    time = moment(value, field)
    return time.strftime("%Y-%m-%dT%H:%M:%SZ") if time else None


def url(value: object, field: str) -> str | None:
    if value is None or value == "":
        return None
    problem = BadValue(field, f"must be an http or https address of at most {LONGEST_URL} characters")
    link = value.strip() if isinstance(value, str) else ""
    if len(link) > LONGEST_URL or not link.isprintable() or not values.WEB_ADDRESS.fullmatch(link):
        raise problem
    try:
        parts = urlsplit(link)
    except ValueError:
        raise problem from None
    if not parts.hostname:
        raise problem
    if parts.password is not None:
        raise BadValue(field, "holds a password, which everyone in the team would see. Remove it")
    return link


def metric_name(name: object) -> str:
    if not isinstance(name, str) or not _METRIC_NAME.fullmatch(name):
        rule = f"up to {LONGEST_METRIC_NAME} letters, digits, spaces and _ . - % / @ ( )"
        raise BadValue("metrics", f"has the name `{values.printable(str(name), 60)}`, but a name is {rule}")
    return name


def metrics(given: object) -> dict[str, float] | None:
    """Without those that are null."""
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise BadValue("metrics", 'must be an object of named numbers, such as {"steps": 12}')
    known = {name: value for name, value in given.items() if value is not None}
    if len(known) > MOST_METRICS:
        raise BadValue("metrics", f"has {len(known)} numbers, and a result may have {MOST_METRICS}")
    checked = {metric_name(name): _metric(value, name) for name, value in known.items()}
    if checked.get("cached_tokens", 0) > checked.get("input_tokens", LARGEST_METRIC):
        raise BadValue("metrics.cached_tokens", "is above `input_tokens`, which must include the cached ones")
    return checked or None


def _metric(value: object, name: str) -> float:
    field = f"metrics.{name}"
    amount = values.number(value, field)
    if abs(amount) > LARGEST_METRIC:
        raise BadValue(field, f"is {amount:g}, but a metric lies within ±{LARGEST_METRIC:g}")
    if amount < 0 and name in STANDARD_METRICS:
        raise BadValue(field, f"is {amount:g}, but cannot be negative. Leave it out if it is unknown")
    return int(amount) if amount.is_integer() else amount
