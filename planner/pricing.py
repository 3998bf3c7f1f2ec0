"""Prices for a plan or a search: the published ones, or those that a baseline paid."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass

from planner.method.prices import RealPrices, published_prices, reprice
from planner.snapshots.reading import Published


@dataclass(frozen=True)
class BaselinePrices:
    """A baseline as this app sees it, since it cannot import the app that holds baselines."""

    baseline_id: uuid.UUID
    configuration: str
    real: RealPrices


def task_prices(published: Published | None, prices_from: BaselinePrices | None) -> Mapping[str, float | None]:
    return reprice(published_prices(published.cells) if published else {}, prices_from.real if prices_from else None)


def run_cost(repetitions: Mapping[str, int], prices: Mapping[str, float | None]) -> float | None:
    """None unless every task has a price."""
    costs = [count * price for task, count in repetitions.items() if (price := prices.get(task)) is not None]
    return math.fsum(costs) if len(costs) == len(repetitions) else None
