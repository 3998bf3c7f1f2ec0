"""Inspect AI logs: one `.json` document, or a `.eval` zip with a header and a file for each sample and epoch."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evalsvc.contract.result import Result
from evalsvc.readers.harnesses.inspect_log import LIMITS, Grade, Header
from evalsvc.readers.harnesses.inspect_usage import SampleUsage
from evalsvc.readers.harnesses.reader import Found, Reader, digest, section
from evalsvc.readers.results import optional
from evalsvc.readers.results.attempts import replaced
from evalsvc.readers.results.freshness import uncounted, without_cached_repeats
from evalsvc.readers.results.result import UNKNOWN_ERROR, UNSCORED, error_type, exception_class
from evalsvc.readers.tables import values
from evalsvc.readers.tables.failures import Failure, Severity, gravest_error
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.shared_names import apart_by
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.values import BadValue
from evalsvc.refusal import Refusal, listing

INVALIDATED = "Invalidated"
MOST_RETRIES = 20  # of one sample that are kept as errors

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_PART_OF_LOG = re.compile(r"(.*)/(?:header|reductions|_journal/start|samples/.*_epoch_\d+)\.json")
_REMARKS = {
    "limit_reached": ("Stopped at a limit, and counted as graded", ""),
    "retried": ("Run again after an error", "Only the last try's cost is known."),
    "regraded": ("The score was edited after the run", ""),
    "failures_counted": ("Counted as 0, though the score's metadata has an error", "Check that the scorer ran."),
    "failures_not_counted": ("Errors and not zeros, since the score's metadata shows an outage", ""),
    "model_fallback": ("Partly answered by a fallback model", ""),
}


@dataclass(frozen=True, slots=True)
class Scores:
    """One sample's, from the sample itself or from the log's `reductions`."""

    scorer: str | None  # the one that gave the value
    value: float | None
    others: str  # those that it has instead, when it lacks the one asked for


@dataclass(frozen=True, slots=True)
class Sample:
    scores: Scores
    usage: SampleUsage
    error: str | None
    is_invalid: bool
    answer: str  # a digest
    remarks: tuple[str, ...]
    retries: int  # its tries that ended in an error
    outage: str | None  # the error that the metadata of a score of 0 clearly shows


Reductions = dict[str, dict[str, Any]]  # by task and scorer
Item = Found[Header | Sample | Reductions | None]


def _is_header(record: Record) -> bool:
    return record.row is None and _has_header(record.fields)


def _has_header(fields: object) -> bool:
    return "version" in optional.mapping(fields) and isinstance(optional.at(fields, "eval"), dict)


def _is_index(record: Record) -> bool:
    """An eval set's `eval-set.json`, `logs.json` and `listing.json`."""
    first = optional.mapping(next(iter(record.fields.values()), None))
    is_listing = _has_header(first) or first.keys() >= {"eval_id", "run_id", "task_id"}
    return record.row is None and (is_listing or record.fields.keys() >= {"eval_set_id", "tasks"})


def _is_reduction(record: Record) -> bool:
    return record.member.endswith("/reductions.json") and record.fields.keys() >= {"scorer", "samples"}


def _log_of(member: str) -> str:
    part = _PART_OF_LOG.fullmatch(member)
    return part[1] if part else member


class InspectReader(Reader[Header | Sample | Reductions | None]):
    """Reads the samples themselves. `results` and `reductions` are averages, and old summaries have no cost."""

    name = "inspect"
    groupings = ("task_version", "task_args", "solver", "solver_args", *LIMITS)
    scopes = ("task", "dataset")

    def recognises(self, record: Record) -> bool:
        in_log = record.under == "samples" or _log_of(record.member) != record.member
        is_sample = in_log and record.fields.keys() >= {"id", "epoch"}
        return is_sample or _is_header(record) or _is_reduction(record) or _is_index(record)

    def read(self, record: Record) -> Iterator[Item]:
        fields = record.fields
        if _is_header(record):
            yield Found(record.member, None, Header(fields, self))
            reductions = optional.items(fields, "reductions") or optional.items(fields, "results", "sample_reductions")
            yield Found(record.member, None, self._reductions(reductions))
        elif _is_reduction(record):
            yield Found(record.member, None, self._reductions([fields]))
        elif not _is_index(record):
            yield Found(record.member, *self._sample(fields))

    def source_of(self, item: Item) -> str:
        return _log_of(item.member)

    def join(self, found: Sequence[Item]) -> list[Item]:
        logs: dict[str, list[Item]] = defaultdict(list)
        for item in found:
            logs[_log_of(item.member)].append(item)
        joined = [item for log, items in logs.items() for item in self._log(log, items)]
        # A retry carries samples into its new log, where they may have been run or marked invalid.
        present = {_slot(item) for item in joined if isinstance(item.context, Sample)}
        invalid = {item.result.id: item for item in joined if item.result and item.result.error == INVALIDATED}
        kept = [item for item in joined if not (item.result and item.context is None and _slot(item) in present)]
        return [invalid.get(item.result.id, item) if item.result and item.result.id else item for item in kept]

    def finish(self, found: Sequence[Item]) -> list[Result]:
        samples = [
            (item, item.result, item.context) for item in found if item.result and isinstance(item.context, Sample)
        ]
        if not self.options.names_only:
            self._check_scorers([(item.member, sample.scores) for item, _, sample in samples])
        evaluations: dict[str, str | None] = {}
        for item, result, _ in samples:
            if evaluations.setdefault(result.task, item.conditions.get("task")) != item.conditions.get("task"):
                raise _several_evaluations(_log_of(item.member), result.task, found)
        for code, (what, advice) in _REMARKS.items():
            self.note(code, what, (result.task for _, result, sample in samples if code in sample.remarks), advice)
        results = without_cached_repeats((result, sample.answer) for _, result, sample in samples)
        return results + list(dict.fromkeys(item.result for item in found if item.result and item.context is None))

    def _log(self, log: str, items: list[Item]) -> list[Item]:
        headers = [item.context for item in items if isinstance(item.context, Header)]
        header = max(headers, key=lambda header: header.finished, default=None) or Header({}, self)
        if headers and not header.finished:
            self.notes.append(("log_unfinished", f"The evaluation in {log} did not run to its end."))
        # A sample that was run again is appended to its zip.
        latest = {(item.result.task, item.result.repetition): item for item in items if item.result}
        if not latest:
            problem = "the log holds no samples, and its averages cannot be compared. Run it again, logging samples"
            self.lack = self.lack or unreadable("no_results", log, problem)
            self.note("files_skipped", "Left out, since it holds no samples", [log])
            return []
        samples = [
            (item.result, item.context) for item in latest.values() if item.result and isinstance(item.context, Sample)
        ]
        samples = self._with_reductions(
            log, samples, [item.context for item in items if isinstance(item.context, dict)]
        )
        if not self.options.names_only:
            _check_totals(log, header, samples, scores_too=not self.scale)
        results = [self._result(result, sample, header) for result, sample in samples]
        helpers = {model for _, sample in samples for model in sample.usage.of_agent(header.graders)} - {header.model}
        advice = "If one of them grades, give it the role `grader`."
        self.note(
            "other_models", "The cost and tokens include those of", map(values.printable, sorted(helpers)), advice
        )
        joined: list[Item] = [
            Found(item.member, r, s) for item, r, (_, s) in zip(latest.values(), results, samples, strict=True)
        ]
        counted = {result.id for result in results}
        for number, item in enumerate(items, 1):
            if item.result and item.result.id and item.result.id not in counted and isinstance(item.context, Sample):
                earlier = self._result(item.result, item.context, header)
                joined.append(Found(log, replaced(earlier, number), None))
        for result, (_, sample) in zip(results, samples, strict=True):
            first = Result(result.task, trial=result.id or str(result.repetition), model=result.model)
            joined += [Found(log, replaced(first, number + 1), None) for number in range(sample.retries)]
        slots = ((task, epoch) for task in header.listed for epoch in range(1, header.epochs + 1))
        joined += [Found(log, result, None) for result in self.absentees(s for s in slots if s not in latest)]
        return [item.under(header.conditions if headers else {}) for item in joined]

    def _with_reductions(
        self, log: str, samples: list[tuple[Result, Sample]], reductions: list[Reductions]
    ) -> list[tuple[Result, Sample]]:
        """The reduction of a single epoch is that epoch's score."""
        epochs = Counter(result.task for result, _ in samples)
        filled, averaged = [], []
        for result, sample in samples:
            is_bare = not (sample.scores.scorer or sample.scores.others or sample.error)
            reduced = (
                {name: v for each in reductions for name, v in each.get(result.task, {}).items()} if is_bare else {}
            )
            if reduced and epochs[result.task] > 1:
                averaged.append(result.task)
            elif reduced:
                try:
                    sample = replace(sample, scores=self._scores(reduced))
                except BadValue as bad:
                    raise bad.refusal("invalid_result", log, member=log) from None
            filled.append((result, sample))
        self.note("averages_only", "Unscored, since the log has only one figure for all epochs of", averaged)
        return filled

    def _result(self, result: Result, sample: Sample, header: Header) -> Result:
        used, score = sample.usage.of_agent(header.graders), sample.scores.value
        cost = min(sample.usage.cost(used) or 0, values.LARGEST_COST)
        graded = self.result(
            task=result.task,
            repetition=result.repetition,
            id=result.id or (header.identity and digest(header.identity, result.task, result.repetition)),
            score=score,
            scoring=None if score is None else sample.scores.scorer,
            error=sample.error or (UNSCORED if score is None else None),
            cost_usd=cost,
            cached=sample.usage.cached_calls > 0,
            model=header.model,
            finished_at=result.finished_at or header.finished_at,
            metrics=optional.metrics(**sample.usage.tokens(used, is_priced=bool(cost)), **result.metrics or {}),
        )
        if sample.is_invalid:
            return uncounted(graded, INVALIDATED)
        if sample.outage:
            return uncounted(graded, sample.outage, score)
        return uncounted(graded, sample.error, score) if sample.error and not header.scores_errors else graded

    def _sample(self, sample: dict[str, Any]) -> tuple[Result, Sample]:
        """The result is completed once the log's header is known."""
        given, usage = section(sample, "scores"), SampleUsage(sample)
        scores = self._scores({scorer: section(given, scorer).get("value") for scorer in given}, sample)
        result = self.result(
            task=self.task(sample.get("id"), "id"),
            repetition=values.count(sample.get("epoch"), "epoch"),
            id=sample.get("uuid"),  # kept by the samples that a retry carries into its new log
            error=UNSCORED,
            finished_at=self.moment(sample.get("completed_at")),
            metrics=optional.metrics(
                duration_s=sample.get("total_time"), steps=usage.calls or sample.get("turn_count")
            ),
        )
        failure = _failure_beside(scores, given)
        outage = error_type(failure.text) if failure and failure.severity >= Severity.NEVER_RAN else None
        marks = {
            "failures_counted": failure and not outage and not sample.get("error"),
            "failures_not_counted": outage,
            "limit_reached": sample.get("limit"),
            "retried": sample.get("error_retries"),
            "regraded": any(optional.at(score, "history") for score in given.values()),
            "model_fallback": sample.get("model_fallbacks"),
        }
        choices = optional.items(sample, "output", "choices")
        answer = digest(
            [optional.at(choice, "message", "content") for choice in choices], optional.at(sample, "output", "time")
        )
        remarks = tuple(code for code, mark in marks.items() if mark)
        retries = min(len(optional.items(sample, "error_retries")), MOST_RETRIES)
        is_invalid = sample.get("invalidation") is not None
        return result, Sample(scores, usage, _error(sample), is_invalid, answer, remarks, retries, outage)

    def _reductions(self, reductions: list[Any]) -> Reductions:
        by_task: Reductions = defaultdict(dict)
        for reduction in reductions:
            for score in optional.items(reduction, "samples"):
                if task := self.text(optional.at(score, "sample_id"), "sample_id"):
                    by_task[task][str(optional.at(reduction, "scorer"))] = optional.at(score, "value")
        return by_task

    def _scores(self, by_scorer: dict[str, Any], *sample: dict[str, Any]) -> Scores:
        """A scorer that gives a mapping has a score for each `scorer.key`."""
        scores: dict[str, Any] = {}
        for scorer, value in by_scorer.items():
            parts = value.items() if isinstance(value, dict) else [(None, value)]
            scores |= {scorer if key is None else f"{scorer[:200]}.{key}": part for key, part in parts}
        fitting = [name for name in scores if not self.scorer or self.scorer in name.split(".")]
        if self.scorer in scores:
            fitting = [self.scorer]
        if not fitting:
            return Scores(None, None, listing(values.printable(name, 60) for name in scores))
        name = fitting[0] if len(fitting) == 1 else self.ambiguous_scorer(scores, "scores")
        value = scores[name]
        is_a_letter = isinstance(value, str) and value in _GRADES and not (self.scale and self.scale.names(value))
        grade = _GRADES[value] if is_a_letter else self.grade(value, f"scores.{name}", *sample)
        return Scores(values.printable(name, 60), grade, "")

    def _check_scorers(self, samples: list[tuple[str, Scores]]) -> None:
        used = {scores.scorer: member for member, scores in samples if scores.scorer}
        if len(used) > 1:
            detail = f"The samples were scored by {listing(sorted(used))}. Name one of them as the `scorer`."
            raise Refusal.impossible("invalid_result", detail, field="scores", member=next(reversed(used.values())))
        for member, scores in samples:
            if scores.others and not used:
                problem = f"has {scores.others}, and no sample has the `scorer` that was named"
                raise BadValue("scores", problem).refusal("invalid_result", member, member=member)


def _failure_beside(scores: Scores, given: dict[str, Any]) -> Failure | None:
    """A scorer that catches its own exception tends to give 0, and to say so in its metadata."""
    if scores.value != 0 or not scores.scorer:
        return None
    scorer = scores.scorer if scores.scorer in given else scores.scorer.rpartition(".")[0]
    return gravest_error(optional.mapping(given, scorer, "metadata"))


def _slot(item: Item) -> tuple[object, ...]:
    return (item.result.task, item.result.repetition, *item.conditions.values()) if item.result else ()


def _check_totals(log: str, header: Header, samples: list[tuple[Result, Sample]], *, scores_too: bool) -> None:
    header.check_count(log, len(samples))
    if scores_too and len(scorers := {sample.scores.scorer for _, sample in samples if sample.scores.scorer}) == 1:
        grades = [Grade(r.task, s.scores.value, bool(s.error), "regraded" in s.remarks) for r, s in samples]
        header.check_score(log, scorers.pop(), grades)


def _several_evaluations(log: str, task: str, found: Sequence[Item]) -> Refusal:
    names = sorted({item.conditions["task"] for item in found if "task" in item.conditions})
    detail = (
        f"{log}: the sample {task} is also in the log of another Inspect task. "
        f"Submit one task's logs, or choose among {listing(names)} with `where` (--where task=NAME). {apart_by('task')}"
    )
    return Refusal.impossible("several_evaluations", detail, member=log, column="task", values=names)


def _error(sample: dict[str, Any]) -> str | None:
    """Inspect has no field for the type. It opens the message, or else the traceback's last line."""
    error = sample.get("error")
    if not isinstance(error, dict):
        return UNKNOWN_ERROR if error else None
    texts = [error.get("message"), error.get("traceback")]
    message, traceback = (text if isinstance(text, str) else "" for text in texts)
    return exception_class(message) or exception_class(traceback.strip().rpartition("\n")[2]) or UNKNOWN_ERROR
