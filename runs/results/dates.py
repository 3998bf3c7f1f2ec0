"""When a run took place, which may be long before it was stored."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from evalsvc.contract.result import Result
from evalsvc.refusal import Refusal

CLOCK_ERROR = timedelta(minutes=5)
# A file's time without a zone is read as UTC, and some zones are 14 hours ahead of that.
ZONE_ERROR = timedelta(hours=14) + CLOCK_ERROR


def checked_ran_at(ran_at: datetime) -> datetime:
    """A time without a zone is taken as UTC."""
    ran_at, now = ran_at if ran_at.tzinfo else ran_at.replace(tzinfo=UTC), timezone.now()
    if ran_at > now + CLOCK_ERROR:
        detail = f"`ran_at` is {ran_at.isoformat()}, which is in the future. Check the date and its time zone."
        raise Refusal.impossible("future_date", detail, field="ran_at")
    return min(ran_at, now)


def refuse_future_results(results: Iterable[Result]) -> None:
    latest = timezone.now() + ZONE_ERROR
    for result in results:
        if result.finished_at and datetime.fromisoformat(result.finished_at) > latest:
            detail = (
                f"The `finished_at` of a result of {result.task} is {result.finished_at}, which is in the future. "
                "Check the date, and the clock of the machine that wrote it."
            )
            raise Refusal.impossible("future_date", detail, field="finished_at", task=result.task)


def last_finish(results: Iterable[Result]) -> datetime | None:
    last = max((result.finished_at for result in results if result.finished_at), default=None)
    return min(datetime.fromisoformat(last), timezone.now()) if last else None
