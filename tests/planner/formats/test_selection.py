import json
import operator
from functools import reduce

import pytest

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal
from planner.formats.selection import read_selection
from planner.method.measure import equal_measure

SELECTION = """{
  "schema": "deepswe-benchmark-selection", "schemaVersion": 2,
  "snapshot": {"url": "https://deepswe.datacurve.ai/artifacts/v1.1/trials.json", "sha256": "HASH"},
  "selector": {"model": "gpt-5-6-luna", "reasoning": "low", "budgetUsd": 1, "iterationsPerTask": 2},
  "estimatedPublishedSpendUsd": 0.6, "manualExclusions": ["flaky"],
  "tasks": [
    {"id": "b", "repetitions": 2, "weight": 0.75, "calibration": {"intercept": -0.1, "slope": 0.5},
     "publishedMeanCostUsd": 0.1},
    {"id": "a", "repetitions": 2, "weight": 0.25, "calibration": {"intercept": 0, "slope": 1},
     "publishedMeanCostUsd": 0.2}
  ]
}""".replace("HASH", "AB" * 32)
ABSENT = object()


def changed(path, value):
    document = json.loads(SELECTION)
    parent = reduce(operator.getitem, path[:-1], document)
    if value is ABSENT:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return document


def refusal_of(document, **limits):
    with pytest.raises(Refusal) as refused:
        read_selection(document, limits=Limits(**limits))
    text = json.dumps(refused.value.as_json(), allow_nan=False, ensure_ascii=False).encode()
    assert len(text) < 600
    assert b"\\u0000" not in text
    return refused.value


def paths_in(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield (*path, key)
        yield from paths_in(value[key], (*path, key))


def field_of(path):
    return "selection" + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)


def test_a_selection_is_read_as_it_is():
    selection = read_selection(json.loads(SELECTION), limits=Limits())
    assert selection.measure.scale == "calibrated"
    assert [(task.name, task.repetitions) for task in selection.measure.tasks] == [("b", 2), ("a", 2)]
    assert selection.measure.score({"b": [1, 1], "a": [0, 1]}) == pytest.approx(0.75 * 0.4 + 0.25 * 0.5)
    assert selection.prices == {"b": 0.1, "a": 0.2}
    assert (selection.configuration, selection.budget_usd, selection.excluded) == ("gpt-5-6-luna::low", 1, ("flaky",))
    assert selection.source_sha256 == "ab" * 32


@pytest.mark.parametrize(
    ("weights", "slope", "scale"),
    [((0.3333333333,) * 3, 1, "equal"), ((0.5, 0.25, 0.25), 1, "calibrated"), ((1 / 3,) * 3, 0.9, "calibrated")],
)
def test_equal_weights_and_unit_slopes_are_the_equal_scale(weights, slope, scale):
    common = {"repetitions": 2, "calibration": {"intercept": 0, "slope": slope}, "publishedMeanCostUsd": 0.1}
    tasks = [{"id": name, "weight": weight, **common} for name, weight in zip("abc", weights, strict=True)]
    measure = read_selection(changed(("tasks",), tasks), limits=Limits()).measure
    assert measure.scale == scale
    assert (measure == equal_measure(dict.fromkeys("abc", 2))) == (scale == "equal")


@pytest.mark.parametrize("exclusions", [ABSENT, None, []])
def test_the_first_schema_has_no_exclusions(exclusions):
    document = changed(("manualExclusions",), exclusions) | {"schemaVersion": 1}
    assert read_selection(document, limits=Limits()).excluded == ()


@pytest.mark.parametrize("path", list(paths_in(json.loads(SELECTION))), ids=field_of)
def test_nonsense_in_any_field_is_refused_by_name(path):
    nonsense = [float("nan"), float("inf"), 10**400, 1e300, -1e300, True, "", "a\0", "\ud800", "x" * 999, {}, [[]]]
    if path != ("manualExclusions",):
        nonsense += [None] if isinstance(path[-1], int) else [None, ABSENT]
    for value in nonsense:
        refusal = refusal_of(changed(path, value))
        assert refusal.code == "invalid_selection"
        assert refusal.facts["field"].startswith(field_of(path)), value
        assert refusal.facts["field"] in refusal.detail


@pytest.mark.parametrize(
    ("path", "value", "status", "said"),
    [
        (("schema",), "evalsvc-plan", 422, "deepswe-benchmark-selection"),
        (("schemaVersion",), 3, 422, "1 or 2"),
        (("snapshot", "url"), "javascript:alert(1)", 422, "address"),
        (("selector", "budgetUSD"), 1, 400, "Did you mean budgetUsd?"),
        (("selector", "a\0\ud800" * 99), 1, 400, "not a field"),
        (("selector", "budgetUsd"), 0.59, 422, "cover the estimate of 0.6"),
        (("selector", "iterationsPerTask"), 5, 422, "from 1 to 4"),
        (("selector", "iterationsPerTask"), 1.5, 422, "whole number"),
        (("selector", "reasoning"), "a::b", 422, "colon"),
        (("estimatedPublishedSpendUsd",), 0.3, 422, "times their repetitions"),
        (("manualExclusions",), ["a"], 422, "also in `tasks`"),
        (("manualExclusions",), ["x", "x"], 422, "repeats x"),
        (("tasks",), [], 422, "at least one"),
        (("tasks", 1, "id"), "b", 422, "repeats b"),
        (("tasks", 1, "id"), "Task_1", 422, "a-z"),
        (("tasks", 1, "repetitions"), 3, 422, "which is 2"),
        (("tasks", 1, "weight"), 0.26, 422, "sum to 1.01"),
        (("tasks", 1, "weight"), 0, 422, "between"),
        (("tasks", 1, "weight"), "0.25", 422, "must be a number"),
        (("tasks", 1, "calibration", "slope"), -0.2, 422, "would not raise the score"),
        (("tasks", 1, "publishedMeanCostUsd"), 0, 422, "between"),
    ],
)
def test_a_selection_that_breaks_a_rule_is_told_which(path, value, status, said):
    refusal = refusal_of(changed(path, value))
    assert refusal.status == status
    assert said in refusal.detail


@pytest.mark.parametrize("document", [None, [], SELECTION, 3])
def test_a_selection_is_an_object(document):
    assert refusal_of(document).status == 400


@pytest.mark.parametrize(("limit", "maximum"), [("plan_results", 3), ("plan_repetitions", 1)])
def test_the_limits_of_a_plan_hold(limit, maximum):
    refusal = refusal_of(json.loads(SELECTION), **{limit: maximum})
    assert (refusal.status, refusal.facts["limit"]) == (413, limit)
