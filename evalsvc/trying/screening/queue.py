"""The changes that are screened, and the agent of each combination of them."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evalsvc.contract.screen import FEWEST_CHANGES, MOST_CHANGES
from evalsvc.refusal import Misuse, Refusal, listing
from evalsvc.trying.agents import Agent
from evalsvc.trying.code.git import Git
from evalsvc.trying.code.work_tree import CONFIG
from evalsvc.trying.digests import digest
from evalsvc.trying.functions import Function
from evalsvc.trying.project import Project
from evalsvc.trying.screening.merging import Merger
from evalsvc.trying.setting import Setting
from evalsvc.trying.task_sets import UNFIT, require_the_plans_tasks


class Queue:
    """Switches alone run in the work tree. With any other change, each combination is a checkout, made on HEAD."""

    def __init__(self, project: Project, named: Sequence[str], without: Sequence[str], switches: Sequence[str]) -> None:
        removals = [(f"without {Path(path).as_posix()}", path) for path in without]
        self.names = [*named, *(name for name, _ in removals), *switches]
        self._project, self._switches = project, sorted(switches)
        self._check_names()
        self.merger = self._merger() if named or without else None
        if merger := self.merger:
            for name in named:
                merger.add_named(name)
            for name, path in removals:
                merger.add_removal(name, Path(os.path.relpath(path, project.tree.root)))
            self._refuse_unmeasured(merger)
            merger.check_pairs()

    @property
    def identity(self) -> str:
        """Of the code and the command of each change. A patch that lies in the work tree is no part of the rest."""
        agents = map(self.agent_of, [[], *([name] for name in sorted(self.names))])
        return digest(sorted(self.names), [(each.code, each.identity) for each in agents])

    def agent_of(self, changes: Sequence[str]) -> Agent:
        agent, checkouts = self._project.candidate, self._project.checkouts
        if self.merger and checkouts:
            agent = checkouts.agent_of(self.merger.commit_of(changes), self.merger.start)
        return replace(
            agent,
            base=self.merger.start if self.merger else agent.commit,
            switches=tuple(each for each in self._switches if each in changes),
        )

    def build(self, setting: Setting, combinations: Sequence[Sequence[str]]) -> None:
        """Merges each, runs its setup and lists its tasks, so that none fails once money is spent."""
        agents, failed = {tuple(each): self.agent_of(each) for each in combinations}, {}
        self.agent_of([]).refuse_other_copies()
        for changes, agent in agents.items():
            try:
                agent.prepare()
                require_the_plans_tasks(setting, agent)
            except Refusal as refusal:
                if refusal.code not in UNFIT:
                    raise
                failed[changes] = refusal
        if first := next(iter(failed.values()), None):
            suspects = [name for name in self.names if all(each in failed for each in agents if name in each)]
            if len(failed) < len(agents) and suspects:
                first.detail = f"No combination with {listing(suspects)} can be run. {first.detail}"
            raise first

    def _check_names(self) -> None:
        if not FEWEST_CHANGES <= len(self.names) <= MOST_CHANGES:
            alone = " For one, there is `evalsvc try`." if len(self.names) == 1 else ""
            raise Misuse(f"A screen takes {FEWEST_CHANGES} to {MOST_CHANGES} changes, not {len(self.names)}.{alone}")
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise Misuse(f"{listing(twice)} is given twice.")
        if any("," in name for name in self._switches):
            raise Misuse("A `switch` cannot hold a comma, since the command gets them joined by commas.")
        if isinstance(self._project.candidate.command, Function):
            raise Misuse("A function is given only a task's name, so a screen needs a line for /bin/sh as `command`.")

    def _merger(self) -> Merger:
        tree = self._project.tree
        if not (tree.git and tree.head):
            raise Misuse("Branches, patches and `without` need a Git repository with a commit. A `switch` does not.")
        edited = tree.git("diff", "--name-only", "-z", tree.head, "--", *tree.pathspecs, f":!{CONFIG}").split("\0")[:-1]
        if edited:
            detail = f"The changes are made on HEAD, and {listing(edited)} differs from it. Commit or stash that."
            raise Refusal.conflict("code_changed", detail, files=edited)
        return Merger(Git(tree.root), tree.head, tree.subfolder)

    def _refuse_unmeasured(self, merger: Merger) -> None:
        start = self.agent_of([])
        for name in merger.names:
            if ((agent := self.agent_of([name])).code, agent.identity) == (start.code, start.identity):
                detail = f"{name} changes nothing that is measured, as `paths` has it. Drop it."
                raise Refusal.conflict("empty_change", detail, changes=[name])
