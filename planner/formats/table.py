"""The rows of any table of published trials."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from evalsvc.limits import Limits
from evalsvc.tables import values
from evalsvc.tables.cells import UNSCORED
from evalsvc.tables.columns import COMMON_FIELDS, SCORE_FIELDS, Field, Schema, fraction_of, score_of
from evalsvc.tables.table import Row
from evalsvc.tables.values import BadValue
from planner.formats import deepswe
from planner.formats.gathering import KEPT, NO_OUTCOME, Gathering
from planner.method.trials import configuration_name, split_configuration

FIELDS = {
    **COMMON_FIELDS,
    "model": Field("text", ("model_name",)),
    "effort": Field("text", ("reasoning_effort", "reasoning")),  # `none` is an effort, not a blank
    "configuration": Field("text"),
    "full_score": Field("score"),
    "score_value": Field("score"),
    **dict.fromkeys(deepswe.FILTERS, Field("text")),
}
OUTCOMES = ("score_value", "resolved", "reward")


def schema(columns: Mapping[str, str] | None) -> Schema:
    return Schema(FIELDS, [("task",), ("score", *SCORE_FIELDS), ("model", "configuration")], columns)


def gather(row: Row, gathering: Gathering, limits: Limits) -> None:
    fields = row.fields()
    task = values.required_name(fields.get("task"), "task", limits)
    configuration = _configuration(fields, limits)
    score = score_of(fields)
    if (full_score := fraction_of(fields.get("full_score"), "full_score")) is not None:
        gathering.state_full_score(configuration, full_score)
    gathering.add(
        row=row.number,
        task=task,
        configuration=configuration,
        trial=values.name(fields.get("trial"), "trial", limits),
        score=score.value,
        cost=values.cost(fields.get("cost_usd"), "cost_usd"),
        outcome=NO_OUTCOME if score.crashed else _outcome(fields, score.value),
        reason="errored" if score.crashed else "unscored" if score.value is None else KEPT,
    )


def _configuration(fields: dict[str, Any], limits: Limits) -> str:
    model = values.name(fields.get("model"), "model", limits)
    effort = values.name(fields.get("effort"), "effort", limits)
    if whole := values.name(fields.get("configuration"), "configuration", limits):
        if "::" in whole:
            named = _named(*split_configuration(whole))
            if named != _named(model or split_configuration(whole)[0], effort or split_configuration(whole)[1]):
                raise BadValue("configuration", "disagrees with `model` and `effort`. Keep one or the other")
            return named
        model = whole  # two configurations of one model are not pooled
    if model is None:
        raise BadValue("model", "is missing")
    return _named(model, effort) if effort else _named(*split_configuration(model))


def _named(model: str, effort: str) -> str:
    """An effort is a keyword, so `High` is `high`."""
    return configuration_name(model, unicodedata.normalize("NFKC", effort).lower().removesuffix("."))


def _outcome(fields: dict[str, Any], score: float | None) -> tuple[int, float]:
    for preference, field in enumerate(OUTCOMES):
        if fields.get(field, UNSCORED) != UNSCORED:
            return preference, fraction_of(fields[field], field) or 0.0
    return NO_OUTCOME if score is None else (len(OUTCOMES), score)
