"""One run that `try` makes or fills: what it lacks, and the calls of the team's command that supply it."""

import errno
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from evalsvc.contract.answer import Json
from evalsvc.contract.plans import first_attempts
from evalsvc.contract.runs import KEY, UNNAMED, Role, Run
from evalsvc.contract.wording import counted, dollars, spent_in_words
from evalsvc.readers.upload import Upload
from evalsvc.refusal import Refusal, listing
from evalsvc.trying.agents import Agent
from evalsvc.trying.batches import Batch
from evalsvc.trying.collecting import Collected, collect
from evalsvc.trying.command import Call, ending_of
from evalsvc.trying.digests import digest
from evalsvc.trying.setting import Setting
from evalsvc.trying.spending import Spending, cost_of, still_to_run
from evalsvc.trying.storing import to_store
from evalsvc.trying.task_sets import require_the_plans_tasks

OVERTAKEN = ("idempotency_key_reused", "too_many_results")
NOT_ABOUT_THE_RESULTS = (401, 403, 429)
FULL_DISK_BYTES = 100_000


@dataclass(kw_only=True)
class Measurement:
    """A run that exists, or else the one that has or will have `key` in its metadata."""

    setting: Setting
    spending: Spending
    role: Role
    key: str
    label: str = ""
    metadata: Json = field(default_factory=dict)
    run: Run | None = None
    not_before: datetime | None = None  # An older run of this key no longer serves.
    passed_over: int = 0  # the runs of this key that are void or too old

    @property
    def folder(self) -> Path:
        return self.setting.folder / digest(self.key)

    def refresh(self) -> None:
        """The service knows what is done, so another machine, or one that lost its files, goes on from there."""
        client, run = self.setting.client, self.run
        if run is None:
            namesakes = client.page("runs", limit=None, plan=self.setting.plan, metadata={KEY: self.key}).results
            standing = [
                each for each in namesakes if each.status != "void" and self._is_recent(each.created_at.timestamp())
            ]
            run, self.passed_over = standing[-1] if standing else None, len(namesakes) - len(standing)
        self.run = client.get_run(run) if run else None
        if self.run:
            self.spending.see(self.run)

    def lacks(self, stage: int) -> dict[str, int]:
        done = Counter(result.task for result in (self.run.results if self.run else ()) if result.score is not None)
        return dict(Counter(self.setting.repetitions(stage)) - done)

    def batches(self) -> list[Batch]:
        """But for those of an earlier run of this key."""
        found = Batch.all_in(self.folder)
        own = self.run and self.run.id
        return [each for each in found if (each.run == own if each.run else self._is_recent(each.changed_at))]

    def recover(self, *, own_only: bool = False) -> None:
        """Stores and charges what did not get through. Without the run's lock, only this candidate's calls are over."""
        for batch in self.batches():
            is_over = not own_only or batch.payer == self.spending.candidate
            if is_over and not batch.settled and (kept := self._settle(batch)[1]):
                self.setting.note(
                    f"{counted(kept, 'result')} of an earlier call were not run again, from {batch.output}"
                )

    def give_up_unsent(self) -> None:
        for batch in (each for each in self.batches() if not each.settled):
            batch.settled = True
            batch.save()

    def fill(
        self, stage: int, agent: Agent, *, retries: int, beside: "Sequence[Measurement]", locks: Sequence[int]
    ) -> None:
        """`beside` are all the runs that the stage needs, whose rest must fit the cap too."""
        retry = 0
        while (lacking := self.lacks(stage)) and retry <= retries:
            self.spending.check(stage, [(each.run, each.lacks(stage)) for each in beside])
            most = self.spending.most_attempts
            asked = first_attempts(lacking, most) if most else lacking
            price, spent = self.spending.prices(self.run).total(asked), self.spending.total
            attempts = f"{counted(sum(asked.values()), 'attempt')}{' again' if retry else ''}"
            about = f", about {dollars(price)}" if price else ""
            so_far = f" {spent_in_words(spent, self.spending.max_usd)} so far." if spent else ""
            self.setting.note(f"{self.setting.title(stage)}, {self.role}: {attempts}{about}.{so_far}")
            self.measure(stage, agent, most=most, locks=locks)
            retry += asked == lacking or self.lacks(stage) == lacking
        if lacking:
            errors = Counter(each.error for each in (self.run.results if self.run else ()) if each.score is None)
            cause = f" Its errors: {listing(f'{name} ({count})' for name, count in errors.items())}." if errors else ""
            detail = (
                f"After {counted(retries + 1, 'call')} of the command, the {self.role} still lacks results for "
                f"{listing(lacking)}.{cause} Mend the cause and give the same command, which runs only those."
            )
            raise Refusal.conflict("attempts_missing", detail, missing=lacking)

    def measure(
        self,
        stage: int,
        agent: Agent,
        *,
        most: int | None = None,
        locks: Sequence[int] = (),
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """One call of the command. Whatever it wrote is stored, however it ended."""
        place = agent.prepare()
        require_the_plans_tasks(self.setting, agent, place)
        batch, values = self._begin(stage, agent, most)
        watch = self.spending.watcher(batch, self.run)

        def check_both() -> None:
            check()
            watch()

        stopped = None
        try:
            call = Call(values, check_both, locks, batch.asked, self.setting.client.api.listener.prints_to)
            batch.exit_code = agent.command.run(place, call)
        except Refusal as refusal:
            stopped = refusal
        except KeyboardInterrupt:
            api = self.setting.client.api
            patience, api.retry_seconds = api.retry_seconds, 0
            with suppress(Refusal):
                self._end(batch, agent)
            api.retry_seconds = patience
            raise
        found, kept = self._end(batch, agent)
        if failure := stopped or _failure(batch, found, kept):
            saved = f" {counted(kept, 'result')} that it wrote first will not be run again." if kept else ""
            failure.detail += saved
            raise failure

    def _begin(self, stage: int, agent: Agent, most: int | None) -> tuple[Batch, dict[str, str]]:
        """The call is charged at its estimate first, in case this machine never reports back."""
        setting, lacking = self.setting, self.lacks(stage)
        of_plan = stage if setting.plan.stages else None
        part = {"stage": of_plan, "missing_from": self.run, "from_start": not self.run and (of_plan or 0) > 1}
        export = setting.client.export(setting.plan, **part, max_attempts=most, **setting.exporting)
        asked = first_attempts(lacking, most) if most else lacking
        fields = {"payer": self.spending.candidate, "role": self.role, "stage": stage, "origin": agent.origin}
        batch = Batch.begin(self.folder, **fields, asked=asked, run=self.run and self.run.id)
        (plan := batch.folder / export.filename).write_bytes(export.content)
        self.spending.charge(batch, self.spending.prices(self.run).total(asked) or 0.0, attempts=sum(asked.values()))
        return batch, {
            "plan": str(plan),
            "output": str(batch.output),
            "plan_name": setting.plan.title,
            "harness": setting.harness,
            "configuration": setting.configuration or "",
            "stage": str(stage),
            "role": self.role,
        }

    def _end(self, batch: Batch, agent: Agent) -> tuple[Collected, int]:
        batch.changed = agent.changed_files()
        batch.save()
        found, kept = self._settle(batch)
        if batch.changed:
            detail = (
                f"{listing(batch.changed)} changed while the command ran, so its results may be of other code. They "
                f"do not count, and wait in {batch.output}. If the command writes that file, have Git ignore it, or "
                "leave it out with --paths ':!FILE'."
            )
            raise Refusal.conflict("code_changed", detail, files=batch.changed)
        return found, kept

    def _settle(self, batch: Batch) -> tuple[Collected, int]:
        """Stores and charges a call's results. Also gives the number that the run gained."""
        before = len(self.run.results) if self.run else 0
        try:
            found = collect(self.setting, batch, self.batches())
            if found.upload and not batch.changed:
                self._store(batch, found.upload)
            self._charge(batch, found)
        except Refusal as refusal:
            if refusal.status < 500 and refusal.status not in NOT_ABOUT_THE_RESULTS:
                self.setting.note(f"Mend the files or the flags, or delete {batch.folder} to run those attempts again.")
            else:
                self.setting.note(
                    "The results are kept, and the same command will send them without running them again."
                )
            raise
        # Files that gave no result are read again next time, perhaps with the right flags.
        batch.settled = bool(found.upload or batch.changed)
        batch.save()
        return found, (len(self.run.results) if self.run else 0) - before

    def _store(self, batch: Batch, upload: Upload) -> None:
        try:
            self._send(batch, upload, exclusive=True)
        except Refusal as refusal:
            if refusal.code not in OVERTAKEN:
                raise
            self._send(batch, upload, exclusive=False)  # Another `try` got there first, so less is needed.

    def _send(self, batch: Batch, upload: Upload, *, exclusive: bool) -> None:
        """Of two that fill the same slots `exclusive`ly, or that make the same run, only one succeeds."""
        setting = self.setting
        self.refresh()
        if not (results := to_store(setting, batch, upload.results, self.run, self.lacks(batch.stage))):
            return
        if self.run:
            key = digest(self.run.id, len(self.run.results)) if exclusive else None
            fields: Json = {name: batch.origin.get(name) for name in ("code", "command")} | {"into": self.run}
        else:
            key = digest(self.key, self.passed_over)
            fields = {
                **batch.origin,
                "plan": setting.plan,
                "harness": setting.harness,
                "configuration": setting.configuration or UNNAMED,
                "label": self.label,
                "metadata": {**self.metadata, KEY: self.key},
            }
        self.run = setting.client.submit(
            replace(upload, results=results), idempotency_key=key, **fields, **setting.counting
        )
        self.spending.see(self.run)

    def _charge(self, batch: Batch, found: Collected) -> None:
        if not found.upload and batch.exit_code is None:
            return  # It may write only as it ends, so the estimate stands.
        batch.run = self.run.id if self.run else None
        # The service may have priced a result by its tokens.
        stored = {each.id: each for each in (self.run.results if self.run else ())}
        results = [stored.get(each.id, each) for each in (found.upload.results if found.upload else ())]
        counted = sum(each.id in stored and each.score is not None for each in results)
        self.spending.charge(
            batch, cost_of(results, self.spending.prices(self.run)), attempts=len(results), stored=counted
        )

    def _is_recent(self, time: float) -> bool:
        return self.not_before is None or time >= self.not_before.timestamp()


def _failure(batch: Batch, found: Collected, kept: int) -> Refusal | None:
    """Test runners exit with 1 when a case fails, so a call that wrote every result has run, whatever its code."""
    is_whole = found.upload and not still_to_run(batch.asked, found.upload.results)
    if kept and (is_whole or not batch.exit_code):
        return None
    if shutil.disk_usage(batch.folder).free < FULL_DISK_BYTES:
        return disk_failure(OSError(errno.ENOSPC, "", str(batch.folder)))
    if batch.exit_code and not is_whole:
        return Refusal.impossible("command_failed", f"The command {ending_of(batch.exit_code)}. See its output.")
    if not (batch.files or found.why_not):
        return Refusal.impossible("command_failed", "The command wrote nothing. Have it put its results in {output}.")
    return Refusal.impossible(
        "command_failed", f"The command wrote no new result to {batch.output}. {found.why_not}".strip()
    )


def disk_failure(error: OSError) -> Refusal:
    place = f" at {error.filename}" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Refusal.impossible("disk_full", f"The disk is full{place}. Make room, and give the same command again.")
    return Refusal.impossible("file_error", f"A file could not be used{place}: {error.strerror or error}.")


def runs_of(side: Iterable[Measurement]) -> list[Run]:
    return [each.run for each in side if each.run]


def lacking_in(side: Iterable[Measurement], stage: int) -> Counter[str]:
    return sum((Counter(each.lacks(stage)) for each in side), Counter[str]())
