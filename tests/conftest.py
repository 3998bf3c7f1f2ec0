import gc
from dataclasses import replace

import pytest

from tests.api import CONFIGURATION, Api


def pytest_itemcollected(item):
    """Marks the tests that are worth running on a second database."""
    if {"db", "transactional_db"} & {*item.fixturenames} or item.get_closest_marker("django_db"):
        item.add_marker("database")


def pytest_collection_finish():
    """The collector would otherwise spend a tenth of the run on objects that live to its end."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True, scope="session")
def _without_the_users_login(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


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
    request = {"ranking": ranking["id"], "configuration": CONFIGURATION, "method": "correlation", "max_tasks": 8}
    return api.post("plans/", name="ranked", **request)
