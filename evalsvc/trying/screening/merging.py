"""Changes as commits on one start, and their combinations. Git gains objects that no branch holds, and nothing else."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

import webencodings

from evalsvc.refusal import Misuse, Refusal, listing
from evalsvc.trying.code.git import Git
from evalsvc.trying.code.history import PLAIN_DIFF

# With these, the same combination is the same commit on every machine.
NOBODY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "evalsvc"), ("EMAIL", "evalsvc@localhost"), ("DATE", "1000000000 +0000"))
}


class Merger:
    """`root` is Git in the repository's root, since a patch's paths start there."""

    def __init__(self, root: Git, start: str, subfolder: Path) -> None:
        self._git, self.start, self._subfolder = root, start, subfolder
        self.names: list[str] = []
        self._commits: dict[tuple[str, ...], str] = {(): start}

    def add_named(self, name: str) -> None:
        """A patch file, or else a branch or a commit, which stands for its difference from its merge base."""
        git = self._git
        if Path(name).is_file():
            self._add(name, self._patched(name))
        elif not (tip := git.commit(name) or git.commit(f"refs/remotes/origin/{name}")):
            raise Misuse(f"{name} is no branch, commit or patch file. To remove a path, give it to `without`.")
        elif tree := self._merged(self.start, tip):
            self._add(name, tree)
        else:
            raise _conflict([name], f"{name} does not merge with HEAD. Rebase it, or drop it.")

    def add_removal(self, name: str, path: Path) -> None:
        with self._index() as index:
            removing = ("--literal-pathspecs", "rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch")
            if ".." not in path.parts:
                self._git(*removing, "--", path, variables=index)
            tree = self._git("write-tree", variables=index).strip()
        if not self._diff(self.start, tree):
            raise Misuse(f"`without` names {path}, where HEAD has no file.")
        self._add(name, tree)

    def check_pairs(self) -> None:
        """What two changes share is on in three runs of four, so it would be credited wrongly to both."""
        sizes = {name: self._size([name]) for name in self.names}
        for pair in combinations(self.names, 2):
            is_held = self.commit_of(pair) in (self.commit_of([name]) for name in pair)
            if is_held or self._size(pair) < sum(sizes[name] for name in pair):
                detail = (
                    f"{' and '.join(pair)} make the same edit, as stacked branches do. Merge that first, or drop one."
                )
                raise _conflict(pair, detail)

    def commit_of(self, changes: Sequence[str]) -> str:
        """Those that are not changes of files, as switches are not, are passed over."""
        names = tuple(sorted(name for name in self.names if name in changes))
        if names not in self._commits:
            if not (tree := self._merged(self.commit_of(names[:-1]), self.commit_of(names[-1:]))):
                raise _conflict(names, f"{listing(names[:-1])} and {names[-1]} do not merge. Join them, or drop one.")
            self._commits[names] = self._committed(tree)
        return self._commits[names]

    def patch_of(self, changes: Sequence[str]) -> bytes:
        return os.fsencode(self._diff(self.start, self.commit_of(changes)))

    def _add(self, name: str, tree: str) -> None:
        if not self._diff(self.start, tree):
            detail = f"{name} changes nothing in HEAD, which may hold it already. Screen it from the main branch."
            raise Refusal.conflict("empty_change", detail, changes=[name])
        self.names.append(name)
        self._commits[name,] = self._committed(tree)

    def _patched(self, name: str) -> str:
        patch = webencodings.decode(Path(name).read_bytes(), "utf-8", "surrogateescape")[0]
        if patch.partition("\n")[0].endswith("\r"):  # Git never ends a header so, but an editor does.
            patch = patch.replace("\r\n", "\n")
        try:
            with self._index() as index:
                self._git("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch, variables=index)
                tree = self._git("write-tree", variables=index).strip()
        except Refusal as refusal:
            raise _conflict([name], f"{name} does not apply to HEAD. {refusal.facts['git']}") from refusal
        # New files apply anywhere, so a patch that was made in the project's folder would pass for an idle change.
        edits = self._git("diff", "--name-status", "--no-renames", "-z", self.start, tree, "--").split("\0")[:-1]
        if set(edits[::2]) == {"A"} and not any(Path(each).is_relative_to(self._subfolder) for each in edits[1::2]):
            detail = f"{name} only adds files outside {self._subfolder}. Its paths must start at the repository's root."
            raise Refusal.conflict("empty_change", detail, changes=[name])
        return tree

    def _merged(self, ours: str, theirs: str) -> str | None:
        """The tree, unless they conflict."""
        return self._git.ask("merge-tree", "--write-tree", "--no-messages", ours, theirs)

    def _committed(self, tree: str) -> str:
        making = ("commit-tree", "--no-gpg-sign", "-p", self.start, "-m", "A combination", tree)
        return self._git(*making, variables=NOBODY).strip()

    def _size(self, changes: Sequence[str]) -> int:
        """In lines, of which a binary file has one."""
        counts = self._git("diff", "--numstat", "--find-renames", self.start, self.commit_of(changes), "--")
        return sum(int(each.replace("-", "1")) for line in counts.splitlines() for each in line.split("\t")[:2])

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


def _conflict(changes: Sequence[str], detail: str) -> Refusal:
    return Refusal.conflict("changes_conflict", detail, changes=list(changes))
