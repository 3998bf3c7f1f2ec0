"""What a plan can be bought from, and what is asked for."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from evalsvc.contract.plan_request import MethodName
from evalsvc.refusal import Refusal, listing
from planner.method.common import Floats
from planner.method.fit.curve_fit import SnapshotCurves
from planner.method.fit.ranking import RankedTask
from planner.method.select.prices import RealPrices
from planner.method.select.scan import check_request
from planner.method.stages import STAGES
from planner.method.trials import Cell, TaskTrials

DEFAULT_MAX_REPETITIONS = 2
BY_ATTEMPT: tuple[MethodName, ...] = ("targeted", "random")


@dataclass(frozen=True, kw_only=True, eq=False)
class TaskBank:
    """A ranked snapshot. `cells` are those of the plan's configuration, and None when it names none."""

    ranking: Sequence[RankedTask]
    min_runs: int
    curves: SnapshotCurves
    full_scores: Floats
    load_tasks: Callable[[Iterable[str]], Mapping[str, TaskTrials]]  # called for `information` alone
    cells: Mapping[str, Cell] | None = None
    defects: Collection[str] = ()
    prices_from: RealPrices | None = None


@dataclass(frozen=True, kw_only=True)
class Request:
    """`level` is the full score that the team expects of its agent. Every method reports its sensitivity there."""

    method: MethodName
    level: float
    budget_usd: float | None = None
    budget_share: float | None = None
    max_tasks: int | None = None
    repetitions: int = 1  # the fewest attempts of a task that is taken
    max_repetitions: int | None = None
    stages: int = 1
    min_headroom: float = 0.0
    exclude: Collection[str] = ()
    seed: int = 0  # of the `random` method's order

    @property
    def has_budget(self) -> bool:
        return self.budget_usd is not None or self.budget_share is not None

    @property
    def most_attempts(self) -> int:
        if not self.has_budget or self.method not in BY_ATTEMPT:
            return self.repetitions
        return self.max_repetitions or max(DEFAULT_MAX_REPETITIONS, self.repetitions)

    def check(self, bank: TaskBank) -> None:
        if fault := self._fault():
            raise Refusal.malformed("invalid_request", fault)
        check_request(bank.ranking, self.max_tasks, self.exclude)

    def _fault(self) -> str | None:
        if self.method not in get_args(MethodName):
            return f"method must be one of {listing(get_args(MethodName))}."
        if not 0 <= self.level <= 1:
            return f"level is a full score from 0 to 1, such as 0.7 for 70%, not {self.level:g}."
        if not self.has_budget and self.max_tasks is None:
            return f"A plan by {self.method} needs `budget_usd`, `budget_share` or `max_tasks`."
        if self.stages not in (1, STAGES):
            return "stages must be 1 or 4."
        if self.method not in BY_ATTEMPT and (self.stages > 1 or self.max_repetitions is not None):
            return f"stages and max_repetitions go with the targeted and random methods, not with {self.method}."
        if self.max_repetitions is not None and not self.has_budget:
            return "max_repetitions needs a budget. With max_tasks alone, give repetitions."
        if self.max_repetitions is not None and self.max_repetitions < self.repetitions:
            return f"max_repetitions must be at least repetitions, which is {self.repetitions}."
        return None
