"""SWE-bench: a `report.json` for each instance, and the run's summary, which alone lists empty patches and errors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evalsvc.refusal import listing
from evalsvc.tables.records import Record
from evalsvc.tables.values import BadValue
from runs.formats.reader import Found, Reader, digest, entries, section
from runs.formats.result import Result

_SUMMARY_LISTS: dict[str, dict[str, Any]] = {
    "resolved_ids": {"score": 1.0, "reward_only": True},
    "unresolved_ids": {"score": 0.0, "reward_only": True},
    "empty_patch_ids": {"score": 0.0},
    "error_ids": {"error": "EvaluationError"},
}


@dataclass(frozen=True, slots=True)
class Origin:
    in_summary: bool
    resolved: bool


def _is_summary(record: Record) -> bool:
    return record.fields.keys() >= {"resolved_ids", "unresolved_ids"}


class SwebenchReader(Reader[Origin]):
    """Nothing in these files identifies an attempt, and two attempts often write the same report, so `id` is empty."""

    name = "swebench"

    def recognises(self, record: Record) -> bool:
        first = next(iter(record.fields.values()), None)
        is_report = isinstance(first, dict) and first.keys() >= {"resolved", "patch_successfully_applied"}
        return is_report or _is_summary(record)

    def read(self, record: Record) -> Iterator[Found[Origin]]:
        if _is_summary(record):
            yield from self._summary(record)
            return
        if not record.fields:
            raise BadValue("resolved", "is missing")
        for instance in record.fields:
            report = section(record.fields, instance)
            result = self.result(task=instance, **_outcome(report))
            # Reports lie in <run>/<model>/<instance>/, so a copy of the logs repeats both that path and the outcome.
            folders = record.member.split("/")[-4:-1]
            if len(folders) == 3 and folders[2] == instance:
                result = replace(result, trial=digest(*folders, result.score, result.broken))
            yield Found(record.member, result, Origin(False, report["resolved"]))

    def finish(self, found: Sequence[Found[Origin]]) -> list[Result]:
        """A summary's entry counts unless a report stands for it."""
        results, copies = [], set()
        unmatched: dict[str, list[bool]] = defaultdict(list)
        for item in found:
            if item.result and not item.context.in_summary:
                results.append(item.result)
                if not item.result.trial or item.result not in copies:
                    unmatched[item.result.task].append(item.context.resolved)
                copies.add(item.result)
        if not results:
            self._note_equal_summaries(found)
        listed = {item.result: item.context.resolved for item in found if item.result and item.context.in_summary}
        # Graded entries are matched first, so that an error cannot take another run's report.
        for result, resolved in sorted(listed.items(), key=lambda entry: not entry[0].reward_only):
            if resolved in unmatched[result.task]:
                unmatched[result.task].remove(resolved)
            else:
                results.append(result)
        if not listed:
            detail = "Empty patches and errors appear only in the run's summary. Send it too, or they stay missing."
            self.notes.append(("summary_missing", detail))
        return results

    def _note_equal_summaries(self, found: Sequence[Found[Origin]]) -> None:
        """Without reports, only its name tells a second run from a copy."""
        summaries = defaultdict(list)
        for item in found:
            if item.result:
                summaries[item.member].append(replace(item.result, trial=None))
        alike = defaultdict(list)
        for member, results in summaries.items():
            alike[tuple(results)].append(member)
        if equal := [member for members in alike.values() if len(members) > 1 for member in members]:
            detail = f"The summaries {listing(equal)} repeat each other. Those with the same file name count once"
            self.notes.append(("possible_copies", f"{detail}, and the others count again. Check that this is right."))

    def _summary(self, record: Record) -> Iterator[Found[Origin]]:
        results = [
            self.result(task=instance, **outcome)
            for key, outcome in _SUMMARY_LISTS.items()
            for instance in entries(record.fields, key)
        ]
        identity = digest(record.member.rpartition("/")[2], record.row, results)  # named <model>.<run>.json
        # An instance with an empty patch may be listed as unresolved or as an error too. Its zero stands.
        empty = {result.task: result for result in results if result.score == 0 and not result.reward_only}
        for result in ({result.task: result for result in reversed(results)} | empty).values():
            yield Found(record.member, replace(result, trial=identity), Origin(True, result.score == 1))


def _outcome(report: dict[str, Any]) -> dict[str, Any]:
    for field in ("resolved", "patch_successfully_applied"):
        if not isinstance(report.get(field), bool):
            raise BadValue(field, "must be true or false")
    if not report["patch_successfully_applied"]:
        return {"score": 0.0}
    tests = section(report, "tests_status")
    fixed = section(tests, "FAIL_TO_PASS")
    passed, failed = len(entries(fixed, "success")), len(entries(fixed, "failure"))
    broken = len(entries(section(tests, "PASS_TO_PASS"), "failure")) if "PASS_TO_PASS" in tests else None
    if not passed + failed:
        return {"score": float(report["resolved"]), "reward_only": True, "broken": broken}
    return {"passed": passed, "total": passed + failed, "broken": broken}
