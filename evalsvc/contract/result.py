"""One attempt at one task, as a reader gives it, the client sends it and a run stores it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypedDict


@dataclass(frozen=True, slots=True)
class Result:
    """Counted when it has a `score`. A scored timeout has an `error` too.

    `id` means the same attempt wherever it appears. `trial` and `repetition` tell attempts apart only within one task
    of one run, and only when there is no `id`: two logs of one evaluation both have a first repetition. A regrade has
    the `id` of the attempt that it graded again.

    The fields from `scoring` on take no part in equality: an attempt is the same whether or not they were sent.
    """

    task: str
    score: float | None = None
    passed: int | None = None
    total: int | None = None
    cost_usd: float | None = None  # None when unpriced; never 0
    id: str | None = None
    trial: str | None = None
    repetition: int | None = None
    checksum: str | None = None
    error: str | None = None  # a type, never a message
    broken: int | None = None  # tests that passed before the attempt and fail after it
    agent: str | None = None
    model: str | None = None
    reward_only: bool = False  # the score is a bare reward, not a share of tests
    scoring: str | None = field(default=None, compare=False)  # what gave the score; see `scorings.scoring_of`
    withheld_score: float | None = field(default=None, compare=False)  # the grade of an error that is not counted
    cached: bool | None = field(default=None, compare=False)  # the answer came from a cache, not from a fresh attempt
    finished_at: str | None = field(default=None, compare=False)  # in UTC, as 2026-03-01T14:30:00Z
    url: str | None = field(default=None, compare=False)
    metrics: dict[str, float] | None = field(default=None, compare=False)
    scale: str | None = field(default=None, compare=False)  # the stated one, by which `score` was already converted
    aliases: list[str] | None = field(default=None, compare=False)  # other names that a plan may have for its task

    @property
    def is_identified(self) -> bool:
        return bool(self.id or self.trial) or self.repetition is not None

    def as_json(self) -> dict[str, Any]:
        """Without the fields that are unknown. `results_from_json` reads it back unchanged."""
        return {name: value for name in FIELDS if (value := getattr(self, name)) is not None}


FIELDS = tuple(each.name for each in fields(Result))


class ReadingOptions(TypedDict, total=False):
    """What the sender of files says about how to read them."""

    columns: Mapping[str, str] | None  # a result's field → a table's header
    scorer: str | None
    where: Mapping[str, str] | None  # a column → the value of the rows to keep
    metrics: Mapping[str, str] | None  # a metric's name → a table's header
    scale: str | None  # what the scores mean, such as 1..5
