"""Generated requests, valid and not, find no 500 and no answer that departs from the schema.

They run in this process and are rolled back, so no job runs and no generated webhook is ever called.
"""

import os

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from evalsvc.wsgi import application
from tests.api import CONFIGURATION, CONTRAST, Api, benchmark
from tests.evalsvc.api.test_routes import WALK, resolved
from tests.world import populate

EXAMPLES = int(os.environ.get("EVALSVC_TEST_EXAMPLES", "20"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]

pytestmark = [pytest.mark.live, pytest.mark.django_db]


@pytest.fixture(scope="module")
def team(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        api = Api("fuzzed")
        objects = populate(api)
        for signal in (request_started, request_finished):  # as Django's test client does
            signal.disconnect(close_old_connections)
        yield api, objects, schemathesis.openapi.from_wsgi("/api/v1/schema/?format=json", application)
        for signal in (request_started, request_finished):
            signal.connect(close_old_connections)
        transaction.set_rollback(True)


def make_plausible(case, route, objects, kept):
    """Real ids and names, and all but `kept` generated fields dropped, so that a request gets past the door."""
    if "{id}" in route:
        case.path_parameters["id"] = objects[route.split()[1].split("/")[0]]["id"]
    if "{name}" in route and kept % 2:
        case.path_parameters["name"] = benchmark().tasks[0].name
    known = {name: resolved(value, objects) for name, value in WALK[route][2].items() if name != "file"}
    fixed = {
        name: value
        for name, value in known.items()
        if "<" in str(WALK[route][2][name]) or value in (CONFIGURATION, CONTRAST)
    }
    part = "query" if route.startswith("GET") else "body"
    if isinstance(generated := getattr(case, part), dict):
        names = sorted(generated)
        start = kept % len(names) if names else 0
        chosen = generated if "file" in generated else {name: generated[name] for name in names[start : start + 2]}
        setattr(case, part, known | chosen | fixed)


@pytest.mark.parametrize("route", WALK)
def test_generated_requests(team, route):
    api, objects, schema = team
    method, path = route.split()
    operation = schema[f"/api/v1/{path}"][method]
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode])
    examples = EXAMPLES * (5 if operation.body else 1)

    @settings(max_examples=examples, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(cases, st.integers(0, 30))
    def check(case, kept):
        if kept % 4 != 3:
            make_plausible(case, route, objects, kept)
        with transaction.atomic():
            response = case.call(headers={"Authorization": f"Bearer {api.token}"})
            transaction.set_rollback(True)
        case.validate_response(response, checks=CHECKS)

    check()
