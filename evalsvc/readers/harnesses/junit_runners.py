"""What each test runner means by the cases and counts of its JUnit report."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from evalsvc.readers.harnesses import junit_xml, totals
from evalsvc.readers.harnesses.junit_xml import Case, Suite
from evalsvc.readers.tables.outages import is_outage
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.values import printable
from evalsvc.refusal import listing

LONGEST_PATH = 300

_NOT_RUN = {"notrun", "skipped", "disabled", "suppressed", "ignored", "pending"}
_EXCEPTION = re.compile(r"(Error|Exception|Throwable)$|\w[.\\]\w")
_SETUP = re.compile(r"|initializationError|classMethod|(setUp|tearDown)(Class|Module)")


def full_name(case: Case) -> str:
    """Jest repeats the name as the class."""
    parts = (case.attributes.get(key, "").strip() for key in ("classname", "name"))
    name = ".".join(dict.fromkeys(filter(None, parts)))
    return f"{case.attributes['file']}::{name}" if case.has_namesake and name else name


def mark_namesakes(report: Suite) -> None:
    """Cases of one name in different files are different tests."""
    _hand_down_file(report, "")
    files = defaultdict(set)
    cases = [case for case in all_cases(report) if case.attributes["file"]]
    for case in cases:
        files[full_name(case)].add(case.attributes["file"])
    for case in cases:
        case.has_namesake = len(files[full_name(case)]) > 1


def _hand_down_file(suite: Suite, outer: str) -> None:
    file = suite.attributes.get("file", outer)[-LONGEST_PATH:]
    for case in suite.cases:
        case.attributes.setdefault("file", file)
    for inner in suite.suites:
        _hand_down_file(inner, file)


def omitted_skips(suite: Suite) -> int:
    """Some runners count a skipped test and write no case for it."""
    stated = sum(_count(suite, name) or 0 for name in junit_xml.SKIP_COUNTS)
    written = sum(state_of(case) == "skipped" for case in all_cases(suite)) if stated else 0
    return max(stated - written, sum(map(omitted_skips, suite.suites)))


def state_of(case: Case) -> str:
    """A failure is a grade, whatever else went wrong afterwards."""
    tags = case.marks
    words = {case.attributes.get(key, "").lower() for key in ("status", "result")}
    if tags.get("skipped") == "todo":
        return "skipped"
    if "failure" in tags or ("error" not in tags and words & {"fail", "failed", "failure"}):
        return "failure"
    if "error" in tags or "error" in words:
        return "error"
    return "skipped" if "skipped" in tags or words & _NOT_RUN else "passed"


def is_pytests(report: Suite) -> bool:
    """Its suite can be renamed, but its root cannot."""
    return any(each.attributes.get("name") in ("pytest", "pytest tests") for each in _all_suites(report))


def is_an_exception_in_the_test(case: Case) -> bool:
    """That is what JUnit means by an `error`, and it gives the type. pytest and Jest give none, and mean the setup."""
    kind = case.marks.get("error", "")
    is_setup = _SETUP.fullmatch(case.attributes.get("name", "").partition(" ")[0])
    is_an_outage = is_outage(kind) or is_outage(case.error_message)
    return bool(_EXCEPTION.search(kind)) and not is_setup and not is_an_outage


def mark_todos(member: str, report: Suite) -> None:
    """jest-junit writes a todo like a pass that took no time, and leaves it out of `tests`."""
    for suite in _all_suites(report):
        tests = _count(suite, "tests")
        run = [case for case in suite.cases if state_of(case) != "skipped"]
        if tests is None or suite.suites or len(set(map(full_name, run))) <= tests - (_count(suite, "skipped") or 0):
            continue
        instant = [case for case in run if case.attributes.get("time") == "0" and state_of(case) == "passed"]
        uncounted = len(suite.cases) - tests
        if 0 < uncounted < len(instant):
            names = listing(printable(full_name(case), 60) for case in instant)
            problem = (
                f"{uncounted} of the tests {names} are todo tests, which look like passes."
                " Write them with test.skip in place of test.todo, and run the tests again"
            )
            raise unreadable("ambiguous_file", member, problem)
        for case in instant if uncounted == len(instant) else ():
            case.marks["skipped"] = "todo"


def attempts_in(suite: Suite, *, is_pytests: bool, as_repetitions: bool) -> list[list[Case]]:
    """The tries of each attempt, in their order."""
    cases = suite.cases[:1] + [case for before, case in pairwise(suite.cases) if not _is_teardown(before, case)]
    by_name = defaultdict(list)
    for case in cases:
        by_name[full_name(case)].append(case)
    tries = list(by_name.values())
    are_tries = len(tries) < len(cases) and not as_repetitions and _are_tries(suite, tries, is_pytests)
    return tries if are_tries else [[case] for case in cases]


def _are_tries(suite: Suite, tries: list[list[Case]], is_pytests: bool) -> bool:
    """Otherwise the cases of one name are repetitions."""
    earlier = {state_of(case) for cases in tries for case in cases[:-1]}
    if (stated := _count(suite, "tests")) is not None and stated < sum(map(len, tries)):
        return True
    if is_pytests:  # pytest-rerunfailures writes a failed try with no mark, and subtests can make `tests` fit.
        return earlier == {"passed"}
    if len(set(map(len, tries))) == 1:
        return False
    # gotestsum lists the failures first, and runs a passing parent again with each of its subtests.
    tried_once = {state_of(cases[0]) for cases in tries if len(cases) == 1}
    is_gos = any(case.is_gos for case in suite.cases)
    return is_gos or (earlier <= {"failure", "error"} and "failure" not in tried_once)


def _is_teardown(before: Case, case: Case) -> bool:
    """pytest gives a failed test a second case if its teardown fails too."""
    return full_name(before) == full_name(case) and (state_of(before), state_of(case)) == ("failure", "error")


def _all_suites(suite: Suite) -> Iterator[Suite]:
    yield suite
    for inner in suite.suites:
        yield from _all_suites(inner)


def all_cases(suite: Suite) -> Iterator[Case]:
    yield from suite.cases
    for inner in suite.suites:
        yield from all_cases(inner)


def check_counts(member: str, suite: Suite, *, has_subtests: bool) -> None:
    """Runners differ in whether they count skipped cases, earlier tries, inner suites and an error in a teardown.

    pytest also counts subtests, which have no case of their own.
    """
    tests, failures, cases = _count(suite, "tests"), _count(suite, "failures"), list(all_cases(suite))
    if (tests, failures) == (None, None) or any(case.earlier_tries for case in cases):
        return
    states = [state_of(case) for case in cases]
    fewest = len({full_name(case) for case, state in zip(cases, states, strict=True) if state != "skipped"})
    most = len(cases) + states.count("error") + omitted_skips(suite)
    if tests is not None and (tests < fewest or (tests > most and not has_subtests)):
        totals.check_count(member, "`tests`", tests, len(cases), len(suite.cases))
    if failures is not None:
        last = {full_name(case): state for case, state in zip(cases, states, strict=True)}
        marks = sum(case.faults for case in cases)
        failed = states.count("failure") + states.count("error")
        stated = failures + (_count(suite, "errors") or 0)
        if not list(last.values()).count("failure") <= stated <= max(marks, failed):
            raise totals.mismatch(member, "`failures` and `errors`", stated, failed)


def _count(suite: Suite, name: str) -> int | None:
    text = suite.attributes.get(name, "").strip()
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None
