"""The compatibility checks can fail."""

import copy

import pytest

from tests.compatibility import promises
from tests.compatibility.growth import lost_from_answer, lost_from_schema


@pytest.fixture(scope="module")
def schema():
    return promises.schema()


def request(schema):
    return schema["components"]["schemas"]["RankingCreateRequest"]


def answer(schema):
    return schema["components"]["schemas"]["Ranking"]


def listing(schema):
    return schema["paths"]["/api/v1/runs/"]["get"]


BREAKS = [
    lambda s: s["paths"].pop("/api/v1/runs/{id}/void/"),
    lambda s: s["paths"]["/api/v1/runs/"].pop("post"),
    lambda s: request(s)["properties"].pop("seed"),
    lambda s: request(s)["required"].append("seed"),
    lambda s: request(s)["properties"]["draws"].update(minimum=5),
    lambda s: request(s)["properties"]["draws"].update(default=5),
    lambda s: answer(s)["properties"]["tasks"]["items"]["properties"].pop("p05"),
    lambda s: answer(s)["properties"]["draws"].update(type="string"),
    lambda s: answer(s)["properties"]["status"]["enum"].pop(),
    lambda s: answer(s)["required"].remove("draws"),
    lambda s: s["components"]["schemas"]["Task"]["properties"].pop("description"),
    lambda s: listing(s)["parameters"].pop(),
    lambda s: listing(s)["parameters"][0].update(required=True),
]
GROWTH = [
    lambda s: s["paths"].update({"/api/v1/new/": {}}),
    lambda s: request(s)["properties"].update(new={"type": "string"}),
    lambda s: request(s)["properties"]["draws"].update(minimum=0, description="Other words."),
    lambda s: answer(s)["required"].append("new"),
    lambda s: listing(s)["parameters"].insert(0, {"in": "query", "name": "new", "schema": {}}),
]


@pytest.mark.parametrize(("change", "breaks"), [*((c, True) for c in BREAKS), *((c, False) for c in GROWTH)])
def test_a_break_is_found_and_growth_is_not(schema, change, breaks):
    changed = copy.deepcopy(schema)
    change(changed)
    assert bool(list(lost_from_schema(schema, changed))) == breaks


def test_an_answer_may_only_gain_members():
    old = {"a": [{"b": 1}]}
    news = [{"a": [{"b": 1, "c": 2}]}, {"a": [{"b": 2}]}, {"a": [{}]}, {"a": []}]
    assert [len(list(lost_from_answer(old, new))) for new in news] == [0, 1, 1, 1]
