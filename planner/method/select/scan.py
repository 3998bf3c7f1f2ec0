"""Buys tasks: walks a ranking from the top and takes each task that still fits."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from evalsvc.contract.plan_request import MethodName
from evalsvc.refusal import Refusal, did_you_mean, listing
from planner.method.common import TOLERANCE
from planner.method.fit.ranking import RankedTask
from planner.method.select.budget import Budget
from planner.method.select.prices import RealPrices, published_prices, reprice, smoothed_prices
from planner.method.trials import Cell

Skip: TypeAlias = tuple[str, str]  # a reason, and a sentence

NO_PRICE: Skip = ("no_price", "It has no price for this configuration.")

# For each reason that no budget can lift: how a refusal counts such tasks, and the way out.
OBSTACLES = {
    "excluded": ("excluded", "Exclude fewer tasks."),
    "defect": ("on the defect list", "Use a snapshot with other tasks."),
    "unranked": ("unranked", "Use the targeted method, or rank again with a lower min_runs."),
    "unusable_fit": ("without a usable fit to the full score", "Pick the tasks by hand."),
    "not_rising": ("on which stronger configurations score no higher", "Use the random method."),
    "incomplete_cell": (
        "with too few runs of this configuration",
        "Choose another configuration, or rank again with a lower min_runs.",
    ),
    "no_price": (
        "without a price",
        "Give max_tasks or budget_share in place of budget_usd, or take prices from a baseline.",
    ),
    "no_headroom": ("with too little headroom", "Lower min_headroom."),
}


@dataclass(frozen=True)
class Step:
    """One task of the walk. A skipped one has a `reason` (one of `OBSTACLES`, `max_tasks` or `over_budget`)."""

    task: str
    taken: bool
    reason: str | None
    detail: str | None
    price_usd: float | None  # of one repetition
    total_usd: float | None  # of the tasks taken so far, with their repetitions; None once one has no price
    repetitions: int = 0


@dataclass(frozen=True)
class Walk:
    method: MethodName
    repetitions: int
    steps: tuple[Step, ...]  # every task, in the method's order
    chosen: tuple[RankedTask, ...]

    @property
    def estimated_cost_usd(self) -> float | None:
        return self.steps[-1].total_usd

    @property
    def prices(self) -> dict[str, float | None]:
        """Of one repetition of each chosen task."""
        return {step.task: step.price_usd for step in self.steps if step.taken}

    @property
    def skipped(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if not step.taken)


def scan(
    ranking: Sequence[RankedTask],
    cells: Mapping[str, Cell] | None,
    *,
    min_runs: int,
    method: MethodName = "correlation",
    budget_usd: float | None = None,
    budget_share: float | None = None,
    max_tasks: int | None = None,
    repetitions: int = 1,
    min_headroom: float = 0.0,
    exclude: Collection[str] = (),
    defects: Collection[str] = (),
    prices_from: RealPrices | None = None,
    explain: bool = True,
) -> Walk:
    """For `correlation` and `information`.

    `ranking` is all of a ranking's records, in order, and `cells` are one configuration's by task, if one is named.
    Without `explain`, tasks that do not fit get no step, which makes a backtest's many walks several times as quick.
    """
    check_request(ranking, max_tasks, exclude)
    if method == "information" and min_runs < 2:
        detail = "The information method needs repeats, and so min_runs of 2 or more. The targeted method needs none."
        raise Refusal.impossible("infeasible", detail, least_budget_usd=None)
    prices = prices_for(method, ranking, cells, prices_from)
    budget = Budget.of(ranking, prices, budget_usd, budget_share)
    excluded, defective = set(exclude), set(defects)
    steps: list[Step] = []
    chosen: list[RankedTask] = []
    total: float | None = 0.0
    spent = 0.0

    def reason_to_skip(record: RankedTask, cell: Cell | None, cost: float | None) -> Skip | None:
        if barred := barred_by_name(record.task, excluded, defective):
            return barred
        if record.unranked:
            return "unranked", record.unranked
        if problem := record.rank_problem if method == "information" else record.calibrated_problem:
            return "unusable_fit", problem
        if cells is not None and (cell is None or cell.runs < min_runs):
            return (
                "incomplete_cell",
                f"This configuration has {cell.runs if cell else 0} of the {min_runs} runs needed.",
            )
        if cost is None:
            return NO_PRICE
        if cell and (full := lacks_headroom(cell.mean, min_headroom)):
            return full
        if len(chosen) == max_tasks:
            return enough_tasks(len(chosen))
        if cost * repetitions > budget.amount - spent + TOLERANCE:
            return "over_budget", budget.shortfall(cost * repetitions, spent)
        return None

    for record in method_order(ranking, method):
        price, cost = prices.get(record.task), budget.costs.get(record.task)
        if not explain and cost and cost * repetitions > budget.amount - spent + TOLERANCE:
            continue
        reason, why = reason_to_skip(record, (cells or {}).get(record.task), cost) or (None, None)
        if reason is None:
            chosen.append(record)
            spent += (cost or 0.0) * repetitions
            total = None if total is None or price is None else total + price * repetitions
        steps.append(Step(record.task, reason is None, reason, why, price, total, 0 if reason else repetitions))
    if not chosen:
        raise nothing_fits(steps, budget, repetitions)
    return Walk(method, repetitions, tuple(steps), tuple(chosen))


def prices_for(
    method: MethodName, ranking: Sequence[RankedTask], cells: Mapping[str, Cell] | None, real: RealPrices | None
) -> dict[str, float | None]:
    """The methods that prefer cheap tasks smooth their prices, lest they pick those that were cheap by luck."""
    if method in ("information", "targeted"):
        return reprice(smoothed_prices(ranking, cells or {}), real)
    return reprice(published_prices(cells or {}), real)


def barred_by_name(task: str, excluded: Collection[str], defective: Collection[str]) -> Skip | None:
    if task in excluded:
        return "excluded", "The request excludes it."
    return ("defect", "It is on the defect list.") if task in defective else None


def lacks_headroom(mean: float, min_headroom: float) -> Skip | None:
    if 1 - mean < min_headroom - TOLERANCE:
        return "no_headroom", f"Its mean score of {mean:.1%} leaves less than {min_headroom:.1%} to gain."
    return None


def enough_tasks(max_tasks: int) -> Skip:
    return "max_tasks", f"The plan already has the most tasks allowed, {max_tasks}."


def method_order(ranking: Sequence[RankedTask], method: MethodName) -> Sequence[RankedTask]:
    if method == "correlation":
        return ranking
    return sorted(ranking, key=lambda record: (-(record.precision or 0.0) / record.cost_share, record.task))


def check_request(ranking: Sequence[RankedTask], max_tasks: int | None, exclude: Collection[str]) -> None:
    known = {record.task for record in ranking}
    if unknown := sorted(set(exclude) - known):
        detail = f"exclude names tasks that the snapshot lacks: {listing(unknown)}.{did_you_mean(unknown[0], known)}"
        raise Refusal.impossible("unknown_task", detail, tasks=unknown)
    if max_tasks is not None and max_tasks < 1:
        raise Refusal.malformed("invalid_request", "max_tasks must be at least 1.")


def nothing_fits(steps: Sequence[Step], budget: Budget, repetitions: int) -> Refusal:
    reasons = Counter(step.reason for step in steps if step.reason)
    if too_dear := [step.task for step in steps if step.reason == "over_budget"]:
        return budget.too_small(too_dear, repetitions, reasons)
    counts = ", ".join(f"{count} {OBSTACLES[reason][0]}" for reason, count in reasons.most_common())
    ways_out = " ".join(OBSTACLES[reason][1] for reason, _ in reasons.most_common(2))
    detail = f"No task can be chosen at any budget: {counts}. {ways_out}"
    return Refusal.impossible("infeasible", detail, least_budget_usd=None, skipped=dict(reasons))
