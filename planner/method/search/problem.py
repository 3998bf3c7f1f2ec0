"""A search reduced to numbers: the eligible tasks, the constraints, and the worth of a plan.

A plan is an array of repetitions with an entry per eligible task, 0 for a task left out.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from evalsvc.contract.verdict import ALPHA
from planner.method.common import TOLERANCE, Floats, Integers
from planner.method.search.pair import Flags, Pair
from planner.method.search.request import LEAST_REPETITIONS, SearchRequest

# A plan matters only through five sums over its tasks: Σ d, Σ v/r, Σ q/r², Σ price·r and Σ 1.
DIFFERENCE, VARIANCE, DOUBT, COST, COUNT = range(5)

ROUNDING = 1e-12  # relative


def critical_t(degrees_of_freedom: ArrayLike) -> Floats:
    return stdtrit(degrees_of_freedom, 1 - ALPHA / 2)


def degrees_of_freedom(sums: Floats) -> Floats:
    return sums[..., VARIANCE] ** 2 / sums[..., DOUBT]


def noise(sums: Floats) -> Floats:
    """`t·√V`: what the summed difference must exceed to be significant."""
    return critical_t(degrees_of_freedom(sums)) * np.sqrt(sums[..., VARIANCE])


def detectability(sums: Floats) -> Floats:
    return np.abs(sums[..., DIFFERENCE]) / noise(sums)


@dataclass(frozen=True, eq=False)
class Problem:
    difference: Floats
    variance: Floats  # positive
    doubt: Floats  # positive, and at most variance²
    price: Floats  # positive
    required: Flags
    budget: float
    min_tasks: int
    max_repetitions: int
    uniform: bool

    @classmethod
    def of(cls, pair: Pair, request: SearchRequest) -> Self:
        columns = (pair.difference, pair.variance, pair.doubt, pair.price)
        difference, variance, doubt, price = (column[pair.eligible] for column in columns)
        return cls(
            difference,
            variance,
            doubt,
            price,
            required=pair.required[pair.eligible],
            budget=request.budget_usd,
            min_tasks=request.min_tasks,
            max_repetitions=request.max_repetitions,
            uniform=request.uniform_repetitions,
        )

    @cached_property
    def repetitions(self) -> Integers:
        """The options of every task, ascending. The first leaves it out."""
        return np.array([0, *range(LEAST_REPETITIONS, self.max_repetitions + 1)])

    @cached_property
    def terms(self) -> Floats:
        """What each option of each task adds to the five sums: task × option × sum."""
        return np.stack([self._terms(repetitions) for repetitions in self.repetitions], axis=1)

    @cached_property
    def cheapest_plan(self) -> Integers:
        return LEAST_REPETITIONS * self.lightest(self.price).astype(np.int64)

    @cached_property
    def twins(self) -> Integers:
        """Labels that are equal for tasks that differ in price alone. Pass-or-fail scores make many such."""
        traits = self.difference, np.log(self.variance), np.log(self.doubt), self.required
        return np.unique(np.round(np.column_stack(traits), 12) + 0.0, axis=0, return_inverse=True)[1]

    @cached_property
    def spendable(self) -> float:
        """The budget, less what no plan could spend: bounds would count on it."""
        most = min(self.budget, self.max_repetitions * math.fsum(self.price)) + TOLERANCE
        step = self.price.min()
        if self.price.max() <= step * (1 + ROUNDING / 2):
            return min(most, math.floor(most / step * (1 + ROUNDING)) * step * (1 + ROUNDING))
        return most

    def lightest(self, amounts: Floats) -> Flags:
        """The task set that meets `required` and `min_tasks` with the least total of a positive amount."""
        chosen = self.required.copy()
        chosen[np.lexsort((amounts, ~self.required))[: self.min_tasks]] = True
        return chosen

    def sums(self, plan: Integers) -> Floats:
        return np.array([math.fsum(column) for column in self._terms(plan)[plan > 0].T])

    def admits(self, sums: Floats) -> Flags:
        return (sums[..., COST] <= self.spendable) & (sums[..., COUNT] >= self.min_tasks)

    def _terms(self, repetitions: Integers) -> Floats:
        taken = repetitions > 0
        share = taken / np.maximum(repetitions, 1)
        terms = self.difference * taken, self.variance * share, self.doubt * share**2, self.price * repetitions, taken
        return np.stack(np.broadcast_arrays(*terms), axis=-1)
