import pytest
import time_machine
from django.db import OperationalError, connection
from django.utils import timezone

from evalsvc.core.jobs.running import Claim
from evalsvc.core.tasks import run_next_job
from planner.models import Ranking


def failing(client):
    response = client.get("/readyz")
    checks = {name for name, passed in response.json().items() if passed is False}
    assert response.status_code == (503 if checks else 200)
    return checks


def test_being_alive_needs_no_database(client):
    assert client.get("/healthz").json() == {"status": "alive"}


def test_readiness_needs_a_worker_that_answered_lately(db, client):
    assert failing(client) == {"worker"}
    with time_machine.travel(timezone.now()) as clock:
        run_next_job.run()
        assert failing(client) == set()
        clock.shift(31)
        assert failing(client) == {"worker"}


def test_a_busy_worker_shows_itself_by_its_lease(api, snapshot, client):
    Claim(Ranking, api.post("rankings/", 202, snapshot=snapshot["id"])["id"]).take()
    assert failing(client) == set()


@pytest.mark.django_db
def test_readiness_names_what_is_down(client, monkeypatch):
    def refuse(*_):
        raise OperationalError

    def deny(*_):
        raise PermissionError

    run_next_job.run()
    with connection.execute_wrapper(refuse):
        assert failing(client) == {"database", "worker"}
    monkeypatch.setattr("evalsvc.core.jobs.broker.Channel._size", deny)
    assert failing(client) == {"broker"}
