"""The calls of the team's command for one combination of a screen."""

import json
import secrets
from collections import Counter
from dataclasses import dataclass

from evalsvc.contract.plans import Export, first_attempts
from evalsvc.contract.result import Result
from evalsvc.contract.screen import Call, Screen
from evalsvc.readers.results.result import SKIPPED
from evalsvc.readers.upload import Upload
from evalsvc.refusal import Refusal
from evalsvc.trying.agents import Agent
from evalsvc.trying.batches import Batch
from evalsvc.trying.calling import Calling
from evalsvc.trying.spending import Goal

COMMAND_FAILED = "CommandFailed"


@dataclass(kw_only=True)
class Combination(Calling[Screen]):
    changes: tuple[str, ...]

    @property
    def screen(self) -> Screen:
        assert self.run
        return self.run

    @property
    def _call(self) -> Call | None:
        return next((each for each in self.screen.calls if each.changes == self.changes), None)

    def lacks(self, stage: int) -> dict[str, int]:
        return self._call.attempts if self._call else {}

    def run_once(self, agent: Agent, lock: int, *, is_retry: bool) -> Refusal | None:
        """Gives the command's failure. That may be a change's doing, so the early look must hear of it."""
        step, most, failure = self.screen.step, self.spending.most_attempts, None
        lacking, before = self.lacks(step), self._answers()
        self.announce(step, first_attempts(lacking, most) if most else lacking, is_retry=is_retry)
        try:
            self.measure(step, agent, most=most, locks=[lock])
        except Refusal as refusal:
            if refusal.code != "command_failed" or "timeout" in refusal.facts:
                raise
            self.setting.note((failure := refusal).detail)
        unanswered = Counter(lacking) - (self._answers() - before)
        if (failure or not most) and self.screen.step == step and unanswered:
            error = COMMAND_FAILED if failure else SKIPPED
            self._send([Result(task, error=error, id=secrets.token_hex(8)) for task in unanswered.elements()])
        return failure

    def _answers(self) -> Counter[str]:
        return Counter(each.task for each in self.screen.results if each.changes == self.changes)

    def _goal(self, stage: int) -> Goal:
        lacking, done = sum((self.screen.remaining or {}).values()), sum(each.counted for each in self.screen.results)
        title = f"Screen, with {len(self.changes)} of {len(self.screen.changes)} changes"
        return Goal(title, done + lacking, lacking)

    def _export(self, stage: int, most: int | None) -> Export:
        options = {"as" if name == "format" else name: value for name, value in self.setting.exporting.items()}
        changes = json.dumps(self.changes)
        return self.setting.client.api.download(
            f"screens/{self.screen.id}/export/", changes=changes, max_attempts=most, **options
        )

    def _store(self, batch: Batch, upload: Upload) -> None:
        """The newest go first, since a log's older rows are of earlier calls."""
        self._send(sorted(upload.results, key=lambda each: each.finished_at or "", reverse=True))

    def _send(self, results: list[Result]) -> None:
        fields = {"changes": self.changes, "results": [each.as_json() for each in results], **self.setting.counting}
        self.run = Screen.parse(self.setting.client.api.post(f"screens/{self.screen.id}/results/", **fields))
        self.spending.see(self.run)
