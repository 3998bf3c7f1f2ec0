"""What `try` or the runner is to do, from its arguments and the repository's file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from evalsvc.contract.answer import Json
from evalsvc.contract.control import SHORT_COMMIT
from evalsvc.contract.verdict import USUAL_GATE
from evalsvc.refusal import Misuse
from evalsvc.trying.agents import Runnable
from evalsvc.trying.code import history
from evalsvc.trying.code.git import Git, root_of
from evalsvc.trying.code.work_tree import CONFIG
from evalsvc.trying.command import Command, shell_line
from evalsvc.trying.config import OF_THE_GATE, Config
from evalsvc.trying.functions import Function
from evalsvc.trying.options import Runs, for_the_client
from evalsvc.trying.service import Service
from evalsvc.trying.setting import Setting


@dataclass(frozen=True, kw_only=True)
class Request:
    folder: Path
    command: Runnable
    options: dict[str, Any]  # by the names of the flags
    given: Mapping[str, Any]  # those that do not come from the file
    note: str = ""

    @classmethod
    def of(cls, command: Runs | None, given: Mapping[str, Any]) -> Self:
        """What is given wins over the file. An empty list counts as not given."""
        given = {name: value for name, value in given.items() if value not in (None, (), [])}
        config, values, note = Config.nearest(), dict[str, Any](), ""
        if config:
            stated, note = _with_the_gate_of_the_base(config, given.get("base"))
            values = {"fail_on": USUAL_GATE, **stated}
            # One file serves every machine, and CI has no `.env`.
            values["share"] = [path for path in values.get("share", ()) if (config.folder / path).exists()]
        options = values | given
        timeout = options.get("timeout")
        if not (max_usd := options.get("max_usd", 0)) >= 0:
            raise Misuse(f"`max_usd` must be an amount of 0 or more, not {max_usd}.")
        if not (found := runnable(command, "--command", options) if command else config and config.runnable(timeout)):
            raise Misuse(f"Nothing says how to run the agent. `evalsvc init` writes {CONFIG}; or give `command`.")
        folder = config.folder if config else Path.cwd().resolve()
        return cls(folder=folder, command=found, options=options, given=given, note=note)

    @property
    def code_name(self) -> str:
        """The user's own word for the code."""
        return str(self.options.get("metadata", {}).get("commit") or "")

    def setting(self, client: Service) -> Setting:
        options = self.options
        if missing := [name for name in ("plan", "harness") if name not in options]:
            raise Misuse(f"Give `{missing[0]}`, or have `evalsvc init` write it into {CONFIG}.")
        plan, harness = client.get_plan(options["plan"]), options["harness"]
        serving = client.default_baseline(plan, harness=harness, configuration=options.get("configuration"))
        where: Json = {"plan": plan, "harness": harness, "configuration": serving.configuration}
        return Setting(client=client, **where, **for_the_client(options, "try"))


def runnable(given: Runs, flag: str, options: Mapping[str, Any]) -> Runnable:
    if isinstance(given, str):
        return Command(shell_line(given.strip(), flag), options.get("timeout"))
    if options.get("format", "json") != "json":
        raise Misuse("A function is given each task's name, so it takes no `format`.")
    return Function(given, is_vouched_for=flag != "--command")


def _with_the_gate_of_the_base(config: Config, named: str | None) -> tuple[Mapping[str, Any], str]:
    """In CI a change must not loosen its own gate. With a sentence, if it would have changed anything."""
    own = config.values
    if os.environ.get("CI", "").lower() in ("", "0", "false") or not root_of(config.folder):
        return own, ""
    git = Git(config.folder)
    base = history.base_of(git, named)
    if (theirs := Config.at(git, base)) and not named and "base" in theirs.values:
        theirs = Config.at(git, base := history.base_of(git, theirs.values["base"]))
    if not theirs:
        return own, ""
    values = {key: own[key] for key in own.keys() - OF_THE_GATE}
    values |= {key: theirs.values[key] for key in theirs.values.keys() & OF_THE_GATE}
    edited = ", ".join(key for key in OF_THE_GATE if own.get(key) != values.get(key))
    note = f"This change edits {edited} in {CONFIG}. It is judged by the file of its base, {base[:SHORT_COMMIT]}."
    return values, note if edited else ""
