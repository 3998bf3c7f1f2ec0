"""What the API's objects share."""

import reprlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Self, TypeAlias, TypeVar

import msgspec

Json: TypeAlias = dict[str, Any]
Item = TypeVar("Item")

TELLING_FIELDS, FIELDS_SHOWN = ("id", "name", "version", "label", "task", "status", "score", "cost_usd", "summary"), 5
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = 40


class Answer:
    """A dataclass that the API sends. `json` is the answer as it came, with any field of a later release."""

    json: Json

    def __init_subclass__(cls) -> None:
        # A dataclass would replace an inherited `__repr__` with one that prints every task.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        names = dict.fromkeys([*TELLING_FIELDS, *vars(self)])
        plain = [name for name in names if isinstance(vars(self).get(name), str | int | float)]
        shown = (f"{name}={_BRIEF.repr(getattr(self, name))}" for name in plain[:FIELDS_SHOWN])
        return f"<{type(self).__name__} {' '.join(shown)}>"

    @classmethod
    def parse(cls, json: Json) -> Self:
        answer = msgspec.convert(json, cls)
        object.__setattr__(answer, "json", json)
        return answer


@dataclass(frozen=True, kw_only=True)
class Stored(Answer):
    id: str
    created_at: datetime
    created_by: str


@dataclass(frozen=True)
class Page(Generic[Item]):
    """The newest objects of a list. `next` is set if there are more."""

    results: list[Item]
    next: str | None
    json: Json

    def __repr__(self) -> str:
        return f"<Page of {len(self.results):,}{', with more' if self.next else ''}>"
