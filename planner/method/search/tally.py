"""What a search has found and spent so far."""

import numpy as np

from planner.method.common import TOLERANCE, Floats, Integers, Progress
from planner.method.search.bounds import TABLE_MARGIN, least_t
from planner.method.search.problem import DIFFERENCE, DOUBT, VARIANCE, Problem, detectability


class Tally:
    def __init__(self, problem: Problem, state_limit: int, progress: Progress) -> None:
        self.problem = problem
        self.plan = problem.cheapest_plan
        self.detectability = float(detectability(problem.sums(self.plan)))
        self.states = 0
        self._state_limit = state_limit
        self._progress = progress

    @property
    def target(self) -> float:
        """The `z` to beat. It stays positive, so that plans whose differences cancel need not be told apart."""
        return max(self.detectability, TOLERANCE)

    @property
    def states_left(self) -> int:
        return self._state_limit - self.states

    def spend(self, states: int) -> None:
        self.states += states
        self._progress(self.states / self._state_limit)

    def best_row(self, sums: Floats, above_variance: float = 0) -> int | None:
        """The best feasible plan among these sums, if it may beat the best one known."""
        rows = np.flatnonzero(self.problem.admits(sums) & (sums[:, VARIANCE] > above_variance))
        variance = sums[rows, VARIANCE]
        at_most = np.abs(sums[rows, DIFFERENCE]) / (least_t(sums[rows, DOUBT] / variance**2) * np.sqrt(variance))
        if not len(rows) or at_most.max() <= self.target:
            return None
        rows = rows[at_most >= at_most.max() * (1 - 2 * TABLE_MARGIN)]
        return int(rows[detectability(sums[rows]).argmax()])

    def offer(self, options: Integers) -> None:
        """Keep this plan, given by each task's option, if it is better. Its sums are computed afresh."""
        plan = self.problem.repetitions[options]
        sums = self.problem.sums(plan)
        if self.problem.admits(sums) and (value := float(detectability(sums))) > self.detectability:
            self.plan, self.detectability = plan, value
