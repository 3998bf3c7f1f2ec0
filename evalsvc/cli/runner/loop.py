"""From a due re-baseline to a remeasured baseline."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from evalsvc.cli import results, terminal
from evalsvc.cli.client import Client, Json, Unreachable
from evalsvc.cli.command import report, show, wants_json
from evalsvc.cli.commands.plans import fetch_export
from evalsvc.cli.exits import Exit
from evalsvc.cli.lookup import Names
from evalsvc.cli.runner.attempts import UNSENT, Attempts
from evalsvc.cli.runner.claim import Claim
from evalsvc.cli.runner.harness import run_harness
from evalsvc.cli.views.figures import short
from evalsvc.cli.views.verdicts import run_line, setting_of, show_baseline
from evalsvc.refusal import Refusal

OUTPUT = "output"
TAKEN = ("already_claimed", "rebaseline_closed")
NOT_ABOUT_THE_RESULTS = (401, 403, 429)


@dataclass(kw_only=True)
class Runner:
    client: Client
    shell_line: str
    timeout: int | None
    export: Json
    columns: dict[str, str]
    scorer: str | None
    counting: Json
    attempts: Attempts
    _said: set[str] = field(default_factory=set)

    def once(self, scope: Json) -> Exit:
        with _stopping_on_signals():
            outcomes = list(self._work_through(scope))
        if not outcomes:
            terminal.note("No re-baseline is due.")
            if wants_json():
                terminal.write_json(None)
        return next((outcome for outcome in outcomes if outcome != Exit.DONE), Exit.DONE)

    def poll(self, scope: Json, interval: float) -> Exit:
        """Until it is stopped, or the service refuses its token."""
        terminal.note(f"Looking for due re-baselines at {self.client.address} every {interval:g} s.")
        with _stopping_on_signals():
            while True:
                try:
                    list(self._work_through(scope))
                except (Refusal, Unreachable) as error:
                    outcome = report(error)
                    if isinstance(error, Refusal) and error.status != 429:
                        return outcome
                time.sleep(interval)

    def _work_through(self, scope: Json) -> Iterator[Exit]:
        """The outcome of each that is due, oldest first."""
        names = Names(self.client)
        for due in reversed(list(self.client.each("rebaselines/", state="due", **scope))):
            if obstacle := self.attempts.obstacle(due):
                if self.client.get(f"rebaselines/{due['id']}/")["state"] != "due":
                    continue  # the attempt is another runner's, begun since the list was made
                if (message := f"{_title(due, names)} is due, but {obstacle}") not in self._said:
                    self._said.add(message)
                    terminal.note(message)
                yield Exit.REFUSED
                continue
            claim = Claim(self.client, due["id"])
            try:
                rebaseline = claim.renew()
            except Refusal as refusal:
                if refusal.code in TAKEN:
                    continue
                raise
            try:
                with claim:
                    outcome = self._carry_out(rebaseline, claim, names)
            except (Refusal, Unreachable) as error:
                outcome = report(error)
            yield outcome

    def _carry_out(self, rebaseline: Json, claim: Claim, names: Names) -> Exit:
        if folder := self.attempts.unsent(rebaseline):
            terminal.note(f"{_title(rebaseline, names)} is claimed. Its results were made earlier, in {folder}")
        else:
            folder = self._measure(rebaseline, claim, names)
        try:
            outcome = self._deliver(rebaseline, claim, folder, names)
        except (Refusal, Unreachable) as error:
            if isinstance(error, Refusal) and error.status not in NOT_ABOUT_THE_RESULTS:
                (folder / UNSENT).unlink()
                terminal.note(f"What the command wrote is kept in {folder / OUTPUT}")
            else:
                terminal.note("The results are kept, and will be sent without running the command again.")
            raise
        (folder / UNSENT).unlink()
        return outcome

    def _measure(self, rebaseline: Json, claim: Claim, names: Names) -> Path:
        name, content = fetch_export(self.client, rebaseline["plan"], **self.export)
        values = {
            "plan_name": names.plan(rebaseline["plan"]),
            "harness": rebaseline["harness"],
            "configuration": rebaseline["configuration"] or "",
        }
        folder = self.attempts.begin(rebaseline)
        (folder / name).write_bytes(content)
        (folder / OUTPUT).mkdir()
        values |= {"plan": str(folder / name), "output": str(folder / OUTPUT)}
        terminal.note(f"{_title(rebaseline, names)} is claimed. The command writes to {folder / OUTPUT}")
        try:
            run_harness(self.shell_line, values, token=self.client.token, timeout=self.timeout, check=claim.check)
        finally:
            os.utime(folder)  # the wait for another attempt runs from the end of this one
        if not any((folder / OUTPUT).iterdir()):
            raise Refusal.impossible(
                "command_failed", "The command wrote nothing. Have it put its results in {output}."
            )
        (folder / UNSENT).touch()
        return folder

    def _deliver(self, rebaseline: Json, claim: Claim, folder: Path, names: Names) -> Exit:
        upload = results.read([folder / OUTPUT], self.columns, self.scorer)
        claim.renew()
        self.client.seed_keys(str(folder))
        run = results.send(
            self.client,
            upload,
            rebaseline["plan"],
            self.counting,
            harness=rebaseline["harness"],
            configuration=rebaseline["configuration"],
            label=f"rebaseline-{rebaseline['month'][:7]}",
            metadata={"rebaseline": rebaseline["id"]},
        )
        terminal.note(*run_line(run))
        terminal.warn(run["warnings"])
        if run["status"] == "incomplete":
            filling = f"evalsvc submit PATH --into {short(run['id'])} --set-baseline --reason remeasured"
            terminal.suggest("To finish", filling)
            return Exit.INCOMPLETE
        show(self.client.post("baselines/", runs=[run["id"]], reason="remeasured"), show_baseline, names)
        return Exit.DONE


def _title(rebaseline: Json, names: Names) -> str:
    return f"The re-baseline of {setting_of(rebaseline, names)} for {date.fromisoformat(rebaseline['month']):%B %Y}"


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """As on Ctrl-C: the command is stopped and the claim released. Under nohup, a hang-up stays ignored."""
    numbers = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
