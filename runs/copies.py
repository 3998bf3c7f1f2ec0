"""Tells results that were sent twice from results that merely agree. Scores can be equal by chance; costs cannot."""

from collections.abc import Iterable
from typing import TypeAlias

from runs.formats.result import Result

TELLING_COSTS = 3  # fewer different costs could be a flat price

Signature: TypeAlias = tuple[tuple[str, float, float], ...]


def signature(results: Iterable[Result]) -> Signature:
    """The counted results' tasks, scores and costs, in order. A missing cost is 0."""
    counted = ((r.task, r.score, r.cost_usd or 0.0) for r in results if r.score is not None)
    return tuple(sorted((task, round(score, 9), round(cost, 9)) for task, score, cost in counted))


def scores_in(signature: Signature) -> tuple[tuple[str, float], ...]:
    return tuple((task, score) for task, score, _ in signature)


def is_priced(signature: Signature) -> bool:
    return all(cost for *_, cost in signature)


def has_telling_costs(signature: Signature) -> bool:
    return len({cost for *_, cost in signature if cost}) >= TELLING_COSTS


def identifies_a_run(signature: Signature) -> bool:
    """Whether another run with this signature must be a copy."""
    return is_priced(signature) or has_telling_costs(signature)
