"""What one run of each task is expected to cost. None stands for no price."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from planner.method.fit.ranking import RankedTask
from planner.method.trials import Cell


@dataclass(frozen=True)
class RealPrices:
    """What a baseline paid: its mean cost of each task, and its cost over the published one, if that is known."""

    mean_costs: Mapping[str, float]
    cost_ratio: float | None


def published_prices(cells: Mapping[str, Cell]) -> dict[str, float | None]:
    return {task: cell.mean_cost for task, cell in cells.items()}


def smoothed_prices(ranking: Sequence[RankedTask], cells: Mapping[str, Cell]) -> dict[str, float | None]:
    """Halfway between a cell's own cost and the task's usual share, since a few runs can be cheap by luck."""
    prices = published_prices(cells)
    priced = [(record, price) for record in ranking if (price := prices.get(record.task)) is not None]
    if priced:
        whole_pass = sum(price for _, price in priced) / sum(record.cost_share for record, _ in priced)
        prices.update({record.task: (price + record.cost_share * whole_pass) / 2 for record, price in priced})
    return prices


def reprice(prices: Mapping[str, float | None], real: RealPrices | None) -> dict[str, float | None]:
    """A measured task takes its real cost, even if it had no price. The others are scaled by the cost ratio."""
    if real is None:
        return dict(prices)
    ratio = real.cost_ratio or 1.0
    scaled = {task: None if price is None else price * ratio for task, price in prices.items()}
    return scaled | {task: cost for task, cost in real.mean_costs.items() if cost > 0}


def completed_prices(ranking: Sequence[RankedTask], prices: Mapping[str, float | None]) -> dict[str, float | None]:
    """A task without a price takes its usual share of what the others cost, if any has a price."""
    shares = pass_shares(ranking, prices)
    whole_pass = next((price / shares[task] for task, price in prices.items() if price and task in shares), None)
    return {task: prices.get(task) or (whole_pass and share * whole_pass) for task, share in shares.items()}


def pass_shares(ranking: Sequence[RankedTask], prices: Mapping[str, float | None]) -> dict[str, float]:
    """Each task's share of the cost of one pass: by its price, or without one by its usual share."""
    priced = [(record.cost_share, price) for record in ranking if (price := prices.get(record.task))]
    per_dollar = sum(share for share, _ in priced) / sum(price for _, price in priced) if priced else 0.0
    return {record.task: (prices.get(record.task) or 0.0) * per_dollar or record.cost_share for record in ranking}
