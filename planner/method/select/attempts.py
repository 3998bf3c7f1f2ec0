"""Buys attempts one at a time, for the `targeted` and `random` methods, and in stages if asked."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Self, TypeAlias

import numpy as np

from planner.method.common import TOLERANCE, Floats, Integers
from planner.method.measure import LinearScale, RankScale, end_ranks
from planner.method.select.bank import Request, TaskBank
from planner.method.select.budget import Budget
from planner.method.select.listed import seeded_place
from planner.method.select.prices import completed_prices
from planner.method.select.scan import (
    NO_PRICE,
    Skip,
    Step,
    Walk,
    barred_by_name,
    enough_tasks,
    lacks_headroom,
    prices_for,
)
from planner.method.select.weights import BREAKAGE_FLOOR, least_variance_weights

LEAST_SLOPE = 1e-6
MOST_BREAKAGE_SHARE = 0.7  # of an attempt's worth; the rest is what it says of ability
ORDERS_TRIED = 5
NOT_RISING: Skip = ("not_rising", "At this level, stronger configurations do not score higher on it.")

Order: TypeAlias = list[tuple[int, int]]  # of a task, and the attempts that it would then have


class Attempts:
    """Every attempt that a request could buy, best first. Arrays follow the order of the curves' tasks."""

    def __init__(self, bank: TaskBank, request: Request) -> None:
        self.bank, self.request = bank, request
        self.curves = bank.curves.standing
        self.names = self.curves.tasks
        self.targeted = request.method == "targeted"
        self.at_level = self.curves.at(request.level)
        self.prices = prices_for(request.method, bank.ranking, bank.cells, bank.prices_from)
        if request.budget_usd is None:  # a limit in dollars is kept with known prices only
            self.prices = completed_prices(bank.ranking, self.prices)
        self.budget = Budget.of(bank.ranking, self.prices, request.budget_usd, request.budget_share)
        self.skips = list(self._skips())
        self.order = self._by_precision(0.0) if self.targeted else self._at_random()
        self._orders = {0.0: self.order}

    def with_budget_share(self, share: float) -> Self:
        """The same attempts in the same order, for a request that differs only in its `budget_share`."""
        other = copy(self)
        other.request, other.budget = replace(self.request, budget_share=share), replace(self.budget, amount=share)
        return other

    def buy(self) -> list[Integers]:
        """For each stage that adds precision, the attempts of every task so far. Sets the `order` that gave them.

        Where the most telling tasks would hide a breakage, it tries orders that put some cheap, easy ones first.
        """
        stages = self._buy(0.0)
        if self.targeted and not self._shows_breakage(stages, 0.0):
            purchases, low, high = {0.0: stages}, 0.0, MOST_BREAKAGE_SHARE
            for _ in range(ORDERS_TRIED):  # The best order lies near the first that reaches the floor.
                share = (low + high) / 2
                purchases[share] = self._buy(share)
                low, high = (low, share) if self._shows_breakage(purchases[share], share) else (share, high)
            best = min(purchases, key=lambda share: self._weakness(purchases[share]))
            self.order, stages = self._orders[best], purchases[best]
        precisions = [self.precision(attempts) for attempts in stages]
        return [each for at, each in enumerate(stages) if all(precisions[at] < later for later in precisions[at + 1 :])]

    def _buy(self, breakage_share: float) -> list[Integers]:
        if breakage_share not in self._orders:
            self._orders[breakage_share] = self._by_precision(breakage_share)
        request, costs = self.request, [self.budget.costs.get(name) or 0.0 for name in self.names]
        held, spent, taken = [0] * len(self.names), 0.0, 0
        usable = self.skips.count(None)
        stages: list[Integers] = []
        for halvings in reversed(range(request.stages)):
            limit = self.budget.amount / 2**halvings + TOLERANCE
            # Beside a budget, max_tasks is only a ceiling.
            most_tasks = math.ceil((request.max_tasks or usable) / (1 if request.has_budget else 2**halvings))
            before = sum(held)
            for task, count in self._orders[breakage_share]:
                first = count == request.repetitions
                if held[task] != (0 if first else count - 1) or (first and taken == most_tasks):
                    continue
                # A random plan repeats nothing until it has every task that it may have.
                if not first and not self.targeted and taken < min(most_tasks, usable):
                    break
                if spent + (cost := costs[task] * (count - held[task])) <= limit:
                    held[task], spent, taken = count, spent + cost, taken + first
            if sum(held) > before:
                stages.append(np.array(held))
        return stages

    def weights(self, attempts: Integers) -> Floats:
        """On the plan's scale, where every task has a slope of 1."""
        weights = self._on_standings(attempts) * self.at_level.slope if self.targeted else 1.0 * (attempts > 0)
        return weights / weights.sum()

    def precision(self, attempts: Integers) -> float:
        """Of the score. The `random` method knows nothing of its tasks, so it takes them all as equally noisy."""
        if self.targeted:
            return 1 / float(self._on_standings(attempts) ** 2 @ self._variances(attempts))
        bought = attempts[attempts > 0]
        return len(bought) ** 2 / float(self.curves.variance_left(bought).sum())

    def scale(self, task: int) -> LinearScale | RankScale:
        """For `targeted`, a standing `g` becomes `level + (g − centre) / slope`."""
        if not self.targeted:
            return LinearScale()
        reference, at = self.bank.curves.references[task], self.at_level
        low, high = end_ranks(*reference)
        b = float(at.slope[task]) * (high - low)
        a = low + (high - low) * float(at.centre[task]) - b * self.request.level
        within = (1 - self.curves.between_share) * float(at.variance[task]) * (high - low) ** 2
        return RankScale(*reference, a, b, within)

    @property
    def task_order(self) -> list[int]:
        """By their first attempts."""
        return [task for task, count in self.order if count == self.request.repetitions]

    def walk(self, attempts: Integers) -> Walk:
        """Every task, with what was bought of it or why nothing was."""
        request, budget, held = self.request, self.budget, attempts.tolist()
        costs = [budget.costs.get(name) or 0.0 for name in self.names]
        spent, full = float(attempts @ costs), np.count_nonzero(attempts) == request.max_tasks
        steps: list[Step] = []
        total: float | None = 0.0
        for task in [*self.task_order, *(task for task, skip in enumerate(self.skips) if skip)]:
            price, skip = self.prices.get(self.names[task]), self.skips[task]
            if held[task]:
                total = None if total is None or price is None else total + price * held[task]
            elif not skip and full:
                skip = enough_tasks(request.max_tasks or 0)
            elif not skip:
                skip = "over_budget", budget.shortfall(costs[task] * request.repetitions, spent)
            reason, detail = skip or (None, None)
            steps.append(Step(self.names[task], skip is None, reason, detail, price, total, held[task]))
        records = {record.task: record for record in self.bank.ranking}
        chosen = tuple(records[step.task] for step in steps if step.taken)
        return Walk(request.method, request.repetitions, tuple(steps), chosen)

    def _skips(self) -> Iterator[Skip | None]:
        request, bank = self.request, self.bank
        excluded, defective = set(request.exclude), set(bank.defects)
        expected = bank.curves.raw.at(request.level).centre.tolist()
        for name, slope, mean in zip(self.names, self.at_level.slope.tolist(), expected, strict=True):
            if barred := barred_by_name(name, excluded, defective):
                yield barred
            elif self.targeted and slope < LEAST_SLOPE:
                yield NOT_RISING
            elif self.budget.costs.get(name) is None:
                yield NO_PRICE
            else:
                yield lacks_headroom(mean, request.min_headroom)

    def _variances(self, attempts: Integers) -> Floats:
        """Of each task's mean standing."""
        return self.at_level.variance * self.curves.variance_left(np.maximum(attempts, 1))

    def _on_standings(self, attempts: Integers) -> Floats:
        at, bought, weights = self.at_level, attempts > 0, np.zeros(len(attempts))
        variances = self._variances(attempts)[bought]
        weights[bought] = least_variance_weights(at.slope[bought], at.breakage[bought], variances)
        return weights

    def _signal(self, breakage_share: float) -> Floats:
        return (1 - breakage_share) * self.at_level.slope + breakage_share * self.at_level.breakage

    def _shows_breakage(self, stages: list[Integers], breakage_share: float) -> bool:
        """Whether every stage reaches the floor when its tasks are weighted as they were ranked."""
        at, signal = self.at_level, self._signal(breakage_share)
        weights = ((attempts > 0) * signal / self._variances(attempts) for attempts in stages)
        return all(each @ at.breakage >= BREAKAGE_FLOOR * (each @ at.slope) for each in weights)

    def _weakness(self, stages: list[Integers]) -> tuple[int, float]:
        """The stages that cannot reach the floor, and then the variance of a typical stage."""
        weights = [self._on_standings(attempts) for attempts in stages]
        below = sum(each @ self.at_level.breakage < BREAKAGE_FLOOR - TOLERANCE for each in weights)
        variances = [each**2 @ self._variances(attempts) for each, attempts in zip(weights, stages, strict=True)]
        return int(below), float(np.log(variances).mean())

    def _by_precision(self, breakage_share: float) -> Order:
        """Each attempt of a task adds less than the one before, so one sort will do."""
        counts = np.array([0, *range(self.request.repetitions, self.request.most_attempts + 1)])
        precisions = (counts[:, None] > 0) * self._signal(breakage_share) ** 2 / self._variances(counts[:, None])
        shares = {record.task: record.cost_share for record in self.bank.ranking}
        costs = np.diff(counts)[:, None] * np.array([shares[name] for name in self.names])
        # Rounded, so that tasks with the same figures go by name and not by the last bit of a sum.
        worth = (np.diff(precisions, axis=0) / costs).astype(np.float32)
        steps, tasks = np.unravel_index(np.argsort(-worth, axis=None, kind="stable"), worth.shape)
        offers = zip(tasks.tolist(), counts[1:][steps].tolist(), strict=True)
        return [(task, count) for task, count in offers if not self.skips[task]]

    def _at_random(self) -> Order:
        request, usable = self.request, [task for task, skip in enumerate(self.skips) if not skip]
        usable.sort(key=lambda task: seeded_place(self.names[task], request.seed))
        return [(task, count) for count in range(request.repetitions, request.most_attempts + 1) for task in usable]
