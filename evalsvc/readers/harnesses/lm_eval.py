"""lm-evaluation-harness with `--log_samples`: `samples_<task>_<time>.jsonl`, beside `results_<time>.json`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from evalsvc.readers.harnesses import totals
from evalsvc.readers.harnesses.reader import Found, Reader, digest, folder_of
from evalsvc.readers.results import details, optional
from evalsvc.readers.results.result import UNSCORED
from evalsvc.readers.tables import cells, values
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.values import BadValue
from evalsvc.refusal import Refusal

_FILE = re.compile(r"(?:samples_(?P<task>.+)|.*)_(?P<time>\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?)\.json")
_NO_METRIC = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}


@dataclass(frozen=True, slots=True)
class Sample:
    metric: str
    hashes: str  # The summary has a digest of those of all samples.


Item = Found[Sample | dict[str, Any]]


def _is_summary(record: Record) -> bool:
    return record.row is None and record.fields.keys() >= {"results", "configs", "n-shot"}


def _name_of(member: str) -> tuple[str | None, str | None]:
    """The task and the time, unless the file was renamed. `--output_path` may give the summary any stem."""
    found = _FILE.match(member.rpartition("/")[2])
    return (found["task"], found["time"]) if found else (None, None)


class LmEvalReader(Reader[Sample | dict[str, Any]]):
    """An answer is logged once for each filter that extracts something from it."""

    name = "lm-eval"
    scopes = ("task",)
    numbers_tasks = True

    def recognises(self, record: Record) -> bool:
        keys = record.fields.keys()
        return ("doc_id" in keys and not keys.isdisjoint({"filter", "filtered_resps"})) or _is_summary(record)

    def read(self, record: Record) -> Iterator[Item]:
        if _is_summary(record):
            yield Found(record.member, None, record.fields)
            return
        sample = record.fields
        key = self.options.columns.get("task", "doc_id")
        metric, filter = self._metric(sample), self.text(sample.get("filter"), "filter")
        score = self.grade(sample.get(metric), metric, sample)
        result = self.result(
            task=self.task(optional.at(sample, *key.split(".")), key),
            checksum=sample.get("doc_hash"),
            score=score,
            scoring=None if score is None else values.printable(f"{metric},{filter or 'none'}", 100),
            error=UNSCORED if score is None else None,
        )
        hashes = "".join(str(sample.get(f"{part}_hash"))[:64] for part in ("doc", "prompt", "target"))
        item: Item = Found(record.member, result, Sample(metric, hashes))
        yield item.under({"filter": filter})

    def _metric(self, sample: dict[str, Any]) -> str:
        """A corpus-wide metric such as BLEU logs a list, and no score."""
        listed = [name for name in optional.items(sample, "metrics") if isinstance(name, str)]
        names = listed or [key for key in sample if key not in _NO_METRIC and not key.endswith("_hash")]
        scores = [name for name in names if name in sample and self._may_be_a_score(sample[name])]
        chosen = self.scorer or self.options.columns.get("score") or (scores[0] if len(scores) == 1 else None)
        if chosen in sample or self.options.names_only:
            return chosen or "score"
        return self.ambiguous_scorer(scores, "metrics")

    def _may_be_a_score(self, value: object) -> bool:
        with suppress(BadValue):
            return not isinstance(value if self.scale else cells.Notation().score(value, ""), list | dict)
        return False

    def join(self, found: Sequence[Item]) -> list[Item]:
        summaries = [item for item in found if isinstance(item.context, dict)]
        if summaries:
            member = summaries[0].member
            detail = f"{member} has only averages. Run with --log_samples, and send the samples_*.jsonl files too."
            self.lack = Refusal.impossible("job_summary_only", detail, member=member)
        files: dict[str, list[tuple[Item, Sample]]] = defaultdict(list)
        for item in found:
            if isinstance(item.context, Sample):
                files[item.member].append((item, item.context))
        return [item for member, samples in files.items() for item in self._file(member, samples, summaries)]

    def _file(self, member: str, samples: list[tuple[Item, Sample]], summaries: list[Item]) -> Iterator[Item]:
        written = sha256("".join(sample.hashes for _, sample in samples).encode(errors="replace")).hexdigest()
        summary, task = _summary_of(member, written, summaries)
        stated = summary.context if summary else {}
        time = _name_of(member)[1] or (summary and _name_of(summary.member)[1]) or None
        model = optional.label(optional.at(stated, "model_name"))
        groups: dict[tuple[str | None, str], list[Item]] = defaultdict(list)
        for item, sample in samples:
            groups[item.conditions.get("filter"), sample.metric].append(item)
        is_as_written = optional.at(stated, "task_hashes", task or "") in (None, written)
        for (filter, metric), items in groups.items():
            documents = [item.result.task for item in items if item.result]
            if not self.options.names_only:
                _check_once(member, filter, documents)
                if summary and task:
                    _check_summary(summary, task, f"{metric},{filter or 'none'}", items, self.scale is None)
                if is_as_written and "task" not in self.options.columns:
                    documents = _true_documents(member, documents, summary, task)
            for item, document in zip(items, documents, strict=True):
                yield item.changed(
                    task=self._name(member, f"{task}/{document}")
                    if task and "task" not in self.options.columns
                    else document,
                    id=time and digest(time, task, document),
                    finished_at=time and details.timestamp(optional.moment(time), ""),
                    model=model,
                ).under({"task": task, "model": model})

    def _name(self, member: str, name: str) -> str:
        try:
            return self.task(name, "doc_id")
        except BadValue as bad:
            raise bad.refusal("invalid_result", member, member=member) from None


def _summary_of(member: str, written: str, summaries: list[Item]) -> tuple[Item | None, str | None]:
    """With the samples' task. Where a file was renamed, a digest of the samples or else their folder links the two."""
    task, time = _name_of(member)
    if time and (same := [each for each in summaries if _name_of(each.member)[1] == time]):
        return same[0], task
    beside = [each for each in summaries if folder_of(each.member) == folder_of(member)]
    beside = [each for each in beside if not (time and _name_of(each.member)[1])]
    offers = [
        (each, name) for each in beside for name in optional.mapping(each.context, "configs") if task in (None, name)
    ]
    exact = [(each, name) for each, name in offers if optional.at(each.context, "task_hashes", name) == written]
    fitting = exact or offers
    return (fitting[0][0], values.printable(fitting[0][1])) if len(fitting) == 1 else (None, task)


def _true_documents(member: str, documents: list[str], summary: Item | None, task: str | None) -> list[str]:
    """With `--samples`, lm-eval runs the documents in the data set's order, but numbers them in the order of the list.

    Several processes take turns at the documents, and their rows come one process after another, rightly numbered.
    """
    if not all(document.isascii() and document.isdigit() for document in documents):
        return documents
    ordered = sorted(documents, key=int)
    processes = ordered.index(documents[1]) if len(documents) > 1 else 1
    is_in_turns = documents == [each for first in range(processes) for each in ordered[first::processes]]
    if documents == ordered or is_in_turns:
        return documents
    if summary:
        counts = optional.mapping(summary.context, "n-samples", task or "")
        is_chosen = counts.get("original") is not None and not optional.at(summary.context, "config", "limit")
        return ordered if is_chosen and counts["original"] != counts.get("effective") else documents
    if int(ordered[-1]) < len(documents):
        return documents
    problem = (
        "its `doc_id` is out of order, and lm-eval mixes those up where --samples is not sorted. Send the run's"
        " results_*.json with it. If you reordered the lines yourself, say so (--column task=doc_id)"
    )
    raise unreadable("ambiguous_file", member, problem)


def _check_once(member: str, filter: str | None, documents: list[str]) -> None:
    """Older releases log an answer once for each filter too, but do not say which."""
    [(task, count)] = Counter(documents).most_common(1)
    if count > 1 and filter is None:
        detail = (
            f"{member} has {task} {count} times, once for each filter, and does not name them. "
            "Keep one filter's lines, or run a release that logs `filter`."
        )
        raise Refusal.impossible("several_conditions", detail, column="filter", values=[], member=member)


def _check_summary(summary: Item, task: str, key: str, items: list[Item], scores_too: bool) -> None:
    stated = summary.context
    count = optional.at(stated, "n-samples", task, "effective")
    scores = [item.result.score for item in items if item.result and item.result.score is not None]
    if len(scores) == len(items):
        totals.check_count(summary.member, f"the samples of {task}", count, len(items))
        metrics = optional.items(stated, "configs", task, "metric_list")
        name = key.rpartition(",")[0]
        ways = [optional.at(metric, "aggregation") for metric in metrics if optional.at(metric, "metric") == name]
        if scores_too and all(way in (None, "mean") for way in ways):
            mean = optional.at(stated, "results", task, key)
            totals.check_score(summary.member, f"`{values.printable(key, 100)}`", mean, scores)
