"""Trials as they arrive, in flat arrays of about 50 bytes a trial, and their grouping into a snapshot."""

import math
import sys
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalsvc.limits import Limits
from evalsvc.readers.tables.text import place, unreadable
from evalsvc.readers.tables.values import BadValue
from evalsvc.refusal import Refusal
from planner.method.common import Floats
from planner.method.trials import TaskTrials, Trials, configuration_name, split_configuration

KEPT = ""
REPEATED = "duplicate"
IDLE = "no_tokens"
NO_OUTCOME = (127, math.nan)

Price = Callable[[str, Mapping[str, float]], float | None]  # a model and its tokens → dollars, if it has a rate


class Key(NamedTuple):
    configuration: str
    agent: str | None
    submission: str


class TrialCollector:
    def __init__(self, member: str, limits: Limits, price: Price | None = None) -> None:
        self._price = price
        self._member = member
        self._members: list[tuple[int, str]] = [(0, member)]  # where each file's trials start
        self._submission = ""
        self._idle = array("i")
        self._by_rate: dict[int, str] = {}  # the positions of the trials that `price` was asked about, and their models
        self._limits = limits
        self._rows = 0
        self._excluded: Counter[str] = Counter()
        self._tasks: dict[str, int] = {}
        self._configurations: dict[Key, int] = {}
        self._spellings: dict[tuple[str, ...], str] = {}
        self._reasons = {KEPT: 0}
        self._stated: dict[Key, float] = {}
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
        agent: str | None = None,
        tokens: Mapping[str, float] | None = None,
    ) -> int:
        """Returns the trial's position. A trial excluded for a `reason` still counts towards the full score.

        `outcome` is (preference, value): a full score that is not stated averages the values of the lowest preference.
        """
        self._count_row()
        if task not in self._tasks:
            self._check_spelling("task", task)
            self._tasks[task] = len(self._tasks)
            self._limits.check("snapshot_tasks", len(self._tasks), "tasks in a snapshot")
        key = Key(configuration, agent, self._submission)
        if key not in self._configurations:
            self._check_spelling("model", configuration)
            self._check_spelling("agent", agent or "")
            self._configurations[key] = len(self._configurations)
            self._limits.check("snapshot_configurations", len(self._configurations), "configurations in a snapshot")
        if tokens and self._price and not cost and reason == KEPT:
            model = self._by_rate[self.size] = sys.intern(split_configuration(configuration)[0])
            cost = self._price(model, tokens)
        self._task.append(self._tasks[task])
        self._configuration.append(self._configurations[key])
        self._row.append(row or 1)
        self._reason.append(self._reasons.setdefault(reason, len(self._reasons)))
        self._score.append(score or 0.0)
        self._cost.append(cost or 0.0)
        self._preference.append(outcome[0])
        self._outcome.append(outcome[1])
        self._trial.append(0 if trial is None else hash(trial) or 1)  # compared only within one cell
        return len(self._task) - 1

    @property
    def size(self) -> int:
        return len(self._task)

    @property
    def priced(self) -> int:
        """The trials whose cost comes from `price`."""
        return sum(self._cost[position] > 0 for position in self._by_rate)

    def reprice(self, position: int, tokens: Mapping[str, float]) -> None:
        if self._price and position in self._by_rate:
            self._cost[position] = self._price(self._by_rate[position], tokens) or 0.0

    def start(self, member: str, submission: str) -> None:
        """The trials that follow come from this file, which is part of that submission."""
        self._member, self._submission = member, submission
        self._members.append((len(self._task), member))

    def exclude(self, position: int, reason: str) -> None:
        """For a trial that later rows show to be no fresh attempt. It has no part in the full score either."""
        self._reason[position] = self._reasons.setdefault(reason, len(self._reasons))
        self._preference[position], self._outcome[position] = NO_OUTCOME
        self._trial[position] = 0

    def mark_idle(self, position: int) -> None:
        """The trial shows no tokens and no work, so it did not run, unless such a trial of its configuration scores."""
        self._idle.append(position)

    @property
    def has_a_whole_benchmark(self) -> bool:
        """True if one submission holds several configurations."""
        return len({key.submission for key in self._configurations}) < len(self._configurations)

    def leave_out(self, reason: str) -> None:
        """A row that is no trial of this benchmark."""
        self._count_row()
        self._excluded[reason] += 1

    def state_full_score(self, configuration: str, full_score: float, agent: str | None = None) -> None:
        earlier = self._stated.setdefault(Key(configuration, agent, self._submission), full_score)
        if abs(earlier - full_score) > 1e-9:
            problem = f"is {full_score}, but {earlier} in an earlier row of {configuration}"
            raise BadValue("full_score", f"{problem}. It must be the same on each row of a configuration")

    def _check_spelling(self, field: str, name: str) -> None:
        folded = tuple(part.rstrip(".") for part in unicodedata.normalize("NFKC", name).casefold().split("::"))
        if (other := self._spellings.setdefault((field, *folded), name)) != name:
            raise BadValue(field, f"gives {name}, and an earlier row {other}. Spell them alike")

    def _refusal(self, at: np.intp, field: str, problem: str) -> Refusal:
        row, member = self._row[at], next(member for start, member in reversed(self._members) if start <= at)
        return BadValue(field, problem).refusal("invalid_trial", place(member, row), member=member, row=row)

    def _count_row(self) -> None:
        self._rows += 1
        self._limits.check("snapshot_trials", self._rows, "trials in a snapshot")

    def finish(self, still_working: Callable[[], None]) -> tuple[Trials, dict[str, int]]:
        """The trials, and how many rows were excluded for each reason."""
        keep_no_count = {self._configuration[idle] for idle in self._idle if self._score[idle]}
        for idle in self._idle:
            if self._configuration[idle] not in keep_no_count:
                self.exclude(idle, IDLE)
        self._join_shards()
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
        keys = _by_name([key for key, code in self._configurations.items() if code in used])
        names = sorted(keys)
        position = np.zeros(len(self._configurations), np.int64)
        position[[self._configurations[keys[name]] for name in names]] = np.arange(len(names))
        rows_of = _grouped(rows, configuration)
        full_scores = np.array(
            [self._full_score(keys[name], rows_of[self._configurations[keys[name]]]) for name in names]
        )

        rows_of = _grouped(kept, np.asarray(self._task))
        score, cost = np.asarray(self._score), np.asarray(self._cost)
        tasks = []
        for name, code in sorted(self._tasks.items()):
            if (at := rows_of.get(code)) is not None:
                tasks.append(TaskTrials.of(name, position[configuration[at]], score[at], cost[at]))
        return Trials(tuple(names), full_scores, tuple(tasks)), excluded

    def _join_shards(self) -> None:
        """Submissions that state one configuration are parts of it if they share no task, or hold a single one each."""
        namesakes = defaultdict(list)
        for key in self._configurations:
            namesakes[key[:2]].append(key)
        sizes = Counter(key.submission for key in self._configurations)
        configuration, task = np.asarray(self._configuration), np.asarray(self._task)
        for keys in (keys for keys in namesakes.values() if len(keys) > 1):
            codes = [self._configurations[key] for key in keys]
            tasks = [np.unique(task[configuration == code]) for code in codes]
            if max(map(len, tasks)) == 1 or len(np.unique(np.concatenate(tasks))) == sum(map(len, tasks)):
                configuration[np.isin(configuration, codes)] = codes[0]  # in place, as it is a view of the array
            elif len(whole := [key.submission for key in keys if sizes[key.submission] > 1]) > 1:
                problem = f"{whole[0]} and {whole[1]} both hold trials of {keys[0].configuration}"
                raise unreadable("ambiguous_file", self._member, f"{problem}. Keep one, or join them into one table")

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

    def _full_score(self, key: Key, rows: NDArray[np.intp]) -> float:
        if key in self._stated:
            return self._stated[key]
        configuration = key.configuration
        preference = np.asarray(self._preference)[rows]
        if preference.min() == NO_OUTCOME[0]:
            detail = f"{self._member}: no row of {configuration} has a `score_value`, so it has no full score."
            raise Refusal.impossible("invalid_trial", detail, member=self._member, field="score_value")
        if len(lacking := rows[(preference > preference.min()) & (preference != NO_OUTCOME[0])]):
            problem = f"would leave out this row of {configuration}, which lacks the `score_value`, `resolved` or"
            raise self._refusal(lacking.min(), "full_score", f"{problem} `reward` that others have. Fill it in")
        outcomes: Floats = np.asarray(self._outcome)[rows[preference == preference.min()]]
        return math.fsum(outcomes) / len(outcomes)  # exact, so the order of rows leaves no trace


def _by_name(keys: list[Key]) -> dict[str, Key]:
    """Where a model has several agents or submissions, those join the effort. The model stays whole, for hold-outs."""
    agents = defaultdict(set)
    for key in keys:
        agents[split_configuration(key.configuration)[0]].add(key.agent)
    submissions = Counter(key[:2] for key in keys)
    names: dict[str, Key] = {}
    for key in keys:
        model, effort = split_configuration(key.configuration)
        variant = key.submission if submissions[key[:2]] > 1 else key.agent if len(agents[model]) > 1 else None
        if variant:
            effort = variant.replace("::", ":") + ("" if effort == "n/a" else f"/{effort}")
        if names.setdefault(name := configuration_name(model, effort), key) != key:
            raise Refusal.impossible("invalid_trial", f"Two configurations would be named {name}.", field="agent")
    return names


def _grouped(rows: NDArray[np.intp], codes: NDArray[np.int32]) -> dict[int, NDArray[np.intp]]:
    rows = rows[np.argsort(codes[rows], kind="stable")]
    present, starts = np.unique(codes[rows], return_index=True)
    return dict(zip(present.tolist(), np.split(rows, starts[1:]), strict=True))
