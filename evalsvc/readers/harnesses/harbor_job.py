"""A Harbor job's own `result.json`, and whether its figures fit the trials beside it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from evalsvc.readers.harnesses import totals
from evalsvc.readers.results import optional
from evalsvc.readers.tables import values


@dataclass(frozen=True, slots=True)
class Attempt:
    job: str  # its folder
    name: str | None
    own_id: str | None
    is_regrade: bool
    group: str  # its key in the job's `evals`
    rewards: dict[str, float | None]
    is_valid: bool
    started_at: datetime | None
    finished_at: datetime | None


@dataclass(frozen=True, slots=True)
class Job:
    announced: int
    stats: dict[str, Any]
    finished_at: datetime | None

    @property
    def groups(self) -> dict[str, Any]:
        return optional.mapping(self.stats, "evals")

    def trials_added_later(self, attempts: Mapping[str | None, Attempt]) -> set[str | None]:
        """Those that were run after the summary was written, as when a job's failed trials are run again.

        The job's own time is local and has no zone, so it is heeded only where the summary lists no trial.
        """
        listed = {name for stats in self.groups.values() for name in listed_trials(stats)}
        ends = [each.finished_at for name, each in attempts.items() if name in listed and each.finished_at]
        end = max(ends, default=None) if listed else self.finished_at
        unlisted = {name: each for name, each in attempts.items() if name not in listed}
        if listed:
            return {name for name, each in unlisted.items() if each.rewards or _is_after(each.started_at, end)}
        return {name for name, each in unlisted.items() if _is_after(each.started_at, end)}


def _is_after(time: datetime | None, other: datetime | None) -> bool:
    return bool(time and other and time > other)


def listed_trials(stats: object) -> dict[str, str | None]:
    """The names that one group lists by reward or by exception. Those without a reward come with their exception."""
    by_error = optional.mapping(stats, "exception_stats").items()
    failed = [(name, error) for error, names in by_error for name in optional.items(names)]
    rewarded = [(name, None) for _, _, name in _rewards(stats)]
    return {name: error for name, error in (*failed, *rewarded) if isinstance(name, str)}


def _rewards(stats: object) -> list[tuple[str, str, object]]:
    return [
        (key, text, name)
        for key, by_value in optional.mapping(stats, "reward_stats").items()
        for text, names in optional.mapping(by_value).items()
        for name in optional.items(names)
    ]


def check_rewards(member: str, stats: object, attempts: Mapping[str | None, Attempt]) -> None:
    for key, text, name in _rewards(stats):
        attempt = attempts.get(name) if isinstance(name, str) else None
        if attempt and (reward := attempt.rewards.get(key)) is not None:
            with suppress(ValueError):
                totals.check_score(member, f"`{values.printable(key, 40)}` of {attempt.name}", float(text), [reward])


def check_summary(member: str, stats: object, attempts: list[Attempt]) -> None:
    """Harbor's mean is that of the valid rewards. Pier and older releases take all, with 0 where there is none."""
    valid, graded = [each for each in attempts if each.is_valid], [each for each in attempts if each.rewards]
    totals.check_count(member, "`n_trials`", optional.at(stats, "n_trials"), len(valid), len(graded), len(attempts))
    keys = {key for attempt in graded for key in attempt.rewards}
    if len(keys) == 1 and all(None not in attempt.rewards.values() for attempt in graded):
        ways = [[sum(filter(None, each.rewards.values())) for each in group] for group in (valid, graded, attempts)]
        ways.append(ways[0] + [0] * (len(attempts) - len(valid)))
        stated = next(iter(optional.items(stats, "metrics")), None)
        totals.check_score(member, "the mean reward", optional.at(stated, "mean"), *ways)
