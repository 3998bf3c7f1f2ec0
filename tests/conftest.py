from dataclasses import replace

import pytest

from tests.api import CONFIGURATION, Api


@pytest.fixture
def api(db):
    """The owner of the team acme."""
    return Api()


@pytest.fixture
def limit(settings):
    """Changes limits for one test: `limit(arm_runs=2)`."""

    def change(**limits):
        settings.LIMITS = replace(settings.LIMITS, **limits)

    return change


@pytest.fixture
def snapshot(api):
    return api.snapshot()


@pytest.fixture
def ranking(api, snapshot):
    return api.job("rankings/", snapshot=snapshot["id"], draws=500)


@pytest.fixture
def ranked_plan(api, ranking):
    return api.post("plans/", name="ranked", ranking=ranking["id"], configuration=CONFIGURATION, max_tasks=8)
