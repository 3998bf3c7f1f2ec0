"""JUnit XML, as pytest, Surefire, Jest and most other test runners write it. A test case is an attempt at a task."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count

from evalsvc.contract.result import Result
from evalsvc.readers.harnesses import junit_runners as runners
from evalsvc.readers.harnesses import junit_xml
from evalsvc.readers.harnesses.junit_xml import Case, Suite
from evalsvc.readers.harnesses.reader import BytesReader, Found, digest, price
from evalsvc.readers.results import optional
from evalsvc.readers.results.attempts import replaced, retried_note
from evalsvc.readers.results.result import REPLACED, SKIPPED, UNKNOWN_ERROR, UNSCORED
from evalsvc.readers.tables import cells, values
from evalsvc.readers.tables.archives import Member
from evalsvc.readers.tables.row_filter import ANY, TRIES
from evalsvc.readers.tables.text import unreadable

# The root element, after any byte-order mark, declaration and comments. UTF-16 is matched without its zero bytes.
_START = re.compile(
    rb"[\x80-\xff]{0,3}\s*+(?:<[?!][^<>]*+>\s*+|<!--.*?-->\s*+){0,20}<(?:!DOCTYPE )?(?:\w+:)?testsuites?\b", re.DOTALL
)


class JunitReader(BytesReader[None]):
    name = "junit"
    scopes = ("suite", "file")
    labels = ("hostname",)
    yields_to_tables = True

    def recognises_bytes(self, head: bytes) -> bool:
        return bool(_START.match(head[:8192].replace(b"\0", b"")))

    def read_bytes(self, member: Member) -> Iterator[Found[None]]:
        report = junit_xml.parse(member, self.limits)
        runners.mark_namesakes(report)
        runners.mark_todos(member.name, report)
        found = list(self._suite(member.name, report, {}, runners.is_pytests(report)))
        if omitted := runners.omitted_skips(report):
            self.notes.append(
                ("trials_missing", f"{member.name} counts skipped tests that it does not name: {omitted}.")
            )
        if not found:
            self.lack = unreadable("no_results", member.name, "the report has no test cases. Send a finished run's")
            yield Found(member.name, None, None)
        yield from found

    def finish(self, found: Sequence[Found[None]]) -> list[Result]:
        results = super().finish(found)
        self.notes += retried_note(result.task for result in results if result.error == REPLACED)
        return results

    def _suite(self, member: str, suite: Suite, outer: dict[str, str], is_pytests: bool) -> Iterator[Found[None]]:
        stated = outer | suite.attributes
        for inner in suite.suites:
            inherited = {key: stated[key] for key in ("timestamp",) if key in stated}
            yield from self._suite(member, inner, inherited, is_pytests)
        if not self.options.names_only:
            runners.check_counts(member, suite, has_subtests=is_pytests)
        started, took = self.moment(stated.get("timestamp")), optional.amount(stated.get("time")) or 0
        with suppress(OverflowError):
            started = started and started + timedelta(seconds=took)
        named = {"suite": stated.get("name"), "hostname": stated.get("hostname")}
        conditions = {column: values.printable(value, 100) for column, value in named.items() if value is not None}
        as_repetitions = self.options.where.get(TRIES) == ANY
        for at, tries in enumerate(runners.attempts_in(suite, is_pytests=is_pytests, as_repetitions=as_repetitions)):
            case = tries[-1]
            trial = digest(stated["timestamp"], conditions, at, case.attributes.get("time")) if started else None
            *earlier, last = (self._result(each, trial, started) for each in tries)
            earlier += [replace(last, cost_usd=None, metrics=None)] * case.earlier_tries
            file = optional.label(case.attributes.get("file"))
            for result in (*map(replaced, earlier, count(1)), last):
                yield Found(member, result, None, conditions).under({"file": file})

    def _result(self, case: Case, trial: str | None, finished_at: datetime | None) -> Result:
        return self.result(
            task=self._name(case),
            trial=trial,
            finished_at=finished_at,
            cost_usd=price(cells.Notation().cost(case.properties.get("cost_usd"), "cost_usd"), "cost_usd"),
            metrics=optional.metrics(duration_s=optional.amount(case.attributes.get("time"))),
            **self._outcome(case),
        )

    def _name(self, case: Case) -> str:
        """A parametrised test's name may be very long, so its end gives way to a digest."""
        name = " ".join(values.printable(runners.full_name(case), most=10_000).split())
        room = self.limits.name_length
        return self.task(name if len(name) <= room else f"{name[: room - 9]} {digest(name)[:8]}", "name")

    def _outcome(self, case: Case) -> dict[str, object]:
        state = runners.state_of(case)
        if state == "error" and not runners.is_an_exception_in_the_test(case):
            return {"error": case.marks.get("error") or UNKNOWN_ERROR}
        is_expected_failure = "xfail" in case.marks.get("skipped", "")  # it ran and failed
        if state == "skipped" and not is_expected_failure:
            return {"error": SKIPPED}
        if not self.scorer:
            return {"score": float(state == "passed"), "reward_only": True}
        score = self.grade(case.properties.get(self.scorer), self.scorer, case.properties)
        return {"error": UNSCORED} if score is None else {"score": score, "scoring": self.scorer}
