"""The one error type: a request that the service declines, with its cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Self


class Refusal(Exception):
    """`code` is stable, `detail` is for people, and `facts` are extra JSON members of the answer."""

    def __init__(self, status: int, code: str, detail: str, /, **facts: Any) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.facts = facts

    def __str__(self) -> str:
        return self.detail

    @classmethod
    def malformed(cls, code: str, detail: str, /, **facts: Any) -> Self:
        return cls(400, code, detail, **facts)

    @classmethod
    def conflict(cls, code: str, detail: str, /, **facts: Any) -> Self:
        return cls(409, code, detail, **facts)

    @classmethod
    def impossible(cls, code: str, detail: str, /, **facts: Any) -> Self:
        return cls(422, code, detail, **facts)

    def as_json(self) -> dict[str, Any]:
        return {**self.facts, "code": self.code, "detail": self.detail}


class Unreachable(Refusal):
    """No usable answer came, so the request may or may not have taken effect.

    Where the service itself reported a failure, `status` and `code` are its own.
    """

    def __init__(self, detail: str, status: int = 503, code: str = "unreachable") -> None:
        super().__init__(status, code, detail)


class Misuse(Refusal):
    """The arguments or the environment are wrong. An argument's name stands in backticks."""

    def __init__(self, detail: str) -> None:
        super().__init__(400, "usage", detail)


def listing(names: Iterable[str], most: int = 10) -> str:
    """Names for a sentence; the complete list belongs in a refusal's facts."""
    shown = list(names)
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def near_spellings(name: str, known: Iterable[str]) -> list[str]:
    return get_close_matches(name, list(known), n=3)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    near = near_spellings(name, known)
    return f" Did you mean {' or '.join(near)}?" if near else ""
