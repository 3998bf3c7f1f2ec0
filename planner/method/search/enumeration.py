"""Visits the plans of a region that its bounds cannot rule out, depth first and a batch at a time.

A state is the base plan after some moves. Each of its children adds one move on a later task, so a plan is met once.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.method.common import Floats, Integers
from planner.method.search.bounds import Region, allowance
from planner.method.search.moves import Moves
from planner.method.search.tally import Tally

STATES_AT_ONCE = 256
CHILDREN_AT_ONCE = 2048
CHILDREN_PER_STATE = 128  # a batch with more is charged by its children, so that states bound the time at any size
MOST_HELD = 1_000_000  # states in memory, at about 80 bytes each


@dataclass(frozen=True, eq=False)
class _States:
    """Children of one batch, highest bound first."""

    sums: Floats
    place: Integers  # of the last move; −1 for the base plan
    option: Integers
    bound: Floats
    parent_row: Integers
    parent: Self | None
    held: int  # these states and those of the batches above them

    def __getitem__(self, rows: slice) -> Self:
        columns = self.sums[rows], self.place[rows], self.option[rows], self.bound[rows], self.parent_row[rows]
        return type(self)(*columns, self.parent, self.held)


def enumerate_region(region: Region, tally: Tally, most_states: int) -> float:
    """Offers the better plans that it meets. Returns a bound on the excess of those that it did not reach."""
    moves = Moves.of(tally.problem, region, tally.target)
    if moves is None:
        return -np.inf
    sums = moves.base_sums[None]
    if tally.best_row(sums) is not None:
        tally.offer(moves.base)
    if not len(moves.task):
        return -np.inf

    last_state = tally.states + min(most_states, tally.states_left)
    z = tally.target
    constant = allowance(tally.problem, moves.weights, region.edges, z)[0]
    none = np.array([-1])
    waiting = [_States(sums, none, none, sums @ region.weights + constant[0], none, None, 1)]
    while waiting and tally.states < last_state and waiting[-1].held < MOST_HELD:
        if z != tally.target:
            z = tally.target
            constant = allowance(tally.problem, moves.weights, region.edges, z)[0]
        states, states_left = waiting.pop(), last_state - tally.states
        expanded, children = _expand(states[: min(STATES_AT_ONCE, states_left)], moves, constant, tally, states_left)
        waiting += [batch for batch in (states[expanded:], children) if len(batch.bound)]
    return float(max((states.bound[0] for states in waiting), default=-np.inf))


def _expand(states: _States, moves: Moves, constant: Floats, tally: Tally, states_left: int) -> tuple[int, _States]:
    """How many of the first states were expanded, and their children that may lead to a better plan."""
    slack = states.sums @ moves.weights[0] + constant[0]
    first, counts = moves.following(states.place, states.option, slack)
    ends = np.cumsum(counts)
    expanded = max(1, int(np.searchsorted(ends, CHILDREN_AT_ONCE)))
    row = np.repeat(np.arange(expanded), counts[:expanded])
    tally.spend(min(states_left, max(int(np.count_nonzero(counts[:expanded])), len(row) // CHILDREN_PER_STATE)))

    move = np.arange(len(row)) + (first - ends + counts)[row]
    sound = (moves.regret[move] < slack[row]) & moves.keeps_twins_in_order(move, states.place[row], states.option[row])
    row, move = row[sound], move[sound]
    sums, place, option = states.sums[row] + moves.change[move], moves.place[move], moves.option[move]
    bounds = sums @ moves.weights.T
    bounds += moves.reach[place]
    bounds += constant
    bound = bounds.min(axis=1)
    kept = np.flatnonzero(bound > 0)
    kept = kept[np.argsort(-bound[kept], kind="stable")]
    children = _States(sums[kept], place[kept], option[kept], bound[kept], row[kept], states, states.held + len(kept))
    # Far below the slab, sums are what is left of subtractions, and rounding could pass for a fine plan.
    if (best := tally.best_row(sums, moves.region.low / 4)) is not None:
        options = _options(states, row[best], moves)
        options[moves.task[place[best]]] = option[best]
        tally.offer(options)
    return expanded, children


def _options(states: _States, row: int, moves: Moves) -> Integers:
    options = moves.base.copy()
    while states.parent is not None:
        options[moves.task[states.place[row]]] = states.option[row]
        states, row = states.parent, states.parent_row[row]
    return options
