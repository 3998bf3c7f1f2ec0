"""The code in the folder where `try` runs, as it was at the start."""

import os
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from functools import cache, cached_property
from pathlib import Path

import platformdirs

from evalsvc.refusal import Misuse, listing
from evalsvc.trying.code import files
from evalsvc.trying.code.files import Files, digest_of, is_tooling
from evalsvc.trying.code.git import Git, root_of
from evalsvc.trying.code.outputs import Outputs
from evalsvc.trying.digests import digest

CONFIG = "evalsvc.toml"
EXCLUDING = (":!", ":^", ":(exclude")


def named_code(name: str) -> str:
    return f"commit:{name}"


class WorkTree:
    """`paths` are Git's pathspecs, from `folder`. `name` stands for whatever no file here shows.

    evalsvc.toml is no part of the code, so that a higher cap goes on. How it runs the agent is part of the command.
    """

    def __init__(self, folder: Path, work_folder: Path, paths: Sequence[str] = (), name: str = "") -> None:
        self.folder, self.paths, self._name, self._work_folder = folder, paths, name, work_folder.resolve()
        root = root_of(self.folder)
        self.root, self.git = root or self.folder, Git(self.folder) if root else None
        self.subfolder = self.folder.relative_to(self.root)
        self.pathspecs = [*paths, CONFIG] if any(not path.startswith(EXCLUDING) for path in paths) else [":/", *paths]
        self._config = (self.subfolder / CONFIG).as_posix()
        self.head = self.git.commit("HEAD") if self.git else None
        records = self.git.own_file("evalsvc-outputs") if self.git else None
        if not (records and os.access(records.parent, os.W_OK)):
            records = platformdirs.user_state_path("evalsvc") / "outputs" / digest(self.root)
        self._outputs = Outputs(self.root, records)
        self._codes: dict[str, str] = {}
        self._outputs_seen: list[set[str]] = []  # at each reading

    @cached_property
    def _at_start(self) -> tuple[Files, Files, list[str]]:
        return self._read()

    @property
    def untracked(self) -> list[str]:
        """Those that are code."""
        return self._at_start[2]

    @property
    def files(self) -> Files:
        return self._at_start[0]

    @cached_property
    def code(self) -> str:
        if self._name and not self.git:
            return named_code(self._name)
        # CI often names the very commit, and then an empty one must change nothing.
        is_outside = self._name and self.git and not self.git.commit(self._name)
        return digest(digest_of(self.files), self._name) if is_outside else digest_of(self.files)

    @cached_property
    def commit(self) -> str:
        """HEAD, if the code is exactly that commit's."""
        if not (self.git and self.head):
            return "" if self.git else self._name
        is_clean = not self._at_start[1] and self.code == digest_of(self.files)
        if self._config in self._at_start[1] and self.git.line("ls-tree", self.head, "--", CONFIG):
            return ""  # The file may run another agent than the commit's own does.
        return self.head if is_clean or self.code == self.code_at(self.head) else ""

    def code_at(self, commit: str) -> str:
        assert self.git
        if commit not in self._codes:
            found = files.in_commit(self.git, commit, self.pathspecs)
            found.pop(self._config, None)
            self._codes[commit] = digest_of(found)
        return self._codes[commit]

    def session(self) -> AbstractContextManager[None]:
        """Lasts as long as commands may write files here."""
        self._check_paths()
        return self._outputs.session(self.untracked)

    def holds_code(self, path: Path) -> bool:
        """Whether that is one of its files, or a folder with one. Those outside `paths` count too."""
        if not ((path := path.resolve()).is_relative_to(self.root) and os.path.lexists(path)):
            return False
        name = path.relative_to(self.root).as_posix()
        return name == "." or name in self._names or any(each.startswith(f"{name}/") for each in self._names)

    @cached_property
    def _names(self) -> set[str]:
        tracked = self.git("ls-files", "-z", "--full-name", ":/").split("\0")[:-1] if self.git and self.paths else ()
        return {*self.files, *tracked}

    @property
    def new_outputs(self) -> list[str]:
        """The files that appeared since the start, and were taken for the command's."""
        return sorted(self._outputs_seen[-1] - self._outputs_seen[0]) if self._outputs_seen else []

    def stamps(self) -> dict[str, int]:
        """When each file was last written, by which a change that was taken back still shows."""
        stamps, root = {}, f"{self.root}/"
        for name, content in self.files.items() if self.git else ():
            try:
                if not content.startswith(files.SUBMODULE):
                    stamps[name] = os.lstat(root + name).st_mtime_ns
            except OSError:
                continue
        return stamps

    def changed(self, stamps: dict[str, int] | None = None) -> list[str]:
        """The files that differ from the start, or were written since `stamps`. Only a repository is watched."""
        if not self.git:
            return []
        now = self._read()[0]
        names = {name for name, _ in now.items() ^ self.files.items()} if now != self.files else set()
        if stamps and (later := self.stamps()) != stamps:
            names |= {name for name, _ in later.items() ^ stamps.items()}
        # Another `try` may have begun to write to its log, which was empty at the start.
        return sorted(names - self._outputs.among([name for name in self.untracked if name in names]))

    def _read(self) -> tuple[Files, Files, list[str]]:
        """All files, those of them that may differ from HEAD, and the untracked ones."""
        seen: list[str] = []
        self._outputs_seen.append(outputs := set[str]())
        is_no_code = cache(lambda folder: folder == self._work_folder or is_tooling(folder))

        def left_out(untracked: Collection[str]) -> set[str]:
            folders = {name: [self.root / each for each in Path(name).parents][:-1] for name in untracked}
            rest = [name for name in untracked if not any(map(is_no_code, folders[name]))]
            seen.extend(rest)
            outputs.update(written := self._outputs.among(rest))
            return {*untracked} - {*rest} | written

        if self.git:
            found, changed = files.in_work_tree(self.git, self.root, self.pathspecs, left_out)
        else:
            starts = [] if self._name else [self.root / path for path in self.paths or ["."]]
            found, changed = files.in_folder(self.root, starts, is_no_code, left_out), {}
        untracked = [name for name in seen if name in found]
        found.pop(self._config, None)
        return found, changed, untracked

    def _check_paths(self) -> None:
        """A misspelt path would let every change pass unmeasured."""

        def matches(path: str) -> bool:
            if not self.git:
                return (self.root / path).exists()
            return bool(self.git("ls-files", "--cached", "--others", "--exclude-standard", "--", path))

        if idle := [path for path in self.paths if not path.startswith(EXCLUDING) and not matches(path)]:
            raise Misuse(f"`paths` names {listing(idle)}, where there is no file of the code.")
