"""An agent is a command with the code that it runs: the work tree's, a commit's, or code that lies elsewhere."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from evalsvc.contract.answer import Json
from evalsvc.refusal import Refusal, listing
from evalsvc.trying.adapters import Adapter
from evalsvc.trying.code import isolation
from evalsvc.trying.code.work_tree import WorkTree
from evalsvc.trying.command import Command, Place
from evalsvc.trying.digests import digest
from evalsvc.trying.functions import Function

Runnable: TypeAlias = Command | Adapter | Function


@dataclass(kw_only=True)
class Agent:
    """It runs in the project's folder, on code of which nothing is known, as `--baseline-command` does."""

    command: Runnable
    exporting: Json
    here: Place
    subfolder: Path = Path()
    code: str = ""
    commit: str = ""
    base: str = ""
    switches: tuple[str, ...] = ()  # those of a screen that are on

    @cached_property
    def identity(self) -> str:
        """Of its command, with the place where it runs and the export's flags, which can name the model."""
        return digest(
            self.command.identity,
            self.subfolder.as_posix(),
            {name: value for name, value in self.exporting.items() if value not in (None, "json")},
            *self.switches,
        )

    @property
    def origin(self) -> dict[str, str]:
        """What a run records of it."""
        known = {"code": self.code, "commit": self.commit, "base": self.base, "command": self.identity}
        return {name: value for name, value in known.items() if value}

    def refuse_other_copies(self) -> None:
        """Those that the command would run in place of this code."""

    def prepare(self) -> Place:
        """Refuses before anything is paid, if the call would not run this agent."""
        return self.here

    def changed_files(self) -> list[str]:
        """Of its code, since `prepare`."""
        return []


@dataclass(kw_only=True)
class WorkingCopy(Agent):
    tree: WorkTree
    _stamps: dict[str, int] = field(default_factory=dict)

    def refuse_other_copies(self) -> None:
        if self.tree.git and not isinstance(self.command, Function):
            isolation.refuse_other_copies(self.tree, self.command.line, self.here.variables)

    def prepare(self) -> Place:
        self._stamps = self.tree.stamps()
        if changed := self.tree.changed():
            detail = f"{listing(changed)} changed since this began, so no more was run. Give the command again."
            raise Refusal.conflict("code_changed", detail, files=changed)
        return self.here

    def changed_files(self) -> list[str]:
        return self.tree.changed(self._stamps)
