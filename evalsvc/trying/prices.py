"""What further attempts will cost, by the costs seen so far."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from evalsvc.contract.plans import Plan
from evalsvc.contract.runs import RunResult


@dataclass(frozen=True)
class Prices:
    """Of one attempt at each task of a plan. `by_task` is empty while nothing is known."""

    tasks: tuple[str, ...]
    by_task: Mapping[str, float]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        listed = {task.task: task.price_usd for task in plan.tasks if task.price_usd}
        return cls(tuple(task.task for task in plan.tasks), {})._with(listed)

    def seeing(self, results: Iterable[RunResult]) -> Self:
        """A task that was run costs what it did, and the others as many times their price as those did."""
        costs = defaultdict(list)
        for result in results:
            if result.cost_usd and result.score is not None:
                costs[result.task].append(result.cost_usd)
        return self._with({task: fmean(seen) for task, seen in costs.items()})

    def total(self, attempts: Mapping[str, int]) -> float | None:
        if attempts and not self.by_task:
            return None
        return sum(self.by_task[task] * count for task, count in attempts.items())

    def _with(self, seen: Mapping[str, float]) -> Self:
        if not seen:
            return self
        before = self.by_task or dict.fromkeys(self.tasks, 1.0)
        ratio = sum(seen.values()) / sum(before[task] for task in seen)
        return type(self)(self.tasks, {task: seen.get(task, ratio * price) for task, price in before.items()})
