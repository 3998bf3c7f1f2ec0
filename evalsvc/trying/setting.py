"""What every run of one `try` or one re-baseline shares."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from evalsvc.contract.answer import Json
from evalsvc.contract.plans import Plan
from evalsvc.contract.runs import Baseline
from evalsvc.limits import local_limits
from evalsvc.readers.upload import Upload, read_paths
from evalsvc.refusal import Refusal
from evalsvc.trying.batches import locked
from evalsvc.trying.digests import digest
from evalsvc.trying.service import Service

OF_AN_ERROR = ("task", "prefix", "dates", "error", "cost_usd")


@dataclass(frozen=True, kw_only=True)
class Setting:
    """`exporting`, `reading` and `counting` are the client's keywords."""

    client: Service
    plan: Plan
    harness: str
    configuration: str | None
    work_folder: Path
    exporting: Json
    reading: Json
    counting: Json

    @property
    def key(self) -> str:
        return digest(self.plan.id, self.harness, self.configuration)

    @property
    def folder(self) -> Path:
        return self.work_folder / self.key

    @property
    def stages(self) -> int:
        """A round of a plan with rounds counts as a stage."""
        return len(self.plan.stages) or self.plan.rounds

    def runs_at(self, stage: int) -> int:
        """How many runs a side has: one that grows by stage, or one for each round."""
        return 1 if self.plan.stages else stage

    def repetitions(self, stage: int) -> dict[str, int]:
        """Of one run at that stage."""
        tasks = self.plan.stages[stage - 1].tasks if self.plan.stages else self.plan.tasks
        return {task.task: task.repetitions for task in tasks}

    def title(self, stage: int) -> str:
        if self.stages == 1:
            return "The run"
        return f"{'Stage' if self.plan.stages else 'Round'} {stage} of {self.stages}"

    def baseline(self) -> Baseline | None:
        """The current one."""
        serving = self.client.default_baseline(self.plan, harness=self.harness, configuration=self.configuration)
        return self.client.get_baseline(serving.baseline) if serving.baseline else None

    def note(self, text: str) -> None:
        self.client.api.listener.note(text)

    def locked(self, key: str, holder: str) -> AbstractContextManager[int]:
        return locked(self.folder / f"{key}.lock", holder, self.client.api.listener)

    def read(self, paths: Sequence[Path]) -> Upload:
        try:
            return read_paths(paths, limits=local_limits(), **self.reading)
        except Refusal as refusal:
            if refusal.code == "missing_column":  # A call whose every attempt failed may have written no score.
                given = self.reading.get("columns") or {}
                columns = {"error": "error"} | {name: header for name, header in given.items() if name in OF_AN_ERROR}
                with suppress(Refusal):
                    options = self.reading | {"columns": columns, "scorer": None, "metrics": None}
                    return read_paths(paths, limits=local_limits(), **options)
            raise
