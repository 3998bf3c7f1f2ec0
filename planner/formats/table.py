"""The rows of any table of published trials."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from evalsvc.limits import Limits
from evalsvc.readers.results import grading, result
from evalsvc.readers.results.freshness import is_scripted, reports_no_tokens
from evalsvc.readers.results.grading import GradeNotes
from evalsvc.readers.results.table import unread_cost
from evalsvc.readers.results.table_details import TOKEN_FIELDS, Details
from evalsvc.readers.tables import values
from evalsvc.readers.tables.cells import UNSCORED
from evalsvc.readers.tables.columns import COMMON_FIELDS, SCORE_FIELDS, Field, Schema
from evalsvc.readers.tables.conditions import Conditions
from evalsvc.readers.tables.retries import REPLACED, RETRIED, Retries
from evalsvc.readers.tables.scores import fraction_of
from evalsvc.readers.tables.shared_names import Role, SharedNames
from evalsvc.readers.tables.table import Row
from evalsvc.readers.tables.values import BadValue
from planner.formats import deepswe
from planner.formats.gathering import KEPT, NO_OUTCOME, TrialCollector
from planner.method.trials import configuration_name, split_configuration

FIELDS = {
    **COMMON_FIELDS,
    **grading.FIELDS,
    **TOKEN_FIELDS,
    "model": Field("text", ("model_name",)),
    "effort": Field("text", ("reasoning_effort", "reasoning")),  # `none` is an effort, not a blank
    "agent": Field("optional_text", ("agent_name",)),
    "configuration": Field("text"),
    "repetition": Field("raw"),
    "full_score": Field("score"),
    "score_value": Field("score"),
    **dict.fromkeys(deepswe.FILTERS, Field("optional_text")),
}
OUTCOMES = ("score_value", "resolved", "reward")


def schema(
    columns: Mapping[str, str] | None, where: Mapping[str, str] | None = None, scale: str | None = None
) -> Schema:
    needs = [("task",), ("score", *SCORE_FIELDS, "successes"), ("model", "configuration", "agent")]
    return Schema(FIELDS, needs, columns, where=where, scale=scale, keyed_by=("model", "task"))


class TrialTable:
    """Adds the rows of one file or sheet to a gathering."""

    def __init__(self, member: str, schema: Schema, gathering: TrialCollector, limits: Limits) -> None:
        self._member = member
        self._schema = schema
        self._gathering = gathering
        self._limits = limits
        as_agents = " To import each as a configuration of its own, name the column (--column agent=HEADER)."
        self._conditions = Conditions(schema.where, other_way_out=as_agents)
        self._namesakes = SharedNames(schema)
        self._retries = Retries(schema.where)
        self._grade_notes = GradeNotes()
        self._details = Details(member, schema)
        self._notes: list[tuple[str, str]] | None = None

    def add(self, row: Row) -> None:
        """Raises `BadValue`."""
        fields, limits = row.fields(), self._limits
        task = values.required_name(fields.get("task"), "task", limits)
        configuration, agent = _configuration(fields, limits)
        if (full_score := fraction_of(fields.get("full_score"), "full_score")) is not None:
            self._gathering.state_full_score(configuration, full_score, agent)
        trial = values.name(fields.get("trial"), "trial", limits)
        cost = values.cost(fields.get("cost_usd"), "cost_usd")
        tokens: dict[str, float] | None = self._details.tokens(
            row, fields, self._gathering.size, (configuration, agent)
        )
        grades = grading.grades(row, fields)
        is_tally = "successes" in fields
        if self._notes is None:
            self._notes = unread_cost(row.layout)
            if is_tally and cost and "cost_usd" not in self._schema.chosen:
                self._notes.append(grading.unread_tally_cost(row))
        if is_tally:  # the row names none of its attempts, and its figures may be their sum or their mean
            trial, tokens, cost = None, None, cost if "cost_usd" in self._schema.chosen else None
        cell, names = (task, configuration, agent), (agent, split_configuration(configuration)[0])
        for grade in grades:
            score = grade.score.value
            is_error = score is None and grade.error != result.UNSCORED
            position = self._gathering.add(
                row=row.number,
                task=task,
                configuration=configuration,
                agent=agent,
                trial=trial,
                score=score,
                cost=cost,
                tokens=tokens,
                outcome=NO_OUTCOME if is_error else _outcome({} if is_tally else fields, score),
                reason="errored" if is_error else "unscored" if score is None else KEPT,
            )
            if score is not None and not cost and reports_no_tokens(tokens) and not any(map(is_scripted, names)):
                self._gathering.mark_idle(position)
            if score is not None and row.layout.repeat_signs:
                identity = trial or (str(fields["repetition"]) if "repetition" in fields else None)
                self._retries.add(position, row.layout, row.cells, cell, identity, score)
            self._grade_notes.add(grade, self._member, row.number)
        self._conditions.add(row.layout, row.cells, cell)
        self._namesakes.add(row.layout, row.cells, cell)

    def finish(self) -> list[tuple[str, str]]:
        self._namesakes.check(Role.SCOPE, Role.ITEM)
        notes = [*(self._notes or ()), *self._conditions.check(), *self._grade_notes, *self._details.notes()]
        self._namesakes.check(Role.CONTENT)
        for position, counts in self._details.revised_tokens():
            self._gathering.reprice(position, counts.metrics())
        for position, reason in self._retries.left_out().items():
            self._gathering.exclude(position, RETRIED if reason == REPLACED else reason)
        # A snapshot's `excluded` already counts the rows without a score.
        return [note for note in notes if note[0] != "scores_missing"]


def _configuration(fields: dict[str, Any], limits: Limits) -> tuple[str, str | None]:
    """Its name, and its agent. An agent with no model beside it is the model."""
    model = values.name(fields.get("model"), "model", limits)
    effort = values.name(fields.get("effort"), "effort", limits)
    agent = values.name(fields.get("agent"), "agent", limits)
    if whole := values.name(fields.get("configuration"), "configuration", limits):
        if "::" in whole:
            named = named_configuration(*split_configuration(whole))
            parts = model or split_configuration(whole)[0], effort or split_configuration(whole)[1]
            if named != named_configuration(*parts):
                raise BadValue("configuration", "disagrees with `model` and `effort`. Keep one or the other")
            return named, agent
        model = whole  # two configurations of one model are not pooled
    if model is None:
        if agent is None:
            raise BadValue("model", "is missing")
        model, agent = agent, None
    return named_configuration(model, effort), agent


def named_configuration(model: str, effort: str | None) -> str:
    """An effort is a keyword, so `High` is `high`. Without one, the model's name may hold it."""
    if not effort:
        model, effort = split_configuration(model)
    return configuration_name(model, unicodedata.normalize("NFKC", effort).lower().removesuffix("."))


def _outcome(fields: dict[str, Any], score: float | None) -> tuple[int, float]:
    for preference, field in enumerate(OUTCOMES):
        if fields.get(field, UNSCORED) != UNSCORED:
            return preference, fraction_of(fields[field], field) or 0.0
    return NO_OUTCOME if score is None else (len(OUTCOMES), score)
