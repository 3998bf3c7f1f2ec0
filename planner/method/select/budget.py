"""What a plan may spend: dollars, or a share of one pass of the benchmark."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from evalsvc.refusal import Refusal
from planner.method.common import TOLERANCE
from planner.method.fit.ranking import RankedTask
from planner.method.select.prices import pass_shares


@dataclass(frozen=True)
class Budget:
    """`costs` are those of one attempt, in the unit of `amount`. Without a limit, `amount` is infinite."""

    amount: float
    costs: Mapping[str, float | None]
    in_dollars: bool

    @classmethod
    def of(
        cls, ranking: Sequence[RankedTask], prices: Mapping[str, float | None], usd: float | None, share: float | None
    ) -> Self:
        if usd is not None and share is not None:
            raise Refusal.malformed("invalid_request", "Give budget_usd or budget_share, not both.")
        if share is not None and not 0 < share < math.inf:
            detail = "budget_share is a share of one pass above 0, such as 0.3 for 30% or 2 for two passes."
            raise Refusal.malformed("invalid_request", detail)
        if usd is not None:
            return cls(usd, prices, in_dollars=True)
        return cls(share or math.inf, pass_shares(ranking, prices), in_dollars=False)

    def words(self, amount: float) -> str:
        if self.in_dollars:
            # Cents, and two more digits where they are not zero, since a task can cost less than a cent.
            return f"${amount:,.4f}".removesuffix("00")
        return f"{round(100 * amount, 4):g}% of a pass"

    def shortfall(self, cost: float, spent: float) -> str:
        return f"It costs {self.words(cost)}, and {self.words(max(self.amount - spent, 0))} is left."

    def too_small(self, tasks: Sequence[str], repetitions: int, skipped: Mapping[str, int]) -> Refusal:
        """For when none of `tasks` fits."""
        cost, task = min((self.costs[task] or 0.0, task) for task in tasks)
        # Rounded up, so that the figure that is shown does buy the task.
        steps = 10_000 if self.in_dollars else 1_000_000
        least = math.ceil((cost * repetitions - TOLERANCE / 2) * steps) / steps
        times = f" {repetitions} times" if repetitions > 1 else ""
        detail = (
            f"A budget of {self.words(self.amount)} buys no task. "
            f"The least that would do is {self.words(least)}, which runs {task}{times}."
        )
        facts: dict[str, float | None] = (
            {"least_budget_usd": least} if self.in_dollars else {"least_budget_usd": None, "least_budget_share": least}
        )
        return Refusal.impossible("infeasible", detail, skipped=dict(skipped), **facts)
