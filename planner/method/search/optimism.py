"""How much of a plan's detectability is luck. The plan is chosen on the very runs that score it, so some always is."""

from dataclasses import replace

import numpy as np

from planner.method.common import TOLERANCE, Integers, Progress
from planner.method.search.feasibility import infeasibility
from planner.method.search.loop import solve
from planner.method.search.pair import Flags, Pair
from planner.method.search.problem import Problem
from planner.method.search.request import SearchRequest
from planner.method.search.result import ChanceDetectability, ReplicatedDifference

CHANCE_SEED, HALVES_SEED = 0, 1
SHUFFLES_PER_CHECK = 10
RUNS_TO_HALVE = 4


def chance_detectability(
    pair: Pair, request: SearchRequest, detectability: float, progress: Progress
) -> ChanceDetectability | None:
    """None when no shuffle leaves the request feasible.

    Infeasible shuffles are passed over: the real runs were feasible, and a score of 0 would flatter them.
    """
    rng, checks = np.random.default_rng(CHANCE_SEED), request.chance_checks
    found: list[float] = []
    for _ in range(SHUFFLES_PER_CHECK * checks):
        step = part_of(progress, len(found), 1, checks)
        step(0)
        shuffled = replace(pair, score=pair.score[_shuffle_within(pair.cell // 2, rng)])
        if infeasibility(shuffled, request) is None:
            found.append(solve(Problem.of(shuffled, request), request.state_limit, step).detectability)
        if len(found) == checks:
            break
    if not found:
        return None
    median, p95 = np.percentile(found, [50, 95]).tolist()
    as_good = sum(value >= detectability - TOLERANCE for value in found)
    return ChanceDetectability(median, p95, max(found), len(found), as_good)


def replicated_difference(pair: Pair, request: SearchRequest, progress: Progress) -> ReplicatedDifference | None:
    """None when the request is infeasible on half of the runs. Only tasks with 2 runs in every half take part."""
    shuffled = replace(pair, score=pair.score[_shuffle_within(pair.cell, np.random.default_rng(HALVES_SEED))])
    position = np.arange(len(pair.cell)) - np.searchsorted(pair.cell, pair.cell)
    held_out = position < pair.runs.ravel()[pair.cell] // 2
    large_enough = (pair.runs.min(axis=1) >= RUNS_TO_HALVE)[pair.cell // 2]
    planning, measuring = _only(shuffled, large_enough & ~held_out), _only(shuffled, held_out)
    if infeasibility(planning, request) is not None:
        return None
    plan = solve(Problem.of(planning, request), request.state_limit, progress).plan
    chosen = np.flatnonzero(planning.eligible)[plan > 0]
    planned, measured = (float(half.difference[chosen].mean()) for half in (planning, measuring))
    return ReplicatedDifference(planned, measured, len(chosen))


def part_of(progress: Progress, start: int, length: int, total: int) -> Progress:
    """Reports a step's progress as the stretch from `start` to `start + length` of `total`."""
    return lambda share: progress((start + share * length) / total)


def _shuffle_within(groups: Integers, rng: np.random.Generator) -> Integers:
    return np.lexsort((rng.random(len(groups)), groups))


def _only(pair: Pair, runs: Flags) -> Pair:
    return replace(pair, cell=pair.cell[runs], score=pair.score[runs])
