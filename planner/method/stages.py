"""The stages of a plan that stops when it knows. Each holds the one before."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from planner.method.spending import nominal_alphas

STAGES = 4


@dataclass(frozen=True)
class StageTask:
    task: str
    repetitions: int
    weight: float


@dataclass(frozen=True)
class Stage:
    """Tasks, results and cost are cumulative. The levels are two-sided, and hold for this look alone."""

    number: int  # from 1
    tasks: tuple[StageTask, ...]  # weights sum to 1
    results: int
    estimated_cost_usd: float | None
    information_share: float  # t, the share of the last stage's precision
    alpha: float
    cost_alpha: float

    @property
    def repetitions(self) -> dict[str, int]:
        return {each.task: each.repetitions for each in self.tasks}

    def stored(self) -> dict[str, Any]:
        return vars(self) | {"tasks": [vars(each).copy() for each in self.tasks]}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {**stored, "tasks": tuple(StageTask(**each) for each in stored["tasks"])}
        return cls(**fields)


def stages_of(
    tasks: Sequence[tuple[StageTask, ...]], precisions: Sequence[float], prices: Mapping[str, float | None]
) -> tuple[Stage, ...]:
    """Cost weighs every task alike, so its information grows with the attempts, and its thresholds differ."""
    information = [precision / precisions[-1] for precision in precisions]
    results = [sum(each.repetitions for each in stage) for stage in tasks]
    alphas, cost_alphas = nominal_alphas(information), nominal_alphas([count / results[-1] for count in results])
    costs = [cost_of({each.task: each.repetitions for each in stage}, prices) for stage in tasks]
    columns = zip(tasks, results, costs, information, alphas, cost_alphas, strict=True)
    return tuple(Stage(number, *figures) for number, figures in enumerate(columns, 1))


def cost_of(repetitions: Mapping[str, int], prices: Mapping[str, float | None]) -> float | None:
    """None if a task has no price."""
    costs = [price * count for task, count in repetitions.items() if (price := prices.get(task)) is not None]
    return math.fsum(costs) if len(costs) == len(repetitions) else None
