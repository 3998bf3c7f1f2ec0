"""The agents that can be run from the current folder, and which of them a stored run stands for."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from evalsvc.contract.control import SHORT_COMMIT
from evalsvc.contract.runs import Baseline, Run
from evalsvc.refusal import Refusal
from evalsvc.trying.agents import Agent, Checkouts, Runnable, WorkingCopy
from evalsvc.trying.code import history
from evalsvc.trying.code.work_tree import WorkTree
from evalsvc.trying.command import Command, Place
from evalsvc.trying.options import RunningOptions, as_list
from evalsvc.trying.setting import Setting

BY_COMMAND = "Give --baseline-command, which runs your unchanged agent."


@dataclass(kw_only=True)
class Project:
    tree: WorkTree
    candidate: WorkingCopy
    outside: Agent | None  # It runs `--baseline-command`, which stands for the baseline and for `base`.
    checkouts: Checkouts | None
    base: str | None
    why_no_base: Refusal | None

    def agent_for(self, made: Run | Baseline, *, is_known: bool = True) -> Agent | None:
        """The one whose attempts may join it. One that was adopted during this `try` is not known to the user."""
        if self.outside and (made.command == self.outside.identity or (not made.command and is_known)):
            return self.outside
        if not (self.checkouts and self.tree.git and made.command in (None, self.candidate.identity)):
            return None
        commit = made.commit and self.tree.git.commit(made.commit)
        if not made.commit and self.base and made.code == self.tree.code_at(self.base):
            commit = self.base  # It ran before it was committed.
        if not commit or (not made.command and self.tree.code_at(commit) == self.tree.code):
            return None  # With the same code, the change must be in the command.
        return self.checkouts.agent_at(commit, made.code)

    def base_for(self, baseline: Run | None, *, is_known: bool = True) -> Agent | None:
        """The one that runs `base` in the way that the baseline was run."""
        if self.outside and (not baseline or self.agent_for(baseline, is_known=is_known) is self.outside):
            return self.outside
        if not (self.checkouts and self.base):
            return None
        if not baseline or baseline.command == self.candidate.identity:
            return self.checkouts.agent_at(self.base)
        has_changed = self.tree.code != self.tree.code_at(self.base)
        can_be_run = self.agent_for(baseline, is_known=is_known)
        return self.checkouts.agent_at(self.base) if has_changed and can_be_run else None

    def require_base(self, baseline: Run | None) -> None:
        """Without it, nothing could say whose a finding is. That matters only where `try` could run the main line."""
        if self.why_no_base and self.checkouts and not self.outside and (not baseline or baseline.code):
            raise self.why_no_base

    def obstacle(self, made: Run | Baseline | None) -> str:
        """Why no agent can measure it, and the way out."""
        if made and made.command and made.command != (self.outside or self.candidate).identity:
            return (
                "It was measured with another command, and takes no attempts of this one. Give that command again, "
                "or set a run of the agent as it is today as the baseline."
            )
        if made and self.outside:
            return "It was set after this began, so --baseline-command may not stand for it. If it does, go again."
        if made and made.commit and self.tree.git and not self.tree.git.commit(made.commit):
            return (
                f"This clone lacks its commit {made.commit[:SHORT_COMMIT]}. {history.FETCH} If that commit was never "
                "pushed, void the baseline's run, and the base is measured in its place."
            )
        if not self.checkouts:
            return f"Only a command in a Git repository can be run on another commit. {BY_COMMAND}"
        return f"It records no commit that could be run. {BY_COMMAND}"


@contextmanager
def opened(
    setting: Setting,
    command: Runnable,
    options: RunningOptions,
    baseline_command: Runnable | None = None,
    name: str = "",
) -> Iterator[Project]:
    """`name` is the user's own word for the code. Checkouts are removed at the end."""
    base, share, line = options.get("base"), as_list(options.get("share")), options.get("setup")
    setup = Command(line, options.get("timeout")) if line else None
    tree, found, why_not = WorkTree(setting.work_folder.parent, as_list(options.get("paths")), name), None, None
    if tree.git:
        try:
            found = history.base_of(tree.git, base)
            if not base and tree.code == tree.code_at(found):  # Then the commits that are not pushed are the change.
                found = history.on_the_main_line(tree.git, found)
        except Refusal as refusal:
            if base or refusal.code != "no_base":
                raise
            why_not = refusal
    api = setting.client.api
    shared: dict[str, Any] = {"exporting": setting.exporting, "here": Place.here(api.token)}
    with ExitStack() as held:
        held.enter_context(tree.session())
        checkouts = None
        if tree.git and isinstance(command, Command):
            places = {"tree": tree, "share": share, "work_folder": setting.work_folder, "held": held}
            checkouts = Checkouts(command=command, setup=setup, listener=api.listener, **shared | places)
        yield Project(
            tree=tree,
            candidate=WorkingCopy(
                command=command,
                tree=tree,
                subfolder=tree.subfolder,
                code=tree.code,
                commit=tree.commit,
                base=found or "",
                **shared,
            ),
            outside=Agent(command=baseline_command, **shared) if baseline_command else None,
            checkouts=checkouts,
            base=found,
            why_no_base=why_not,
        )
