"""A client in threads, at a prompt and in a notebook."""

import inspect
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import evalsvc
from evalsvc.client import Client
from evalsvc.client.base import KINDS
from tests.evalsvc.client.test_client import rows
from tests.shared_data import ROOT
from tests.world import populate


def test_threads_that_share_a_client_keep_their_own_idempotency_keys(monkeypatch):
    together, keys = threading.Barrier(6), {}

    def service(transport, request):
        if request.method == "GET":
            together.wait(10)  # Each thread has named its key before any of them posts.
            return httpx.Response(200, json={"results": [{"id": "plan"}], "next": None})
        keys.setdefault(request.content, set()).add(request.headers["Idempotency-Key"])
        together.wait(10)
        return httpx.Response(409, json={"code": "enough", "detail": "The key is all that is wanted."})

    def submit(number):
        with pytest.raises(evalsvc.client.Refusal, match="key is all"):
            client.submit(rows(number / 10), plan="p", harness="h", idempotency_key=f"key {number}")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", service)
    with Client("http://service.test", "token") as client, ThreadPoolExecutor(6) as threads:
        for order in (range(6), reversed(range(6)), range(6)):
            list(threads.map(submit, order))
    assert [len(own) for own in keys.values()] == [1] * 6
    assert len(set.union(*keys.values())) == 6


def test_every_answer_fits_a_line(client, api, sheet):
    populate(api)
    plan = client.get_plan("ranked")
    pages = [
        client.page(kind, snapshot=plan.json["snapshot"] if kind in ("tasks", "configurations") else None)
        for kind in KINDS
    ]
    answers = [each for page in pages for each in page.results]
    answers += [
        plan,
        client.power(plan),
        client.history(plan),
        client.trend(plan),
        client.export(plan),
        client.read(sheet(0.5)),
    ]
    answers += [
        client.get_run(client.page("runs").results[0]),
        client.get_comparison(client.page("comparisons").results[0]),
    ]
    assert [text for text in map(repr, pages + answers) if len(text) > 200 or "\n" in text] == []


def test_a_comparison_is_a_line_and_in_a_notebook_a_table(client):
    client.freeze_plan("p", tasks=[row["task"] for row in rows(0)])
    client.set_baseline(client.submit(rows(0.3), plan="p", harness="h"))
    comparison = client.compare(client.submit(rows(0.8, 1.01), plan="p", harness="h", label="<script>"))

    assert repr(comparison).startswith(
        f"<Comparison {comparison.id[-8:]} {comparison.decision}: score +50 points (better)"
    )
    page = comparison._repr_html_()
    assert "<td>+50 points</td>" in page
    assert ("&lt;script&gt;" in page, "<script>" in page) == (True, False)


def test_each_public_method_has_a_docstring():
    methods = inspect.getmembers(Client, inspect.isfunction)
    assert [name for name, method in methods if not name.startswith("_") and not method.__doc__] == []


def test_the_light_distribution_has_the_version_and_the_requirements_of_the_whole():
    whole, light = (
        tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"] for folder in (".", "client")
    )
    assert light["version"] == evalsvc.__version__
    assert set(light["dependencies"]) < set(whole["dependencies"])
