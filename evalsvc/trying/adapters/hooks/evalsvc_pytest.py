"""A plugin of pytest. It runs the tests that are asked for, and writes each result as its test ends."""

from __future__ import annotations

import json
import secrets
from collections import defaultdict
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks
from evalsvc_job import ATTEMPTS, OUTPUT, ROOT, answer, checksum, leave_no_bytecode, name_of, source_of

FAILED_CHECKS = ("AssertionError", "Failed", "XFailed")

leave_no_bytecode()


def pytest_configure(config: Any) -> None:
    if ATTEMPTS is not None and not hasattr(config, "workerinput"):  # xdist's workers report to their controller.
        config.pluginmanager.register(Results())


@pytest.hookimpl(trylast=True)
def pytest_make_parametrize_id(val: object) -> str | None:
    """pytest numbers a long string, so a path could have another id in a checkout, whose own path is longer."""
    return name_of(val) if isinstance(val, str) and ROOT in val else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    if ATTEMPTS is None:
        return
    config.hook.pytest_deselected(items=[item for item in items if name_of(item.nodeid) not in ATTEMPTS])
    items[:] = [item for item in items if name_of(item.nodeid) in ATTEMPTS]
    for item in items if config.pluginmanager.hasplugin("rerunfailures") else ():
        item.add_marker(pytest.mark.flaky(reruns=0), append=False)  # A test that is run until it passes is no sample.


def pytest_collection_finish(session: Any) -> None:
    if ATTEMPTS is None and not session.testsfailed:
        items = (item for item in session.items if not evaluate_skip_marks(item))
        answer(checksums={name_of(item.nodeid): _checksum_of(item) for item in items})


def _checksum_of(item: Any) -> str:
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return checksum(source_of(getattr(item, "function", None)), parameters)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: Any) -> Generator[None, Any, None]:
    outcome = yield
    outcome.get_result().exception_name = call.excinfo.typename if call.excinfo else None


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: Any) -> None:
    if session.exitstatus == pytest.ExitCode.TESTS_FAILED:
        session.exitstatus = pytest.ExitCode.OK


class Results:
    def __init__(self) -> None:
        self._reports: dict[str, list[Any]] = defaultdict(list)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports[report.nodeid].append(report)
        if report.when == "teardown":
            stated = dict(report.user_properties)
            result = {"id": secrets.token_hex(8), "task": name_of(report.nodeid), "cost_usd": stated.get("cost_usd")}
            result |= _outcome(self._reports.pop(report.nodeid), stated.get("score"))
            with (OUTPUT / "results.jsonl").open("a") as file:
                print(json.dumps(result, default=float), file=file)


def _outcome(reports: list[Any], stated_score: Any) -> dict[str, Any]:
    """The exception's class goes with a 0, so that an outage of the provider is told from a failure."""
    calls = [each for each in reports if each.when == "call"]
    if any("not natively supported" in each.longreprtext for each in calls):
        return {"score": None, "error": "AsyncPluginMissing"}  # pytest reports that as the test's own failure.
    names = (getattr(each, "exception_name", None) for each in reports if each.when != "teardown")
    exception = next((name for name in names if name and name not in FAILED_CHECKS), None)
    if not calls or (calls[-1].skipped and not hasattr(calls[-1], "wasxfail")):
        return {"score": None, "error": exception or "SetupError"}
    has_failed = any(
        each.failed or hasattr(each, "wasxfail") for each in calls if getattr(each, "exception_name", True)
    )
    score = float(not has_failed) if stated_score is None else stated_score
    error = exception if has_failed else None
    return {"score": score, "error": error, "duration_s": calls[-1].duration}
