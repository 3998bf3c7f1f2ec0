"""Inspect AI logs: one `.json` document, or a `.eval` zip with a header and a file for each sample and epoch."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evalsvc.refusal import Refusal, listing
from evalsvc.tables import cells, values
from evalsvc.tables.columns import fraction_of
from evalsvc.tables.records import Record
from evalsvc.tables.text import unreadable
from evalsvc.tables.values import BadValue
from runs.formats.reader import Found, Reader, digest, section, total_cost
from runs.formats.result import UNKNOWN_ERROR, UNSCORED, Result, exception_class

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_TOKENS = ("total_tokens", "input_tokens", "output_tokens")
_PART_OF_LOG = re.compile(r"(.*)/(?:header|_journal/start|samples/.*_epoch_\d+)\.json")


@dataclass(frozen=True, slots=True)
class Header:
    identity: str | None
    evaluation: str | None
    model: str | None
    finished: bool


@dataclass(frozen=True, slots=True)
class Sample:
    scorer: str | None  # the one that gave the score
    others: str  # those that it has instead, when it lacks the one asked for


def _is_header(record: Record) -> bool:
    return record.row is None and "version" in record.fields and isinstance(record.fields.get("eval"), dict)


def _log_of(member: str) -> str:
    part = _PART_OF_LOG.fullmatch(member)
    return part[1] if part else member


class InspectReader(Reader[Header | Sample]):
    """Reads the samples themselves. `results` and `reductions` are averages, and old summaries have no cost."""

    name = "inspect"

    def recognises(self, record: Record) -> bool:
        in_log = record.under == "samples" or _log_of(record.member) != record.member
        return _is_header(record) or (in_log and record.fields.keys() >= {"id", "epoch"})

    def read(self, record: Record) -> Iterator[Found[Header | Sample]]:
        if _is_header(record):
            yield Found(record.member, None, self._header(record.fields))
        else:
            yield Found(record.member, *self._sample(record.fields))

    def finish(self, found: Sequence[Found[Header | Sample]]) -> list[Result]:
        self._check_scorers([(item.member, item.context) for item in found if isinstance(item.context, Sample)])
        headers: dict[str, Header] = {}
        latest: dict[tuple[str, str, int | None], Result] = {}  # a sample that was run again is appended to its zip
        for item in found:
            log = _log_of(item.member)
            if item.result:
                latest[log, item.result.task, item.result.repetition] = item.result
            elif isinstance(item.context, Header) and (item.context.finished or log not in headers):
                headers[log] = item.context
        if unfinished := [log for log, header in headers.items() if not header.finished]:
            self.notes.append(("log_unfinished", f"The evaluation in {listing(unfinished)} did not run to its end."))
        if headers:
            problem = "the log holds no samples, and its averages cannot be compared. Run it again, logging samples"
            self.lack = unreadable("no_results", next(iter(headers)), problem)

        results, evaluations = [], dict[str, str | None]()
        for (log, task, epoch), result in latest.items():
            header = headers.get(log, Header(None, None, None, finished=False))
            if evaluations.setdefault(task, header.evaluation) != header.evaluation:
                detail = f"{log}: the sample {task} is also in the log of another Inspect task. Submit one task's logs."
                raise Refusal.impossible("several_evaluations", detail, member=log)
            identity = result.id or (header.identity and digest(header.identity, task, epoch))
            results.append(replace(result, id=identity, model=header.model))
        return results

    def _header(self, log: dict[str, Any]) -> Header:
        run, task, evaluation, model = (
            values.name(log["eval"].get(field), field, self.limits) for field in ("run_id", "task_id", "task", "model")
        )
        identity = digest(run, task, model) if run or task else None
        return Header(identity, evaluation, model, finished=log.get("status") == "success")

    def _sample(self, sample: dict[str, Any]) -> tuple[Result, Sample]:
        scores = _scores(sample)
        scorer = self._choose(scores)
        error = _error(sample)
        score = _score(scores[scorer], f"scores.{scorer}") if scorer is not None and not error else None
        result = self.result(
            task=values.required_name(cells.text(sample.get("id"), "id"), "id", self.limits),
            repetition=values.count(sample.get("epoch"), "epoch"),
            id=sample.get("uuid"),  # kept by the samples that a retry carries into its new log
            score=score,
            error=error or (UNSCORED if score is None else None),
            cost_usd=total_cost(section(sample, "model_usage").values(), "total_cost", _TOKENS),
        )
        return result, Sample(scorer and values.printable(scorer, 60), "" if scorer else _names(scores))

    def _choose(self, scores: dict[str, Any]) -> str | None:
        if self.scorer in scores:
            return self.scorer
        fitting = [name for name in scores if not self.scorer or self.scorer in name.split(".")]
        if len(fitting) > 1:
            raise BadValue("scores", f"has {_names(scores)}. Name one of them as the `scorer`")
        return fitting[0] if fitting else None

    def _check_scorers(self, samples: list[tuple[str, Sample]]) -> None:
        used = {sample.scorer: member for member, sample in samples if sample.scorer}
        if len(used) > 1:
            detail = f"The samples were scored by {listing(sorted(used))}. Name one of them as the `scorer`."
            raise Refusal.impossible("invalid_result", detail, field="scores", member=next(reversed(used.values())))
        for member, sample in samples:
            if sample.others and not used:
                problem = f"has {sample.others}, and no sample has the `scorer` that was named"
                raise BadValue("scores", problem).refusal("invalid_result", member, member=member)


def _scores(sample: dict[str, Any]) -> dict[str, Any]:
    """By scorer, or by `scorer.key` where a scorer gives a mapping."""
    scores, flat = section(sample, "scores"), {}
    for scorer in scores:
        value = section(scores, scorer).get("value")
        if isinstance(value, dict):
            flat.update({f"{scorer[:200]}.{key}": part for key, part in value.items()})
        else:
            flat[scorer] = value
    return flat


def _names(scores: dict[str, Any]) -> str:
    return listing(values.printable(name, 60) for name in scores)


def _score(value: object, field: str) -> float | None:
    if isinstance(value, str):
        value = _GRADES[value] if value in _GRADES else cells.Notation().score(value, field)
    unscored = value == cells.UNSCORED or (isinstance(value, float) and math.isnan(value))
    return None if unscored else fraction_of(value, field)


def _error(sample: dict[str, Any]) -> str | None:
    """Inspect has no field for the type. It opens the message, or else the traceback's last line."""
    error = sample.get("error")
    if not isinstance(error, dict):
        return UNKNOWN_ERROR if error else None
    texts = [error.get("message"), error.get("traceback")]
    message, traceback = (text if isinstance(text, str) else "" for text in texts)
    return exception_class(message) or exception_class(traceback.strip().rpartition("\n")[2]) or UNKNOWN_ERROR
