"""Terminal-Bench's own harness: a run's `results.json`, that of each trial, and `run_metadata.json`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from evalsvc.contract.result import Result
from evalsvc.readers.harnesses import totals
from evalsvc.readers.harnesses.reader import Found, Reader, folder_of
from evalsvc.readers.results import optional
from evalsvc.readers.results.freshness import LONGEST_START
from evalsvc.readers.results.result import UNSCORED
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.token_names import counts_in

_NO_FAILURE = (None, "unset", "none")
# The tests still ran, and the fault was the agent's, so the grade stands.
_AGENTS_OWN = {
    "agent_timeout": "AgentTimeoutError",
    "context_length_exceeded": "ContextLengthExceededError",
    "output_length_exceeded": "OutputLengthExceededError",
    "fatal_llm_parse_error": "fatal_llm_parse_error",
}
_CRASH = "unknown_agent_error"

Item = Found[dict[str, Any]]


def _is_trial(fields: dict[str, Any]) -> bool:
    """Terminal-Bench writes no `score`, so a row that has one and no `failure_mode` is a table's."""
    keys = fields.keys()
    is_marked = "failure_mode" in keys or ("trial_name" in keys and "score" not in keys)
    return keys >= {"task_id", "is_resolved"} and is_marked


def _is_summary(record: Record) -> bool:
    keys = record.fields.keys()
    return record.row is None and "resolved_ids" in keys and not keys.isdisjoint({"n_resolved", "pass_at_k"})


def _is_metadata(record: Record) -> bool:
    return record.row is None and record.fields.keys() >= {"run_id", "agent_name", "n_concurrent_trials"}


class TerminalBenchReader(Reader[dict[str, Any]]):
    """The context holds a file's own fields, or a trial's `is_resolved`."""

    name = "terminal-bench"
    scopes = ("dataset",)

    def recognises(self, record: Record) -> bool:
        return _is_trial(record.fields) or _is_summary(record) or _is_metadata(record)

    def owns_subfolders(self, record: Record) -> bool:
        """A trial's own folder is named after it."""
        return record.row is None and record.member.endswith(f"/{record.fields.get('trial_name')}/results.json")

    def read(self, record: Record) -> Iterator[Item]:
        fields = record.fields
        if _is_metadata(record):
            names = {name: optional.label(fields.get(f"{name}_name")) for name in ("agent", "model")}
            tasks = [self.task(task, "task_ids") for task in optional.items(fields, "task_ids")]
            dataset = {"dataset": fields.get("dataset_name"), "dataset_version": fields.get("dataset_version")}
            conditions = names | {column: optional.label(value) for column, value in dataset.items()}
            yield Found(record.member, None, {"names": names, "tasks": tasks, "conditions": conditions})
        elif _is_summary(record):
            yield Found(record.member, None, {"summary": fields})
        else:
            grade = self.grade(fields.get("is_resolved"), "is_resolved")
            yield Found(record.member, self._trial(fields, grade), {"grade": grade or 0})

    def _trial(self, trial: dict[str, Any], grade: float | None) -> Result:
        failure = (self.text(trial.get("failure_mode"), "failure_mode") or "").lower() or None
        seconds = optional.seconds(trial.get("agent_started_at"), trial.get("agent_ended_at"))
        crashed_at_work = failure == _CRASH and seconds is not None and (grade or seconds >= LONGEST_START)
        stands = failure in _NO_FAILURE or failure in _AGENTS_OWN or crashed_at_work
        error = None if failure in _NO_FAILURE else _AGENTS_OWN.get(failure or "", failure)
        return self.result(
            task=self.task(trial.get("task_id"), "task_id"),
            id=trial.get("id"),
            trial=None if trial.get("id") else trial.get("trial_name"),
            score=grade if stands else None,
            withheld_score=grade,
            reward_only=True,
            error=error or (UNSCORED if grade is None else None),
            finished_at=self.moment(trial.get("trial_ended_at")),
            url=optional.url(trial.get("recording_path")),
            metrics=optional.metrics(
                **counts_in(trial).metrics(),
                duration_s=seconds,
            ),
        )

    def join(self, found: Sequence[Item]) -> list[Item]:
        grades: dict[str, list[float]] = defaultdict(list)
        runs = {folder_of(item.member): item for item in found if "names" in item.context}
        by_run: dict[str, dict[object, Item]] = defaultdict(dict)
        for at, item in enumerate(found):
            if item.result:
                grades[item.member].append(item.context["grade"])
                folder = folder_of(item.member)
                folder = folder_of(folder, 2) if folder_of(folder, 2) in runs else folder
                by_run[folder].setdefault(item.result if item.result.id else at, item)
        for item in found:
            if "summary" in item.context and not self.options.names_only:
                _check_summary(item.member, item.context["summary"], grades[item.member])
            self.lack = unreadable("no_results", item.member, "the run has no trials. Send its results.json")
        trials: dict[object, Item] = {}  # a trial stands in its own file and in its run's
        for folder, items in by_run.items():
            for item in self._of_run(list(items.values()), runs.get(folder)):
                trials.setdefault(item.result.id if item.result and item.result.id else len(trials), item)
        return list(trials.values())

    def _of_run(self, trials: list[Item], run: Item | None) -> list[Item]:
        if run is None:
            return trials
        present = {item.result.task for item in trials if item.result}
        absent = self.absentees((task, None) for task in run.context["tasks"] if task not in present)
        items = trials + [Found(run.member, result, {}) for result in absent]
        return [item.changed(**run.context["names"]).under(run.context["conditions"]) for item in items]


def _check_summary(member: str, summary: dict[str, Any], grades: list[float]) -> None:
    """Terminal-Bench counts every trial that is not resolved as 0."""
    resolved = grades.count(1)
    for outcome, count in (("resolved", resolved), ("unresolved", len(grades) - resolved)):
        totals.check_count(member, f"`n_{outcome}`", summary.get(f"n_{outcome}"), count)
        if isinstance(listed := summary.get(f"{outcome}_ids"), list):
            totals.check_count(member, f"the length of `{outcome}_ids`", len(listed), count)
    totals.check_score(member, "`accuracy`", summary.get("accuracy"), grades)
