"""A whole search: the best plan, then the checks on how much of it is luck."""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evalsvc.contract.trials import ChosenTask
from planner.method.common import Progress, no_progress
from planner.method.search.feasibility import feasible_pair
from planner.method.search.loop import solve
from planner.method.search.notices import notices
from planner.method.search.optimism import chance_detectability, part_of, replicated_difference
from planner.method.search.pair import Pair
from planner.method.search.problem import COST, COUNT, DIFFERENCE, Problem, degrees_of_freedom, noise
from planner.method.search.request import SearchRequest
from planner.method.search.result import SearchResult
from planner.method.trials import Trials


def run_search(
    trials: Trials,
    request: SearchRequest,
    *,
    prices: Mapping[str, float] | None = None,
    progress: Progress = no_progress,
) -> SearchResult:
    """`prices` replaces the reference's mean cost of each task that it lists."""
    pair = feasible_pair(trials, request, prices)
    checks = request.chance_checks
    searches = checks + 2 if checks else 1
    result = _search(pair, request, part_of(progress, 0, 1, searches))
    if checks:
        chance = chance_detectability(pair, request, result.detectability, part_of(progress, 1, checks, searches))
        replicated = replicated_difference(pair, request, part_of(progress, checks + 1, 1, searches))
        result = replace(result, chance_detectability=chance, replicated_difference=replicated)
    progress(1.0)
    without_headroom = [pair.tasks[at] for at in np.flatnonzero(pair.required & pair.lacks_headroom)]
    return replace(result, warnings=notices(result, request, without_headroom))


def _search(pair: Pair, request: SearchRequest, progress: Progress) -> SearchResult:
    started = time.perf_counter()
    problem = Problem.of(pair, request)
    solution = solve(problem, request.state_limit, progress)
    sums = problem.sums(solution.plan)
    tasks = tuple(
        ChosenTask(
            pair.tasks[at], repetitions, bool(pair.pooled[at]), float(pair.price[at]), float(pair.difference[at])
        )
        for at, repetitions in zip(np.flatnonzero(pair.eligible), solution.plan.tolist(), strict=True)
        if repetitions
    )
    return SearchResult(
        detectability=solution.detectability,
        difference=float(sums[DIFFERENCE] / sums[COUNT]),
        threshold=float(noise(sums) / sums[COUNT]),
        degrees_of_freedom=float(degrees_of_freedom(sums)),
        cost_usd=float(sums[COST]),
        optimal=solution.optimal,
        ceiling=solution.ceiling,
        gap=0.0 if solution.optimal else 1 - solution.detectability / solution.ceiling,
        states=solution.states,
        seconds=time.perf_counter() - started,
        eligible_count=len(solution.plan),
        chance_detectability=None,
        replicated_difference=None,
        tasks=tasks,
        warnings=(),
    )
