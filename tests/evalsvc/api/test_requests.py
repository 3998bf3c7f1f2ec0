"""What every route shares."""

import pytest
from django.db import OperationalError
from django.test import Client

from runs import submitting
from tests.api import checked


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b'{"name": "p", "tasks": [', "not valid JSON"),
        (b"\xff\xfe\xfd", "not valid JSON"),
        (b"null", "JSON object"),
        (b"[]", "dictionary"),
        (b"", "`name`"),
        (b'{"name": "p", "margin": NaN}', "`margin`"),
        (b'{"name": "p", "budget_usd": 1e999}', "`budget_usd`"),
        (b'{"name": "p", "budget_usd": true}', "`budget_usd`"),
        (b'{"name": "a\\u0000b"}', "`name`"),
        (b'{"name": "a\\nb"}', "`name`"),
        (b'{"name": "\\ud800"}', "`name`"),
        (b'{"name": "p", "\\ud800": 1}', "Unknown field"),
        (b'{"name": "p", "max_tasks": 1' + b"0" * 5000 + b"}", "not valid JSON"),
    ],
)
def test_a_malformed_body_is_a_400_that_names_the_cause(api, body, named):
    assert named in checked(api.send("POST", "plans/", body), 400)["detail"]


@pytest.mark.parametrize("metadata", [{"a": float("inf")}, {"a\0": 1}, {"a": ["\ud800"]}, [1]])
def test_metadata_that_a_database_cannot_hold_is_refused(api, metadata):
    refusal = api.post("runs/", 400, plan=api.picked_plan()["id"], harness="ci", results=[], metadata=metadata)
    assert "`metadata`" in refusal["detail"]


def test_a_misspelt_filter_is_refused_rather_than_ignored(api):
    assert "Did you mean plan" in api.get("runs/", 400, plans="x")["detail"]


def test_every_failure_under_the_api_is_a_problem(api):
    assert api.get("plans", 404)["code"] == api.get("plans/nonsense/", 404)["code"] == "not_found"
    assert checked(api.client.post("/api/v1/plans/", "x", content_type="text/plain"), 415)
    assert checked(api.send("POST", "plans/", HTTP_TRANSFER_ENCODING="chunked"), 411)
    anonymous = Client().get("/api/v1/plans/")
    assert (checked(anonymous, 401)["code"], anonymous["WWW-Authenticate"]) == ("unauthenticated", "Bearer")


@pytest.mark.parametrize(("error", "status"), [(OperationalError("gone"), 503), (KeyError("private"), 500)])
def test_a_fault_in_the_middle_of_an_act_stores_nothing_and_reveals_nothing(api, monkeypatch, error, status):
    def fail(*_):
        raise error

    monkeypatch.setattr(submitting, "_record", fail)
    refusal = api.post("runs/", status, plan=api.picked_plan()["id"], harness="ci", results=[])
    assert "private" not in refusal["detail"]
    assert not api.list("runs/")


def test_pages_run_newest_first_and_are_not_shifted_by_new_objects(api):
    names = [api.post("harnesses/", name=f"h{n}")["name"] for n in range(5)]
    page, seen = api.get("harnesses/", page_size=2), []
    api.post("harnesses/", name="later")
    while True:
        seen += [harness["name"] for harness in page["results"]]
        if not page["next"]:
            break
        page = api.client.get(page["next"]).json()
    assert seen == names[::-1]


@pytest.mark.parametrize("route", ["plans/", "runs/", "baselines/", "comparisons/", "events/"])
def test_a_longer_list_takes_no_more_queries(api, django_assert_max_num_queries, route):
    for _ in range(6):
        plan = api.picked_plan()
        api.baseline(api.run(plan, 0.5))
        api.compare(api.run(plan, 0.6))
    with django_assert_max_num_queries(5 if route == "comparisons/" else 4):  # one more finds the families
        assert len(api.list(route)) >= 6


def test_the_schema_and_its_page_are_public_and_load_nothing_from_elsewhere(db):
    assert Client().get("/api/v1/schema/", headers={"Accept": "application/json"}).json()["openapi"].startswith("3.1")
    page = Client().get("/api/v1/docs/")
    assert page.status_code == 200
    assert b"//" not in page.content
