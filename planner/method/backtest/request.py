"""What can be backtested, and which tests go with which method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from evalsvc.contract.plan_request import MethodName
from evalsvc.contract.verdict import TestName
from evalsvc.refusal import Refusal, listing
from planner.method.backtest.folds import models_of
from planner.method.backtest.pairs import HeldOutModels, models_to_hold_out
from planner.method.fit.fits import MIN_CELLS
from planner.method.trials import Trials

Method: TypeAlias = MethodName

METHODS: tuple[Method, ...] = ("random", "correlation", "information", "targeted")
DEFAULT_BUDGET_SHARES = (0.02, 0.03, 0.05, 0.07, 0.10, 0.15, 0.25, 0.50)
STAGED_CAP = 1.0  # passes
MIN_MODELS = 3
MIN_TASKS = 6  # the fewest on which one run can be significant

# The default comes first.
TESTS: dict[Method, tuple[TestName, ...]] = {
    "random": ("exact", "transferred", "observed"),
    "correlation": ("exact", "transferred", "observed"),
    "information": ("moderated", "exact", "observed"),
    "targeted": ("exact", "moderated"),
}


@dataclass(frozen=True)
class Needs:
    """What a test takes from a cell."""

    repetitions: int = 1  # runs for each arm
    spare_runs: int = 0  # runs in neither arm, which stand in for the published ones

    @property
    def for_one_arm(self) -> int:
        return self.repetitions + self.spare_runs

    @property
    def for_both_arms(self) -> int:
        return 2 * self.repetitions + self.spare_runs


NEEDS: dict[TestName, Needs] = {
    "exact": Needs(),
    "moderated": Needs(),
    "transferred": Needs(spare_runs=2),
    "observed": Needs(repetitions=2),
}


def usable_tests(method: Method, min_runs: int) -> list[TestName]:
    """`moderated` has no guarantee, so it is left out where no repeats could show its false positives."""
    tests = [test for test in TESTS[method] if NEEDS[test].for_one_arm <= min_runs]
    return [test for test in tests if test != "moderated" or min_runs > 1]


def check_backtestable(trials: Trials, held_out: HeldOutModels | None = None) -> None:
    """Refuses a snapshot that is too small to hold a model out of, and says what it can still do."""
    models, min_runs = models_of(trials), trials.commonest_cell_size()
    complete = [int((task.cells.runs >= min_runs).sum()) for task in trials.tasks]
    usable = sum(cells > MIN_CELLS for cells in complete)
    if len(models) < MIN_MODELS:
        cause = (
            f"A backtest holds out one model at a time, so it needs {MIN_MODELS} models, "
            f"and this snapshot has {len(models)}: {listing(models)}."
        )
    elif usable < MIN_TASKS:
        cause = (
            f"A backtest needs {MIN_TASKS} tasks that can still be ranked with a model held out, which takes "
            f"{MIN_CELLS + 1} configurations with {min_runs} or more runs each, and this snapshot has {usable}."
        )
    else:
        if held_out:
            models_to_hold_out(trials, held_out)
        return
    uses = ["hand-picked and full-suite plans"]
    if max(complete) >= MIN_CELLS:
        uses.append("a ranking with correlation" + (" and information plans" if min_runs > 1 else " plans"))
    if min_runs > 1 and len(trials.configurations) > 1:
        uses.append("searches")
    detail = (
        f"{cause} It can still be used for {'; '.join(uses)}. Targeted and random plans work on any snapshot. "
        "To backtest, import more trials."
    )
    raise Refusal.impossible("too_small_to_backtest", detail, can_still=uses)


def check_request(methods: Sequence[str], budget_shares: Sequence[float], seed: int) -> None:
    if seed < 0:
        raise Refusal.malformed("invalid_request", "seed must be 0 or more.")
    if not methods or not set(methods) <= set(METHODS):
        raise Refusal.malformed("invalid_request", f"methods must be one or more of {listing(METHODS)}.")
    if not budget_shares or not all(0 < share <= 1 for share in budget_shares):
        detail = "budget_shares must be one or more shares of a pass, above 0 and at most 1: 0.15 is 15%."
        raise Refusal.malformed("invalid_request", detail)
