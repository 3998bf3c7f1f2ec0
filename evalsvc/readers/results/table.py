"""Any table with one result a row."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evalsvc.contract.result import Result
from evalsvc.limits import Limits
from evalsvc.readers.results import attempts, envelope, grading, table_details
from evalsvc.readers.results.freshness import uncounted, with_tokens, without_idle
from evalsvc.readers.results.grading import Grade, GradeNotes
from evalsvc.readers.results.result import CACHED_REPEAT, NO_RESULT, NO_TOKENS, checked_result
from evalsvc.readers.results.table_details import Details
from evalsvc.readers.tables.archives import Member
from evalsvc.readers.tables.cells import Notation
from evalsvc.readers.tables.column_hints import Sign, words
from evalsvc.readers.tables.columns import COMMON_FIELDS, SCORE_FIELDS, SHEET, Column, Field, Layout, Schema
from evalsvc.readers.tables.conditions import Conditions
from evalsvc.readers.tables.retries import CACHED, REPLACED, RETRIED, Retries
from evalsvc.readers.tables.shared_names import Role, SharedNames
from evalsvc.readers.tables.table import Row
from evalsvc.readers.tables.values import printable
from evalsvc.refusal import listing

NAME = "table"
FIELDS = {
    **COMMON_FIELDS,
    **grading.FIELDS,
    **table_details.FIELDS,
    "repetition": Field("count"),
    "checksum": Field("optional_text", ("task_checksum",)),
    "broken": Field("count"),
    "agent": Field("optional_text"),
    "model": Field("optional_text", ("model_name",)),
}

_LIKE_A_COST = re.compile(r"[\w .()$€£-]{0,20}(?:cost|price|spend|usd|\$)[\w ()$€£-]{0,20}", re.IGNORECASE)
_GRADERS_COST = re.compile(
    r"(.*_)?(judge|judging|grader|grading|scorer|verifier|eval|evaluator|user)_(.*_)?(cost|usd)(_usd)?"
)
_REPETITION = re.compile(
    r"(run|seed|rep|repeat|replicate|epoch|sample|rollout)(_(n|no|num|number|idx|index))?|sample_id"
)

Note = tuple[str, str]


def schema(
    columns: Mapping[str, str] | None,
    where: Mapping[str, str] | None = None,
    metrics: Mapping[str, str] | None = None,
    scale: str | None = None,
) -> Schema:
    # A table of errors alone has no score. It is read only on request, since it may be a table with an unknown one.
    errors = ("error",) if "error" in (columns or {}) else ()
    needs = [("task",), ("score", *SCORE_FIELDS, "successes", *errors)]
    return Schema(FIELDS, needs, columns, where=where, metrics=metrics, scale=scale, keyed_by=("task",))


class Table:
    """The results of one file or sheet."""

    def __init__(self, member: Member, schema: Schema, limits: Limits, *, pooled: bool = False) -> None:
        """`pooled` lets the rows come from several agents and models."""
        self.name = member.name
        self.results: list[Result] = []
        self.conditions: dict[str, str] = {}  # those that are the same in every row
        self.beside_the_rows: set[str] = set()  # those of them that only the JSON around the rows states
        self.numbers_its_rows = False  # A column tells its repetitions or tries apart.
        self._sheet = member.sheet
        self._schema = schema
        self._limits = limits
        self._conditions = Conditions(schema.where, () if pooled else ("agent", "model"))
        self._pooled = pooled
        self._namesakes = SharedNames(schema)
        self._retries = Retries(schema.where)
        self._grade_notes = GradeNotes()
        self._notes: list[Note] = []
        self._details = Details(member.name, schema)

    def add(self, row: Row) -> int:
        """Returns how many results the row gave. Raises `BadValue`."""
        fields = row.fields()
        if not self.results:
            self._notes += unread_cost(row.layout)
            self.numbers_its_rows = _numbers_its_rows(row.layout)
        at, details = len(self.results), self._details
        metrics = details.tokens(row, fields, at, str(fields.get("model")))
        if metrics or self._schema.has_metrics or not fields.keys().isdisjoint(table_details.FIELDS.keys()):
            metrics |= details.metrics(row, fields)
            time, url = details.finished_at(row, fields, at), details.url(row, fields)
            fields |= {"metrics": metrics, "finished_at": time, "url": url}
        grades = grading.grades(row, fields)
        if len(grades) > 1:
            fields = self._of_each_attempt(row, fields)
        for grade in grades:
            result = self._result(fields, grade)
            self._grade_notes.add(grade, self.name, row.number)
            if result.score is not None and row.layout.repeat_signs:
                trial = result.trial or result.repetition
                self._retries.add(len(self.results), row.layout, row.cells, result.task, trial, result.score)
            self.results.append(result)
        group = (result.task, result.agent, result.model) if self._pooled else result.task
        self._conditions.add(row.layout, row.cells, group)
        self._namesakes.add(row.layout, row.cells, group)
        return len(grades)

    def _of_each_attempt(self, row: Row, fields: dict[str, Any]) -> dict[str, Any]:
        """A row of several attempts names none of them, and its figures may be their sum or their mean."""
        if "cost_usd" in fields and "cost_usd" not in self._schema.chosen and not self.results:
            self._notes.append(grading.unread_tally_cost(row))
        kept = {"task", "checksum", "agent", "model", "finished_at", "url", *self._schema.chosen} - {"trial"}
        return {field: value for field, value in fields.items() if field in kept}

    def _result(self, fields: Mapping[str, Any], grade: Grade) -> Result:
        score = grade.score
        outcome = {"score": score.value, "passed": score.passed, "total": score.total, "reward_only": score.reward_only}
        return checked_result(
            {**fields, **outcome, "error": grade.error, "withheld_score": grade.withheld_score}, self._limits
        )

    def finish(self) -> list[Note]:
        """Settles `results`, and returns the notes. Refuses rows that are not fresh attempts at one thing."""
        self._namesakes.check(Role.SCOPE, Role.ITEM)
        notes = [*self._notes, *self._conditions.check(), *self._grade_notes]
        self._namesakes.check(Role.CONTENT)
        self.conditions = self._conditions.constants() | ({SHEET: self._sheet} if self._sheet else {})
        for at, counts in self._details.revised_tokens():
            self.results[at] = with_tokens(self.results[at], counts.metrics())
        for at, time in self._details.late_times():
            self.results[at] = replace(self.results[at], finished_at=time)
        return [*notes, *self._without_repeats(), *self._without_idle(), *self._details.notes()]

    def tasks(self) -> Iterator[tuple[str, str, int | None]]:
        """Each with this table's name, and a hash of its text where a column holds that."""
        names = dict.fromkeys(result.task for result in self.results)
        return ((task, self.name, self._namesakes.content_of(task)) for task in names)

    def complete(self, stated: Mapping[str, Any]) -> list[Note]:
        """After `finish`, adds what the JSON document around the rows says of them."""
        if not self._pooled:
            self.beside_the_rows = envelope.conditions(stated).keys() - self.conditions.keys()
            self.conditions = envelope.conditions(stated) | self.conditions
        if time := envelope.finished_at(stated, self._schema.dates):
            self.results = [replace(result, finished_at=result.finished_at or time) for result in self.results]
        present = {result.task for result in self.results}
        absent = list(dict.fromkeys(envelope.absent_tasks(stated, present, self._limits.name_length)))
        self.results += [Result(task, error=NO_RESULT) for task in absent]
        return [("results_absent", f"Listed in the files, but without a result: {listing(absent)}.")] if absent else []

    def _without_repeats(self) -> Iterator[Note]:
        left_out = self._retries.left_out()
        cached = [at for at, reason in left_out.items() if reason == CACHED]
        for at in cached:
            self.results[at] = uncounted(self.results[at], CACHED_REPEAT)
        for at in self._retries.cached() - left_out.keys():
            self.results[at] = replace(self.results[at], cached=True)
        earlier = [at for at, reason in left_out.items() if reason == REPLACED]
        for number, at in enumerate(earlier, 1):
            self.results[at] = attempts.replaced(self.results[at], number)
        yield from attempts.retried_note(self.results[at].task for at in earlier)
        self.results = [result for at, result in enumerate(self.results) if left_out.get(at) != RETRIED]
        if cached:
            yield "cached_repeats", f"Rows that replay another attempt from a cache do not count: {len(cached)}."
        if retried := len(left_out) - len(cached) - len(earlier):
            yield "retries_dropped", f"Rows that `where` ruled out as another try at the same trial: {retried}."

    def _without_idle(self) -> Iterator[Note]:
        self.results = without_idle(self.results)
        if idle := sum(result.error == NO_TOKENS for result in self.results):
            yield "no_tokens", f"Rows with no tokens, time, steps or answer did not run, and are errors: {idle}."


def check_together(tables: Sequence[Table], schema: Schema) -> list[Note]:
    """Refuses files or sheets that each hold one condition, but not the same one."""
    conditions = Conditions(schema.where, ("condition",), " Or submit each file by itself.")
    for table in tables if len(tables) > 1 else ():
        conditions.beside_the_rows |= table.beside_the_rows
        headers, values = list(table.conditions), list(table.conditions.values())
        layout = Layout(headers, [Column("condition", name, at, "text") for at, name in enumerate(headers)], Notation())
        for task in dict.fromkeys(result.task for result in table.results):
            conditions.add(layout, values, task)
    notes = conditions.check()
    attempts.refuse_namesakes((task for table in tables if len(tables) > 1 for task in table.tasks()), schema.where)
    return notes


def _numbers_its_rows(layout: Layout) -> bool:
    counts_tries = any(sign is not Sign.CACHED for _, _, sign in layout.repeat_signs)
    numbers = (_REPETITION.fullmatch(words(header.rpartition(".")[2])) for _, header, _ in layout.others)
    return counts_tries or "successes" in layout.fields or any(numbers)


def unread_cost(layout: Layout) -> list[Note]:
    """A note for a table that has no cost column but seems to hold costs, or whose cost may include a grader's."""
    graders = next((header for _, header, _ in layout.others if _GRADERS_COST.fullmatch(words(header))), None)
    if graders and (cost := layout.column("cost_usd")) and "agent" not in words(cost.header):
        detail = f"`{printable(cost.header, 60)}` was read as the agent's own cost."
        return [("cost_unclear", f"{detail} If it includes `{printable(graders, 60)}`, add a column `agent_cost`.")]
    header = next(filter(_LIKE_A_COST.fullmatch, (header for _, header, _ in layout.others)), None)
    if header is None or "cost_usd" in layout.fields:
        return []
    detail = f"The column `{printable(header)}` was not read. If it holds each attempt's cost in US dollars, name it"
    return [("cost_not_read", f"{detail} with `columns` (--column cost_usd=HEADER).")]
