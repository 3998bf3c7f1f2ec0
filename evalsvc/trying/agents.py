"""An agent is a command with the code that it runs: the work tree's, a commit's, or code that lies elsewhere."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from evalsvc.contract.answer import Json
from evalsvc.contract.control import SHORT_COMMIT
from evalsvc.contract.listener import Listener
from evalsvc.refusal import Refusal, listing
from evalsvc.trying.code import isolation
from evalsvc.trying.code.checkout import checked_out
from evalsvc.trying.code.work_tree import WorkTree
from evalsvc.trying.command import Call, Command, Place, ending_of
from evalsvc.trying.digests import digest
from evalsvc.trying.functions import Function

Runnable: TypeAlias = Command | Function


@dataclass(kw_only=True)
class Agent:
    """It runs in the current folder, on code of which nothing is known, as `--baseline-command` does."""

    command: Runnable
    exporting: Json
    here: Place
    subfolder: Path = Path()
    code: str = ""
    commit: str = ""
    base: str = ""

    @cached_property
    def identity(self) -> str:
        """Of its command, with the place where it runs and the export's flags, which can name the model."""
        return digest(
            self.command.identity,
            self.subfolder.as_posix(),
            {name: value for name, value in self.exporting.items() if value not in (None, "json")},
        )

    @property
    def origin(self) -> dict[str, str]:
        """What a run records of it."""
        known = {"code": self.code, "commit": self.commit, "base": self.base, "command": self.identity}
        return {name: value for name, value in known.items() if value}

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
        if self.tree.git and isinstance(self.command, Command):
            isolation.refuse_other_copies(self.tree, self.command.line, self.here.variables)

    def prepare(self) -> Place:
        self._stamps = self.tree.stamps()
        if changed := self.tree.changed():
            detail = f"{listing(changed)} changed since this began, so no more was run. Give the command again."
            raise Refusal.conflict("code_changed", detail, files=changed)
        return self.here

    def changed_files(self) -> list[str]:
        return self.tree.changed(self._stamps)


@dataclass(kw_only=True)
class Checkouts:
    """Each is made when it is first needed, and lasts until `held` is closed."""

    tree: WorkTree
    command: Command
    setup: Command | None
    share: Sequence[str]
    exporting: Json
    here: Place
    work_folder: Path
    listener: Listener
    held: ExitStack
    _places: dict[str, Place] = field(default_factory=dict)

    def agent_at(self, commit: str, code: str | None = None) -> Agent:
        """`code` is what a run of that commit already has, perhaps from other `paths`."""
        return _InCheckout(
            command=self.command,
            exporting=self.exporting,
            here=self.here,
            subfolder=self.tree.subfolder,
            checkouts=self,
            commit=commit,
            code=code or self.tree.code_at(commit),
        )

    def place_of(self, commit: str) -> Place:
        if commit not in self._places:
            self._places[commit] = self.held.enter_context(self._made(commit))
        return self._places[commit]

    @contextmanager
    def _made(self, commit: str) -> Iterator[Place]:
        tree, line = self.tree, self.command.line
        self.listener.note(f"Checking out {commit[:SHORT_COMMIT]}.")
        with checked_out(tree, commit, self.share, self.work_folder) as root:
            (folder := root / tree.subfolder).mkdir(parents=True, exist_ok=True)
            if self.setup:
                variables = isolation.variables_for_setup(isolation.variables_for(tree, root, self.here.variables))
                if exit_code := self.setup.run(Place(variables, folder), Call({})):
                    detail = f"The setup of {commit[:SHORT_COMMIT]} {ending_of(exit_code)}. See its output."
                    raise Refusal.impossible("command_failed", detail)
                isolation.refuse_the_checkout(line, root, self.here.variables)
            variables = isolation.variables_for(tree, root, self.here.variables)
            isolation.refuse_the_working_copy(tree, line, root, folder, variables, self.share)
            yield Place(variables, folder)


@dataclass(kw_only=True)
class _InCheckout(Agent):
    checkouts: Checkouts

    def prepare(self) -> Place:
        return self.checkouts.place_of(self.commit)
