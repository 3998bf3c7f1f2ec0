"""Trials as they arrive, in flat arrays of about 50 bytes a trial, and their grouping into a snapshot."""

import math
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal
from evalsvc.tables.text import place
from evalsvc.tables.values import BadValue
from planner.method.common import Floats
from planner.method.trials import TaskTrials, Trials

KEPT = ""
REPEATED = "duplicate"
NO_OUTCOME = (127, math.nan)


class Gathering:
    def __init__(self, member: str, limits: Limits) -> None:
        self._member = member
        self._limits = limits
        self._rows = 0
        self._excluded: Counter[str] = Counter()
        self._tasks: dict[str, int] = {}
        self._configurations: dict[str, int] = {}
        self._spellings: dict[tuple[str, ...], str] = {}
        self._reasons = {KEPT: 0}
        self._stated: dict[str, float] = {}
        self._task, self._configuration, self._row = array("i"), array("i"), array("i")
        self._reason, self._preference = array("b"), array("b")
        self._score, self._cost, self._outcome = array("d"), array("d"), array("d")
        self._trial = array("q")

    def add(
        self,
        *,
        row: int | None,
        task: str,
        configuration: str,
        trial: str | None,
        score: float | None,
        cost: float | None,
        outcome: tuple[int, float],
        reason: str = KEPT,
    ) -> None:
        """A trial excluded for a `reason` still counts towards the full score.

        `outcome` is (preference, value): a full score that is not stated averages the values of the lowest preference.
        """
        self._count_row()
        if task not in self._tasks:
            self._check_spelling("task", task)
            self._tasks[task] = len(self._tasks)
            self._limits.check("snapshot_tasks", len(self._tasks), "tasks in a snapshot")
        if configuration not in self._configurations:
            self._check_spelling("model", configuration)
            self._configurations[configuration] = len(self._configurations)
            self._limits.check("snapshot_configurations", len(self._configurations), "configurations in a snapshot")
        self._task.append(self._tasks[task])
        self._configuration.append(self._configurations[configuration])
        self._row.append(row or 1)
        self._reason.append(self._reasons.setdefault(reason, len(self._reasons)))
        self._score.append(score or 0.0)
        self._cost.append(cost or 0.0)
        self._preference.append(outcome[0])
        self._outcome.append(outcome[1])
        self._trial.append(0 if trial is None else hash(trial) or 1)  # compared only within one cell

    def leave_out(self, reason: str) -> None:
        """A row that is no trial of this benchmark."""
        self._count_row()
        self._excluded[reason] += 1

    def state_full_score(self, configuration: str, full_score: float) -> None:
        earlier = self._stated.setdefault(configuration, full_score)
        if abs(earlier - full_score) > 1e-9:
            problem = f"is {full_score}, but {earlier} in an earlier row of {configuration}"
            raise BadValue("full_score", f"{problem}. It must be the same on each row of a configuration")

    def _check_spelling(self, field: str, name: str) -> None:
        folded = tuple(part.rstrip(".") for part in unicodedata.normalize("NFKC", name).casefold().split("::"))
        if (other := self._spellings.setdefault((field, *folded), name)) != name:
            raise BadValue(field, f"gives {name}, and an earlier row {other}. Spell them alike")

    def _refusal(self, at: np.intp, field: str, problem: str) -> Refusal:
        row = self._row[at]
        return BadValue(field, problem).refusal("invalid_trial", place(self._member, row), member=self._member, row=row)

    def _count_row(self) -> None:
        self._rows += 1
        self._limits.check("snapshot_trials", self._rows, "trials in a snapshot")

    def finish(self, still_working: Callable[[], None]) -> tuple[Trials, dict[str, int]]:
        """The trials, and how many rows were excluded for each reason."""
        rows, repeats = self._without_repeats()
        still_working()
        reasons = np.asarray(self._reason)[rows]
        counts = dict(zip(self._reasons, np.bincount(reasons, minlength=len(self._reasons)).tolist(), strict=True))
        excluded = dict(sorted((self._excluded + Counter({**counts, KEPT: 0, REPEATED: repeats})).items()))
        kept = rows[reasons == 0]
        if not len(kept):
            why = ", ".join(f"{count} {reason}" for reason, count in excluded.items())
            detail = f"{self._member}: every row is excluded ({why}). A snapshot needs trials that have a score."
            raise Refusal.impossible("no_trials", detail, member=self._member, excluded=excluded)

        configuration = np.asarray(self._configuration)
        used = set(np.unique(configuration[kept]).tolist())
        names = sorted(name for name, code in self._configurations.items() if code in used)
        position = np.zeros(len(self._configurations), np.int64)
        position[[self._configurations[name] for name in names]] = np.arange(len(names))
        rows_of = _grouped(rows, configuration)
        full_scores = np.array([self._full_score(name, rows_of[self._configurations[name]]) for name in names])

        rows_of = _grouped(kept, np.asarray(self._task))
        score, cost = np.asarray(self._score), np.asarray(self._cost)
        tasks = []
        for name, code in sorted(self._tasks.items()):
            if (at := rows_of.get(code)) is not None:
                tasks.append(TaskTrials.of(name, position[configuration[at]], score[at], cost[at]))
        return Trials(tuple(names), full_scores, tuple(tasks)), excluded

    def _without_repeats(self) -> tuple[NDArray[np.intp], int]:
        identity = [np.asarray(column) for column in (self._trial, self._configuration, self._task)]
        order = np.lexsort(identity)
        same = identity[0][order[1:]] != 0
        for column in identity:
            same &= column[order[1:]] == column[order[:-1]]
        earlier, later = order[:-1][same], order[1:][same]
        differs = np.zeros(len(later), bool)
        for figures in (self._score, self._cost, self._reason, self._outcome):
            column = np.nan_to_num(np.asarray(figures), nan=-1)
            differs |= column[earlier] != column[later]
        if differs.any():
            first = np.argmin(np.where(differs, later, len(order)))
            other = self._row[earlier[first]]
            problem = f"is that of row {other}, with other values. Keep one of the rows, or give each its own `trial`"
            raise self._refusal(later[first], "trial", problem)
        return np.setdiff1d(order, later, assume_unique=True), len(later)

    def _full_score(self, configuration: str, rows: NDArray[np.intp]) -> float:
        if configuration in self._stated:
            return self._stated[configuration]
        preference = np.asarray(self._preference)[rows]
        if preference.min() == NO_OUTCOME[0]:
            detail = f"{self._member}: no row of {configuration} has a `score_value`, so it has no full score."
            raise Refusal.impossible("invalid_trial", detail, member=self._member, field="score_value")
        if len(lacking := rows[(preference > preference.min()) & (preference != NO_OUTCOME[0])]):
            problem = f"would leave out this row of {configuration}, which lacks the `score_value`, `resolved` or"
            raise self._refusal(lacking.min(), "full_score", f"{problem} `reward` that others have. Fill it in")
        outcomes: Floats = np.asarray(self._outcome)[rows[preference == preference.min()]]
        return math.fsum(outcomes) / len(outcomes)  # exact, so the order of rows leaves no trace


def _grouped(rows: NDArray[np.intp], codes: NDArray[np.int32]) -> dict[int, NDArray[np.intp]]:
    rows = rows[np.argsort(codes[rows], kind="stable")]
    present, starts = np.unique(codes[rows], return_index=True)
    return dict(zip(present.tolist(), np.split(rows, starts[1:]), strict=True))
