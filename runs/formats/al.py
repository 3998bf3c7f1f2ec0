"""The store of `al benchmark`: `arms/<arm>/attempts/<n>/tasks/<task>/result.json`."""

import re
from collections.abc import Iterator, Sequence

from evalsvc.refusal import Refusal, listing
from evalsvc.tables.records import Record
from evalsvc.tables.values import BadValue
from runs.formats.reader import Found, Reader
from runs.formats.result import UNKNOWN_ERROR, Result

SCHEMA = "benchmark-store-v1"

_ARM = re.compile(r"([^/]+)/attempts/[^/]+/tasks/")  # `arms/` itself may lie above what was sent


class AlReader(Reader[None]):
    name = "al"

    def recognises(self, record: Record) -> bool:
        return record.fields.keys() >= {"schema_version", "event_id", "attempt", "task", "status"}

    def owns_subfolders(self, record: Record) -> bool:
        """Pier's own file for the same attempt lies in `artifacts/`."""
        return record.member.endswith("/result.json")

    def read(self, record: Record) -> Iterator[Found[None]]:
        get = record.fields.get
        if get("schema_version") != SCHEMA:
            raise BadValue("schema_version", f"must be {SCHEMA}. Send a table of the results instead")
        if get("status") != "success":  # its counts are zeros that mean nothing
            outcome = {"error": get("error") or UNKNOWN_ERROR}
        elif get("f2p_total"):
            outcome = {"passed": get("f2p_passed"), "total": get("f2p_total")}
        else:
            outcome = {"score": get("f2p_score")}
        result = self.result(
            task=get("task"),
            id=get("event_id"),
            repetition=get("attempt"),
            checksum=get("task_checksum"),
            cost_usd=get("cost_usd"),
            model=get("published_model"),
            **outcome,
        )
        yield Found(record.member, result, None)

    def finish(self, found: Sequence[Found[None]]) -> list[Result]:
        originals = {item.result: item.member for item in reversed(found)}  # a renamed copy is no second arm
        arms = sorted({arm for member in originals.values() for arm in _ARM.findall(member)[-1:]})
        if len(arms) > 1:
            detail = f"The upload spans the arms {listing(arms)}. Submit each folder under arms/ as a run of its own."
            raise Refusal.impossible("several_arms", detail, arms=arms)
        detail = "`al` keeps only the attempts that ended well, so errors and what they cost are not visible here."
        self.notes.append(("errors_not_visible", detail))
        return super().finish(found)
