"""The store of `al benchmark`: `arms/<arm>/attempts/<n>/tasks/<task>/result.json`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalsvc.contract.result import Result
from evalsvc.readers.harnesses import totals
from evalsvc.readers.harnesses.reader import Found, Reader, price
from evalsvc.readers.results import optional
from evalsvc.readers.results.result import CRASHED_VERIFIER, UNKNOWN_ERROR, UNSCORED
from evalsvc.readers.results.scorings import REWARD, TESTS
from evalsvc.readers.tables import cells
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.values import BadValue
from evalsvc.refusal import Refusal, listing

SCHEMA = "benchmark-store-v1"

_ARM = re.compile(r"([^/]+)/attempts/[^/]+/tasks/")  # `arms/` itself may lie above what was sent


@dataclass(frozen=True, slots=True)
class Flags:
    build_failed: bool
    cost_is_range: bool


class AlReader(Reader[Flags]):
    name = "al"

    def recognises(self, record: Record) -> bool:
        return record.fields.keys() >= {"schema_version", "event_id", "attempt", "task", "status"}

    def owns_subfolders(self, record: Record) -> bool:
        """Pier's own file for the same attempt lies in `artifacts/`."""
        return record.member.endswith("/result.json")

    def read(self, record: Record) -> Iterator[Found[Flags]]:
        get = record.fields.get
        if get("schema_version") != SCHEMA:
            raise BadValue("schema_version", f"must be {SCHEMA}. Send a table of the results instead")
        outcome: dict[str, object]
        if get("status") != "success":  # its counts are zeros that mean nothing
            outcome = {"error": get("error") or UNKNOWN_ERROR}
        elif get("reward") == -1:
            outcome = {"error": CRASHED_VERIFIER}
        elif self.scorer == REWARD:
            score = self.grade(get(REWARD), REWARD, record.fields)
            outcome = {"error": UNSCORED} if score is None else {"score": score, "reward_only": True}
        elif get("f2p_total") and not cells.is_ungraded(get("f2p_passed")):
            outcome = {"passed": get("f2p_passed"), "total": get("f2p_total")}
        else:
            score = self.grade(get("f2p_score"), "f2p_score")
            outcome = {"error": UNSCORED} if score is None else {"score": score, "scoring": TESTS}
        result = self.result(
            task=get("task"),
            id=get("event_id"),
            repetition=get("attempt"),
            checksum=get("task_checksum"),
            cost_usd=price(get("cost_usd"), "cost_usd"),
            model=get("published_model"),
            finished_at=self.moment(get("finished_at")),
            metrics=optional.metrics(duration_s=get("duration_seconds")),
            **outcome,
        )
        if result.total and result.score is not None:
            totals.check_score(record.member, "`f2p_score`", get("f2p_score"), [result.score])
        flags = Flags(get("verifier_build_failed") is True, str(get("cost_kind")).endswith("-range"))
        effort = optional.label(get("reasoning_effort"))
        yield Found(record.member, result, flags).under({"model": result.model, "effort": effort})

    def join(self, found: Sequence[Found[Flags]]) -> list[Found[Flags]]:
        originals = {item.result: item.member for item in reversed(found)}  # a renamed copy is no second arm
        return [item.under({"arm": (_ARM.findall(originals[item.result]) or [None])[-1]}) for item in found]

    def finish(self, found: Sequence[Found[Flags]]) -> list[Result]:
        arms = sorted({item.conditions["arm"] for item in found if "arm" in item.conditions})
        if len(arms) > 1:
            detail = f"The upload spans the arms {listing(arms)}. Submit each folder under arms/ as a run of its own"
            detail += ", or choose one with `where` (--where arm=NAME)."
            raise Refusal.impossible("several_arms", detail, arms=arms, column="arm", values=arms)
        detail = "`al` keeps only the attempts that ended well, so errors and what they cost are not visible here."
        self.notes.append(("errors_not_visible", detail))
        unbuilt = (item.result.task for item in found if item.result and item.context.build_failed)
        self.note("build_failed", "The tests did not build, which `al` counts against the agent", unbuilt)
        estimated = (item.result.task for item in found if item.result and item.context.cost_is_range)
        self.note("cost_estimated", "The cost is the middle of a range", estimated)
        return super().finish(found)
