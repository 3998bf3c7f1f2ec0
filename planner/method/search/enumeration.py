"""Lists the plans of a region that its bounds cannot rule out.

The region's weights favour one option of each task; together these are the *base* plan. Any other option is a *move*,
which lowers the bound by its *regret*. A state is the base plan after some moves, and its children each add one move on a
later task. Tasks with the least regret come first, and no state's regrets may add up to the base plan's bound.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from planner.method.common import Floats, Integers
from planner.method.search.bounds import Region, allowance, possible_options
from planner.method.search.problem import COST, COUNT, VARIANCE
from planner.method.search.tally import Tally

CHILDREN_AT_ONCE = 8192
STATES_AT_ONCE = 256
MOST_WAITING = 1_000_000  # states; the rest are given up, and count towards the ceiling

_AXES = np.concatenate((np.eye(4), -np.eye(4)))
_DIAGONALS = np.array([step for step in product((-1, 0, 1), repeat=4) if np.abs(step).sum() == 2])
NUDGES = np.concatenate(
    [np.zeros((1, 4))] + [_AXES * size for size in (0.25, 1, 4, 16, 1000)] + [_DIAGONALS * size for size in (1, 4)]
)


@dataclass(frozen=True, eq=False)
class _States:
    """Children of one batch, highest bound first."""

    sums: Floats
    move: Integers  # the last one made
    bound: Floats
    parent_row: Integers
    parent: Self | None

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.sums[rows], self.move[rows], self.bound[rows], self.parent_row[rows], self.parent)


def enumerate_region(region: Region, tally: Tally, most_states: int) -> float:
    """Offers every better plan that it meets. Returns a bound on the excess of the plans that it did not reach."""
    return _Enumeration(region, tally).run(tally.states + min(most_states, tally.states_left))


class _Enumeration:
    def __init__(self, region: Region, tally: Tally) -> None:
        self.tally, self.problem = tally, tally.problem
        problem = self.problem
        self.edges = np.array([region.low, region.high])
        worth = np.where(possible_options(problem, [region])[0], problem.terms @ region.weights, -np.inf)
        self.base = worth.argmax(axis=1)
        tasks = np.arange(len(self.base))
        base_terms = problem.terms[tasks, self.base]
        self.base_sums = base_terms.sum(axis=0)
        self.slack = float(
            self.base_sums @ region.weights + allowance(problem, region.weights[None], self.edges, tally.target)[0][0]
        )
        regret = worth.max(axis=1, keepdims=True) - worth
        regret[tasks, self.base] = np.inf
        least = regret.min(axis=1)
        order = np.argsort(least, kind="stable")
        place, self.option = np.nonzero(regret[order] < self.slack)
        self.task = order[place]
        if not len(place):
            return
        self.regret = regret[self.task, self.option]
        self.least_regret = least[self.task]
        self.change = problem.terms[self.task, self.option] - base_terms[self.task]
        self.next_move = np.append(np.searchsorted(place, place, side="right"), 0)

        typical = np.abs(self.change[:, VARIANCE:]).mean(axis=0)
        nudges = NUDGES * np.divide(self.slack, typical, out=np.zeros(4), where=typical > 0)
        self.weights = np.tile(region.weights, (len(nudges), 1))
        self.weights[:, VARIANCE:] += nudges
        self.weights[:, COST] = np.minimum(self.weights[:, COST], 0)
        self.weights[:, COUNT] = np.maximum(self.weights[:, COUNT], 0)
        gain = self.change @ self.weights.T
        best_gain = np.maximum(np.maximum.reduceat(gain, np.flatnonzero(np.diff(place, prepend=-1))), 0)
        later = np.cumsum(best_gain[::-1], axis=0)[::-1] - best_gain
        self.reach = later[place]

    def run(self, last_state: int) -> float:
        tally = self.tally
        if self.slack <= 0:
            return -np.inf
        if tally.best_row(self.base_sums[None]) is not None:
            tally.offer(self.base)
        if not len(self.task):
            return -np.inf
        waiting = [_States(self.base_sums[None], np.array([-1]), np.array([self.slack]), np.array([0]), None)]
        target = 0.0
        while waiting and tally.states < last_state:
            if target != tally.target:
                target = tally.target
                constant = allowance(self.problem, self.weights, self.edges, target)[0]
                reach = self.reach + constant
            states = waiting.pop()
            head = states[: min(STATES_AT_ONCE, last_state - tally.states)]
            slack = head.sums @ self.weights[0] + constant[0]
            first = self.next_move[head.move]
            counts = np.maximum(np.searchsorted(self.least_regret, slack) - first, 0)
            taken = max(1, int(np.searchsorted(np.cumsum(counts), CHILDREN_AT_ONCE)))
            if taken < len(states.move):
                waiting.append(states[taken:])
            counts = counts[:taken]
            tally.spend(int(np.count_nonzero(counts)))
            row = np.repeat(np.arange(taken), counts)
            move = np.arange(len(row)) + (first[:taken] - np.cumsum(counts) + counts)[row]
            keep = self.regret[move] < slack[row]
            row, move = row[keep], move[keep]
            sums = head.sums[row] + self.change[move]
            if (best := tally.best_row(sums)) is not None:
                tally.offer(self._options(head, row[best], move[best]))
            bound = (sums @ self.weights.T + reach[move]).min(axis=1)
            keep = np.flatnonzero(bound > 0)
            keep = keep[np.argsort(-bound[keep], kind="stable")]
            if len(keep):
                waiting.append(_States(sums[keep], move[keep], bound[keep], row[keep], head))
        return max((states.bound[0] for states in waiting), default=-np.inf)

    def _options(self, states: _States, row: int, move: int) -> Integers:
        moves = [move]
        while states.parent is not None:
            moves.append(states.move[row])
            states, row = states.parent, states.parent_row[row]
        options = self.base.copy()
        options[self.task[moves]] = self.option[moves]
        return options
