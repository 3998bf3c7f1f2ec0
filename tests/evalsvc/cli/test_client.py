"""Retries, downloads, and where the token goes."""

import gzip
import time

import httpx
import pytest

from tests.api import benchmark_csv
from tests.evalsvc.cli.conftest import HOST


@pytest.fixture
def pauses(monkeypatch):
    """The seconds slept, which pass at once."""
    slept, monotonic = [], time.monotonic
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + sum(slept))
    return slept


def losing_answers(cli, failures):
    """Each POST takes effect, but its answers are lost to these failures first."""
    left = {}

    def network(request):
        answer = cli.service(request)
        if request.method == "POST" and left.setdefault(request.url.path, list(failures)):
            if (failure := left[request.url.path].pop()) is None:
                raise httpx.ReadError("Connection reset")
            return httpx.Response(failure)
        return answer

    return network


def test_a_lost_answer_is_asked_for_again_and_stores_nothing_twice(cli, api, submit, sheet, pauses):
    submit(sheet(0.5), "--set-baseline")
    cli.requests.clear()
    cli.network = losing_answers(cli, [None, 429, 502, 503, 504])

    submit(sheet(0.7), "--compare")

    assert (len(api.list("runs/")), len(api.list("comparisons/"))) == (2, 1)
    assert [len({each.headers["Idempotency-Key"] for each in cli.posts("runs/")}), len(cli.posts("runs/"))] == [1, 6]


def test_an_upload_is_sent_whole_again(cli, api, trials, pauses):
    cli.network = losing_answers(cli, [None])
    assert cli.json("import", trials)["trial_count"] == 1536
    assert len(api.list("snapshots/")) == 1


def test_retry_after_is_obeyed_and_patience_ends(cli, pauses):
    cli.network = lambda request: httpx.Response(429, headers={"Retry-After": "40"}, json={"code": "c", "detail": "D"})
    cli("list", "plans", exits=3)
    assert pauses == [40, 40]


def test_a_service_that_was_never_reached_is_given_up_soon(cli, pauses):
    def network(request):
        raise httpx.ConnectError("Connection refused")

    cli.network = network
    cli("list", "plans", exits=4)
    assert 2 < sum(pauses) <= 10


def test_only_a_given_key_makes_a_second_submission_the_first(api, submit, sheet):
    path = sheet(0.5)
    for flags in ([], [], ["--idempotency-key", "build-7"], ["--idempotency-key", "build-7"]):
        submit(path, "--set-baseline", *flags)
    assert (len(api.list("runs/")), len(api.list("baselines/"))) == (3, 3)


def publishing(cli, answer):
    cli.network = lambda request: cli.service(request) if request.url.host == HOST else answer(request)


def test_a_download_follows_redirects_without_the_token(cli, api):
    def publisher(request):
        if request.url.host == "publisher.invalid":
            return httpx.Response(302, headers={"Location": "https://mirror.invalid/blob"})
        return httpx.Response(200, content=gzip.compress(benchmark_csv()))

    publishing(cli, publisher)

    snapshot = cli.json("import", "https://reader:secret@publisher.invalid/v2/spring.csv.gz#top")

    assert (snapshot["name"], snapshot["trial_count"]) == ("spring", 1536)
    assert snapshot["source_url"] == "https://publisher.invalid/v2/spring.csv.gz"
    outside = [request for request in cli.requests if request.url.host != HOST]
    assert len(outside) == 2
    assert not any(api.token in f"{request.url} {request.headers.raw}" for request in outside)


def test_a_download_that_fails_or_is_too_large_imports_nothing(cli):
    publishing(cli, lambda request: httpx.Response(404))
    assert "404" in cli("import", "https://publisher.invalid/t.csv", exits=3).stderr
    publishing(cli, lambda request: httpx.Response(200, content=benchmark_csv()))
    small = {"EVALSVC_MAX_SNAPSHOT_BYTES": "1000"}
    assert "too_large" in cli("import", "https://publisher.invalid/t.csv", env=small, exits=3).stderr
    assert not cli.posts()


def test_trials_may_come_from_standard_input(cli):
    assert cli.json("import", "-", "--name", "piped", input=benchmark_csv())["trial_count"] == 1536


def test_later_pages_come_from_the_service_whatever_next_says(cli, api):
    plan = api.picked_plan()
    for _ in range(55):
        api.run(plan, 0.5, label="same")

    def network(request):
        answer = cli.service(request)
        return httpx.Response(200, content=answer.content.replace(HOST.encode(), b"proxy.invalid"))

    cli.network = network
    assert "55 runs" in cli("baseline", "same", exits=3).stderr
    assert len(cli.json("history", "picked", "--all")["results"]) == 56
