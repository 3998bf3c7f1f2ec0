"""From a due re-baseline to a remeasured baseline."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evalsvc.client import Client
from evalsvc.contract.answer import Json
from evalsvc.contract.runs import UNNAMED, Baseline, Rebaseline, Run
from evalsvc.refusal import Refusal
from evalsvc.trying.claim import Claim
from evalsvc.trying.command import OUTPUT, Command
from evalsvc.trying.retries import UNSENT, Retries

TAKEN = ("already_claimed", "rebaseline_closed")
NOT_ABOUT_THE_RESULTS = (401, 403, 429)


@dataclass(kw_only=True)
class Runner:
    client: Client
    command: Command
    export: Json
    reading: Json
    counting: Json
    retries: Retries

    def carry_out(self, due: Rebaseline) -> Iterator[Run | Baseline]:
        """Gives the run and, if that is whole, the baseline. Gives nothing if another runner has the re-baseline."""
        claim = Claim(self.client, due.id)
        try:
            rebaseline = claim.renew()
        except Refusal as refusal:
            if refusal.code in TAKEN:
                return
            raise
        with claim:
            if folder := self.retries.unsent(rebaseline):
                self._note(f"{self.title(rebaseline)} is claimed. Its results were made earlier, in {folder}")
            else:
                folder = self._measure(rebaseline, claim)
            try:
                with self.client.api.keyed(str(folder)):
                    yield from self._deliver(rebaseline, claim, folder)
            except Refusal as error:
                if error.status < 500 and error.status not in NOT_ABOUT_THE_RESULTS:
                    (folder / UNSENT).unlink()
                    self._note(f"What the command wrote is kept in {folder / OUTPUT}")
                else:
                    self._note("The results are kept, and will be sent without running the command again.")
                raise
            (folder / UNSENT).unlink()

    def title(self, rebaseline: Rebaseline) -> str:
        configuration = f" with {rebaseline.configuration}" if rebaseline.configuration else ""
        setting = f"{self.client.get_plan(rebaseline.plan).title} in {rebaseline.harness}{configuration}"
        return f"The re-baseline of {setting} for {rebaseline.month:%B %Y}"

    def _measure(self, rebaseline: Rebaseline, claim: Claim) -> Path:
        plan = self.client.get_plan(rebaseline.plan)
        export = self.client.export(plan, stage=rebaseline.stage, from_start=bool(rebaseline.stage), **self.export)
        values = {
            "plan_name": plan.title,
            "harness": rebaseline.harness,
            "configuration": rebaseline.configuration or "",
            "stage": str(rebaseline.stage or 1),
        }
        folder = self.retries.begin(rebaseline)
        self._note(f"{self.title(rebaseline)} is claimed. The command writes to {folder / OUTPUT}")
        try:
            self.command.run(folder, export, values, check=claim.check)
        finally:
            os.utime(folder)  # the wait for another attempt runs from the end of this one
        (folder / UNSENT).touch()
        return folder

    def _deliver(self, rebaseline: Rebaseline, claim: Claim, folder: Path) -> Iterator[Run | Baseline]:
        upload = self.client.read(folder / OUTPUT, **self.reading)
        claim.renew()
        run = self.client.submit(
            upload,
            plan=rebaseline.plan,
            harness=rebaseline.harness,
            configuration=rebaseline.configuration or UNNAMED,
            label=f"rebaseline-{rebaseline.month:%Y-%m}",
            metadata={"rebaseline": rebaseline.id},
            **self.counting,
        )
        yield run
        if run.status != "incomplete" and (run.stage or 0) >= (rebaseline.stage or 0):
            yield self.client.set_baseline(run, reason="remeasured")

    def _note(self, text: str) -> None:
        self.client.api.listener.note(text)
