"""What a harness's reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Generic, TypeVar

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal
from evalsvc.tables import values
from evalsvc.tables.records import Record
from evalsvc.tables.values import BadValue
from runs.formats.result import Result, checked_result

Context = TypeVar("Context")


@dataclass(frozen=True, slots=True)
class Found(Generic[Context]):
    """A result, or only a fact about results, with whatever its reader needs to know when it has seen everything."""

    member: str
    result: Result | None
    context: Context


class Reader(ABC, Generic[Context]):
    """One instance reads one upload. `read` keeps no state, since its record may lie in an agent's own output."""

    name: str

    def __init__(self, scorer: str | None, limits: Limits) -> None:
        self.scorer = scorer
        self.limits = limits
        self.notes: list[tuple[str, str]] = []
        self.lack: Refusal | None = None  # stands if the whole upload turns out to have no result

    @abstractmethod
    def recognises(self, record: Record) -> bool: ...

    @abstractmethod
    def read(self, record: Record) -> Iterable[Found[Context]]:
        """Raises `BadValue`."""

    def owns_subfolders(self, record: Record) -> bool:
        """True if the folders beside this record's file hold one attempt's logs and artifacts, and no other results."""
        return False

    def finish(self, found: Sequence[Found[Context]]) -> list[Result]:
        """The place for whatever spans files."""
        return [item.result for item in found if item.result]

    def result(self, **fields: Any) -> Result:
        return checked_result(fields, self.limits)


def section(parent: Mapping[str, Any], key: str) -> dict[str, Any]:
    """A nested object, which may be null or absent."""
    value = parent.get(key)
    if not isinstance(value, dict | None):
        raise BadValue(key, "must be an object, and not an enormous one")
    return value or {}


def entries(parent: Mapping[str, Any], key: str) -> list[Any]:
    """A nested list, which may be null or absent."""
    value = parent.get(key)
    if not isinstance(value, list | None):
        raise BadValue(key, "must be a list, and not an enormous one")
    return value or []


def total_cost(parts: Iterable[object], price: str, tokens: Sequence[str]) -> float | None:
    """A part that used tokens and has no price leaves the whole attempt unpriced."""
    total = 0.0
    for part in parts:
        usage = section({price: part}, price)
        cost = values.cost(usage.get(price), price)
        if cost is None and any(usage.get(key) for key in tokens):
            return None
        total += cost or 0
    return total


def digest(*parts: object) -> str:
    """A short identity that gives away nothing of the paths or names that it is made of."""
    return sha256(ascii(parts).encode()).hexdigest()[:32]
