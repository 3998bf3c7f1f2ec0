"""What a row's status and error columns say about whether its score is a grade."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache

from evalsvc.readers.tables import cells
from evalsvc.readers.tables.column_hints import Sign, sign_of, words
from evalsvc.readers.tables.columns import Layout
from evalsvc.readers.tables.outages import is_outage

MOST_KINDS = 20  # of failure that are remembered for one column

_NOTHING_WRONG = re.compile(
    r"ok|unset|no_errors?|none|success(ful)?|succeeded|complete(d)?|done|finished|submitted|graded|scored|evaluated"
    r"|valid|normal|stop|end_turn|(agent|user)_stop|(un)?(re)?solved|(in)?correct|pass(ed)?|partial|200"
)
_AGENTS_OWN = re.compile(
    r"(^|_)(assert(ion)?|context|max_(steps|turns|tokens|iterations?)|agent_timeout|output_(token|length)|refusal"
    r"|content_policy|(cost|step|turn|token)_limit|wrong|compil(e|ation)|syntax|runtime|tests?_fail(ed|ure))(_|$)"
)
_A_COUNT = re.compile(r"(^|_)(n|num|count|rate(?!_limit)|errors|exceptions|failures|code|returncode|exitcode)(_|$)")
_AGENTS_WORK = re.compile(
    r"(^|\.)(patch|answer|solution|prediction|tests?|test_results|checks?|tools?)[._ ]", re.IGNORECASE
)
_MARKED_INVALID = frozenset(
    {"invalid", "invalidated", "invalidation", "void", "voided", "exclude", "excluded", "discarded"}
)
_ENDED_WELL = frozenset({"ok", "complete", "completed", "done", "finished", "submitted"})
_VERDICT_OR_FAILURE = frozenset({"fail", "failed", "failure"})


class Severity(IntEnum):
    NONE = 0
    UNCLEAR = 1  # the score stands, with a note
    NEVER_RAN = 2  # a zero is no grade, though any other score is
    INVALID = 3  # no score counts


@dataclass(frozen=True, slots=True)
class Failure:
    header: str
    text: str  # the cell, or the header where the cell is only a flag
    severity: Severity


def failures(layout: Layout, row: Sequence[object]) -> Iterator[Failure]:
    """One for each status or error cell that is filled."""
    counts_tests = "total" in layout.fields
    for at, header, sign in layout.failure_signs:
        if failure := judged(header, sign, row[at]):
            is_a_count = counts_tests and sign is not Sign.VALID and str(row[at]) == "1"  # one skipped test
            is_about_the_work = failure.severity and _AGENTS_WORK.search(header)  # `patch.valid`, and not the attempt
            yield replace(failure, severity=Severity.UNCLEAR) if is_a_count or is_about_the_work else failure


def gravest_error(fields: Mapping[str, object]) -> Failure | None:
    """Among the keys named like an error, in an object that a harness leaves open to additions."""
    found = (judged(key, Sign.ERROR, value) for key, value in fields.items() if sign_of(key) is Sign.ERROR)
    return max((each for each in found if each and each.severity), key=lambda each: each.severity, default=None)


def judged(header: str, sign: Sign, cell: object) -> Failure | None:
    if isinstance(cell, dict):
        cell = cell.get("exception_type") or cell.get("type") or bool(cell)
    if isinstance(cell, list):
        cell = cell[0] if cell and isinstance(cell[0], str) else bool(cell)
    if cells.is_blank(cell) or cell in ("[]", "{}"):
        return None
    return _judged(header, sign, "true" if isinstance(cell, dict | list | type) else str(cell)[:200].strip())


@lru_cache(maxsize=256)
def _judged(header: str, sign: Sign, text: str) -> Failure | None:
    flag, name = cells.flag(text), words(header.rpartition(".")[2])
    is_number = not any(map(str.isalpha, text))
    if sign is Sign.VALID:
        return Failure(header, "invalid", Severity.INVALID) if flag is False else None
    if sign is Sign.COMPLETED:  # it may speak of the task as well as of the attempt
        return Failure(header, "false", Severity.UNCLEAR) if flag is False else None
    if sign is Sign.RESULT:  # it may hold the agent's answer, so only a word for a failure is heeded
        is_failure = not is_number and (cells.is_ungraded(text) or is_outage(text))
        return Failure(header, text, _gravity(text, sign)) if is_failure else None
    if sign is Sign.INVALID:
        name = name.removeprefix("is_")
        if flag is None and (is_number or not name.startswith("invalid")):
            return Failure(header, name, Severity.UNCLEAR)
        return None if flag is False else Failure(header, name, max(_gravity(name, Sign.STATUS), Severity.NEVER_RAN))
    if sign is Sign.ERROR and (is_number or text.lower() in ("true", "false", "yes", "no") or name in ("error", "err")):
        if flag is False or (name == "timeout" and not flag):  # a number of seconds is a setting
            return None
        if flag or is_number:
            is_a_count = _A_COUNT.search(name) or not flag
            return Failure(header, name, Severity.UNCLEAR if is_a_count else _gravity(name, sign))
    said = words(text)
    if _NOTHING_WRONG.fullmatch(said) or (sign is Sign.STATUS and flag is not None and said not in _VERDICT_OR_FAILURE):
        return Failure(header, said, Severity.NONE)
    return Failure(header, text, _gravity(text, sign))


def _gravity(text: str, sign: Sign) -> Severity:
    said = words(text)
    if sign is Sign.STATUS and said in _MARKED_INVALID:
        return Severity.INVALID
    return Severity.NEVER_RAN if is_outage(text) and not _AGENTS_OWN.search(said) else Severity.UNCLEAR


class FailureTally:
    """How often each column reported each kind of failure, among the rows that count and those that do not."""

    def __init__(self) -> None:
        self._kinds: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
        self._tell_how_it_ended: set[str] = set()

    def add(self, failure: Failure, kind: str, counts: bool) -> None:
        if failure.severity is Severity.NONE:
            if failure.text in _ENDED_WELL and len(self._tell_how_it_ended) < MOST_KINDS:
                self._tell_how_it_ended.add(failure.header)
        elif (failure.header, counts) in self._kinds or len(self._kinds) < MOST_KINDS:
            kinds = self._kinds[failure.header, counts]
            kinds[kind if kind in kinds or len(kinds) < MOST_KINDS else "others"] += 1

    def __iter__(self) -> Iterator[tuple[str, bool, Counter[str]]]:
        """`failed` beside `passed` only repeats the score. Beside `completed`, it may mean that nothing ran."""
        for (header, counts), kinds in self._kinds.items():
            if counts and header not in self._tell_how_it_ended:
                kinds = Counter({kind: n for kind, n in kinds.items() if kind.lower() not in _VERDICT_OR_FAILURE})
            if kinds:
                yield header, counts, kinds
