"""EvalPlus's `eval_results.json`: for each task, the statuses of its samples on the base and the added tests."""

from collections.abc import Iterator, Sequence

from evalsvc.readers.harnesses.reader import Found, Reader
from evalsvc.readers.results import details
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.values import BadValue

_STATUSES = ("pass", "fail", "timeout")


def _is_envelope(record: Record) -> bool:
    return record.row is None and {"date", "hash"} <= record.fields.keys() <= {"date", "hash", "pass_at_k"}


class EvalplusReader(Reader[str | None]):
    """The context is the time of the file."""

    name = "evalplus"

    def recognises(self, record: Record) -> bool:
        is_a_sample = record.fields.keys() >= {"task_id", "base_status", "plus_status"}
        return (is_a_sample and "score" not in self.options.columns) or _is_envelope(record)

    def read(self, record: Record) -> Iterator[Found[str | None]]:
        get = record.fields.get
        if _is_envelope(record):
            yield Found(record.member, None, details.timestamp(self.moment(get("date")), "date"))
            return
        scorings = ["base"] if get("plus_status") is None else ["plus", "base"]  # --base-only leaves it null
        scoring = self.scorer or scorings[0]
        if scoring not in scorings:
            self.ambiguous_scorer(scorings, "eval")
        fields = ["base_status", "plus_status"][: 1 + (scoring == "plus")]
        if odd := [field for field in fields if get(field) not in _STATUSES]:
            raise BadValue(odd[0], "must be pass, fail or timeout")
        score = float(all(get(field) == "pass" for field in fields))
        result = self.result(task=self.task(get("task_id"), "task_id"), score=score, scoring=scoring, reward_only=True)
        yield Found(record.member, result, None)

    def join(self, found: Sequence[Found[str | None]]) -> list[Found[str | None]]:
        times = {item.member: item.context for item in found if item.context}
        return [item.changed(finished_at=times.get(item.member)) for item in found if item.result]
