"""The agents that can be run from the project's folder, and which of them a stored run stands for."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from evalsvc.contract.control import SHORT_COMMIT
from evalsvc.contract.runs import Baseline, Run
from evalsvc.refusal import Refusal
from evalsvc.trying.adapters import Adapter
from evalsvc.trying.agents import Agent, Runnable, WorkingCopy
from evalsvc.trying.calling import disk_failure
from evalsvc.trying.checkouts import Checkouts, Recipe
from evalsvc.trying.code import history
from evalsvc.trying.code.work_tree import WorkTree
from evalsvc.trying.command import Place
from evalsvc.trying.functions import Function
from evalsvc.trying.options import as_list
from evalsvc.trying.request import Request
from evalsvc.trying.setting import Setting
from evalsvc.trying.task_sets import has_the_plans_tasks

BY_COMMAND = "Give --baseline-command, which runs your unchanged agent."


@dataclass(kw_only=True)
class Project:
    tree: WorkTree
    candidate: Agent
    outside: Agent | None  # It runs `--baseline-command`, which stands for the baseline and for `base`.
    checkouts: Checkouts | None
    base: str | None
    why_no_base: Refusal | None

    @property
    def is_unchanged(self) -> bool:
        """Whether the work tree has the code and the command of its base."""
        if not self.base or self.candidate.code != self.tree.code_at(self.base):
            return False
        return not self.checkouts or self.checkouts.agent_at(self.base).identity == self.candidate.identity

    def take_unpushed_commits_for_the_change(self, setting: Setting, branch: str | None) -> None:
        """Where the work tree is its base, as after a commit on the main branch."""
        if not ((git := self.tree.git) and self.base and self.is_unchanged):
            return
        start = None
        if (checkouts := self.checkouts) and not self.outside:
            commits = history.starts_of_local_work(git, baseline.commit if (baseline := setting.baseline()) else None)
            fit = (each for each in commits[:-1] if has_the_plans_tasks(setting, checkouts.agent_at(each)))
            start = next(fit, commits[-1] if commits else None)
        self.base = self.candidate.base = start or history.on_the_main_line(git, self.base, branch)

    def agent_for(self, made: Run | Baseline, *, is_known: bool = True) -> Agent | None:
        """The one whose attempts may join it. One that was adopted during this `try` is not known to the user."""
        if self.outside and (made.command == self.outside.identity or (not made.command and is_known)):
            return self.outside
        if not (self.checkouts and self.tree.git):
            return None
        commit = made.commit and self.tree.git.commit(made.commit)
        if not made.commit and self.base and made.code == self.tree.code_at(self.base):
            commit = self.base  # It ran before it was committed.
        if not commit or (not made.command and self.tree.code_at(commit) == self.candidate.code):
            return None  # With the same code, the change must be in the command.
        agent = self.checkouts.agent_at(commit, made.code, made.command)
        return agent if made.command in (None, agent.identity) else None

    def base_for(self, baseline: Run | None, *, is_known: bool = True) -> Agent | None:
        """The one that runs `base` in the way that the baseline was run."""
        if self.outside and (not baseline or self.agent_for(baseline, is_known=is_known) is self.outside):
            return self.outside
        if not (self.checkouts and self.base):
            return None
        base = self.checkouts.agent_at(self.base)
        if not baseline or baseline.command == base.identity or self.checkouts.recipe_of(self.base):
            return base
        has_changed = self.candidate.code != base.code
        can_be_run = self.agent_for(baseline, is_known=is_known)
        return base if has_changed and can_be_run else None

    def require_base(self, baseline: Run | None) -> None:
        """Without it, nothing could say whose a finding is. That matters only where `try` could run the main line."""
        if self.why_no_base and self.checkouts and not self.outside and (not baseline or baseline.code):
            raise self.why_no_base

    def obstacle(self, made: Run | Baseline | None) -> str:
        """Why no agent can measure it, and the way out."""
        is_missing = made and made.commit and self.tree.git and not self.tree.git.commit(made.commit)
        if made and made.command not in (None, (self.outside or self.candidate).identity) and not is_missing:
            return (
                "It was measured with another command, and takes no attempts of this one. Give that command again, "
                "or void the baseline's run, and the base is measured in its place."
            )
        if made and self.outside:
            return "It was set after this began, so --baseline-command may not stand for it. If it does, go again."
        if made and made.commit and is_missing:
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
    request: Request,
    baseline_command: Runnable | None = None,
    name: str = "",
) -> Iterator[Project]:
    """`name` is the user's own word for the code. Checkouts are removed at the end."""
    with _explaining_the_disk(), ExitStack() as held:
        yield _project(setting, request, baseline_command, name, held)


@contextmanager
def _explaining_the_disk() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise disk_failure(error) from error


def _project(
    setting: Setting, request: Request, baseline_command: Runnable | None, name: str, held: ExitStack
) -> Project:
    options, command, api = request.options, request.command, setting.client.api
    tree = WorkTree(request.folder, setting.work_folder.parent, as_list(options.get("paths")), name)
    here = Place.here(api.token, tree.folder)
    here = command.reachable_from(here, tree.root) if isinstance(command, Adapter) else here
    shared: dict[str, Any] = {"exporting": setting.exporting, "here": here}
    base, why_not = _base_of(tree, options.get("base"))
    candidate = WorkingCopy(
        command=command,
        tree=tree,
        subfolder=tree.subfolder,
        code=tree.code,
        commit=tree.commit,
        base=base or "",
        **shared,
    )
    outside = Agent(command=baseline_command, **shared) if baseline_command else None
    held.enter_context(tree.session())
    checkouts = None
    if tree.git and not isinstance(command, Function):
        checkouts = Checkouts(
            tree=tree,
            recipe=Recipe(command, options.get("setup")),
            given_setup=request.given.get("setup"),
            base=base,
            share=as_list(options.get("share")),
            work_folder=setting.work_folder,
            listener=api.listener,
            held=held,
            **shared,
        )
    return Project(tree=tree, candidate=candidate, outside=outside, checkouts=checkouts, base=base, why_no_base=why_not)


def _base_of(tree: WorkTree, named: str | None) -> tuple[str | None, Refusal | None]:
    """Or else why there is none."""
    try:
        return history.base_of(tree.git, named) if tree.git else None, None
    except Refusal as refusal:
        if named or refusal.code != "no_base":
            raise
        return None, refusal
