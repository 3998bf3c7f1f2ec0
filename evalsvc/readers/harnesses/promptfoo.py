"""promptfoo's `--output`, as JSON, JSON Lines or CSV: a row for each test, prompt, provider and repeat."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from evalsvc.contract.result import Result
from evalsvc.readers.harnesses import promptfoo_csv, totals
from evalsvc.readers.harnesses.reader import BytesReader, Found, digest, price
from evalsvc.readers.results import details, optional
from evalsvc.readers.results.freshness import without_cached_repeats
from evalsvc.readers.results.result import UNSCORED, exception_class
from evalsvc.readers.tables import values
from evalsvc.readers.tables.archives import Member
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.row_filter import shown
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.usage import Counts
from evalsvc.readers.tables.values import BadValue

_ERROR = 2  # the `failureReason` of a call that failed, as against an assertion
_LONGEST_NAME = 150


@dataclass(frozen=True, slots=True)
class Row:
    index: int | None  # `testIdx`, which each repeat has its own of, and old releases lack
    description: str | None
    test: str  # a digest of what makes the test
    name: str  # the same, whatever the order of its keys
    tally: str  # the count of `stats` that it belongs to
    answer: str  # a digest
    names: tuple[str, ...]  # of its named scores


@dataclass(frozen=True, slots=True)
class Summary:
    stats: dict[str, Any]
    time: datetime | None
    described: Counter[str]  # the descriptions of the configuration's tests, also of those that a filter left out


Item = Found[Row | Summary]


def _summary_in(record: Record) -> dict[str, Any]:
    """It is the whole document in what promptfoo's library returns."""
    for part in (record.fields, optional.mapping(record.fields, "results")) if record.row is None else ():
        if "version" in part and optional.mapping(part, "stats").keys() >= {"successes", "failures"}:
            return part
    return {}


def _is_row(fields: dict[str, Any]) -> bool:
    keys = fields.keys()
    is_marked = keys & {"promptIdx", "namedScores", "gradingResult"} and keys & {"testIdx", "testCase", "vars"}
    return "success" in keys and bool(is_marked)


class PromptfooReader(BytesReader[Row | Summary]):
    name = "promptfoo"

    def recognises(self, record: Record) -> bool:
        return _is_row(record.fields) or bool(_summary_in(record))

    def recognises_bytes(self, head: bytes) -> bool:
        return promptfoo_csv.recognises(head)

    def read_bytes(self, member: Member) -> Iterator[Item]:
        for record in promptfoo_csv.records(member, self.options.columns.get("task"), self.limits):
            yield from self.read(record)

    def read(self, record: Record) -> Iterator[Item]:
        if summary := _summary_in(record):
            tests = optional.items(record.fields, "config", "tests")
            described = Counter(values.tidy(_description(test)) for test in tests)
            yield Found(
                record.member, None, Summary(summary["stats"], self.moment(summary.get("timestamp")), described)
            )
            return
        row = record.fields
        index = values.count(row.get("testIdx"), "testIdx")
        test = optional.mapping(row, "testCase")
        description = _description(test)
        inputs = sorted((optional.mapping(test, "vars") or optional.mapping(row, "vars")).items())
        if index is None and not (inputs or description):
            raise BadValue("testIdx", "is missing, and the test has no description or variables to be known by")
        context = Row(
            index,
            values.tidy(description) or None,
            digest(inputs, test.get("assert"), description) if inputs or description else str(index),
            digest(json.dumps([inputs, test.get("assert")], sort_keys=True, default=str))[:8],
            "successes"
            if row.get("success") is True
            else "errors"
            if row.get("failureReason") == _ERROR
            else "failures",
            digest(optional.at(row, "response", "output")),
            tuple(optional.mapping(row, "namedScores")),
        )
        provider, prompt = _provider(row), self.text(row.get("promptIdx"), "promptIdx") or _template(row)
        item: Item = Found(record.member, self._result(row, provider), context)
        yield item.under({"provider": provider, "promptIdx": prompt})

    def _result(self, row: dict[str, Any], provider: str | None) -> Result:
        scorer = self.scorer or ("score" if self.options.columns.get("score", "").lower() == "score" else "success")
        given = row.get(scorer) if scorer in ("success", "score") else optional.at(row, "namedScores", scorer)
        error = _error(row)
        score = None if error else self.grade(given, scorer, row, optional.mapping(row, "testCase", "vars"))
        is_cached = optional.at(row, "response", "cached") is True
        counts = _counts({} if is_cached else optional.mapping(row, "response", "tokenUsage"))  # without the graders'
        latency = optional.amount(row.get("latencyMs"))
        return self.result(
            task="unnamed",
            id=row.get("id"),
            score=score,
            reward_only=scorer == "success",
            scoring=None if scorer == "success" or score is None else scorer,
            error=error or (UNSCORED if score is None else None),
            cost_usd=price(row.get("cost"), "cost"),
            cached=is_cached,
            model=provider,
            metrics=optional.metrics(
                **counts.metrics(worked=bool(optional.at(row, "response", "output"))),
                duration_s=None if latency is None or is_cached else latency / 1000,
            ),
        )

    def join(self, found: Sequence[Item]) -> list[Item]:
        rows = [(item, item.context) for item in found if isinstance(item.context, Row)]
        tallies = Counter((item.member, row.tally) for item, row in rows)
        times, described = {}, Counter[str]()
        for item in found:
            if isinstance(item.context, Summary):
                times[item.member] = details.timestamp(item.context.time, "timestamp")
                described |= item.context.described
                self.lack = unreadable("no_results", item.member, "the evaluation has no rows. Send a finished one")
                _check_stats(item.member, item.context.stats, tallies)
        self._check_scorer(rows)
        names = _task_names([row for _, row in rows], described)
        return [item.changed(**names[row.test], finished_at=times.get(item.member)) for item, row in rows]

    def finish(self, found: Sequence[Item]) -> list[Result]:
        answered = (
            (item.result, item.context.answer) for item in found if item.result and isinstance(item.context, Row)
        )
        return without_cached_repeats(answered)

    def _check_scorer(self, rows: list[tuple[Item, Row]]) -> None:
        known = list(dict.fromkeys(["success", "score", *(name for _, row in rows for name in row.names)]))
        if rows and self.scorer and self.scorer not in known:
            try:
                self.ambiguous_scorer(known, "namedScores")
            except BadValue as bad:
                raise bad.refusal("invalid_result", rows[0][0].member, member=rows[0][0].member) from None


def _counts(usage: dict[str, Any]) -> Counts:
    """Beside a fresh answer, `cached` is what the provider read from its own cache."""
    stated = usage | optional.mapping(usage, "completionDetails")
    keys = ("prompt", "cacheReadInputTokens", "cacheCreationInputTokens", "completion", "reasoning", "total", "cached")
    input, reads, writes, output, reasoning, total, cached = (optional.amount(stated.get(key)) for key in keys)
    return Counts(input, reads or cached or reads, writes, None, output, reasoning, total)


def _template(row: dict[str, Any]) -> str | None:
    """A digest that tells prompts apart where they have no number."""
    name = row.get("promptId") or optional.at(row, "prompt", "label") or optional.at(row, "prompt", "display")
    return digest(name)[:8] if name else None


def _provider(row: dict[str, Any]) -> str | None:
    """An id may be an address or a command that holds a key, and then goes by a digest."""
    names = (optional.at(row, "provider", "label"), optional.at(row, "provider", "id"), row.get("provider"))
    name = next(filter(None, map(optional.label, names)), None)
    return name if name is None or shown([name]) == [name] else digest(name)[:8]


def _error(row: dict[str, Any]) -> str | None:
    """`error` also holds the reason of a failed assertion, so it marks an error only where nothing was graded."""
    grading = optional.mapping(row, "gradingResult")
    parts = [grading, *optional.items(grading, "componentResults")]
    if row.get("success") is not True and any(optional.at(part, "metadata", "graderError") for part in parts):
        return "GraderError"
    is_ungraded = not row.get("failureReason") and row.get("error") and not grading and row.get("success") is not True
    if row.get("failureReason") == _ERROR or is_ungraded or optional.at(row, "response", "error"):
        return exception_class(str(row.get("error"))) or "ProviderError"
    return None


def _check_stats(member: str, stats: dict[str, Any], tallies: Counter[tuple[str, str]]) -> None:
    """Older releases count errors among the failures."""
    totals.check_count(member, "`successes`", stats["successes"], tallies[member, "successes"])
    stated = optional.total((stats["failures"], stats.get("errors")))
    totals.check_count(
        member, "`failures` and `errors`", stated, tallies[member, "failures"] + tallies[member, "errors"]
    )


def _task_names(rows: list[Row], described: Counter[str]) -> dict[str, dict[str, Any]]:
    """A test is named by its description, or else by a digest, since a filter moves it to another place.

    Its aliases are what a plan may call it that was made from more tests, or from tests that went by their place.
    """
    tests = {row.test: row for row in sorted(rows, key=lambda row: row.index or 0)}
    indexes = defaultdict(set)
    for row in rows:
        indexes[row.test].add(row.index)
    has_repeats = any(len(each) > 1 for each in indexes.values())
    namesakes = Counter(row.description or row.index for row in tests.values())
    names: dict[str, dict[str, Any]] = {}
    for place, (test, row) in enumerate(tests.items()):
        is_shared = namesakes[row.description or row.index] > 1
        if row.description:
            whole = f"{row.description} ({test[:8]})"
            name, alias = (whole, row.description) if described[row.description] > 1 else (row.description, whole)
            names[test] = {"task": whole} if is_shared else {"task": name, "aliases": [alias]}
        elif row.index is None:
            names[test] = {"task": test[:8]}
        elif test == str(row.index):  # Nothing but its place is known of it.
            names[test] = {"task": str(place if has_repeats else row.index)}
        else:
            alias = str(place) if has_repeats else f"{row.index} ({test[:8]})" if is_shared else str(row.index)
            names[test] = {"task": row.name, "aliases": [alias], "checksum": test}
    return names


def _description(test: object) -> str:
    return " ".join(values.printable(str(optional.at(test, "description") or "")[:_LONGEST_NAME]).split())
