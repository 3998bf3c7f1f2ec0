"""The calls of the team's command for one run, or for one combination of a screen: each is charged, and stored."""

import errno
import shutil
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from evalsvc.contract.plans import Export, first_attempts
from evalsvc.contract.runs import Role
from evalsvc.contract.wording import counted, dollars, spent_in_words
from evalsvc.readers.upload import Upload
from evalsvc.refusal import Refusal, listing
from evalsvc.trying.agents import Agent
from evalsvc.trying.batches import Batch
from evalsvc.trying.collecting import Collected, collect
from evalsvc.trying.command import Call, ending_of
from evalsvc.trying.digests import digest
from evalsvc.trying.setting import Setting
from evalsvc.trying.spending import Goal, Holder, Spending, cost_of, still_to_run
from evalsvc.trying.task_sets import require_the_plans_tasks

NOT_ABOUT_THE_RESULTS = (401, 403, 429)
FULL_DISK_BYTES = 100_000

Held = TypeVar("Held", bound=Holder)


@dataclass(kw_only=True)
class Calling(ABC, Generic[Held]):
    setting: Setting
    spending: Spending
    role: Role
    key: str
    run: Held | None = None  # what holds the results on the service

    @abstractmethod
    def lacks(self, stage: int) -> dict[str, int]: ...

    @abstractmethod
    def _export(self, stage: int, most: int | None) -> Export: ...

    @abstractmethod
    def _store(self, batch: Batch, upload: Upload) -> None: ...

    @abstractmethod
    def _goal(self, stage: int) -> Goal: ...

    @property
    def _run_id(self) -> str | None:
        """The run that its charges belong to, if any."""
        return None

    @property
    def folder(self) -> Path:
        return self.setting.folder / digest(self.key)

    def batches(self) -> list[Batch]:
        return Batch.all_in(self.folder)

    def recover(self, *, own_only: bool = False) -> None:
        """Stores and charges what did not get through. Without the run's lock, only this candidate's calls are over."""
        for batch in self.batches():
            is_over = not own_only or batch.payer == self.spending.candidate
            if is_over and not batch.settled and (kept := self._settle(batch)[1]):
                self.setting.note(
                    f"{counted(kept, 'result')} of an earlier call were not run again, from {batch.output}"
                )

    def announce(self, stage: int, asked: Mapping[str, int], *, is_retry: bool) -> None:
        price, spent = self.spending.prices(self.run).total(asked), self.spending.total
        attempts = f"{counted(sum(asked.values()), 'attempt')}{' again' if is_retry else ''}"
        about = f", about {dollars(price)}" if price else ""
        so_far = f" {spent_in_words(spent, self.spending.max_usd)} so far." if spent else ""
        self.setting.note(f"{self._goal(stage).title}: {attempts}{about}.{so_far}")

    def still_lacking(self, lacking: Mapping[str, int], retries: int) -> Refusal:
        errors = Counter(each.error for each in (self.run.results if self.run else ()) if each.score is None)
        cause = f" Its errors: {listing(f'{name} ({count})' for name, count in errors.items())}." if errors else ""
        detail = (
            f"After {counted(retries + 1, 'call')} of the command, the {self.role} still lacks results for "
            f"{listing(lacking)}.{cause} Mend the cause and give the same command, which runs only those."
        )
        return Refusal.conflict("attempts_missing", detail, missing=lacking)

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
        require_the_plans_tasks(self.setting, agent)
        batch, values = self._begin(stage, agent, most)
        watch = self.spending.watcher(batch, self.run, self._goal(stage))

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
        export = self._export(stage, most)
        asked = first_attempts(lacking, most) if most else lacking
        fields = {"payer": self.spending.candidate, "role": self.role, "stage": stage, "origin": agent.origin}
        batch = Batch.begin(self.folder, **fields, asked=asked, run=self._run_id)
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
            "changes": ",".join(agent.switches),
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

    def _charge(self, batch: Batch, found: Collected) -> None:
        if not found.upload and batch.exit_code is None:
            return  # It may write only as it ends, so the estimate stands.
        batch.run = self._run_id
        # The service may have priced a result by its tokens.
        stored = {each.id: each for each in (self.run.results if self.run else ())}
        results = [stored.get(each.id, each) for each in (found.upload.results if found.upload else ())]
        counted = sum(each.id in stored and each.score is not None for each in results)
        self.spending.charge(
            batch, cost_of(results, self.spending.prices(self.run)), attempts=len(results), stored=counted
        )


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
