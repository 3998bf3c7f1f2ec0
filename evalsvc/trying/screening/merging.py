"""Changes as commits on one start, and their combinations. Git gains objects that no branch holds, and nothing else."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

from evalsvc.refusal import Misuse, Refusal, listing
from evalsvc.trying.code.git import Git
from evalsvc.trying.code.history import PLAIN_DIFF

# With these, the same combination is the same commit on every machine.
NOBODY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "evalsvc"), ("EMAIL", "evalsvc@localhost"), ("DATE", "1000000000 +0000"))
}
APPLY = ("apply", "--cached", "--3way", "--whitespace=nowarn")


class Merger:
    """`root` is Git in the repository's root, since a patch's paths start there."""

    def __init__(self, root: Git, start: str) -> None:
        self._git, self.start = root, start
        self.patches: dict[str, str] = {}  # of each change, against `start`
        self._commits: dict[tuple[str, ...], str] = {(): start}

    def add_named(self, name: str) -> None:
        """A patch file, or else a branch or a commit, which stands for its difference from its merge base."""
        git = self._git
        if Path(name).is_file():
            self._add(name, os.fsdecode(Path(name).read_bytes()))
        elif tip := git.commit(name) or git.commit(f"refs/remotes/origin/{name}"):
            if not (fork := git.ask("merge-base", self.start, tip)):
                raise Refusal.impossible("no_base", f"This clone holds no commit that {name} shares with HEAD.")
            self._add(name, self._diff(fork, tip))
        else:
            raise Misuse(f"{name} is no branch, commit or patch file. To remove a path, give it to `without`.")

    def add_removal(self, name: str, path: Path) -> None:
        with self._index() as index:
            literal = ("--literal-pathspecs", "rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch")
            self._git(*literal, "--", path, variables=index)
            patch = self._diff(self.start, self._git("write-tree", variables=index).strip())
        if not patch:
            raise Misuse(f"`without` names {path}, where HEAD has no file.")
        self.patches[name] = patch

    def check_pairs(self) -> None:
        """If one holds the other, that other is never off while the first is on, and both effects come out wrong."""
        for pair in combinations(self.patches, 2):
            both = self.commit_of(pair)
            if holder := next((name for name in pair if self.commit_of([name]) == both), None):
                detail = f"{holder} holds all of {next(each for each in pair if each != holder)}. Drop one of them."
                raise Refusal.conflict("changes_conflict", detail, changes=list(pair))

    def commit_of(self, changes: Sequence[str]) -> str:
        """Those that are no patch here, as switches are not, are passed over."""
        names = tuple(name for name in self.patches if name in changes)
        if names not in self._commits:
            try:
                tree = self._applied([self.patches[name] for name in names])
            except Refusal as refusal:
                detail = f"{' and '.join([listing(names[:-1]), names[-1]])} do not merge. Join them, or drop one."
                raise Refusal.conflict("changes_conflict", detail, changes=list(names)) from refusal
            making = ("commit-tree", "--no-gpg-sign", "-p", self.start, "-m", "A combination", tree)
            self._commits[names] = self._git(*making, variables=NOBODY).strip()
        return self._commits[names]

    def patch_of(self, changes: Sequence[str]) -> bytes:
        return os.fsencode(self._diff(self.start, self.commit_of(changes)))

    def _add(self, name: str, patch: str) -> None:
        try:
            own = self._diff(self.start, self._applied([patch])) if patch else ""
        except Refusal as refusal:
            detail = f"{name} does not apply to HEAD. Rebase it, or drop it. {refusal.facts.get('git', '')}"
            raise Refusal.conflict("changes_conflict", detail.strip(), changes=[name]) from refusal
        if not own:
            detail = f"{name} changes nothing in HEAD, which may hold it already. Screen it from the main branch."
            raise Refusal.conflict("empty_change", detail, changes=[name])
        self.patches[name] = own

    def _applied(self, patches: Sequence[str]) -> str:
        with self._index() as index:
            for patch in patches:
                self._git(*APPLY, stdin=patch, variables=index)
            return self._git("write-tree", variables=index).strip()

    def _diff(self, before: str, after: str) -> str:
        return self._git(
            "diff", *PLAIN_DIFF, "--binary", "--unified=3", "--ignore-submodules=none", before, after, "--"
        )

    @contextmanager
    def _index(self) -> Iterator[Mapping[str, object]]:
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": Path(folder, "index")}
            self._git("-c", "core.sparseCheckout=false", "read-tree", self.start, variables=index)
            yield index
