"""Branch and bound: enumerate each region's plans, and divide the regions that hold too many."""

from dataclasses import dataclass, replace

from planner.method.common import Integers, Progress, no_progress
from planner.method.search.bounds import Region, first_regions
from planner.method.search.enumeration import enumerate_region
from planner.method.search.moves import Moves
from planner.method.search.problem import Problem
from planner.method.search.tally import Tally
from planner.method.search.weights import tighten

# A first visit gets few states, since a narrower slab, or a better plan found elsewhere, may prune the region instead.
FIRST_PATIENCE = 64
PATIENCE_GROWTH = 8

STALE = 0.1  # the rise in the best plan, as a share of a region's gap, that calls for new weights
WIDE = 0.1  # the share of a region's gap that may be owed to its width
SPLIT_INTO = 3
VISITS_BEFORE_BRANCHING = 3
MOST_REFINEMENTS = 300  # each takes as long as hundreds of other states, so they have a limit of their own


@dataclass(frozen=True, eq=False)
class Solution:
    plan: Integers
    detectability: float
    optimal: bool
    ceiling: float
    states: int


def solve(problem: Problem, state_limit: int, progress: Progress = no_progress) -> Solution:
    """The problem must be feasible."""
    tally = Tally(problem, state_limit, progress)
    tally.spend(1)
    regions = _still_open(tighten(first_regions(problem), tally), tally.target)
    refinements_left = MOST_REFINEMENTS
    while regions and tally.states_left:
        loose = [region for region in regions if _is_loose(region, tally.target)] if regions[0].visits else []
        if chosen := loose[: min(refinements_left, tally.states_left)]:
            refinements_left -= len(chosen)
            tally.spend(len(chosen))
            successors = tighten([part for region in chosen for part in _parts(region, tally)], tally)
        else:
            chosen = [min(regions, key=lambda region: region.visits)]
            successors = _visit(chosen[0], tally)
        regions = _still_open([region for region in regions if region not in chosen] + successors, tally.target)
    ceiling = regions[0].ceiling if regions else tally.detectability
    return Solution(tally.plan, tally.detectability, not regions, ceiling, tally.states)


def _still_open(regions: list[Region], z: float) -> list[Region]:
    return sorted((region for region in regions if region.ceiling > z), key=lambda region: -region.ceiling)


def _visit(region: Region, tally: Tally) -> list[Region]:
    excess = enumerate_region(region, tally, FIRST_PATIENCE * PATIENCE_GROWTH**region.visits)
    return [replace(region.bounded(tally.target, excess), visits=region.visits + 1)] if excess > 0 else []


def _is_loose(region: Region, z: float) -> bool:
    return _is_stale(region, z) or _is_wide(region, z) or region.visits >= VISITS_BEFORE_BRANCHING


def _is_stale(region: Region, z: float) -> bool:
    return z - region.tuned_for > STALE * (region.ceiling - z)


def _is_wide(region: Region, z: float) -> bool:
    return region.sag > WIDE * (region.ceiling - z)


def _parts(region: Region, tally: Tally) -> list[Region]:
    """Regions that hold the same plans between them, and should have tighter bounds once weighted."""
    if _is_stale(region, tally.target):
        return [region]
    if _is_wide(region, tally.target):
        return region.slabs(SPLIT_INTO)
    moves = Moves.of(tally.problem, region, tally.target)
    return region.halves(*moves.weightiest_close_call()) if moves and len(moves.task) else [region]
