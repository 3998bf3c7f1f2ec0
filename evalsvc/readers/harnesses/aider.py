"""Aider's benchmark: `<language>/exercises/practice/<exercise>/.aider.results.json`."""

import re
from collections.abc import Iterator

from evalsvc.readers.harnesses.reader import Found, Reader, entries, price
from evalsvc.readers.results import optional
from evalsvc.readers.results.result import UNKNOWN_ERROR, UNSCORED, exception_class
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.usage import Counts
from evalsvc.readers.tables.values import BadValue

FILE = ".aider.results.json"

_TRIES = {"last": -1, "first": 0}
_LANGUAGE = re.compile(r"([^/\\]+)[/\\]exercises[/\\]practice[/\\]")


class AiderReader(Reader[None]):
    """Aider shows the agent its failed tests and lets it try again. That is one attempt, with one cost."""

    name = "aider"

    def recognises(self, record: Record) -> bool:
        is_a_crash = record.member.endswith(FILE) and "exception" in record.fields
        is_marked = is_a_crash or record.fields.keys() >= {"testcase", "tests_outcomes"}
        return is_marked and "score" not in self.options.columns

    def owns_subfolders(self, record: Record) -> bool:
        return record.member.endswith(f"/{FILE}")

    def read(self, record: Record) -> Iterator[Found[None]]:
        get = record.fields.get
        exercise = self.task(get("testcase") or ["", *record.member.split("/")][-2], "testcase")
        language = _LANGUAGE.findall(str(get("testdir"))[-1000:]) or _LANGUAGE.findall(record.member)
        task = "/".join([*language[-1:], exercise])  # One exercise is set in several languages.
        if "tests_outcomes" not in record.fields:
            error = exception_class(str(get("exception")).strip().rpartition("\n")[2]) or UNKNOWN_ERROR
            yield Found(record.member, self.result(task=task, error=error), None)
            return
        which = self.scorer or "last"
        which = which if which in _TRIES else self.ambiguous_scorer(_TRIES, "tests_outcomes")
        outcomes = entries(record.fields, "tests_outcomes")
        if not all(isinstance(outcome, bool) for outcome in outcomes):
            raise BadValue("tests_outcomes", "must be a list of true and false")
        counts = Counts(input=optional.amount(get("prompt_tokens")), output=optional.amount(get("completion_tokens")))
        result = self.result(
            task=task,
            score=float(outcomes[_TRIES[which]]) if outcomes else None,
            scoring=f"{which} try",
            reward_only=True,
            error=None if outcomes else UNSCORED,
            cost_usd=price(get("cost"), "cost"),
            model=optional.label(get("model")),
            metrics=optional.metrics(**counts.metrics(), duration_s=get("duration")),
        )
        settings = {"edit_format": "edit_format", "effort": "reasoning_effort", "version": "commit_hash"}
        conditions = {name: optional.label(get(key)) for name, key in settings.items()}
        yield Found(record.member, result, None).under({"model": result.model, **conditions})
