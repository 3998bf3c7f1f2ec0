"""From a due re-baseline to a remeasured baseline."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from evalsvc.cli import terminal
from evalsvc.cli.command import report, show, wants_json
from evalsvc.cli.exits import Exit
from evalsvc.cli.names import Names
from evalsvc.cli.views.figures import short
from evalsvc.cli.views.runs import run_line, setting_of, show_baseline
from evalsvc.client import Client
from evalsvc.contract.answer import Json
from evalsvc.contract.runs import UNNAMED, Rebaseline
from evalsvc.refusal import Refusal
from evalsvc.trying.claim import Claim
from evalsvc.trying.command import OUTPUT, Harness, stopping_on_signals
from evalsvc.trying.retries import UNSENT, Attempts

TAKEN = ("already_claimed", "rebaseline_closed")
NOT_ABOUT_THE_RESULTS = (401, 403, 429)


@dataclass(kw_only=True)
class Runner:
    client: Client
    harness: Harness
    export: Json
    reading: Json
    counting: Json
    attempts: Attempts
    _said: set[str] = field(default_factory=set)

    def once(self, scope: Json) -> Exit:
        with stopping_on_signals():
            outcomes = list(self._work_through(scope))
        if not outcomes:
            terminal.note("No re-baseline is due.")
            if wants_json():
                terminal.write_json(None)
        return next((outcome for outcome in outcomes if outcome != Exit.DONE), Exit.DONE)

    def poll(self, scope: Json, interval: float) -> Exit:
        """Until it is stopped, or the service refuses its token."""
        terminal.note(f"Looking for due re-baselines at {self.client.api.address} every {interval:g} s.")
        with stopping_on_signals():
            while True:
                try:
                    list(self._work_through(scope))
                except Refusal as error:
                    outcome = report(error)
                    if error.status < 500 and error.status != 429:
                        return outcome
                time.sleep(interval)

    def _work_through(self, scope: Json) -> Iterator[Exit]:
        """The outcome of each that is due, oldest first."""
        names = Names(self.client)
        for due in reversed(self.client.page("rebaselines", limit=None, state="due", **scope).results):
            if obstacle := self.attempts.obstacle(due):
                if self.client.api.get(f"rebaselines/{due.id}/")["state"] != "due":
                    continue  # the attempt is another runner's, begun since the list was made
                if (message := f"{_title(due, names)} is due, but {obstacle}") not in self._said:
                    self._said.add(message)
                    terminal.note(message)
                yield Exit.REFUSED
                continue
            claim = Claim(self.client, due.id)
            try:
                rebaseline = claim.renew()
            except Refusal as refusal:
                if refusal.status != 409:
                    raise
                if refusal.code not in TAKEN:
                    yield report(refusal)
                continue
            try:
                with claim:
                    outcome = self._carry_out(rebaseline, claim, names)
            except Refusal as error:
                outcome = report(error)
            yield outcome

    def _carry_out(self, rebaseline: Rebaseline, claim: Claim, names: Names) -> Exit:
        if folder := self.attempts.unsent(rebaseline):
            terminal.note(f"{_title(rebaseline, names)} is claimed. Its results were made earlier, in {folder}")
        else:
            folder = self._measure(rebaseline, claim, names)
        try:
            with self.client.api.keyed(str(folder)):
                outcome = self._deliver(rebaseline, claim, folder, names)
        except Refusal as error:
            if error.status < 500 and error.status not in NOT_ABOUT_THE_RESULTS:
                (folder / UNSENT).unlink()
                terminal.note(f"What the command wrote is kept in {folder / OUTPUT}")
            else:
                terminal.note("The results are kept, and will be sent without running the command again.")
            raise
        (folder / UNSENT).unlink()
        return outcome

    def _measure(self, rebaseline: Rebaseline, claim: Claim, names: Names) -> Path:
        export = self.client.export(
            rebaseline.plan, stage=rebaseline.stage, from_start=bool(rebaseline.stage), **self.export
        )
        values = {
            "plan_name": names.plan(rebaseline.plan),
            "harness": rebaseline.harness,
            "configuration": rebaseline.configuration or "",
            "stage": str(rebaseline.stage or 1),
        }
        folder = self.attempts.begin(rebaseline)
        terminal.note(f"{_title(rebaseline, names)} is claimed. The command writes to {folder / OUTPUT}")
        try:
            self.harness.run(folder, export, values, check=claim.check)
        finally:
            os.utime(folder)  # the wait for another attempt runs from the end of this one
        (folder / UNSENT).touch()
        return folder

    def _deliver(self, rebaseline: Rebaseline, claim: Claim, folder: Path, names: Names) -> Exit:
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
        terminal.note(*run_line(run))
        terminal.warn(run.warnings)
        if run.status == "incomplete" or (run.stage or 0) < (rebaseline.stage or 0):
            filling = f"evalsvc submit PATH --into {short(run.id)} --set-baseline --reason remeasured"
            terminal.suggest("To finish", filling)
            return Exit.INCOMPLETE
        show(self.client.set_baseline(run, reason="remeasured"), show_baseline, names)
        return Exit.DONE


def _title(rebaseline: Rebaseline, names: Names) -> str:
    return f"The re-baseline of {setting_of(rebaseline, names)} for {rebaseline.month:%B %Y}"
