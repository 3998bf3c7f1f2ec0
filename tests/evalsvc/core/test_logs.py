import io
import logging
import re

import pytest


@pytest.fixture
def log():
    """What the service's own handler writes."""
    handler = next(handler for handler in logging.getLogger().handlers if handler.name == "stderr")
    stderr = handler.setStream(text := io.StringIO())
    yield text.getvalue
    handler.setStream(stderr)


def test_a_request_is_one_line_without_its_query_or_token(api, log):
    response = api.client.get("/api/v1/runs/?key=hunter2")
    assert re.fullmatch(
        rf"\S+ \S+ INFO evalsvc.request request={response['X-Request-ID']} GET /api/v1/runs/ 400 \d+ms\n", log()
    )


@pytest.mark.parametrize(("given", "kept"), [("proxy-0123", True), ("two words here", False), ("x" * 65, False)])
def test_a_proxys_request_id_is_kept_if_it_is_plain(client, given, kept):
    assert (client.get("/healthz", headers={"X-Request-ID": given})["X-Request-ID"] == given) == kept


def test_a_line_break_in_a_path_starts_no_line(client, log):
    client.get("/api/a%0Ab/")
    assert len(log().splitlines()) == 1


def test_probes_are_not_logged_even_when_they_fail(db, client, log):
    assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    assert log() == ""


def test_a_job_can_be_followed_from_its_request(api, snapshot, log):
    response = api.send("POST", "rankings/", {"snapshot": snapshot["id"], "draws": 50})
    job = api.finish("rankings/", response.json())
    assert f"request={response['X-Request-ID']} Queued the ranking as job={job['id']}" in log()
    assert f"job={job['id']} Done." in log()


def test_a_crash_outside_the_api_is_logged_under_its_request(db, client, log, monkeypatch):
    monkeypatch.setattr("evalsvc.core.health.a_worker_is_alive", lambda: 1 / 0)
    client.raise_request_exception = False
    response = client.get("/readyz")
    assert f"ERROR django.request request={response['X-Request-ID']}" in log()
    assert "ZeroDivisionError" in log()
