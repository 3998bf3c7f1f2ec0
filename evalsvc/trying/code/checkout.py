"""A commit in a private folder, which the user's repository does not know of."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from evalsvc.refusal import Misuse, Refusal
from evalsvc.trying.code import files
from evalsvc.trying.code.git import Git
from evalsvc.trying.code.work_tree import WorkTree

PREFIX, LOCK = "evalsvc-checkout-", "lock"


@contextmanager
def checked_out(tree: WorkTree, commit: str, share: Sequence[str], work_folder: Path) -> Iterator[Path]:
    """Gives its root. It has the work tree's ignored files only where `share` names them."""
    # Inside the work tree, a tool that searches parent folders would find the working copy's files.
    home = Path(tempfile.gettempdir()) if work_folder.resolve().is_relative_to(tree.root) else work_folder
    home.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(home)
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=home, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        with (folder / f"{LOCK}.new").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (folder / f"{LOCK}.new").rename(folder / LOCK)
            _write(tree.root, commit, root := folder / "tree" / tree.root.name)
            for path in share:
                _share(tree, tree.folder / path, root)
            yield root


def _remove_abandoned(home: Path) -> None:
    """A `try` that was killed has left its checkout, and no longer holds its lock."""
    for path in home.glob(f"{PREFIX}*/{LOCK}"):
        with suppress(OSError), path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(path.parent)


def _write(source: Path, commit: str, target: Path) -> None:
    """The source's own Git writes the files, since it has the filters and can fetch what a partial clone lacks."""
    theirs, ours = Git(source), Git(target)
    if not theirs.commit(commit):
        detail = (
            f"{source} lacks the commit {commit}, which the baseline or a control needs. Fetch it with its history."
        )
        raise Refusal.impossible("no_base", detail)
    target.mkdir(parents=True, exist_ok=True)
    ours("init", "--quiet", "--template=", f"--object-format={theirs.line('rev-parse', '--show-object-format')}")
    (target / ".git/objects/info/alternates").write_text(f"{theirs.own_file('objects').resolve()}\n")
    if (shallow := theirs.own_file("shallow")).exists():
        shutil.copyfile(shallow, target / ".git/shallow")
    places = {"GIT_DIR": theirs.line("rev-parse", "--absolute-git-dir"), "GIT_WORK_TREE": target}
    ours(
        *("-c", "core.sparseCheckout=false", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"),
        *("read-tree", "--reset", "-u", "--no-recurse-submodules", commit),
        variables=places | {"GIT_INDEX_FILE": target / ".git/index"},
    )
    ours("update-ref", "--no-deref", "HEAD", commit)
    for name, content in files.in_commit(theirs, commit, ()).items():
        mode, _, inner = content.partition(" ")
        if mode == files.SUBMODULE and (source / name / ".git").exists():
            _write(source / name, inner, target / name)


def _share(tree: WorkTree, path: Path, root: Path) -> None:
    path = path.parent.resolve() / path.name
    if not (path.exists() and path.is_relative_to(tree.root)):
        raise Misuse(f"`share` names {path}, which is no file or folder of this repository.")
    if tree.holds_code(path) or (link := root / path.relative_to(tree.root)).exists():
        raise Misuse(f"`share` names {path}, which is code: both sides would run it. Share only what Git ignores.")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(path)
