"""What Git knows of a change: the commit that it was made on, and whether the main line has taken it in."""

import shutil
import tempfile
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

from evalsvc.contract.control import MOST_COMMITS, SHORT_COMMIT, Commit
from evalsvc.contract.trend import Change
from evalsvc.refusal import Refusal
from evalsvc.trying.code.git import Git
from evalsvc.trying.code.work_tree import CONFIG, WorkTree

START = "evalsvc-start"
MAIN_BRANCHES = ("main", "master", "trunk")
# These override the user's settings.
PLAIN_DIFF = (
    *("--patch", "--inter-hunk-context=0", "--full-index", "--no-renames", "--no-relative"),
    *("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", "--diff-algorithm=myers"),
)
PATCH = (*PLAIN_DIFF, "--unified=0")  # Without context, a patch keeps its id when the lines around it change.
LOG = ("log", "--first-parent", "--no-show-signature", f"--max-count={MOST_COMMITS}")
FETCH = "In a shallow clone, fetch the history first: `git fetch --unshallow`, or `fetch-depth: 0` on GitHub."


def base_of(git: Git, named: str | None) -> str:
    """The merge base with `named`, or else with the main branch."""
    if not git.commit("HEAD"):
        raise _no_base("The repository has no commit yet.")
    # A clone in CI has the branch only as its remote's.
    names = _main_branches(git) if not named else [named] if git.commit(named) else _places_of(named)
    if not (tips := [tip for tip in map(git.commit, names) if tip]):
        raise _no_base(f"This clone has no {named!r}." if named else "No main branch was found. Name it with --base.")
    # With several tips, Git gives the newest commit that HEAD shares with any of them.
    if not (base := git.ask("merge-base", "HEAD", *tips)):
        raise _no_base(f"This clone holds no commit that HEAD shares with {named or 'the main branch'}.")
    return base


def on_the_main_line(git: Git, commit: str, branch: str | None = None) -> str:
    """The newest commit in its history that the whole team has. Without a main branch, that is the commit itself."""
    branches = _main_branches(git) + list(filter(git.commit, _places_of(branch or "develop")))
    tips = [each for each in branches if each.startswith("refs/remotes/")] or branches
    return (tips and git.ask("merge-base", commit, *tips)) or commit


def note_the_start(tree: WorkTree) -> None:
    assert tree.git
    tree.git.own_file(START).write_text(tree.head or "")


def starts_of_local_work(git: Git, baseline: str | None) -> list[str]:
    """Without a remote nothing is ever pushed. The change is then all that came after the baseline, or after `init`.

    The tasks may have been committed only after `init`, so the commits that follow it are given too.
    """
    if any(each.startswith("refs/remotes/") for each in _main_branches(git)):
        return []
    line, noted = git("rev-list", "--first-parent", "--reverse", "HEAD").split(), git.own_file(START)
    start = baseline or (noted.read_text() if noted.exists() else "")
    return line[line.index(start) :][: 1 if baseline else None] if start in line else []


def first_with_config(tree: WorkTree, start: str, end: str) -> str | None:
    """The commit of the main line that brought evalsvc.toml in, after `start`."""
    assert tree.git
    commits = tree.git("rev-list", "--first-parent", "--reverse", f"{start}..{end}", "--", CONFIG).split()
    return commits[0] if commits else None


def _no_base(why: str) -> Refusal:
    return Refusal.impossible("no_base", f"The commit that the change was made on is not known. {why} {FETCH}")


def _main_branches(git: Git) -> list[str]:
    """The local one and the remote's, either of which may be ahead."""
    branches = git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").splitlines()
    default = git.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
    default = default.removeprefix("refs/remotes/origin/")
    # A clone of somebody's working folder takes whichever branch was checked out there for the default.
    is_doubtful = default != "develop" and git.ask("symbolic-ref", "--quiet", "HEAD") == f"refs/heads/{default}"
    for name in MAIN_BRANCHES if is_doubtful else [default, *MAIN_BRANCHES]:
        if found := [place for place in _places_of(name) if place in branches]:
            return found
    return branches if len(branches) == 1 and not git.own_file("shallow").exists() else []


def _places_of(branch: str) -> list[str]:
    return [f"refs/{place}/{branch}" for place in ("heads", "remotes/origin", "remotes/upstream")]


def label_of(tree: WorkTree, base: str | None) -> str:
    """The branch, unless that is the main one, where unrelated changes would pass for versions of each other."""
    if not (tree.git and tree.head):
        return tree.folder.name
    branch = tree.git.ask("symbolic-ref", "--quiet", "--short", "HEAD")
    if branch and f"refs/heads/{branch}" not in _main_branches(tree.git):
        return branch
    return tree.commit[:SHORT_COMMIT] or f"work on {(base or tree.head)[:SHORT_COMMIT]}"


def is_behind(git: Git, commit: str, other: str) -> bool:
    """Also if this clone lacks the other, which may well be newer than all that it has."""
    if not (found := git.commit(other)):
        return True
    return found != commit and git.ask("merge-base", "--is-ancestor", commit, found) is not None


def patch_id_of(tree: WorkTree, base: str, commit: str) -> str:
    """Without a commit, of the work tree. It stays the same when the change is squashed or rebased."""
    assert tree.git
    if commit:
        return _patch_ids(tree.git, tree.git("diff", *PATCH, base, commit, "--", *tree.pathspecs)).get(None, "")
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": shutil.copy2(tree.git.own_file("index"), Path(folder, "index"))}
        # A diff leaves new files out, unless the index has heard of them. Those inside a submodule are passed over.
        names = "".join(f"{name}\0" for name in tree.untracked if not _is_in_a_submodule(tree, name))
        if names:
            adding = ("--literal-pathspecs", "add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
            Git(tree.root)(*adding, stdin=names, variables=index)
        patch = tree.git("diff", *PATCH, base, "--", *tree.pathspecs, variables=index)
    return _patch_ids(tree.git, patch).get(None, "")


def _is_in_a_submodule(tree: WorkTree, name: str) -> bool:
    return any((tree.root / each / ".git").exists() for each in [Path(name), *Path(name).parents][:-1])


def _patch_ids(git: Git, patches: str) -> dict[str | None, str]:
    """By commit, and under None that of a bare diff."""
    pairs = (line.split() for line in git("patch-id", "--stable", stdin=patches).splitlines())
    return {commit if commit.strip("0") else None: patch_id for patch_id, commit in pairs}


def _patches_between(tree: WorkTree, start: str, end: str) -> dict[str | None, str]:
    assert tree.git
    log = tree.git(*LOG, "-m", *PATCH, "--format=commit %H", f"{start}..{end}", "--", *tree.pathspecs)
    return _patch_ids(tree.git, log)


def merged_between(tree: WorkTree, start: str, end: str, changes: Sequence[Change]) -> list[Change]:
    """The changes that came in after `start`: by ancestry, or as a patch or a whole tree after a squash."""
    assert tree.git
    if not (changes and (commits := set(tree.git("rev-list", f"{start}..{end}").split()))):
        return []
    patches = set(_patches_between(tree, start, end).values())
    return [
        change
        for change in changes
        if change.commit in commits
        or change.patch_id in patches
        or change.code == tree.code_at(end) != tree.code_at(start)
    ]


def last_merge(tree: WorkTree, start: str, end: str, changes: Sequence[Change]) -> str:
    """The first commit of the main line that holds all these changes, which `end` does."""
    assert tree.git
    commits = tree.git("rev-list", "--first-parent", "--reverse", f"{start}..{end}").split()

    def holds_all(commit: str) -> bool:
        return len(merged_between(tree, start, commit, changes)) == len(changes)

    return commits[bisect_left(commits, True, hi=len(commits) - 1, key=holds_all)]


def commits_between(tree: WorkTree, start: str, end: str, changes: Sequence[Change]) -> list[Commit]:
    """The main line's, oldest first, each with the verdict on its change. `changes` are the newest first."""
    assert tree.git
    patches, commits = _patches_between(tree, start, end), []
    for line in tree.git(*LOG, "-z", "--format=%H %P%x09%s", f"{start}..{end}", "--", *tree.pathspecs).split("\0")[:-1]:
        ids, _, subject = line.partition("\t")
        commit, *parents = ids.split()
        own = (
            each for each in changes if each.commit in (commit, *parents[1:]) or each.patch_id == patches.get(commit)
        )
        change = next((each for each in own if each.comparison), None)
        subject = subject.encode(errors="replace").decode()[:200]
        commits.append(
            Commit(commit, subject, change.decision if change else None, change.comparison if change else None)
        )
    return commits[::-1]
