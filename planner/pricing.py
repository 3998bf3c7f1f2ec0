"""Prices for a plan or a search: the published ones, or those that a baseline paid."""

import uuid
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from evalsvc.contract.notice import Notice
from evalsvc.refusal import listing
from planner.method.select.prices import RealPrices, published_prices, reprice
from planner.snapshots.reading import Published


@dataclass(frozen=True)
class BaselinePrices:
    """A baseline as this app sees it, since it cannot import the app that holds baselines."""

    baseline_id: uuid.UUID
    configuration: str
    real: RealPrices


def task_prices(published: Published | None, prices_from: BaselinePrices | None) -> Mapping[str, float | None]:
    return reprice(published_prices(published.cells) if published else {}, prices_from.real if prices_from else None)


def full_suite_cost(published: Published, prices_from: BaselinePrices | None) -> float | None:
    """One run of every task of the snapshot, at what the baseline paid if one is given."""
    listed = published.configuration.full_suite_usd
    return listed and listed * ((prices_from and prices_from.real.cost_ratio) or 1.0)


def price_notices(paid: BaselinePrices | None, configuration: str, tasks: Collection[str]) -> Iterator[Notice]:
    """Where a baseline's prices do not fit the tasks that they are used for."""
    if paid is None:
        return
    if paid.configuration != configuration and paid.configuration and configuration:
        detail = (
            f"The prices come from a baseline of {paid.configuration}, but the plan is for {configuration}. "
            "Take them from a baseline of the same configuration."
        )
        yield Notice("prices_of_other_configuration", detail)
    if paid.real.cost_ratio is None and (unmeasured := sorted(set(tasks) - paid.real.mean_costs.keys())):
        detail = (
            "The baseline has no cost ratio, so these tasks keep their published price, if any: "
            f"{listing(unmeasured)}. Measure a baseline with every cost to price them."
        )
        yield Notice("prices_partly_published", detail)
