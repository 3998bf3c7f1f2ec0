"""One run that `try` makes or fills: what it lacks, and how the calls of the team's command are stored in it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from evalsvc.contract.answer import Json
from evalsvc.contract.plans import Export, first_attempts
from evalsvc.contract.runs import KEY, UNNAMED, Run
from evalsvc.readers.upload import Upload
from evalsvc.refusal import Refusal
from evalsvc.trying.agents import Agent
from evalsvc.trying.batches import Batch
from evalsvc.trying.calling import Calling
from evalsvc.trying.digests import digest
from evalsvc.trying.spending import Goal
from evalsvc.trying.storing import to_store

OVERTAKEN = ("idempotency_key_reused", "too_many_results")


@dataclass(kw_only=True)
class Measurement(Calling[Run]):
    """A run that exists, or else the one that has or will have `key` in its metadata."""

    label: str = ""
    metadata: Json = field(default_factory=dict)
    not_before: datetime | None = None  # An older run of this key no longer serves.
    passed_over: int = 0  # the runs of this key that are void or too old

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
        found = super().batches()
        return [each for each in found if (each.run == self._run_id if each.run else self._is_recent(each.changed_at))]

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
            self.spending.check(self.setting.title(stage), [(each.run, each.lacks(stage)) for each in beside])
            most = self.spending.most_attempts
            asked = first_attempts(lacking, most) if most else lacking
            self.announce(stage, asked, is_retry=bool(retry))
            self.measure(stage, agent, most=most, locks=locks)
            retry += asked == lacking or self.lacks(stage) == lacking
        if lacking:
            raise self.still_lacking(lacking, retries)

    @property
    def _run_id(self) -> str | None:
        return self.run.id if self.run else None

    def _goal(self, stage: int) -> Goal:
        attempts = sum(self.setting.repetitions(stage).values())
        return Goal(f"{self.setting.title(stage)}, {self.role}", attempts, sum(self.lacks(stage).values()))

    def _export(self, stage: int, most: int | None) -> Export:
        setting = self.setting
        of_plan = stage if setting.plan.stages else None
        part = {"stage": of_plan, "missing_from": self.run, "from_start": not self.run and (of_plan or 0) > 1}
        return setting.client.export(setting.plan, **part, max_attempts=most, **setting.exporting)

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

    def _is_recent(self, time: float) -> bool:
        return self.not_before is None or time >= self.not_before.timestamp()


def runs_of(side: Iterable[Measurement]) -> list[Run]:
    return [each.run for each in side if each.run]


def lacking_in(side: Iterable[Measurement], stage: int) -> Counter[str]:
    return sum((Counter(each.lacks(stage)) for each in side), Counter[str]())
