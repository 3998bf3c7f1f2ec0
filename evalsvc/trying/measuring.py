"""One run that `try` makes or fills: what it lacks, and the way from the team's command into it."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from evalsvc.client import Client, Refusal
from evalsvc.client.http import encode
from evalsvc.contract.answer import Json
from evalsvc.contract.plans import Plan
from evalsvc.contract.result import Result
from evalsvc.contract.runs import UNNAMED, Run
from evalsvc.contract.task_names import name_among
from evalsvc.contract.wording import counted
from evalsvc.readers.results import copies
from evalsvc.readers.results.result import NO_RESULT, SKIPPED
from evalsvc.readers.upload import Upload
from evalsvc.trying.batches import Batch, locked
from evalsvc.trying.command import Command

KEY = "try"  # in a run's metadata
NO_RESULTS = ("no_results", "unknown_format", "empty_file", "job_summary_only")
OF_AN_ERROR = ("task", "prefix", "dates", "error", "cost_usd")
OVERTAKEN = ("idempotency_key_reused", "too_many_results")


def digest(*parts: object) -> str:
    return hashlib.sha256(encode(parts)).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What the baseline and the candidate share. `exporting`, `reading` and `counting` are the client's keywords."""

    client: Client
    plan: Plan
    harness: str
    configuration: str | None
    folder: Path
    exporting: Json
    reading: Json
    counting: Json

    @property
    def key(self) -> str:
        return digest(self.plan.id, self.harness, self.configuration)

    def note(self, text: str) -> None:
        self.client.api.listener.note(text)

    def locked(self, key: str, holder: str) -> AbstractContextManager[int]:
        return locked(self.folder / f"{key}.lock", holder, self.client.api.listener)

    def repetitions(self, stage: int) -> dict[str, int]:
        """Of one run at that stage. On a plan without stages, each round is a whole run."""
        tasks = self.plan.stages[stage - 1].tasks if self.plan.stages else self.plan.tasks
        return {task.task: task.repetitions for task in tasks}


@dataclass(kw_only=True)
class Measurement:
    """A run that exists, or else the one that has or will have `key` in its metadata."""

    setting: Setting
    key: str
    label: str = ""
    metadata: Json | None = None
    run: Run | None = None
    _voided: int = 0
    _unread: str = ""  # why the last files gave no result

    def refresh(self) -> None:
        """The service knows what is done, so another machine, or one that lost its files, goes on from there."""
        setting, run = self.setting, self.run
        if run is None:
            namesakes = setting.client.page("runs", limit=None, plan=setting.plan, metadata={KEY: self.key}).results
            standing = [each for each in namesakes if each.status != "void"]
            run, self._voided = standing[-1] if standing else None, len(namesakes) - len(standing)
        self.run = setting.client.get_run(run) if run else None

    def lacks(self, stage: int) -> dict[str, int]:
        done = Counter(result.task for result in (self.run.results if self.run else ()) if result.score is not None)
        return dict(Counter(self.setting.repetitions(stage)) - done)

    def batches(self) -> list[Batch]:
        """But for those of an earlier run of this key, which is void."""
        found = Batch.all_in(self.setting.folder / digest(self.key))
        return [batch for batch in found if batch.run in (None, self.run and self.run.id)]

    def recover(self) -> None:
        """Stores what was paid for, but did not get through."""
        for batch in self.batches():
            if not batch.stored and (kept := self._store(batch)):
                self.setting.note(
                    f"{counted(kept, 'result')} of an earlier call were not run again, from {batch.output}"
                )

    def measure(self, stage: int, command: Command, *, payer: str, locks: Sequence[int]) -> None:
        """One call of the command, for the attempts that the run lacks. What a failing command wrote is stored too."""
        setting = self.setting
        of_plan = stage if setting.plan.stages else None
        export = setting.client.export(setting.plan, stage=of_plan, missing_from=self.run, **setting.exporting)
        values = {
            "plan_name": setting.plan.title,
            "harness": setting.harness,
            "configuration": setting.configuration or "",
        }
        batch = Batch.begin(
            setting.folder / digest(self.key), payer=payer, stage=stage, run=self.run.id if self.run else None
        )
        failure, self._unread = None, ""
        try:
            command.run(batch.folder, export, values | {"stage": str(stage)}, locks=locks)
        except Refusal as refusal:
            failure = refusal
        batch.exit_code = failure.facts.get("exit_code") if failure else 0
        batch.save()
        kept = self._store(batch)
        if failure or not kept:
            detail = failure.detail if failure else f"The command wrote no new result to {batch.output}.{self._unread}"
            saved = f" {counted(kept, 'result')} that it wrote first will not be run again." if kept else ""
            raise Refusal.impossible("command_failed", detail + saved)

    def _store(self, batch: Batch) -> int:
        """Returns the number of results that the run gained."""
        before = len(self.run.results) if self.run else 0
        try:
            if upload := self._read(batch):
                try:
                    self._send(batch, upload, exclusive=True)
                except Refusal as refusal:
                    if refusal.code not in OVERTAKEN:
                        raise
                    self._send(batch, upload, exclusive=False)  # Another `try` got there first, so less is needed.
        except Refusal as refusal:
            if refusal.status < 500 and refusal.status not in (401, 403, 429):
                self.setting.note(f"Mend the files or the flags, or delete {batch.folder} to run those attempts again.")
            else:
                self.setting.note(
                    "The results are kept, and the same command will send them without running them again."
                )
            raise
        # Files that gave no result are read again next time, perhaps with the right flags.
        batch.stored, batch.run = upload is not None, self.run.id if self.run else None
        batch.save()
        return (len(self.run.results) if self.run else 0) - before

    def _read(self, batch: Batch) -> Upload | None:
        batch.set_aside_torn_files()
        if not any(path.is_file() and path.stat().st_size for path in batch.output.rglob("*")):
            return None
        try:
            upload = self._read_files(batch.output)
        except Refusal as refusal:
            # A command that did not finish may have written only its settings, which lack a result's columns.
            if refusal.code in NO_RESULTS or (refusal.code == "missing_column" and batch.exit_code != 0):
                self._unread = f" {refusal.detail}"
                return None
            raise
        batch.usd = sum(result.cost_usd or 0.0 for result in upload.results)
        batch.signature = (
            digest(sorted(map(copies.trace, upload.results))) if copies.is_traceable(upload.results) else None
        )
        if batch.signature and any(each.stored and each.signature == batch.signature for each in self.batches()):
            detail = "The command gave the scores and costs of its earlier call again, so they are no fresh attempts."
            raise Refusal.conflict("same_run", f"{detail} Have it run what {{plan}} holds, without a cache.")
        # An id makes a result safe to send twice, and tells it from another call's first repetition.
        batch.ids = [each.id or f"{batch.folder.name}-{_place(each, at)}" for at, each in enumerate(upload.results)]
        return replace(
            upload, results=[replace(each, id=id) for each, id in zip(upload.results, batch.ids, strict=True)]
        )

    def _read_files(self, folder: Path) -> Upload:
        client, reading = self.setting.client, self.setting.reading
        try:
            return client.read(folder, **reading)
        except Refusal as refusal:
            if refusal.code == "missing_column":  # A call whose every attempt failed may have written no score.
                columns = {name: header for name, header in reading["columns"].items() if name in OF_AN_ERROR}
                with suppress(Refusal):
                    return client.read(
                        folder, columns={"error": "error", **columns}, where=reading["where"], scale=reading["scale"]
                    )
            raise

    def _send(self, batch: Batch, upload: Upload, *, exclusive: bool) -> None:
        """Of two that fill the same slots `exclusive`ly, or that make the same run, only one succeeds."""
        setting = self.setting
        self.refresh()
        known = {(each.id, each.score is None) for each in self.run.results} if self.run else set()
        fresh = [
            result for result in upload.results if not known & {(result.id, False), (result.id, result.score is None)}
        ]
        wanted = list(self._wanted(fresh, batch.stage))
        skipped = self._skipped(batch, wanted) if exclusive and len(fresh) == len(upload.results) else []
        if len(fresh) < len(upload.results):
            self.setting.note(f"The run has their ids already: {counted(len(upload.results) - len(fresh), 'result')}.")
        if spare := len(fresh) - len(wanted):
            self.setting.note(f"Left out, since the run does not need them at this stage: {counted(spare, 'result')}.")
        if not wanted:
            return
        upload = replace(upload, results=[*wanted, *skipped])
        if self.run:
            key = digest(self.run.id, len(self.run.results)) if exclusive else None
            self.run = setting.client.submit(upload, into=self.run, idempotency_key=key, **setting.counting)
            return
        self.run = setting.client.submit(
            upload,
            plan=setting.plan,
            harness=setting.harness,
            configuration=setting.configuration or UNNAMED,
            label=self.label,
            metadata={**(self.metadata or {}), KEY: self.key},
            idempotency_key=digest(self.key, self._voided),
            **setting.counting,
        )

    def _skipped(self, batch: Batch, results: Sequence[Result]) -> list[Result]:
        """An error for each attempt that a finished call passed over, so that running it again leaves a trace."""
        if batch.exit_code != 0:
            return []
        lacking = Counter(self.lacks(batch.stage))
        lacking -= Counter(name_among(each.task, lacking) for each in results if each.error != NO_RESULT)
        return [
            Result(task, error=SKIPPED, id=f"{batch.folder.name}-skipped-{at}")
            for at, task in enumerate(lacking.elements())
        ]

    def _wanted(self, results: Sequence[Result], stage: int) -> Iterator[Result]:
        """The first that fill the empty slots, and their tasks' errors. The service judges tasks outside the plan."""
        lacking, tasks = self.lacks(stage), {task.task for task in self.setting.plan.tasks}
        zeros = {*self.setting.counting["errors_as_zero"], *(self.run.errors_as_zero if self.run else ())}
        room = Counter(lacking)
        for result in results:
            task = name_among(result.task, tasks, result.aliases)
            if task not in tasks or (task in lacking and result.score is None and result.error not in zeros):
                yield result
            elif room[task]:
                room[task] -= 1
                yield result


def _place(result: Result, at: int) -> str:
    """Within one call, two scores for the same repetition stay the same attempt."""
    is_numbered = result.score is not None and (result.trial or result.repetition is not None)
    return digest(result.task, result.trial, result.repetition) if is_numbered else str(at)
