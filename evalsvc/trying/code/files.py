"""The files that make up the code, each with a word for its content."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from evalsvc.refusal import Refusal
from evalsvc.trying.code.git import Git

Files: TypeAlias = dict[str, str]  # By a path from the root: in a repository, Git's mode and object.
LeftOut: TypeAlias = Callable[[Collection[str]], set[str]]  # It picks, from untracked files, those that are no code.

SUBMODULE, LINK, DELETED = "160000", "120000", "deleted"
MOST_FILES, MOST_BYTES = 20_000, 1_000_000_000  # outside a repository


def digest_of(files: Files) -> str:
    listed = "\0".join([f"{files[name]} {name}" for name in sorted(files)])
    return hashlib.sha256(os.fsencode(listed)).hexdigest()[:32]


def in_commit(git: Git, commit: str, pathspecs: Sequence[str]) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": Path(folder, "index")}
        git("-c", "core.sparseCheckout=false", "read-tree", "--no-recurse-submodules", commit, variables=index)
        return _in_index(git, pathspecs, index)[0]


def in_work_tree(git: Git, root: Path, pathspecs: Sequence[str], left_out: LeftOut) -> tuple[Files, Files]:
    """All of them, and those that Git does not vouch for as committed."""
    files, unwatched = _in_index(git, pathspecs)
    # A file that a sparse checkout leaves off the disk is not deleted.
    changed = _changed(git, root, "", pathspecs, left_out, [name for name in unwatched if (root / name).exists()])
    for name, content in changed.items():
        if content == DELETED and name in files:
            del files[name]
        elif content != DELETED or any(
            files.get(str(parent), "").startswith(SUBMODULE) for parent in Path(name).parents
        ):
            files[name] = content
    return files, changed


def _in_index(git: Git, pathspecs: Sequence[str], index: dict[str, Path] | None = None) -> tuple[Files, list[str]]:
    """Also the files that Git was told not to watch, whose edits `git status` hides."""
    listed = git("ls-files", "-z", "-v", "--stage", "--full-name", "--", *pathspecs, variables=index)
    files, unwatched = _parsed(listed)
    return files.copy(), unwatched


@lru_cache(maxsize=2)  # The index is read around each call, and seldom changes.
def _parsed(listed: str) -> tuple[Files, list[str]]:
    entries = [entry.split("\t", 1) for entry in listed.split("\0")[:-1]]
    return {name: about[2:-2] for about, name in entries}, [name for about, name in entries if about[0] != "H"]


def _changed(
    git: Git, root: Path, prefix: str, pathspecs: Sequence[str], left_out: LeftOut, suspects: Sequence[str] = ()
) -> Files:
    """`prefix` is the path of a submodule, whose own changes stand beside its commit."""
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
    entries = git("status", *options, "--", *pathspecs).split("\0")[:-1]
    no_code = left_out([prefix + entry[3:].rstrip("/") for entry in entries if entry.startswith("??")])
    changed, plain = {}, {}
    for name in {*suspects, *(prefix + entry[3:].rstrip("/") for entry in entries)} - no_code:
        path = root / name
        if path.is_symlink():
            changed[name] = f"{LINK} {git('hash-object', '--stdin', stdin=str(path.readlink())).strip()}"
        elif path.is_file():
            plain[name] = "100755" if path.stat().st_mode & stat.S_IXUSR else "100644"
        elif (path / ".git").exists():
            inner = Git(path)
            changed |= {name: f"{SUBMODULE} {inner.commit('HEAD')}"} | _changed(inner, root, f"{name}/", (), left_out)
        else:
            changed[name] = DELETED
    quoted = (str(root / name).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for name in plain)
    objects = git("hash-object", "--stdin-paths", stdin="".join(f'"{path}"\n' for path in quoted)) if plain else ""
    return changed | {name: f"{mode} {id}" for (name, mode), id in zip(plain.items(), objects.split(), strict=True)}


def in_folder(root: Path, starts: Sequence[Path], is_no_code: Callable[[Path], bool], left_out: LeftOut) -> Files:
    """Outside a repository."""
    names, size = [], 0
    for path in (path for start in starts for path in _walk(start, is_no_code)):
        names.append(os.path.relpath(path, root))
        size += path.stat().st_size
        if len(names) > MOST_FILES or size > MOST_BYTES:
            detail = (
                f"{root} is no Git repository, and too large to be read as the code. Name the code with "
                "--metadata commit=NAME, narrow it with --paths, or run in the agent's own folder."
            )
            raise Refusal.impossible("unknown_code", detail)
    no_code = left_out(names)
    return {name: _content(root / name) for name in names if name not in no_code}


def _walk(start: Path, is_no_code: Callable[[Path], bool]) -> Iterator[Path]:
    if start.is_file():
        yield start
    for folder, subfolders, names in os.walk(start, followlinks=True):
        subfolders[:] = [name for name in subfolders if not is_no_code(Path(folder, name))]
        yield from filter(Path.is_file, (Path(folder, name) for name in names))


def _content(path: Path) -> str:
    with suppress(PermissionError, FileNotFoundError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return "unread"


def is_tooling(folder: Path) -> bool:
    """Caches and installed packages, which not every project ignores, and a local service's own data."""
    marks = ("pyvenv.cfg", "CACHEDIR.TAG", "evalsvc.sqlite3")
    return folder.name in ("__pycache__", "node_modules", ".git") or any(
        os.path.lexists(folder / mark) for mark in marks
    )
