"""Every route, as owner, member, viewer, outsider and nobody."""

import re

import pytest
from django.db import transaction
from django.test import Client

from evalsvc.urls import api as api_routes
from evalsvc.urls import router
from tests.api import CONFIGURATION, CONTRAST, Api, benchmark, upload
from tests.world import populate

ROLES = ["viewer", "member", "owner"]
OWNERS_READ = {"webhooks", "deliveries"}
COLLECTIONS = [
    *("snapshots", "rankings", "searches", "backtests", "defects", "plans", "runs", "baselines", "comparisons"),
    *("schedules", "rebaselines", "harnesses", "events", "webhooks", "deliveries", "members", "tokens"),
    *("results", "experiments", "screens", "rates", "charges", "claims"),
]
PAIR = {"snapshot": "<snapshots>", "reference": CONFIGURATION, "contrast": CONTRAST}
SCREEN = {"plan": "<plans>", "harness": "ci", "changes": ["a", "b"], "repeat": 2}
SOURCE = {"ranking": "<rankings>", "configuration": CONFIGURATION, "max_tasks": 3}

# Route → the least role, the status that it gets, and the fields. `<name>` is the team's object of that collection.
WALK = {
    **{f"GET {name}/": ("owner" if name in OWNERS_READ else "viewer", 200, {}) for name in COLLECTIONS},
    **{f"GET {name}/{{id}}/": ("owner" if name in OWNERS_READ else "viewer", 200, {}) for name in COLLECTIONS},
    **{f"POST {name}/{{id}}/cancel/": ("member", 409, {}) for name in COLLECTIONS[:4]},
    **{f"POST {name}/{{id}}/restart/": ("member", 200, {}) for name in COLLECTIONS[:4]},
    "POST snapshots/": ("member", 202, {"name": "new", "file": None}),
    "GET snapshots/{id}/configurations/": ("viewer", 200, {}),
    "GET snapshots/{id}/tasks/": ("viewer", 200, {}),
    "GET snapshots/{id}/tasks/{name}/": ("viewer", 200, {}),
    "POST rankings/": ("member", 202, {"snapshot": "<snapshots>"}),
    "POST searches/": ("member", 202, PAIR | {"budget_usd": 9}),
    "GET searches/evidence/": ("viewer", 200, PAIR),
    "POST backtests/": ("member", 202, {"snapshot": "<snapshots>"}),
    "POST defects/": ("member", 201, {"task": "a", "kind": "execution", "evidence": "It hangs."}),
    "POST defects/{id}/confirm/": ("owner", 200, {}),
    "POST defects/{id}/withdraw/": ("owner", 200, {}),  # someone else's entry
    "POST plans/": ("member", 201, SOURCE | {"name": "new"}),
    "POST plans/preview/": ("viewer", 200, SOURCE),
    "POST plans/{id}/archive/": ("member", 200, {}),
    "GET plans/{id}/history/": ("viewer", 200, {}),
    "GET plans/{id}/trend/": ("viewer", 200, {}),
    "GET plans/{id}/check/": ("viewer", 200, {"ranking": "<rankings>"}),
    "GET plans/{id}/export/": ("viewer", 200, {}),
    "GET plans/{id}/capacity/": ("viewer", 200, {"monthly_budget_usd": 50}),
    "GET plans/{id}/power/": ("viewer", 200, {}),
    "POST runs/": ("member", 201, {"plan": "<plans>", "harness": "ci", "results": []}),
    "POST runs/{id}/results/": ("member", 200, {"results": []}),
    "POST runs/{id}/void/": ("member", 200, {"reason": "cached"}),
    "POST baselines/": ("member", 201, {"runs": ["<runs>"]}),
    "GET baselines/default/": ("viewer", 200, {"plan": "<plans>", "harness": "ci"}),
    "POST comparisons/": ("member", 201, {"candidate": ["<runs>"]}),
    "GET comparisons/{id}/tasks/": ("viewer", 200, {"change": "rose"}),
    "POST experiments/": ("member", 201, {"name": "new", "candidates": [["<runs>"]]}),
    "POST experiments/{id}/candidates/": ("member", 200, {}),
    "POST screens/": ("member", 201, SCREEN),
    "POST screens/preview/": ("viewer", 200, SCREEN),
    "PATCH screens/{id}/": ("member", 200, {"comparison": "<comparisons>"}),
    "GET screens/{id}/export/": ("viewer", 409, {}),  # The team's screen is finished.
    "POST screens/{id}/results/": (
        "member",
        200,
        {"results": [{"task": "other", "score": 1}], "ignore_other_tasks": True},
    ),
    "POST screens/{id}/skip/": ("member", 200, {}),
    "POST schedules/": ("member", 201, {"plan": "<plans>", "harness": "ci"}),
    "PATCH schedules/{id}/": ("member", 200, {"day_of_month": 2}),
    "POST rebaselines/{id}/claim/": ("member", 200, {}),
    "POST rebaselines/{id}/release/": ("member", 200, {}),
    "POST charges/": ("member", 201, {"candidate": "c", "call": "2", "role": "control", "usd": 1, "attempts": 1}),
    "POST claims/": ("member", 201, {"work": "new"}),
    "POST claims/release/": ("member", 204, {"work": "new"}),
    "POST rates/": ("member", 201, {"model": "new", "input": 1, "output": 2}),
    "PATCH rates/{id}/": ("member", 200, {"cached": 0.5}),
    "DELETE rates/{id}/": ("member", 204, {}),
    "POST harnesses/": ("member", 201, {"name": "new"}),
    "POST webhooks/": ("owner", 201, {"url": "https://hooks.example/new"}),
    "PATCH webhooks/{id}/": ("owner", 200, {"events": ["job.finished"]}),
    "DELETE webhooks/{id}/": ("owner", 204, {}),
    "POST webhooks/{id}/test/": ("owner", 409, {}),  # The team's webhook is paused.
    "POST deliveries/{id}/resend/": ("owner", 409, {}),
    "POST members/": ("owner", 201, {"username": "new"}),
    "PATCH members/{id}/": ("owner", 200, {"role": "member"}),
    "DELETE members/{id}/": ("owner", 204, {}),
    "POST tokens/": ("viewer", 201, {}),
    "DELETE tokens/{id}/": ("viewer", 204, {}),
}
PUBLIC = {"schema/", "docs/"}

pytestmark = pytest.mark.django_db


@pytest.fixture(scope="module")
def team(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        clients = {role: Api("walked", role, role) for role in ROLES}
        objects = populate(clients["owner"])
        outsider = Api("outside", "outsider")
        yield (
            objects,
            {name: api.client for name, api in clients.items()} | {"outsider": outsider.client, "nobody": Client()},
        )
        transaction.set_rollback(True)


def resolved(value, objects):
    if isinstance(value, list):
        return [resolved(each, objects) for each in value]
    return objects[value[1:-1]]["id"] if str(value).startswith("<") else value


def call(client, route, fields, objects):
    method, path = route.split()
    url = "/api/v1/" + path.format(id=objects[path.split("/")[0]]["id"], name=benchmark().tasks[0].name)
    fields = {name: resolved(value, objects) for name, value in fields.items()}
    with transaction.atomic():
        if "file" in fields:
            response = client.post(url, fields | {"file": upload("task,model,score\na,m,1\n")})
        elif method == "GET":
            response = client.get(url, fields)
        else:
            response = getattr(client, method.lower())(url, fields, content_type="application/json")
        transaction.set_rollback(True)
    return response


def test_the_walk_has_every_route():
    served = {
        f"{method.upper()} " + re.sub(r"\(\?P<(\w+)>[^)]*\)", r"{\1}", str(route.pattern)).strip("^$")
        for route in router.urls
        for method in route.callback.actions
        if method != "head"
    }
    assert served == WALK.keys()
    assert {str(route.pattern) for route in api_routes if route not in router.urls} == PUBLIC


@pytest.mark.parametrize("route", WALK)
def test_each_person_gets_what_their_role_allows(team, route):
    (objects, clients), (least, status, fields) = team, WALK[route]
    wanted = {role: status if ROLES.index(role) >= ROLES.index(least) else 403 for role in ROLES}
    if "tokens/{id}" in route:  # it is the owner's token
        wanted |= {"viewer": 404, "member": 404}
    refers_to_the_team = "{id}" in route or "<" in str(fields)
    wanted |= {"outsider": 404 if refers_to_the_team else status, "nobody": 401}
    responses = {who: call(client, route, fields, objects) for who, client in clients.items()}
    assert {who: response.status_code for who, response in responses.items()} == wanted
    if not refers_to_the_team:
        assert not [name for name, each in objects.items() if each["id"] in responses["outsider"].content.decode()]


def test_a_filter_by_another_teams_object_finds_nothing(team):
    objects, clients = team
    for route, name, collection in (
        ("runs", "plan", "plans"),
        ("results", "run", "runs"),
        ("rankings", "snapshot", "snapshots"),
        ("comparisons", "run", "runs"),
        ("baselines", "harness", "harnesses"),
    ):
        found = {
            who: clients[who].get(f"/api/v1/{route}/", {name: objects[collection]["id"]}).json()["results"]
            for who in ("viewer", "outsider")
        }
        assert found["viewer"]
        assert not found["outsider"]


@pytest.mark.parametrize("name", ["snapshots", "rankings", "plans", "runs", "baselines", "comparisons", "events"])
def test_history_cannot_be_edited_or_deleted(team, name):
    objects, clients = team
    for method in ("PUT", "PATCH", "DELETE"):
        assert call(clients["owner"], f"{method} {name}/{{id}}/", {}, objects).status_code == 405
