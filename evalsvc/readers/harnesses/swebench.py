"""SWE-bench: a `report.json` for each instance, and the run's summary, which alone lists empty patches and errors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evalsvc.contract.result import Result
from evalsvc.readers.harnesses import totals
from evalsvc.readers.harnesses.reader import Found, Reader, digest, entries, section
from evalsvc.readers.harnesses.trajectories import Trajectories, Trajectory, is_trajectory, trajectory_in
from evalsvc.readers.results import optional
from evalsvc.readers.results.freshness import uncounted
from evalsvc.readers.results.result import NO_RESULT, UNSCORED, error_type
from evalsvc.readers.tables import cells
from evalsvc.readers.tables.columns import COMMON_FIELDS, FILE, FOLDER, places_of
from evalsvc.readers.tables.failures import Severity, gravest_error
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.values import BadValue, printable
from evalsvc.refusal import listing

EVALUATION_ERROR = "EvaluationError"
INFRASTRUCTURE_ERROR = "InfrastructureError"
PASS_OR_FAIL = "resolved"  # the `scorer` that a summary and reports have in common

_GRADED_LISTS: dict[str, dict[str, Any]] = {
    "resolved_ids": {"score": 1.0, "reward_only": True},
    "unresolved_ids": {"score": 0.0, "reward_only": True},
    "empty_patch_ids": {"score": 0.0},
    "error_ids": {"error": EVALUATION_ERROR},
}
_UNGRADED_LISTS = {"infra_failure_ids": INFRASTRUCTURE_ERROR, "completed_ids": UNSCORED}
_NEVER_RUN = ("incomplete_ids", "submitted_ids")
_TERMINAL_BENCH_MARKS = {"n_resolved", "n_unresolved", "pass_at_k"}
# A leaderboard's `results.json`. The first list that holds an instance decides.
_LEADERBOARD_LISTS: dict[str, dict[str, Any]] = {
    "resolved": _GRADED_LISTS["resolved_ids"],
    "no_generation": _GRADED_LISTS["empty_patch_ids"],
    **{key: {"error": INFRASTRUCTURE_ERROR} for key in ("install_fail", "reset_failed")},
    **dict.fromkeys(("no_logs", "test_errored", "test_timeout"), _GRADED_LISTS["error_ids"]),
    "no_apply": {"score": 0.0},
    **dict.fromkeys(("unresolved", "applied", "with_logs", "generated"), _GRADED_LISTS["unresolved_ids"]),
}


@dataclass(frozen=True, slots=True)
class Origin:
    in_summary: bool
    resolved: bool
    run: str | None = None  # as the summary is named: <model>.<run>.json
    is_doubtful: bool = False  # SWE-bench cannot tell whether the patch or the environment failed
    error_key: Severity = Severity.NONE  # what a report's own `error` says of its zero
    pending: Result | None = None  # an entry that counts only beside reports
    trajectory: Trajectory | None = None


def _is_summary(record: Record) -> bool:
    keys = record.fields.keys()
    return keys >= {"resolved_ids", "unresolved_ids"} and not keys & _TERMINAL_BENCH_MARKS


def _is_leaderboard_entry(record: Record) -> bool:
    return all(isinstance(record.fields.get(key), list) for key in ("resolved", "no_generation"))


def _is_flat_report(record: Record) -> bool:
    """Some harnesses save a report without its instance's name around it."""
    keys = record.fields.keys()
    is_named = not keys.isdisjoint({"task", *COMMON_FIELDS["task"].also_spelt} - {"instance_id"})
    is_a_row = is_named or record.row is not None or ("instance_id" in keys and "tests_status" not in keys)
    return keys >= {"resolved", "patch_successfully_applied"} and not is_a_row


def _instance_of(record: Record) -> str:
    places = places_of(record.member)
    name = optional.label(record.fields.get("instance_id")) or places[FILE if "__" in places[FILE] else FOLDER]
    if not name:
        raise BadValue("instance_id", "is missing. Send the report in a folder that is named after its instance")
    return name


class SwebenchReader(Reader[Origin]):
    """Nothing in these files identifies an attempt, and two attempts often write the same report, so `id` is empty."""

    name = "swebench"

    def recognises(self, record: Record) -> bool:
        first = next(iter(record.fields.values()), None)
        is_report = isinstance(first, dict) and first.keys() >= {"resolved", "patch_successfully_applied"}
        is_flat = _is_flat_report(record) and "task" not in self.options.columns
        return is_report or is_flat or is_trajectory(record) or _is_summary(record) or _is_leaderboard_entry(record)

    def read(self, record: Record) -> Iterator[Found[Origin]]:
        if _is_summary(record):
            yield from self._summary(record)
            return
        if _is_leaderboard_entry(record):
            yield from self._leaderboard_entry(record)
            return
        if is_trajectory(record):
            yield Found(record.member, None, Origin(False, False, trajectory=trajectory_in(record, self)))
            return
        if not record.fields:
            raise BadValue("resolved", "is missing")
        reports = {_instance_of(record): record.fields} if _is_flat_report(record) else record.fields
        for instance in reports:
            report = section(reports, instance)
            result = self.result(task=instance, **_outcome(report, self.scorer == PASS_OR_FAIL))
            # Reports lie in <run>/<model>/<instance>/, so a copy of the logs repeats both that path and the outcome.
            folders, run = record.member.split("/")[-4:-1], None
            if len(folders) == 3 and folders[2] == instance:
                result = replace(result, trial=digest(*folders, result.score, result.broken))
                run = f"{folders[1]}.{folders[0]}.json"
            is_doubtful = bool(report.get("infra_failure_reason")) and result.score is not None
            added = {key: value for key, value in report.items() if not key.startswith("infra_failure")}
            failure = gravest_error(added) if result.score == 0 else None
            if failure and failure.severity >= Severity.NEVER_RAN:
                result = uncounted(result, error_type(failure.text), 0.0)
            severity = failure.severity if failure else Severity.NONE
            yield Found(
                record.member, result, Origin(False, report.get("resolved") is True, run, is_doubtful, severity)
            )

    def join(self, found: Sequence[Found[Origin]]) -> list[Found[Origin]]:
        """Names each result's model, and gives a report what its own run's summary says of it."""
        found = self._with_costs(found)
        listed = {
            (item.context.run, item.result.task): item for item in found if item.result and item.context.in_summary
        }
        summaries = {run for run, _ in listed}
        models = {
            item.context.run: item.member.split("/")[-3]
            for item in found
            if item.context.run and not item.context.in_summary
            if item.context.run in summaries or item.member.split("/")[-5:-4] == ["run_evaluation"]
        }
        joined = []
        for item in found:
            run = item.context.run
            if item.result and not item.context.in_summary and (entry := listed.get((run, item.result.task))):
                _check_agreement(item, entry)
            named = run.rsplit(".", 2) if run and item.context.in_summary else []
            model = item.conditions.get("model") or (named[0] if len(named) == 3 else None)
            joined.append(item.under({"model": models.get(run or "") or model}))
        return joined

    def _with_costs(self, found: Sequence[Found[Origin]]) -> list[Found[Origin]]:
        """A trajectory prices one attempt. Where two runs' reports would share it, it is not known whose it is."""
        costs = Trajectories(item.context.trajectory for item in found if item.context.trajectory)
        graded = self._with_pending([item for item in found if not item.context.trajectory])
        if not graded and costs.by_task:
            problem = "a trajectory has a cost and no score. Send SWE-bench's reports with it"
            self.lack = self.lack or unreadable("no_results", found[0].member, problem)
        if not (graded and costs.by_task):
            return graded
        owns = [costs.nearest(item.result.task, item.member) if item.result else None for item in graded]
        runs = defaultdict(set)
        for item, own in zip(graded, owns, strict=True):
            runs[own, item.context.in_summary].add(item.context.run)
        priced = [
            item.changed(cost_usd=own.cost_usd, metrics=optional.metrics(steps=own.steps) or None)
            if own and len(runs[own, True]) < 2 and len(runs[own, False]) < 2
            else item
            for item, own in zip(graded, owns, strict=True)
        ]
        present = {item.result.task for item in graded if item.result}
        absent = self.absentees((task, None) for task in costs.by_task if task not in present)
        return priced + [Found(costs.by_task[result.task][0].member, result, Origin(False, False)) for result in absent]

    def _with_pending(self, found: Sequence[Found[Origin]]) -> list[Found[Origin]]:
        """A list of successes would score 100% by itself, so it needs reports that show the failures."""
        if any(item.result and not item.context.in_summary for item in found):
            return [replace(item, result=item.result or item.context.pending) for item in found]
        if partial := [item.member for item in found if not item.result]:
            problem = (
                "this leaderboard file does not list the instances that were tried and not resolved, so its score"
                " would be too high. Send it with the submission's `logs` folder, or add them as a list `unresolved`"
            )
            self.lack = unreadable("no_results", partial[0], problem)
            self.note("files_skipped", "Left out, since the unresolved instances are not listed", partial)
        return [item for item in found if item.result]

    def _leaderboard_entry(self, record: Record) -> Iterator[Found[Origin]]:
        results: dict[str, Result] = {}
        for key, outcome in _LEADERBOARD_LISTS.items():
            for task in (self.task(instance, key) for instance in entries(record.fields, key)):
                results.setdefault(task, self.result(task=task, **outcome))
        identity = digest(record.member.split("/")[-3:], list(map(_Spelt, results.values())))
        is_whole = not record.fields.keys().isdisjoint({"unresolved", "generated", "with_logs", "applied"})
        for result in (replace(each, trial=identity) for each in results.values()):
            yield Found(record.member, result if is_whole else None, Origin(True, result.score == 1, pending=result))

    def finish(self, found: Sequence[Found[Origin]]) -> list[Result]:
        """A summary's entry counts unless a report stands for it."""
        reports = [(item.result, item.context) for item in found if item.result and not item.context.in_summary]
        results = [result for result, _ in reports]
        unmatched: dict[str, dict[object, Origin]] = defaultdict(dict)
        copies: dict[object, list[int]] = defaultdict(list)
        for at, (result, origin) in enumerate(reports):
            unmatched[result.task][result if result.trial else at] = origin
            copies[result if result.trial else at].append(at)
        if not results:
            self._note_equal_summaries(found)
        listed = {item.result: item.context for item in found if item.result and item.context.in_summary}
        # Graded entries are matched first, so that an error cannot take another run's report.
        for result, origin in sorted(listed.items(), key=lambda entry: not entry[0].reward_only):
            waiting = unmatched[result.task]
            fitting = [key for key in waiting if waiting[key].resolved == origin.resolved or result.error == NO_RESULT]
            if not fitting:
                results.append(result)
                continue
            report = max(fitting, key=lambda key: waiting[key].run == origin.run)
            del waiting[report]
            for at in copies[report] if result.error == INFRASTRUCTURE_ERROR else ():
                results[at] = uncounted(results[at], INFRASTRUCTURE_ERROR, results[at].score)
        self._note_failures(found, results, has_summary=bool(listed))
        return results

    def _note_failures(self, found: Sequence[Found[Origin]], results: list[Result], has_summary: bool) -> None:
        if results and not has_summary:
            detail = "Empty patches and errors appear only in the run's summary. Send it too, or they stay missing."
            self.notes.append(("summary_missing", detail))
        self.note(
            "evaluation_errors",
            "The evaluation ended in an error",
            (result.task for result in results if result.error == EVALUATION_ERROR),
            "Such errors are often the agent's, as when its patch does not apply. To count them as 0, as SWE-bench "
            f"does, list {EVALUATION_ERROR} in errors_as_zero (--errors-as-zero {EVALUATION_ERROR}).",
        )
        doubtful = (item.result.task for item in found if item.result and item.context.is_doubtful)
        self.note("ambiguous_failures", "Counted, though the environment may be what failed", doubtful)
        for severity, code, what in (
            (Severity.UNCLEAR, "failures_counted", "Counted as 0, though the report has an error"),
            (Severity.NEVER_RAN, "failures_not_counted", "Errors and not zeros, since the report shows an outage"),
        ):
            tasks = (item.result.task for item in found if item.result and item.context.error_key is severity)
            self.note(code, what, tasks)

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
        summary, name = record.fields, record.member.rpartition("/")[2]
        keys = [
            key for key in summary if key in _GRADED_LISTS or (key.endswith("_ids") and optional.items(summary, key))
        ]
        lists = {key: [self.task(instance, key) for instance in entries(summary, key)] for key in keys}
        _check_lists(record, lists)
        graded = [self.result(task=task, **_GRADED_LISTS[key]) for key in _GRADED_LISTS for task in lists.get(key, ())]
        identity = digest(name, record.row, list(map(_Spelt, graded)))
        results = {result.task: result for result in reversed(graded)}
        for task in lists.get("infra_failure_ids", ()):
            results[task] = Result(task, error=INFRASTRUCTURE_ERROR)
        # An instance with an empty patch may be listed as unresolved or as an error too. Its zero stands.
        results |= {task: Result(task, 0.0) for task in lists.get("empty_patch_ids", ())}
        for key in sorted(lists, key=lambda key: (key in _NEVER_RUN, key in _UNGRADED_LISTS)):
            error = NO_RESULT if key in _NEVER_RUN else _UNGRADED_LISTS.get(key, key.removesuffix("_ids") or UNSCORED)
            results |= {task: self.result(task=task, error=error) for task in lists[key] if task not in results}
        model = optional.label(summary.get("model") or summary.get("model_name_or_path"))
        doubtful = set(lists.get("ambiguous_failure_ids", ()))
        for task, result in results.items():
            origin = Origin(True, result.score == 1, name, task in doubtful and result.score is not None)
            yield Found(record.member, replace(result, trial=identity), origin).under({"model": model})


@dataclass(frozen=True, repr=False)
class _Spelt:
    """A result as it stands in a summary's identity. Stored runs hold that identity, so this text never changes."""

    result: Result

    def __repr__(self) -> str:
        return repr(self.result).rpartition(", scoring=")[0] + ")"


def _check_lists(record: Record, lists: dict[str, list[str]]) -> None:
    for key, stated in record.fields.items():
        if key.endswith("_instances") and (ids := key.removesuffix("instances") + "ids") in record.fields:
            totals.check_count(record.member, f"`{printable(key, 60)}`", stated, len(lists.get(ids, ())))
    graded = lists["resolved_ids"] + lists["unresolved_ids"]
    if len(graded) > len(set(graded)):
        problem = "and `unresolved_ids` list an instance more than once, which SWE-bench never does. Send a table"
        raise BadValue("resolved_ids", problem)


def _check_agreement(report: Found[Origin], entry: Found[Origin]) -> None:
    if entry.result and entry.result.reward_only and report.context.resolved != entry.context.resolved:
        stated, found = int(entry.context.resolved), int(report.context.resolved)
        raise totals.mismatch(entry.member, f"`resolved` of {entry.result.task}", stated, found)


def _outcome(report: dict[str, Any], pass_or_fail: bool) -> dict[str, Any]:
    if report.get("infra_failure") is True and report.get("resolved") is not True:
        return {"error": INFRASTRUCTURE_ERROR}
    if "resolved" in report and cells.is_ungraded(report["resolved"]):
        return {"error": UNSCORED}
    for field in ("resolved", "patch_successfully_applied"):
        if not isinstance(report.get(field), bool):
            raise BadValue(field, "must be true or false")
    if not report["patch_successfully_applied"]:
        return {"score": 0.0}
    tests = section(report, "tests_status")
    fixed = section(tests, "FAIL_TO_PASS")
    passed, failed = len(entries(fixed, "success")), len(entries(fixed, "failure"))
    broken = len(entries(section(tests, "PASS_TO_PASS"), "failure")) if "PASS_TO_PASS" in tests else None
    if report["resolved"] and failed:
        raise BadValue("resolved", f"is true, though {failed} of the FAIL_TO_PASS tests fail")
    if pass_or_fail or not passed + failed:
        return {"score": float(report["resolved"]), "reward_only": True, "broken": broken}
    return {"passed": passed, "total": passed + failed, "broken": broken}
