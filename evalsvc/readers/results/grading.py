"""Whether a table's row counts, given its score, its status and its errors. Results and published trials share it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from evalsvc.readers.results.result import CRASHED_VERIFIER, SCORED_ERRORS, UNKNOWN_ERROR, UNSCORED, error_type
from evalsvc.readers.tables import values
from evalsvc.readers.tables.cells import UNSCORED as UNSCORED_CELL
from evalsvc.readers.tables.column_hints import Sign
from evalsvc.readers.tables.columns import SCORE_FIELDS, VERDICT, Field
from evalsvc.readers.tables.failures import Failure, FailureTally, Severity, failures, judged
from evalsvc.readers.tables.scores import Score, score_of
from evalsvc.readers.tables.table import Row
from evalsvc.readers.tables.text import place
from evalsvc.readers.tables.values import BadValue, printable
from evalsvc.refusal import listing

FIELDS = {"exception_type": Field("raw"), "error": Field("raw"), "status": Field("raw")}
MOST_TRIALS_A_ROW = 1000

# The last two are fields only in a table of published trials.
_SIGNS = {
    "exception_type": Sign.ERROR,
    "error": Sign.ERROR,
    "status": Sign.STATUS,
    "errored": Sign.ERROR,
    "included_in_score": Sign.VALID,
}


@dataclass(slots=True)
class Grade:
    score: Score
    error: str | None = None
    failures: tuple[Failure, ...] = ()
    source: str | None = None  # the field that gave the score
    withheld_score: float | None = None  # of a row that is marked invalid


def grades(row: Row, fields: Mapping[str, Any]) -> list[Grade]:
    """One for each attempt that the row stands for. Raises `BadValue`."""
    if (tally := _tally(fields)) is None:
        return [_grade(row, fields)]
    successes, trials = tally
    passed, failed = (
        _grade(row, {**_signs(fields), "resolved": True}),
        _grade(row, {**_signs(fields), "resolved": False}),
    )
    return [passed] * successes + [failed] * (trials - successes) or [_grade(row, _signs(fields))]


def unread_tally_cost(row: Row) -> tuple[str, str]:
    column = row.layout.column("cost_usd")
    header = printable(column.header if column else "cost_usd", 60)
    detail = f"Beside `successes` of `trials`, `{header}` may be a sum or a mean, so it was not read."
    return "cost_not_read", f"{detail} If it is the cost of one attempt, name it (--column cost_usd=HEADER)."


def _signs(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {field: fields[field] for field in _SIGNS if field in fields}


def _tally(fields: Mapping[str, Any]) -> tuple[int, int] | None:
    if fields.get("successes", UNSCORED_CELL) == UNSCORED_CELL:
        return None
    successes, trials = values.count(fields["successes"], "successes"), values.count(fields.get("trials"), "trials")
    if successes is None or trials is None:
        raise BadValue("trials", "is missing, though `successes` is given")
    if successes > trials:
        raise BadValue("successes", f"is {successes}, above the {trials} `trials`")
    if trials > MOST_TRIALS_A_ROW:
        raise BadValue("trials", f"is {trials}, but one row stands for at most {MOST_TRIALS_A_ROW} attempts")
    return successes, trials


def _grade(row: Row, fields: Mapping[str, Any]) -> Grade:
    found = tuple(_failures(row, fields)) if row.layout.failure_signs or not fields.keys().isdisjoint(_SIGNS) else ()
    if not found:
        score = score_of(fields)
        return Grade(score, _why_unscored(score), source=_source(fields, score))
    worst = max(found, key=lambda failure: failure.severity)
    stated = next((failure for failure in found if failure.severity and _is_the_error(row, failure)), None)
    score = score_of({**fields, "error": True} if worst.severity else fields)
    # Beside an empty score, `resolved` is false only because nothing ran.
    is_stand_in = score.reward_only and row.layout.fields & {"passed", "score"}
    never_ran = worst.severity is Severity.NEVER_RAN or (stated and is_stand_in and _kind(stated) not in SCORED_ERRORS)
    withheld = score.value if worst.severity is Severity.INVALID else None
    if worst.severity is Severity.INVALID or (never_ran and score.value == 0):
        score = Score()
    cause = worst if worst.severity is Severity.INVALID else stated or (worst if score.value is None else None)
    error = _kind(cause) if cause and cause.severity else _why_unscored(score)
    return Grade(score, error, found, _source(fields, score), withheld)


def _failures(row: Row, fields: Mapping[str, Any]) -> Iterator[Failure]:
    for field, sign in _SIGNS.items():
        column = row.layout.column(field)
        if column and field in fields and (failure := judged(column.header, sign, fields[field])):
            yield failure
    yield from failures(row.layout, row.cells)


def _is_the_error(row: Row, failure: Failure) -> bool:
    """Only these columns give a counted result its `error`. Others merely look as if they held errors."""
    columns = (row.layout.column(field) for field in ("exception_type", "error"))
    return any(column and column.header == failure.header for column in columns)


def _kind(failure: Failure) -> str:
    return UNKNOWN_ERROR if failure.text == "error" else error_type(failure.text)


def _why_unscored(score: Score) -> str | None:
    return None if score.value is not None else CRASHED_VERIFIER if score.crashed else UNSCORED


def _source(fields: Mapping[str, Any], score: Score) -> str | None:
    if score.value is None:
        return None
    if score.total or not score.reward_only:
        return "passed" if score.total else "score"
    return next((field for field in SCORE_FIELDS[2:] if field in fields and field != VERDICT), "passed")


class GradeNotes:
    """Says what was made of the rows that were not plainly graded."""

    def __init__(self) -> None:
        self._failures = FailureTally()
        self._sources: Counter[str] = Counter()
        self._unscored = 0
        self._first_unscored = ""

    def add(self, grade: Grade, member: str, row: int | None) -> None:
        if grade.source:
            self._sources[grade.source] += 1
        if grade.error == UNSCORED:
            self._unscored += 1
            self._first_unscored = self._first_unscored or place(member, row)
        for failure in grade.failures:
            self._failures.add(failure, _kind(failure), counts=grade.score.value is not None)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        if self._unscored:
            detail = f"Rows without a score are missing results, not zeros: {self._unscored}"
            yield "scores_missing", f"{detail}, the first in {self._first_unscored}."
        if len(self._sources) > 1:
            sources = listing(f"`{field}` in {count}" for field, count in self._sources.most_common())
            detail = f"The rows' scores come from different columns: {sources}."
            yield "mixed_scores", f"{detail} To use only one, name it with `columns` (--column score=HEADER)."
        for header, counts, kinds in self._failures:
            header, listed = printable(header, 60), listing(f"{kind} ({count})" for kind, count in kinds.most_common())
            if counts:
                detail = f"The column `{header}` reports {listed} in rows whose scores count."
                yield (
                    "failures_counted",
                    f"{detail} If those never ran, empty their scores or select rows with `where`.",
                )
            else:
                detail = f"The column `{header}` reports {listed}, so those rows are errors and not zeros."
                yield "failures_not_counted", f"{detail} If they are the agent's own doing, see `errors_as_zero`."
