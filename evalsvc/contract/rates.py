"""A team's prices per token."""

from dataclasses import dataclass

from evalsvc.contract.answer import Stored


@dataclass(frozen=True, kw_only=True)
class Rate(Stored):
    """In US dollars per million tokens."""

    model: str
    input: float
    cached: float
    output: float
    cache_write: float | None = None
