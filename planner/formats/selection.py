"""Read an `al` selection, so that a team keeps the plan that it already runs."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalsvc.limits import Limits
from evalsvc.readers.tables import values
from evalsvc.readers.tables.values import BadValue
from evalsvc.refusal import Refusal, did_you_mean
from planner.formats.exports import al
from planner.method.common import TOLERANCE
from planner.method.measure import LinearScale, Measure, MeasuredTask, equal_measure
from planner.method.trials import configuration_name

CODE = "invalid_selection"
SMALLEST_FACTOR, LARGEST_FACTOR = 1e-12, 1e6  # for weights and scales: their products and squares stay finite

_KEYS = ("schema", "schemaVersion", "snapshot", "selector", "estimatedPublishedSpendUsd", "tasks")
_SELECTOR_KEYS = ("model", "reasoning", "budgetUsd", "iterationsPerTask")
_TASK_KEYS = ("id", "repetitions", "weight", "calibration", "publishedMeanCostUsd")


@dataclass(frozen=True, kw_only=True)
class AlSelection:
    measure: Measure
    prices: Mapping[str, float]  # of one repetition of each task
    configuration: str
    budget_usd: float
    source_url: str
    source_sha256: str
    excluded: tuple[str, ...]


def read_selection(document: object, *, limits: Limits) -> AlSelection:
    """From parsed JSON. A wrong shape is a 400 and a wrong value a 422; both carry the `field`."""
    try:
        return _read(document, limits)
    except BadValue as bad:
        raise bad.refusal(CODE, "Not a valid al selection") from None


def _read(document: object, limits: Limits) -> AlSelection:
    if isinstance(document, dict) and document.get("schema") != al.SCHEMA:
        raise BadValue("selection.schema", f"must be {al.SCHEMA}. Send the file that `al benchmark run` reads")
    top = _object(document, "selection", _KEYS, optional=("manualExclusions",))
    if values.count(top["schemaVersion"], "selection.schemaVersion") not in (1, al.SCHEMA_VERSION):
        raise BadValue("selection.schemaVersion", f"must be 1 or {al.SCHEMA_VERSION}")
    url, sha256 = _source(top["snapshot"], limits)
    selector = _object(top["selector"], "selection.selector", _SELECTOR_KEYS)
    tasks, prices = _tasks(top["tasks"], _repetitions(selector["iterationsPerTask"]), limits)
    budget = _between(selector["budgetUsd"], "selection.selector.budgetUsd", values.SMALLEST_COST, values.LARGEST_COST)
    _check_spend(top["estimatedPublishedSpendUsd"], al.total(prices[t.name] * t.repetitions for t in tasks), budget)
    return AlSelection(
        measure=_measure(tasks),
        prices=prices,
        configuration=_configuration(selector, limits),
        budget_usd=budget,
        source_url=url,
        source_sha256=sha256,
        excluded=_exclusions(top.get("manualExclusions"), prices, limits),
    )


def _source(value: object, limits: Limits) -> tuple[str, str]:
    snapshot = _object(value, "selection.snapshot", ("url", "sha256"))
    url = values.required_name(snapshot["url"], "selection.snapshot.url", limits)
    if not values.WEB_ADDRESS.fullmatch(url):
        raise BadValue("selection.snapshot.url", f"must be the address of the published trials, like {al.SOURCE_URL}")
    sha256 = snapshot["sha256"]
    if not (isinstance(sha256, str) and al.SHA256.fullmatch(sha256)):
        raise BadValue("selection.snapshot.sha256", "must be 64 hexadecimal digits")
    return url, sha256.lower()


def _configuration(selector: dict[str, Any], limits: Limits) -> str:
    model = values.required_name(selector["model"], "selection.selector.model", limits)
    effort = values.required_name(selector["reasoning"], "selection.selector.reasoning", limits)
    if ":" in effort:
        raise BadValue("selection.selector.reasoning", "must be an effort such as `low`, without a colon")
    return values.required_name(configuration_name(model, effort), "selection.selector.model", limits)


def _repetitions(value: object) -> int:
    field = "selection.selector.iterationsPerTask"
    repetitions = values.count(value, field)
    if not repetitions or repetitions > al.MOST_REPETITIONS:
        raise BadValue(field, f"must be from 1 to {al.MOST_REPETITIONS}")
    return repetitions


def _tasks(value: object, repetitions: int, limits: Limits) -> tuple[list[MeasuredTask], dict[str, float]]:
    entries = _list(value, "selection.tasks")
    if not entries:
        raise BadValue("selection.tasks", "is empty. A plan needs at least one task")
    limits.check("plan_repetitions", repetitions, "repetitions of a task", "Select fewer.")
    limits.check("plan_results", len(entries) * repetitions, "results in a run", "Select fewer tasks or repetitions.")
    tasks, prices = [], {}
    for index, entry in enumerate(entries):
        field = f"selection.tasks[{index}]"
        task = _object(entry, field, _TASK_KEYS)
        name = _task_name(task["id"], f"{field}.id", limits)
        if name in prices:
            raise BadValue(f"{field}.id", f"repeats {name}. List each task once")
        if values.count(task["repetitions"], f"{field}.repetitions") != repetitions:
            raise BadValue(f"{field}.repetitions", f"must equal `iterationsPerTask`, which is {repetitions}")
        weight = _between(task["weight"], f"{field}.weight", SMALLEST_FACTOR, 1 + TOLERANCE)
        tasks.append(MeasuredTask(name, repetitions, weight, _scale(task["calibration"], f"{field}.calibration")))
        prices[name] = _between(
            task["publishedMeanCostUsd"], f"{field}.publishedMeanCostUsd", values.SMALLEST_COST, values.LARGEST_COST
        )
    return tasks, prices


def _scale(value: object, field: str) -> LinearScale:
    calibration = _object(value, field, ("intercept", "slope"))
    slope = values.number(calibration["slope"], f"{field}.slope")
    if slope <= 0:
        problem = f"is {slope:g}, so doing better on this task would not raise the score. Select again without it"
        raise BadValue(f"{field}.slope", problem)
    return LinearScale(
        _between(calibration["intercept"], f"{field}.intercept", -LARGEST_FACTOR, LARGEST_FACTOR),
        _between(slope, f"{field}.slope", SMALLEST_FACTOR, LARGEST_FACTOR),
    )


def _measure(tasks: list[MeasuredTask]) -> Measure:
    weight = al.total(task.weight for task in tasks)
    if abs(weight - 1) > TOLERANCE:
        raise BadValue("selection.tasks", f"has weights that sum to {weight:.12g}. They must sum to 1, unrounded")
    if all(task.scale == LinearScale() and math.isclose(task.weight, tasks[0].weight) for task in tasks):
        return equal_measure({task.name: task.repetitions for task in tasks})
    return Measure("calibrated", tuple(tasks))


def _check_spend(value: object, spend: float, budget: float) -> None:
    field = "selection.estimatedPublishedSpendUsd"
    estimate = values.number(value, field)
    if abs(estimate - spend) > TOLERANCE:
        raise BadValue(field, f"is {estimate!r}, but must be the tasks' costs times their repetitions, {spend!r}")
    if estimate - budget > TOLERANCE:
        raise BadValue("selection.selector.budgetUsd", f"is {budget!r}, but must cover the estimate of {estimate!r}")


def _exclusions(value: object, chosen: Mapping[str, float], limits: Limits) -> tuple[str, ...]:
    field = "selection.manualExclusions"
    entries = [] if value is None else _list(value, field)
    limits.check("snapshot_tasks", len(entries), "excluded tasks", "Exclude fewer.")
    names = [_task_name(entry, f"{field}[{index}]", limits) for index, entry in enumerate(entries)]
    for name, uses in Counter(names).items():
        if uses > 1:
            raise BadValue(field, f"repeats {name}. List each task once")
        if name in chosen:
            raise BadValue(field, f"holds {name}, which is also in `tasks`. Remove it from one of them")
    return tuple(names)


def _task_name(value: object, field: str, limits: Limits) -> str:
    name = values.required_name(value, field, limits)
    if not al.TASK_NAME.fullmatch(name):
        raise BadValue(field, f"is {name}, but a task's name is {al.TASK_NAME_RULE}")
    return name


def _between(value: object, field: str, least: float, most: float) -> float:
    number = values.number(value, field)
    if not least <= number <= most:
        raise BadValue(field, f"is {number:g}, but must lie between {least:g} and {most:g}")
    return number


def _object(value: object, field: str, keys: tuple[str, ...], optional: tuple[str, ...] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _misshapen(field, f"must be a JSON object with {', '.join(keys)}.")
    if unknown := sorted(values.printable(str(key), 80) for key in value if key not in keys + optional):
        hint = did_you_mean(unknown[0], keys + optional) or " Remove it."
        raise _misshapen(f"{field}.{unknown[0]}", f"is not a field of a selection.{hint}")
    for key in keys:
        if key not in value:
            raise _misshapen(f"{field}.{key}", "is missing.")
    return value


def _list(value: object, field: str) -> list[object]:
    if not isinstance(value, list):
        raise _misshapen(field, "must be a list.")
    return value


def _misshapen(field: str, problem: str) -> Refusal:
    return Refusal.malformed(CODE, f"Not a valid al selection: `{field}` {problem}", field=field)
