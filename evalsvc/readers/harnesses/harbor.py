"""Job folders of Harbor and Pier. The job and each of its trials have a file named `result.json`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from evalsvc.contract.result import Result
from evalsvc.readers.harnesses import totals
from evalsvc.readers.harnesses.harbor_job import Attempt, Job, check_rewards, check_summary, listed_trials
from evalsvc.readers.harnesses.harbor_trial import BEFORE_THE_AGENT, Trial
from evalsvc.readers.harnesses.reader import Found, Reader, folder_of
from evalsvc.readers.harnesses.selecting import several_conditions
from evalsvc.readers.results import optional
from evalsvc.readers.results.scorings import REWARD, TESTS
from evalsvc.readers.tables import values
from evalsvc.readers.tables.records import Record
from evalsvc.readers.tables.values import BadValue
from evalsvc.refusal import Refusal, listing

_TRIAL_SECTIONS = ("verifier_result", "exception_info", "agent_result", "agent_info")
_LABELS = ("job", "dataset")
_NAMES = ("agent", "model", "version")  # A trial that failed early may lack them.
_SERIAL = re.compile(r"kwargs\.((run|job|session|trial|trace)_(id|name)|seed|port|(logs?|output)_(dir|path))")
MOST_SETTINGS = 256
_DOWNLOADED_SOURCES = "/.sources/"  # where a regrade keeps the trials that it grades again


Item = Found[Job | Attempt | None]


def _is_trial(fields: dict[str, Any]) -> bool:
    return "task_name" in fields and "trial_name" in fields and not fields.keys().isdisjoint(_TRIAL_SECTIONS)


def _is_job(record: Record) -> bool:
    return record.row is None and record.fields.keys() >= {"n_total_trials", "stats"}


def _is_trial_config(record: Record) -> bool:
    """It is written first, so it marks the folder of a trial that never finished, too."""
    return record.row is None and record.fields.keys() >= {"task", "trial_name", "trials_dir"}


class HarborReader(Reader[Job | Attempt | None]):
    name = "harbor"
    labels: Collection[str] = _LABELS
    scopes = ("dataset",)
    _surplus: frozenset[tuple[str, str | None]] = frozenset()  # by job and name, the later trials of an overfull job

    def recognises(self, record: Record) -> bool:
        return _is_trial(record.fields) or _is_job(record) or _is_trial_config(record)

    def owns_subfolders(self, record: Record) -> bool:
        return record.row is None and record.member.endswith(("/result.json", "/config.json")) and not _is_job(record)

    def read(self, record: Record) -> Iterator[Item]:
        if _is_job(record):
            announced = values.count(record.fields["n_total_trials"], "n_total_trials") or 0
            stats, end = optional.mapping(record.fields, "stats"), optional.moment(record.fields.get("finished_at"))
            yield Found(record.member, None, Job(announced, stats, end))
        elif not _is_trial_config(record) and _DOWNLOADED_SOURCES not in record.member:
            yield self._attempt(record)

    def _attempt(self, record: Record) -> Item:
        trial = Trial(record.fields, self)
        result = trial.result()
        name, own_id, dataset = (optional.label(record.fields.get(key)) for key in ("trial_name", "id", "source"))
        attempt = Attempt(
            job=folder_of(record.member, 1 if record.under else 2),
            name=name,
            own_id=own_id,
            is_regrade=bool(trial.source),
            group="__".join(filter(None, (result.agent, result.model, dataset or "adhoc"))),
            rewards={key: optional.amount(value) for key, value in trial.rewards.items()},
            is_valid=bool(trial.rewards) and trial.validity()[0] is not False,
            started_at=optional.moment(record.fields.get("started_at")),
            finished_at=optional.moment(record.fields.get("finished_at")),
        )
        item: Item = Found(record.member, result, attempt)
        version = optional.label(optional.at(record.fields, "agent_info", "version"))
        named = {
            "agent": result.agent,
            "model": result.model,
            "version": version if result.score is not None and version != "unknown" else None,
            "job": attempt.job.rpartition("/")[2],
            "dataset": dataset,
        }
        return item.under({**named, **trial.conditions()})

    def join(self, found: Sequence[Item]) -> list[Item]:
        found = _with_first_attempts(_with_varying_settings(found))
        self.labels = _labels(found)
        by_job: dict[str, dict[str | None, Item]] = defaultdict(dict)
        for item in found:
            if isinstance(item.context, Attempt):
                by_job[item.context.job][item.context.name] = item
        for item in list(found):
            if isinstance(item.context, Job) and (trials := by_job.pop(folder_of(item.member), None)):
                found += self._check_job(item.member, item.context, trials)
        return found

    def source_of(self, item: Item) -> str:
        if not isinstance(item.context, Attempt):
            return item.member
        is_retry = (item.context.job, item.context.name) in self._surplus
        return f"a retry in {item.context.job}" if is_retry else item.context.job

    def finish(self, found: Sequence[Item]) -> list[Result]:
        self._check_scorings(found)
        self._check_gradings(found)
        jobs = [(item.context.announced, item.member) for item in found if isinstance(item.context, Job)]
        if jobs:
            announced, member = max(jobs)
            detail = (
                f"{member} sums up a job: it has no cost for each trial, and counts unscored trials as 0. "
                "Send the whole job folder, with the result.json of each trial."
            )
            self.lack = Refusal.impossible("job_summary_only", detail, member=member)
            present = len({item.result for item in found if isinstance(item.context, Attempt)})
            if announced > present and not (self.options.where or self.options.pooled):
                detail = f"{member} announces {announced} trials, and {present} were found. Has the job finished?"
                self.notes.append(("trials_missing", detail))
        regraded = (item.result.task for item in found if item.result and getattr(item.context, "is_regrade", False))
        self.note("regraded", "Earlier attempts, graded again", regraded, "They may be older than their times say.")
        return super().finish(found)

    def _check_job(self, member: str, job: Job, trials: dict[str | None, Item]) -> Iterator[Item]:
        """Holds the trials in a job's folder to its figures, and gives an error for each that it lists in vain."""
        attempts = {name: item.context for name, item in trials.items() if isinstance(item.context, Attempt)}
        later = job.trials_added_later(attempts)
        if later:
            detail = f"{member} is older than {len(later)} of the job's trials, which count though it lacks them."
            self.notes.append(("summary_outdated", detail))
            if sum(getattr(item.result, "score", None) is not None for item in trials.values()) > job.announced:
                self._surplus |= {(folder_of(member), name) for name in later}
        elif len(attempts) > job.announced:
            raise totals.mismatch(member, "`n_total_trials`", job.announced, len(attempts))
        if retries := optional.amount(job.stats.get("n_retries")):
            detail = (
                f"{member}: trials were run again after an error {retries:g} times. Only the last try's cost is known."
            )
            self.notes.append(("retried", detail))
        known = {name: attempt for name, attempt in attempts.items() if name not in later}
        refilled = {_stem(name) for name in later}
        for group, stats in job.groups.items():
            members = [attempt for attempt in attempts.values() if attempt.group == group]
            check_rewards(member, stats, known)
            if members and len(attempts) == job.announced and not later:
                check_summary(member, stats, members)
            # A trial whose environment never started, and that was run again, held no attempt.
            absent = {
                name: error
                for name, error in listed_trials(stats).items()
                if name not in attempts and not (error in BEFORE_THE_AGENT and _stem(name) in refilled)
            }
            if members and absent:
                yield from self._absent(member, list(absent), [trials[attempt.name] for attempt in members])

    def _absent(self, member: str, names: list[str], siblings: list[Item]) -> Iterator[Item]:
        """A trial's name starts with that of its task, without the task's prefix and perhaps cut short."""
        tasks = {_stem(getattr(item.context, "name", "")): item.result.task for item in siblings if item.result}
        prefix = folder_of(next(iter(tasks.values())))
        for name in names:
            task = tasks.get(_stem(name)) or "/".join(filter(None, (prefix, _stem(name))))
            with suppress(BadValue):
                [result] = self.absentees([(self.task(task, "trial_name"), None)])
                yield Found(member, replace(result, trial=optional.label(name)), None, siblings[0].conditions)

    def _check_scorings(self, found: Sequence[Item]) -> None:
        graded = [item for item in found if item.result and isinstance(item.context, Attempt)]
        keys = list(dict.fromkeys(key for item in graded for key in getattr(item.context, "rewards", ())))
        scorings = {item.result.scoring for item in graded if item.result and item.result.scoring}
        is_mixed = len(scorings) > 1 and scorings != {TESTS, REWARD}
        if not self.options.names_only and (is_mixed or (self.scorer and keys and self.scorer not in keys)):
            names = listing(values.printable(key, 40) for key in keys)
            member = graded[-1].member
            bad = BadValue("rewards", f"has {names} in these trials. Name one of them as the `scorer`")
            raise bad.refusal("invalid_result", member, member=member)

    def _check_gradings(self, found: Sequence[Item]) -> None:
        """One attempt with two different grades."""
        gradings: dict[str | None, dict[str | None, Item]] = defaultdict(dict)
        for item in found:
            if item.result and item.result.id and isinstance(item.context, Attempt):
                gradings[item.result.id][item.context.own_id] = item
        for items in gradings.values():
            if len({item.result for item in items.values()}) > 1 and not self.options.names_only:
                jobs = sorted({item.conditions["job"] for item in items.values()})
                raise several_conditions("job", jobs, "a regrade is the same attempt as the trial that it graded again")


def _stem(trial_name: str | None) -> str:
    return (trial_name or "").rpartition("__")[0]


def _with_varying_settings(found: Sequence[Item]) -> list[Item]:
    """A setting that only some trials have is empty in the others."""
    columns = {column for item in found for column in item.conditions} - {*_NAMES, *_LABELS}
    if len(columns) > MOST_SETTINGS:
        raise Refusal.impossible("several_conditions", "The trials differ in hundreds of settings. Submit one agent's.")
    variables = {(item.context.job, item.conditions.get("env")) for item in found if isinstance(item.context, Attempt)}
    ignored = {"env": ""} if len(variables) == len(dict(variables)) else {}  # between jobs, keys and addresses change
    return [item.under({name: item.conditions.get(name, "") for name in sorted(columns)} | ignored) for item in found]


def _labels(found: Sequence[Item]) -> set[str]:
    """The columns that tell no conditions apart in these trials."""
    trials = {item.result: item.conditions for item in found if item.result}
    datasets, checksums = defaultdict(set), defaultdict(set)
    for result, conditions in trials.items():
        if "dataset" in conditions:
            datasets[result.task].add(conditions["dataset"])
            checksums[result.task].add(result.checksum or conditions["dataset"])
    # One dataset goes by several names, as from the hub and from a folder, but then its tasks are the same.
    has_namesakes = any(len(datasets[task]) > 1 and len(checksums[task]) > 1 for task in datasets)
    labels = set(_LABELS) - ({"dataset"} if has_namesakes else set())
    has_several_tasks = len({result.task for result in trials}) > 1
    for column in {column for conditions in trials.values() for column in conditions} - {*_NAMES, *_LABELS}:
        is_always_new = len({conditions.get(column) or "" for conditions in trials.values()} - {""}) == len(trials)
        if _SERIAL.fullmatch(column) or (is_always_new and has_several_tasks):
            labels.add(column)
    return labels


def _with_first_attempts(found: list[Item]) -> list[Item]:
    """A regrade takes the identity and the time of the first trial in its line, as far as that was sent."""
    by_own_id = {item.context.own_id: item.result for item in found if isinstance(item.context, Attempt)}
    joined = []
    for item in found:
        if (first := item.result) and isinstance(item.context, Attempt) and item.context.is_regrade:
            seen = {item.context.own_id}
            while first.id not in seen and (source := by_own_id.get(first.id)):
                seen.add(first.id)
                first = source
            item = item.changed(id=first.id, finished_at=first.finished_at)
        joined.append(item)
    return joined
