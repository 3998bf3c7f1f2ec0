"""What further attempts will cost, by the costs seen so far."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from evalsvc.contract.plans import Plan
from evalsvc.contract.result import Result
from evalsvc.contract.task_names import name_among


@dataclass(frozen=True)
class Prices:
    """Of one attempt at each task of a plan. `by_task` is empty while nothing is known."""

    tasks: tuple[str, ...]
    by_task: Mapping[str, float]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        listed = {task.task: task.price_usd for task in plan.tasks if task.price_usd}
        return cls(tuple(task.task for task in plan.tasks), {})._with(listed)

    def seeing(self, results: Iterable[Result]) -> Self:
        """A task that was run costs what it did, and the others as many times their price as those did."""
        costs, tasks = defaultdict(list), set(self.tasks)
        priced = [result for result in results if result.cost_usd]
        # An attempt that broke off cost less than a whole one, so it is only the last resort.
        for result in [each for each in priced if each.score is not None] or ([] if self.by_task else priced):
            if (task := name_among(result.task, tasks, result.aliases)) in tasks:
                costs[task].append(result.cost_usd or 0.0)
        return self._with({task: fmean(seen) for task, seen in costs.items()})

    def of_one(self, result: Result) -> float:
        return self.by_task.get(name_among(result.task, self.by_task, result.aliases), 0.0)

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
