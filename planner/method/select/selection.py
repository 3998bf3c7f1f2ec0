"""Chooses a plan's tasks by any of the four methods."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalsvc.contract.notice import Notice
from evalsvc.contract.plan_request import MethodName
from evalsvc.contract.verdict import TestName
from planner.method.common import TOLERANCE, Integers
from planner.method.measure import Measure, MeasuredTask
from planner.method.select.attempts import Attempts
from planner.method.select.bank import BY_ATTEMPT, Request, TaskBank
from planner.method.select.prices import pass_shares
from planner.method.select.scales import measure_of
from planner.method.select.scan import Walk, nothing_fits, prices_for, scan
from planner.method.stages import StageTask, cost_of, stages_of


@dataclass(frozen=True, eq=False)
class Selection:
    """The measure carries its `response` and its `stages`."""

    bank: TaskBank
    request: Request
    measure: Measure
    listed_prices: Mapping[str, float | None]  # of one attempt of each task of the snapshot
    explain: Callable[[], Walk]

    @cached_property
    def walk(self) -> Walk:
        return self.explain()

    @property
    def prices(self) -> dict[str, float | None]:
        return {task.name: self.listed_prices.get(task.name) for task in self.measure.tasks}

    @property
    def default_test(self) -> TestName:
        return default_test(self.request.method)

    @property
    def estimated_cost_usd(self) -> float | None:
        return cost_of({task.name: task.repetitions for task in self.measure.tasks}, self.listed_prices)

    @property
    def share_of_pass(self) -> float:
        return math.fsum(self._shares[task.name] * task.repetitions for task in self.measure.tasks)

    @property
    def stage_shares(self) -> list[float]:
        """The share of a pass that has been spent by the end of each stage."""
        spent = [cost_of(stage.repetitions, self._shares) or 0.0 for stage in self.measure.stages]
        return spent or [self.share_of_pass]

    @cached_property
    def _shares(self) -> dict[str, float]:
        return pass_shares(self.bank.ranking, self.listed_prices)

    @property
    def notices(self) -> list[Notice]:
        return list(_level_notices(self.bank, self.request)) if self.request.method == "targeted" else []


def default_test(method: MethodName) -> TestName:
    return "moderated" if method == "information" else "exact"


def select(bank: TaskBank, request: Request) -> Selection:
    request.check(bank)
    return select_attempts(Attempts(bank, request)) if request.method in BY_ATTEMPT else _by_rank(bank, request)


def _by_rank(bank: TaskBank, request: Request) -> Selection:
    walk = scan(
        bank.ranking,
        bank.cells,
        min_runs=bank.min_runs,
        method=request.method,
        budget_usd=request.budget_usd,
        budget_share=request.budget_share,
        max_tasks=request.max_tasks,
        repetitions=request.repetitions,
        min_headroom=request.min_headroom,
        exclude=request.exclude,
        defects=bank.defects,
        prices_from=bank.prices_from,
    )
    tasks = bank.load_tasks(walk.prices) if request.method == "information" else {}
    measure = bank.curves.attach(measure_of(walk, tasks, bank.full_scores, min_runs=bank.min_runs), request.level)
    prices = prices_for(request.method, bank.ranking, bank.cells, bank.prices_from)
    return Selection(bank, request, measure, prices, lambda: walk)


def select_attempts(offer: Attempts) -> Selection:
    bank, request = offer.bank, offer.request
    if not (bought := offer.buy()):
        raise nothing_fits(offer.walk(np.zeros(len(offer.names), np.int64)).steps, offer.budget, request.repetitions)
    of_stages = [_stage_tasks(offer, attempts) for attempts in bought]
    tasks = tuple(
        MeasuredTask(each.task, each.repetitions, each.weight, offer.scale(offer.curves.places[each.task]))
        for each in of_stages[-1]
    )
    measure = Measure("rank" if offer.targeted else "equal", tasks)
    if request.stages > 1:
        measure = replace(measure, stages=stages_of(of_stages, list(map(offer.precision, bought)), offer.prices))
    measure = bank.curves.attach(measure, request.level, targeted=offer.targeted)
    return Selection(bank, request, measure, offer.prices, lambda: offer.walk(bought[-1]))


def _stage_tasks(offer: Attempts, attempts: Integers) -> tuple[StageTask, ...]:
    counts, weights = attempts.tolist(), offer.weights(attempts).tolist()
    return tuple(StageTask(offer.names[task], counts[task], weights[task]) for task in offer.task_order if counts[task])


def _level_notices(bank: TaskBank, request: Request) -> Iterator[Notice]:
    level, lowest, highest = request.level, bank.curves.lowest_full_score, bank.curves.highest_full_score
    check = "The baseline's predicted full score will show whether the level is right."
    if level > highest + TOLERANCE:
        yield Notice(
            "level_above_published",
            f"The level of {level:.1%} lies above every published score, the best being {highest:.1%}. The plan "
            f"leans on tasks that few or none have solved, and cannot see a loss if your agent fails them too. {check}",
        )
    elif level < lowest - TOLERANCE:
        yield Notice(
            "level_below_published",
            f"The level of {level:.1%} lies below every published score, the lowest being {lowest:.1%}. The plan "
            f"leans on tasks that nearly all have solved, and sees little if your agent solves them too. {check}",
        )
