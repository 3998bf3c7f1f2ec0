"""When a monthly schedule is due."""

import calendar
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo


def due_in(month: date, day_of_month: int, at: time, timezone: str) -> datetime:
    """A time that summer time skips is due that much later; one that it repeats is due the first time."""
    day = min(day_of_month, calendar.monthrange(month.year, month.month)[1])
    return datetime.combine(month.replace(day=day), at, ZoneInfo(timezone)).astimezone(UTC)


def month_after(month: date) -> date:
    return (month.replace(day=28) + timedelta(days=4)).replace(day=1)


def month_of(moment: datetime, timezone: str) -> date:
    return moment.astimezone(ZoneInfo(timezone)).date().replace(day=1)
