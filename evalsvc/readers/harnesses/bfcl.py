"""The Berkeley Function Calling Leaderboard. Its result file has every task, and its score file only the failures."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalsvc.readers.harnesses import totals
from evalsvc.readers.harnesses.reader import Found, Reader
from evalsvc.readers.results import optional
from evalsvc.readers.results.result import UNSCORED
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.usage import Counts

INFERENCE_ERROR = "InferenceError"

_FILE = re.compile(r"(?:^|/)(BFCL_[^/]*)_(result|score)\.jsonl?$")
_MODEL = re.compile(r"(?:^|/)(?:result|score)s?/([^/]+)/")

Item = Found[dict[str, Any] | str | None]  # a score file's first line, the id of a failure, or an answer


@dataclass
class _Category:
    answers: list[Item] = field(default_factory=list)
    failures: set[str] = field(default_factory=set)
    summary: Item | None = None


class BfclReader(Reader[dict[str, Any] | str | None]):
    name = "bfcl"

    def recognises(self, record: Record) -> bool:
        keys = record.fields.keys()
        is_an_answer = keys >= {"id", "result"} and "score" not in self.options.columns
        return bool(_FILE.search(record.member)) and (is_an_answer or keys >= {"correct_count", "total_count"})

    def read(self, record: Record) -> Iterator[Item]:
        get = record.fields.get
        if "correct_count" in record.fields:
            yield Found(record.member, None, record.fields)
        elif _FILE.findall(record.member)[0][1] == "score":
            yield Found(record.member, None, self.task(get("id"), "id"))
        else:
            has_failed = str(get("result")).startswith("Error during inference")
            counts = Counts(input=_sum(get("input_token_count")), output=_sum(get("output_token_count")))
            result = self.result(
                task=self.task(get("id"), "id"),
                error=INFERENCE_ERROR if has_failed else UNSCORED,
                model=_model_of(record.member),
                metrics=optional.metrics(**counts.metrics(worked=bool(get("result"))), duration_s=_sum(get("latency"))),
            )
            answer: Item = Found(record.member, result, None)
            yield answer.under({"model": result.model})

    def join(self, found: Sequence[Item]) -> list[Item]:
        categories: dict[str, _Category] = defaultdict(_Category)
        for item in found:
            category = categories[re.sub(r"(?<![^/])(result|score)s?/|_(result|score)\.jsonl?$", "", item.member)]
            if item.result:
                category.answers.append(item)
            elif isinstance(item.context, str):
                category.failures.add(item.context)
            else:
                category.summary = item
        if not any(category.summary for category in categories.values()) and not self.options.names_only:
            problem = "it holds answers and no scores. Run `bfcl evaluate`, and send the folders `result` and `score`"
            raise unreadable("no_results", found[0].member, problem)
        return [item for category in categories.values() for item in _graded(category)]


def _graded(category: _Category) -> Iterator[Item]:
    if (summary := category.summary) is None:
        yield from category.answers
        return
    if not category.answers:
        problem = "it lists only the failures. Send the folder `result` too, which names every task"
        raise unreadable("no_results", summary.member, problem)
    tasks = [item.result.task for item in category.answers if item.result]
    # Older releases number a failure by its line, from 1.
    passes = [not {task, str(line)} & category.failures for line, task in enumerate(tasks, 1)]
    totals.check_count(summary.member, "`total_count`", optional.at(summary.context, "total_count"), len(tasks))
    totals.check_count(summary.member, "`correct_count`", optional.at(summary.context, "correct_count"), sum(passes))
    for item, has_passed in zip(category.answers, passes, strict=True):
        is_graded = item.result and item.result.error == UNSCORED
        yield item.changed(score=float(has_passed), reward_only=True, error=None) if is_graded else item


def _model_of(member: str) -> str | None:
    return optional.label((_MODEL.findall(member) or [None])[-1])


def _sum(value: object, depth: int = 2) -> float | None:
    """A task of several turns has a list of steps for each."""
    if isinstance(value, list) and depth:
        return optional.total(_sum(part, depth - 1) for part in value)
    return optional.amount(value)
