"""The plans that a fold would buy for a held-out configuration, by the product's own code."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from evalsvc.contract.plan_request import MethodName
from evalsvc.refusal import Refusal
from planner.method.backtest.folds import Fold
from planner.method.backtest.request import Method
from planner.method.fit.ranking import RankedTask
from planner.method.measure import Measure, equal_measure
from planner.method.select.attempts import Attempts
from planner.method.select.bank import Request
from planner.method.select.scales import measure_of
from planner.method.select.scan import Walk, scan
from planner.method.select.selection import select_attempts
from planner.method.trials import Cell


class FoldPlanner:
    def __init__(self, fold: Fold) -> None:
        self.fold = fold

    def plans(
        self,
        method: Method,
        cells: Mapping[str, Cell],
        budgets: Sequence[float],
        repetitions: int,
        random_plans: int,
        rng: np.random.Generator,
    ) -> Iterator[list[Measure]]:
        """For each budget in dollars, a ranked method's plan, or several random ones; none where it buys nothing."""
        fold = self.fold
        if method == "random":
            shuffles = (rng.permutation(len(self._any_task)).tolist() for _ in range(random_plans))
            orders = [[self._any_task[at] for at in shuffle] for shuffle in shuffles]
            for budget in budgets:
                walks = (self._walk(order, "correlation", cells, budget, repetitions) for order in orders)
                yield [equal_measure(dict.fromkeys(walk.prices, repetitions)) for walk in walks if walk]
        else:
            for budget in budgets:
                walk = self._walk(fold.ranking, method, cells, budget, repetitions)
                yield [measure_of(walk, fold.tasks, fold.training.full_scores, min_runs=fold.min_runs)] if walk else []

    def selected(
        self, cells: Mapping[str, Cell], requests: Sequence[Request], shares: Sequence[float]
    ) -> Iterator[list[Measure]]:
        """For each share of a pass, a plan for each request that buys anything with it."""
        offers = [Attempts(self.fold.bank(cells), request) for request in requests]
        for share in shares:
            measures = []
            for offer in offers:
                with suppress(Refusal):
                    measures.append(select_attempts(offer.with_budget_share(share)).measure)
            yield measures

    @cached_property
    def _any_task(self) -> list[RankedTask]:
        """Chance asks nothing of a task's fit."""
        return [
            replace(record, unranked=None, calibrated_problem=None) if record.calibrated_problem else record
            for record in self.fold.ranking
        ]

    def _walk(
        self, order: Sequence[RankedTask], method: MethodName, cells: Mapping[str, Cell], budget: float, times: int
    ) -> Walk | None:
        try:
            return scan(
                order,
                cells,
                min_runs=self.fold.min_runs,
                method=method,
                budget_usd=budget,
                repetitions=times,
                explain=False,
            )
        except Refusal:
            return None
