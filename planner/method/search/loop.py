"""Branch and bound: split the regions that are too wide for their bound, and enumerate the rest."""

from dataclasses import dataclass, replace

from planner.method.common import Integers, Progress, no_progress
from planner.method.search.bounds import Region, chord_loss, first_regions
from planner.method.search.enumeration import enumerate_region
from planner.method.search.problem import Problem
from planner.method.search.tally import Tally
from planner.method.search.weights import tighten

PROBE_STATES = 1000
SPLIT_INTO = 4
LOSS = 0.25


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
    regions = tighten(first_regions(problem), tally)
    for _ in range(5):
        if not regions:
            break
        regions.sort(key=lambda r: -r.ceiling)
        regions[:1] = _explore(regions[0], tally, PROBE_STATES)
        wide = [r for r in regions if chord_loss(r, tally.target) > LOSS * (r.ceiling - tally.target) * 2 * r.low**0.5][
            : tally.states_left
        ]
        if not wide:
            break
        tally.spend(len(wide))
        regions = [r for r in regions if r not in wide] + tighten([s for r in wide for s in r.slabs(SPLIT_INTO)], tally)
    regions.sort(key=lambda r: -r.ceiling)
    regions = [rest for region in regions for rest in _explore(region, tally, state_limit)]
    ceiling = max((r.ceiling for r in regions), default=0.0)
    optimal = ceiling <= tally.target
    return Solution(tally.plan, tally.detectability, optimal, tally.detectability if optimal else ceiling, tally.states)


def _explore(region: Region, tally: Tally, most_states: int) -> list[Region]:
    excess = enumerate_region(region, tally, most_states)
    return [replace(region, ceiling=region.ceiling_from(tally.target, excess))] if excess > 0 else []
