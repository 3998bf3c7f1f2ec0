"""Buys tasks: walks a ranking from the top and takes each task that still fits."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from evalsvc.refusal import Refusal, did_you_mean, listing
from planner.method.common import TOLERANCE
from planner.method.fits import SINGLE_RUNS
from planner.method.prices import RealPrices, published_prices, reprice, smoothed_prices
from planner.method.ranking import RankedTask
from planner.method.trials import Cell

MethodName: TypeAlias = Literal["correlation", "information"]

# For each reason that no budget can lift: how a refusal counts such tasks, and the way out.
OBSTACLES = {
    "excluded": ("excluded", "Exclude fewer tasks."),
    "defect": ("on the defect list", "Use a snapshot with other tasks."),
    "unranked": ("unranked", "Rank again with a lower min_runs, or pick the tasks by hand."),
    "unusable_fit": ("without a usable fit to the full score", "Pick the tasks by hand."),
    "incomplete_cell": (
        "with too few runs of this configuration",
        "Choose another configuration, or rank again with a lower min_runs.",
    ),
    "no_price": ("without a price", "Give max_tasks in place of budget_usd, or take prices from a baseline."),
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
    cells: Mapping[str, Cell],
    *,
    min_runs: int,
    method: MethodName = "correlation",
    budget_usd: float | None = None,
    max_tasks: int | None = None,
    repetitions: int = 1,
    min_headroom: float = 0.0,
    exclude: Collection[str] = (),
    defects: Collection[str] = (),
    prices_from: RealPrices | None = None,
) -> Walk:
    """`ranking` is all of a ranking's records, in order, and `cells` are one configuration's, by task."""
    _check_request(ranking, method, min_runs, max_tasks, exclude)
    listed = smoothed_prices(ranking, cells) if method == "information" else published_prices(cells)
    prices = reprice(listed, prices_from)
    excluded, defective = set(exclude), set(defects)
    steps: list[Step] = []
    chosen: list[RankedTask] = []
    total: float | None = 0.0

    def reason_to_skip(record: RankedTask, cell: Cell | None, price: float | None) -> tuple[str, str] | None:
        if record.task in excluded:
            return "excluded", "The request excludes it."
        if record.task in defective:
            return "defect", "It is on the defect list."
        if record.unranked:
            return "unranked", record.unranked
        if problem := record.rank_problem if method == "information" else record.calibrated_problem:
            return "unusable_fit", problem
        if cell is None or cell.runs < min_runs:
            return (
                "incomplete_cell",
                f"This configuration has {cell.runs if cell else 0} of the {min_runs} runs needed.",
            )
        if price is None and budget_usd is not None:
            return "no_price", "It has no price for this configuration."
        if 1 - cell.mean < min_headroom - TOLERANCE:
            return "no_headroom", f"Its mean score of {cell.mean:.1%} leaves less than {min_headroom:.1%} to gain."
        if len(chosen) == max_tasks:
            return "max_tasks", f"The plan already has the most tasks allowed, {max_tasks}."
        if budget_usd is not None and price is not None and total is not None:
            cost, left = price * repetitions, budget_usd - total
            if cost > left + TOLERANCE:
                return "over_budget", f"It costs {_dollars(cost)}, and {_dollars(max(left, 0))} is left."
        return None

    for record in method_order(ranking, method):
        price = prices.get(record.task)
        reason, detail = reason_to_skip(record, cells.get(record.task), price) or (None, None)
        if reason is None:
            chosen.append(record)
            total = None if total is None or price is None else total + price * repetitions
        steps.append(Step(record.task, reason is None, reason, detail, price, total))
    if not chosen:
        raise _nothing_fits(steps, budget_usd, repetitions)
    return Walk(method, repetitions, tuple(steps), tuple(chosen))


def method_order(ranking: Sequence[RankedTask], method: MethodName) -> Sequence[RankedTask]:
    if method == "correlation":
        return ranking
    return sorted(ranking, key=lambda record: (-(record.precision or 0.0) / record.cost_share, record.task))


def _check_request(
    ranking: Sequence[RankedTask], method: MethodName, min_runs: int, max_tasks: int | None, exclude: Collection[str]
) -> None:
    known = {record.task for record in ranking}
    if unknown := sorted(set(exclude) - known):
        detail = f"exclude names tasks that the snapshot lacks: {listing(unknown)}.{did_you_mean(unknown[0], known)}"
        raise Refusal.impossible("unknown_task", detail, tasks=unknown)
    if max_tasks is not None and max_tasks < 1:
        raise Refusal.malformed("invalid_request", "max_tasks must be at least 1.")
    if method == "information" and min_runs < 2:
        detail = f"{SINGLE_RUNS} Use the correlation method, or rank trials that have repeated runs."
        raise Refusal.impossible("infeasible", detail, least_budget_usd=None)


def _nothing_fits(steps: Sequence[Step], budget_usd: float | None, repetitions: int) -> Refusal:
    reasons = Counter(step.reason for step in steps if step.reason)
    too_dear = [(step.price_usd, step.task) for step in steps if step.reason == "over_budget" and step.price_usd]
    if too_dear and budget_usd is not None:
        price, task = min(too_dear)
        # Rounded up, so that the figure that is shown does buy the task.
        least = math.ceil((price * repetitions - TOLERANCE / 2) * 10_000) / 10_000
        times = f" {repetitions} times" if repetitions > 1 else ""
        detail = (
            f"A budget of {_dollars(budget_usd)} buys no task. "
            f"The least that would do is {_dollars(least)}, which runs {task}{times}."
        )
        return Refusal.impossible("infeasible", detail, least_budget_usd=least, skipped=dict(reasons))
    counts = ", ".join(f"{count} {OBSTACLES[reason][0]}" for reason, count in reasons.most_common())
    ways_out = " ".join(OBSTACLES[reason][1] for reason, _ in reasons.most_common(2))
    detail = f"No task can be chosen at any budget: {counts}. {ways_out}"
    return Refusal.impossible("infeasible", detail, least_budget_usd=None, skipped=dict(reasons))


def _dollars(amount: float) -> str:
    """Cents, and two more digits where they are not zero, since a task can cost less than a cent."""
    return f"${amount:,.4f}".removesuffix("00")
