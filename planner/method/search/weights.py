"""Finds the weights that make each region's bound tight, for many regions at once.

The best weights are the duals of a linear programme with six rows: mix plans, and mix points of the surface `t·√V`,
so that the two mixtures agree in `V` and `Q` and the plans meet the budget and the task count. Columns are generated
as needed. The programme only proposes weights, so its rounding errors can loosen a bound but never break one.
"""

from collections.abc import Sequence

import numpy as np

from planner.method.common import Floats, Integers
from planner.method.search.bounds import Region, allowance, possible_options
from planner.method.search.problem import COST, COUNT, DIFFERENCE, DOUBT, VARIANCE, Problem
from planner.method.search.tally import Tally

ROUNDS = 60
PIVOTS_PER_ROUND = 3
CLOSE_ENOUGH = 0.1  # of the bound: what better weights could still take off it
DAMPING = 0.5  # towards the best weights so far, since the proposed ones swing widely
PENALTY = 1000.0  # for breaking a row, in scaled units
OPTIONS_AT_ONCE = 500_000  # over all the regions of a batch; bounds memory

ROWS = 6  # V, Q, cost, count, the mixture of plans, the mixture of points
SLACK_SIGNS = np.array([0.0, 1.0, 1.0, -1.0])


def tighten(regions: Sequence[Region], tally: Tally) -> list[Region]:
    """The regions that may still hold a better plan, with new weights and ceilings. Offers the plans that it meets."""
    step = max(1, OPTIONS_AT_ONCE // tally.problem.terms[..., 0].size)
    return [kept for at in range(0, len(regions), step) for kept in _tighten(regions[at : at + step], tally)]


def _tighten(regions: Sequence[Region], tally: Tally) -> list[Region]:
    problem = tally.problem
    possible = possible_options(problem, regions)
    barrier = np.where(possible, 0.0, -np.inf)
    edges = np.array([region.edges for region in regions])
    best = np.array([region.weights for region in regions])
    excess = np.where(np.all(possible.any(axis=2), axis=1), np.inf, -np.inf)
    live = np.flatnonzero(excess > 0)
    weights = best[live]
    programmes = _Programmes(problem, best[live, DIFFERENCE], edges[live, 1], tally.target)
    terms = problem.terms.reshape(-1, 5)
    first_options = np.arange(0, len(terms), len(problem.repetitions))

    for _ in range(ROUNDS):
        if not len(live):
            break
        tally.spend(0)
        options = ((weights @ terms.T).reshape(len(live), *barrier.shape[1:]) + barrier[live]).argmax(axis=2)
        sums = np.ones(len(first_options)) @ terms.take(options + first_options, axis=0)
        if (row := tally.best_row(sums)) is not None:
            tally.offer(options[row])
        constant, points = allowance(problem, weights, edges[live], tally.target)
        bound = (weights * sums).sum(axis=1) + constant
        better = bound < excess[live]
        best[live[better]], excess[live[better]] = weights[better], bound[better]

        programmes.add(sums, points)
        proposed, floor = programmes.improve(tally.target)
        going = (excess[live] > 0) & (floor < excess[live] * (1 - CLOSE_ENOUGH))
        weights = DAMPING * best[live] + (1 - DAMPING) * proposed
        if not going.all():
            live, weights = live[going], weights[going]
            programmes.keep(np.flatnonzero(going))

    for at in np.flatnonzero(excess > 0):
        _offer_greedy_plans(problem.terms @ best[at] + barrier[at], tally)
    return [
        region.weighted(best[at], tally.target).bounded(tally.target, excess[at])
        for at, region in enumerate(regions)
        if excess[at] > 0
    ]


def _offer_greedy_plans(worth: Floats, tally: Tally) -> None:
    """The first k tasks by worth, for every k. Where many tasks tie, the weights alone take all of them or none."""
    problem = tally.problem
    if_taken = worth[:, 1:].max(axis=1)
    options = np.where(np.isfinite(if_taken), worth[:, 1:].argmax(axis=1) + 1, 0)
    order = np.lexsort((-if_taken, ~problem.required))
    skipped = max(int(problem.required.sum()) - 1, 0)
    if (row := tally.best_row(problem.terms[order, options[order]].cumsum(axis=0)[skipped:])) is not None:
        options[order[skipped + row + 1 :]] = 0
        tally.offer(options)


class _Programmes:
    """One small programme per region, stepped together by the revised simplex method.

    A column is its six rows, then its gain and its noise. Its objective is `gain − z·noise`, as `z` rises meanwhile.
    """

    def __init__(self, problem: Problem, signs: Floats, highs: Floats, z: float) -> None:
        count = len(signs)
        self.units = np.empty((count, 5))
        self.units[:, DIFFERENCE] = signs * (2 * z * np.sqrt(highs) + np.abs(problem.difference).max())
        self.units[:, VARIANCE], self.units[:, DOUBT] = highs, highs**2
        self.units[:, COST], self.units[:, COUNT] = problem.spendable, problem.min_tasks
        self.right_side = np.array([0.0, 0, 1, 1, 1, 1])
        self.columns = np.zeros((count, 3 + 2 * ROUNDS, ROWS + 2))
        self.columns[:, :3, :4] = np.diag(SLACK_SIGNS)[1:]
        self.filled = 3
        self.inverse = np.empty((count, ROWS, ROWS))
        self.basic = np.zeros((count, ROWS, 2))  # the gain and noise of the columns in the basis

    def add(self, sums: Floats, points: Floats) -> None:
        plan, point = self.columns[:, self.filled], self.columns[:, self.filled + 1]
        scaled = sums / self.units
        plan[:, :4], plan[:, 4], plan[:, 6] = scaled[:, VARIANCE:], 1, scaled[:, DIFFERENCE]
        point[:, :2], point[:, 5] = -points[:, :2] / self.units[:, VARIANCE:COST], 1
        point[:, 7] = points[:, 2] / np.abs(self.units[:, DIFFERENCE])
        if self.filled == 3:
            self._start(plan, point)
        self.filled += 2

    def improve(self, z: float) -> tuple[Floats, Floats]:
        """Pivot a few times. Returns the weights proposed, and a value below which no weights can push the bound."""
        rows, columns = np.arange(len(self.units)), self.columns[:, : self.filled]
        prices = np.empty((len(rows), ROWS + 2))
        prices[:, ROWS:] = 1, -z
        for _ in range(PIVOTS_PER_ROUND):
            prices[:, :ROWS] = -self._duals(z)
            profit = (columns @ prices[:, :, None])[..., 0]
            entering = profit.argmax(axis=1)
            self._pivot(columns[rows, entering], profit[rows, entering] > 1e-12)
        duals = self._duals(z)
        floor = duals @ self.right_side * np.abs(self.units[:, DIFFERENCE])
        scaled = np.ones((len(rows), 5))
        scaled[:, VARIANCE:] = -np.where(duals[:, :4] * SLACK_SIGNS < 0, 0, duals[:, :4])
        return scaled * np.abs(self.units[:, :1]) / self.units, floor

    def keep(self, rows: Integers) -> None:
        self.units, self.columns = self.units[rows], self.columns[rows]
        self.inverse, self.basic = self.inverse[rows], self.basic[rows]

    def _duals(self, z: float) -> Floats:
        return ((self.basic @ (1, -z))[:, None] @ self.inverse)[:, 0]

    def _start(self, plan: Floats, point: Floats) -> None:
        """A basis of the first plan and point, with a slack or a penalised column to balance each other row."""
        signs = np.where(self.right_side[:4] >= plan[:, :4] + point[:, :4], 1.0, -1.0)
        basis = np.zeros_like(self.inverse)
        basis[:, range(4), range(4)] = signs
        basis[:, :, 4], basis[:, :, 5] = plan[:, :ROWS], point[:, :ROWS]
        self.inverse[:] = np.linalg.inv(basis)
        self.basic[:, :4, 0] = np.where(signs == SLACK_SIGNS, 0, -PENALTY)
        self.basic[:, 4], self.basic[:, 5] = plan[:, ROWS:], point[:, ROWS:]

    def _pivot(self, entering: Floats, wanted: Floats) -> None:
        direction = (self.inverse @ entering[:, :ROWS, None])[..., 0]
        room = np.where(direction > 1e-9, self.inverse @ self.right_side / np.maximum(direction, 1e-9), np.inf)
        rows = np.flatnonzero(wanted & (room.min(axis=1) < np.inf))
        leaving = room[rows].argmin(axis=1)
        pivot_row = self.inverse[rows, leaving] / direction[rows, leaving, None]
        self.inverse[rows] -= direction[rows, :, None] * pivot_row[:, None]
        self.inverse[rows, leaving] = pivot_row
        self.basic[rows, leaving] = entering[rows, ROWS:]
