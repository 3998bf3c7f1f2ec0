"""Whether any plan meets a request and, if none does, which constraint is in the way."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np

from evalsvc.refusal import Refusal, listing
from planner.method.common import TOLERANCE
from planner.method.search.evidence import REASONS
from planner.method.search.pair import Pair
from planner.method.search.problem import COST, COUNT, Problem
from planner.method.search.request import LEAST_REPETITIONS, SearchRequest
from planner.method.trials import Trials

MICRODOLLARS = 1_000_000


def check_feasible(trials: Trials, request: SearchRequest, *, prices: Mapping[str, float] | None = None) -> None:
    """Raise what `run_search` would, without searching."""
    feasible_pair(trials, request, prices)


def feasible_pair(trials: Trials, request: SearchRequest, prices: Mapping[str, float] | None) -> Pair:
    pair = Pair.of(
        trials,
        request.reference,
        request.contrast,
        headroom=request.headroom,
        require=request.require,
        exclude=request.exclude,
        defects=request.defects,
        prices=prices,
    )
    if refusal := infeasibility(pair, request):
        raise refusal
    return pair


def infeasibility(pair: Pair, request: SearchRequest) -> Refusal | None:
    return _ineligible_required(pair) or _too_few_eligible(pair, request) or _over_budget(Problem.of(pair, request))


def _ineligible_required(pair: Pair) -> Refusal | None:
    barred = {pair.tasks[at]: str(pair.obstacle(at)) for at in np.flatnonzero(pair.required & ~pair.eligible).tolist()}
    if not barred:
        return None
    first, reason = next(iter(barred.items()))
    detail = f"The required task {first} cannot be chosen. {REASONS[reason]} Take {listing(barred)} out of require."
    return Refusal.impossible("infeasible", detail, constraint="require", tasks=list(barred))


def _too_few_eligible(pair: Pair, request: SearchRequest) -> Refusal | None:
    count = int(pair.eligible.sum())
    if count >= request.min_tasks:
        return None
    reasons = Counter(str(pair.obstacle(at)) for at in np.flatnonzero(~pair.eligible).tolist())
    ways_out = {
        f"lower min_tasks to {count}": count,
        "lower headroom": reasons["no_headroom"],
        "exclude fewer tasks": reasons["excluded"],
    }
    causes = ", ".join(f"{reason.replace('_', ' ')}: {tasks}" for reason, tasks in reasons.most_common())
    detail = (
        f"min_tasks is {request.min_tasks}, but the eligible tasks number {count} of {len(pair.tasks)}"
        f"{f' ({causes})' if causes else ''}, so no budget would do. "
        f"You can {' or '.join(way for way, helps in ways_out.items() if helps) or 'choose other configurations'}."
    )
    return Refusal.impossible(
        "infeasible", detail, constraint="min_tasks", eligible_count=count, ineligible=dict(reasons)
    )


def _over_budget(problem: Problem) -> Refusal | None:
    sums = problem.sums(problem.cheapest_plan)
    if problem.admits(sums):
        return None
    least = math.ceil((sums[COST] - TOLERANCE / 2) * MICRODOLLARS) / MICRODOLLARS
    required = int(problem.required.sum())
    causes = [f"require lists {required}"] if required else []
    if sums[COUNT] > required:
        causes.append(f"min_tasks is {problem.min_tasks}")
    detail = (
        f"budget_usd is too small for the tasks that the plan must hold ({' and '.join(causes)}), "
        f"at {LEAST_REPETITIONS} repetitions each. The least budget that would do is ${_dollars(least)}."
    )
    return Refusal.impossible("infeasible", detail, constraint="budget_usd", least_budget_usd=least)


def _dollars(amount: float) -> str:
    return np.format_float_positional(amount, min_digits=2)
