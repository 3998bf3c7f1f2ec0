"""Checks the rows that were read against the count or score that their file states for itself."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from statistics import fmean, median
from typing import Any

from evalsvc.readers.tables.column_hints import words
from evalsvc.readers.tables.columns import SCORE_FIELDS, Layout
from evalsvc.readers.tables.scores import score_of
from evalsvc.readers.tables.text import place
from evalsvc.readers.tables.values import BadValue, printable
from evalsvc.refusal import Refusal

SUMMARY = re.compile(r"(?:grand )?(?:total[es]?|sum|summe|gesamt|overall|average|avg|mean|median):?", re.IGNORECASE)
MOST_DISTINCT_CELLS = 100_000  # beyond these, a column's total goes unchecked

_THINGS = "results|rows|tasks|instances|samples|examples|problems|cases"
_COUNT = re.compile(rf"n|count|total|(?:n|num|total)_(?:{_THINGS})|(?:n|total)_trials|(?:result|row|task)_count")
_DATA_SET_SIZE = re.compile(r"total(?:_tasks)?|(?:n|num|total)_(?:instances|samples|examples|problems|cases)")
_SCORE = re.compile(
    r"(?:(?:mean|avg|average|overall)_)?(?:score|reward|accuracy|(?:pass|resolved?|resolution|success|solve)_rate)"
)
_SOLVED = re.compile(r"(?:(?:n|num|total)_)?(?:passed|resolved|solved|correct)(?:_(?:count|tasks|instances))?")
_STATISTIC = re.compile(
    r"precision|recall|f_1(?:_score)?|pass(?:_at)?_\d+|std(?:_?(?:dev|err))?|variance|(?:schema_)?version"
)
_SECTIONS = ("summary", "stats", "metrics", "totals")


def is_figure(key: str) -> bool:
    """True for a name such as `accuracy` or `n_tasks`, which is that of a whole run's figure."""
    name = words(key)
    return any(pattern.fullmatch(name) for pattern in (_COUNT, _SCORE, _STATISTIC, SUMMARY))


def _is_number(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < 1e15  # type: ignore[arg-type]


def _rounds_to(stated: float, found: Iterable[float]) -> bool:
    """Whether `stated` is one of the figures, to as many digits as it shows. Some tools cut off instead of rounding."""
    written = Decimal(repr(stated)).normalize().as_tuple()
    decimals = -int(written.exponent)
    unit = 10.0**-decimals if decimals > 0 else 1 if stated > 1 else 0.01
    above = unit if len(written.digits) > 1 and decimals > 0 else unit / 2
    return any(-unit / 2 - 1e-9 <= figure - stated <= above + 1e-9 for figure in found)


def _mismatch(member: str, row: int | None, problem: str, stated: float, read: float) -> Refusal:
    detail = f"{place(member, row)}: {problem}."
    return Refusal.impossible("summary_mismatch", detail, member=member, row=row, stated=stated, read=read)


class ColumnTotals:
    """The score column of a table, to tell a row of totals from a task that is called `Median`."""

    def __init__(self, layout: Layout) -> None:
        self._column = next(filter(None, map(layout.column, SCORE_FIELDS)), None)
        self._total = layout.column("total")
        self._notation = layout.notation
        self._cells: Counter[str] = Counter()

    def add(self, row: Sequence[str]) -> None:
        if self._column and len(self._cells) <= MOST_DISTINCT_CELLS:
            self._cells[row[self._column.index][:100]] += 1

    def check(self, member: str, number: int, row: Sequence[str]) -> None:
        if not self._column or len(self._cells) > MOST_DISTINCT_CELLS:
            return
        stated = self._number(row[self._column.index])
        above = [
            value for cell, n in self._cells.items() if (value := self._number(cell)) is not None for _ in range(n)
        ]
        if stated is None or not above:
            return
        graded = [value for value in above if value >= 0] or above  # a reward of −1 is a crash
        figures = [math.fsum(above), math.fsum(graded), fmean(above), fmean(graded), median(graded)]
        figures.append(math.fsum(graded) / self._cells.total())
        if not _rounds_to(stated, [*figures, *(100 * figure for figure in figures[2:])]):
            problem = (
                f"this row of totals gives {stated:g} under `{printable(self._column.header)}`, but the rows above it"
                f" have a sum of {figures[1]:g} and a mean of {figures[3]:.4g}. If rows are missing, send them."
                " Otherwise remove this row or, if it is a task, move it up"
            )
            raise _mismatch(member, number, problem, stated, figures[3])

    def _number(self, cell: str) -> float | None:
        with suppress(BadValue):
            is_count = self._column and self._column.kind == "count"
            value = self._notation.count(cell, "") if is_count else self._notation.score(cell, "")
            if self._column and self._column.kind == "percentage" and "%" in cell and _is_number(value):
                return round(100 * float(value), 9)  # type: ignore[arg-type]
            if isinstance(value, bool) or _is_number(value):
                return float(value)  # type: ignore[arg-type]
        return None


class RowTotals:
    """Every count and score that the object around a list of rows might state for them."""

    def __init__(self) -> None:
        self._rows = 0
        self._tasks: set[object] = set()
        self._scores: dict[object, list[float]] = defaultdict(list)
        self._tests = [0, 0]

    def add(self, fields: Mapping[str, Any]) -> None:
        self._rows += 1
        self._tasks.add(task := str(fields.get("task")))
        score = score_of(fields)
        if score.value is not None:
            self._scores[task].append(score.value)
            self._tests = [self._tests[0] + (score.passed or 0), self._tests[1] + (score.total or 0)]

    def check(self, member: str, envelope: Mapping[str, Any], under: str, *, scores_too: bool) -> list[tuple[str, str]]:
        """Refuses a mismatch. Returns a note for each count that may be the size of the whole data set."""
        notes = []
        sections = [envelope, *(envelope[key] for key in _SECTIONS if isinstance(envelope.get(key), dict))]
        way_out = f"Send the whole file, or read the rows alone with `columns` (--column rows={printable(under)})"
        scores = [score for of_task in self._scores.values() for score in of_task]
        for key, stated in (item for section in sections for item in section.items() if _is_number(item[1])):
            counts = (self._rows, len(self._tasks), len(scores), self._tests[1] or self._rows)
            is_count = _COUNT.fullmatch(words(key)) and not stated % 1  # a `total` of 1.25 is dollars or seconds
            if is_count and stated not in counts and stated * len(self._tasks) != self._rows:
                problem = f"`{printable(key)}` says {stated:g}, but the file has {self._rows} rows"
                if stated < len(self._tasks) or not _DATA_SET_SIZE.fullmatch(words(key)):
                    raise _mismatch(member, None, f"{problem}. {way_out}", stated, self._rows)
                advice = "Unless that is the size of the whole data set, rows are missing."
                notes.append(("trials_missing", f"{member}: {problem}. {advice}"))
            is_solved = scores_too and _SOLVED.fullmatch(words(key)) and not stated % 1 and set(scores) <= {0, 1}
            if is_solved and stated not in self._solved_in_use(scores):
                problem = f"`{printable(key)}` says {stated:g}, but {scores.count(1)} of its rows pass. {way_out}"
                raise _mismatch(member, None, problem, stated, scores.count(1))
            is_score = scores_too and scores and _SCORE.fullmatch(words(key))
            if is_score and not _rounds_to(stated, self._scores_in_use(scores)):
                problem = f"`{printable(key)}` says {stated:g}, but its rows' mean score is {fmean(scores):.4g}"
                raise _mismatch(member, None, f"{problem}. {way_out}", stated, fmean(scores))
        return notes

    def _solved_in_use(self, scores: list[float]) -> list[int]:
        """Attempts, tests, or tasks that were solved once or always."""
        by_task = self._scores.values()
        return [scores.count(1), self._tests[0], sum(map(any, by_task)), sum(map(all, by_task))]

    def _scores_in_use(self, scores: list[float]) -> list[float]:
        """Harnesses differ on unscored rows, partial credit, repetitions and percentages."""
        sums = math.fsum(scores), scores.count(1.0)
        shares = [total / count for total in sums for count in (len(scores), self._rows)]
        shares += [fmean(map(fmean, self._scores.values())), self._tests[0] / (self._tests[1] or 1)]
        return [*shares, *(100 * share for share in shares), sums[0]]
