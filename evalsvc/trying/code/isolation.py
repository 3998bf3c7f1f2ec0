"""Keeps a checkout from running the working copy's code. Both sides would be one agent, and every change harmless."""

import filecmp
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from evalsvc.refusal import Refusal
from evalsvc.trying.code import files
from evalsvc.trying.code.git import LOCATION_VARIABLES, Git
from evalsvc.trying.code.work_tree import WorkTree

LONGEST_SCRIPT = 100_000
OWN_ENVIRONMENT = (
    "Give --setup a command that builds the checkout an environment of its own, such as "
    "`python -m venv .venv && .venv/bin/pip install -e .` or `npm ci`."
)
RECIPES = {"make": "Makefile", "just": "justfile", "npm": "package.json"}
_WORD = re.compile(r"""[^\s'"`;&|<>()=:,]+""")
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
# It prints where an interpreter imports from, and the folders that packages were installed from.
_SOURCES = """
import importlib.metadata, json, sys
origins = [json.loads(each.read_text("direct_url.json") or "{}") for each in importlib.metadata.distributions()]
print(json.dumps([sys.path, [origin["url"] for origin in origins if "dir_info" in origin]]))
"""
# It prints each installed package, and for one that was copied from a folder, that folder and the copies.
_PACKAGES = """
import importlib.metadata, json
found = {}
for each in importlib.metadata.distributions():
    origin = json.loads(each.read_text("direct_url.json") or "{}")
    is_copy = "dir_info" in origin and not origin["dir_info"].get("editable")
    files = {str(file): str(file.locate()) for file in each.files or ()} if is_copy else {}
    found[each.metadata["Name"] or ""] = [origin.get("url", ""), files]
print(json.dumps(found))
"""


def variables_for(tree: WorkTree, root: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Paths into the work tree, as in PYTHONPATH, lead into the checkout. Its own environment comes first."""

    def moved(part: str) -> str:
        # An environment's Python is a link that leads out of the repository.
        path = Path(os.path.realpath(part)) if not _is_python(part) else Path(part).parent.resolve() / Path(part).name
        if not (part.startswith("/") and path.is_relative_to(tree.root)):
            return part
        twin = root / path.relative_to(tree.root)
        return str(twin) if os.path.lexists(twin) or tree.holds_code(path) else part

    found = {
        name: os.pathsep.join(map(moved, value.split(os.pathsep)))
        for name, value in variables.items()
        if name not in LOCATION_VARIABLES
    }
    marks = (mark for folder in (root / tree.subfolder, root) for mark in folder.glob("*/pyvenv.cfg"))
    if own := next((mark.parent for mark in marks if not mark.parent.is_symlink()), None):
        found |= {"VIRTUAL_ENV": str(own), "PATH": os.pathsep.join([str(own / "bin"), found.get("PATH", os.defpath)])}
    return found


def variables_for_setup(variables: Mapping[str, str]) -> dict[str, str]:
    """A bare `pip install -e .` must not turn the user's own environment towards the checkout."""
    usual, last = [], []
    for folder in variables.get("PATH", os.defpath).split(os.pathsep):
        if (settings := Path(folder).parent / "pyvenv.cfg").is_file():
            usual += re.findall(r"^home *= *(.+)$", settings.read_text(), re.MULTILINE)
            last.append(folder)
        else:
            usual.append(folder)
    kept = {name: value for name, value in variables.items() if name not in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")}
    return kept | {"PATH": os.pathsep.join(usual + last), "PIP_REQUIRE_VIRTUALENV": "1"}


def refuse_the_working_copy(
    tree: WorkTree, line: str, root: Path, folder: Path, variables: Mapping[str, str], share: Sequence[str]
) -> None:
    """`folder` is where the command will run, inside the checkout at `root`."""
    words = _words(" ".join([line, *share]), folder, variables)
    for path in (Path(word) for word in words if word.startswith("/")):
        if tree.holds_code(path):
            raise _same_code(f"the command names {path}", "Write that path relative to the folder in which `try` runs.")
    programs = _programs(words, folder, variables)
    for link in (*programs, *_links(tree, root, share)):
        if tree.holds_code(link):
            raise _same_code(f"{link.name} is a link to {link.resolve()}", OWN_ENVIRONMENT)
    shared = [python for path in share for python in (folder / path).glob("bin/python")]
    for python in {*_pythons(programs, folder, variables), *shared}:
        for source in _sources(python, folder, variables):
            if tree.holds_code(source) or _is_in_another_copy(tree, root, source):
                raise _same_code(f"{python} has the code of {source} installed", OWN_ENVIRONMENT)


def refuse_other_copies(tree: WorkTree, line: str, variables: Mapping[str, str]) -> None:
    """In a second work tree or clone, the first one's environment is often still active."""
    for python, source in _candidates_sources(tree, line, variables):
        if _is_in_another_copy(tree, tree.root, source):
            detail = (
                f"{python} has the code of {source} installed, so the command would not run this work tree's. "
                "Nothing was run. Install this one in an environment of its own."
            )
            raise Refusal.conflict("same_code", detail)
    for python in _candidates_pythons(tree, line, variables):
        if stale := next(_stale_copies(tree, _packages(python, variables)), None):
            detail = (
                f"{python} has a copy of this project installed, whose {stale} differs from the work tree's. "
                "Nothing was run. Install it with `pip install -e`, so that the command runs what you edit."
            )
            raise Refusal.conflict("same_code", detail)


def _stale_copies(tree: WorkTree, packages: Mapping[str, tuple[str, dict[str, str]]]) -> Iterator[str]:
    for url, copies in packages.values():
        folder = Path(unquote(urlparse(url).path))
        for name, copy in copies.items():
            for own in (folder / name, folder / "src" / name):
                if (
                    own.is_file()
                    and Path(copy).is_file()
                    and tree.holds_code(own)
                    and not filecmp.cmp(own, copy, False)
                ):
                    yield name


def installed_packages(tree: WorkTree, line: str, variables: Mapping[str, str]) -> set[str]:
    """In the Pythons that the command reaches."""
    return {name for python in _candidates_pythons(tree, line, variables) for name in _packages(python, variables)}


def _packages(python: Path, variables: Mapping[str, str]) -> dict[str, tuple[str, dict[str, str]]]:
    return _asked(python, _PACKAGES, Path("/"), variables) or {}


def is_installed(tree: WorkTree, line: str, variables: Mapping[str, str]) -> bool:
    """Whether the command's Python would import this work tree's code from any folder, as a checkout's would."""
    pythons = _candidates_pythons(tree, line, variables)
    bare = {name: value for name, value in variables.items() if name != "PYTHONPATH"}
    return any(tree.holds_code(source) for python in pythons for source in _sources(python, Path("/"), bare))


def _is_in_another_copy(tree: WorkTree, own: Path, path: Path) -> bool:
    """Whether it is code in a work tree or a clone of the same repository, other than the one at `own`."""
    path = path.resolve()
    copy = next((each for each in (path, *path.parents) if os.path.lexists(each / ".git")), None)
    if not (tree.git and tree.head and copy and copy != own and tree.holds_code(tree.root / path.relative_to(copy))):
        return False
    with suppress(Refusal):  # Git does not read a repository of another owner.
        head = Git(copy).commit("HEAD")
        return bool(Git(copy).commit(tree.head) or (head and tree.git.commit(head)))
    return False


def refuse_the_checkout(tree: WorkTree, line: str, root: Path, variables: Mapping[str, str]) -> None:
    """After `setup`, which may have installed the checkout where the candidate looks."""
    for python, source in _candidates_sources(tree, line, variables):
        if source.resolve().is_relative_to(root):
            detail = (
                f"The setup installed the baseline's checkout into {python}, so the candidate would run the baseline's "
                f"code. Nothing was run. Install your own code there again. {OWN_ENVIRONMENT}"
            )
            raise Refusal.conflict("same_code", detail)


def _candidates_sources(tree: WorkTree, line: str, variables: Mapping[str, str]) -> Iterator[tuple[Path, Path]]:
    """Each Python that the command reaches from the work tree, with each place that it imports from."""
    for python in _candidates_pythons(tree, line, variables):
        yield from ((python, source) for source in _sources(python, tree.folder, variables))


def _candidates_pythons(tree: WorkTree, line: str, variables: Mapping[str, str]) -> list[Path]:
    return _pythons(_programs(_words(line, tree.folder, variables), tree.folder, variables), tree.folder, variables)


def _same_code(why: str, way_out: str) -> Refusal:
    detail = f"The baseline's checkout would run the working copy's code, because {why}. It was not run. {way_out}"
    return Refusal.conflict("same_code", detail)


def _words(line: str, folder: Path, variables: Mapping[str, str]) -> list[str]:
    """Those of the command, and of the scripts and recipes that it names."""

    def words_of(text: str) -> list[str]:
        text = re.sub(r"\$\{?(\w+)\}?", lambda found: variables.get(found[1], found[0]), text.replace("#!", " "))
        quoted = re.findall(r"""['"](/[^'"\n]* [^'"\n]*)['"]""", text)
        words = (os.path.expanduser(word) for word in (*_WORD.findall(text), *quoted) if "\0" not in word)  # noqa: PTH111
        return [word for word in dict.fromkeys(words) if len(word) < 250]

    words = words_of(line)
    for script in [folder / RECIPES.get(word, word) for word in words] + _programs(words, folder, variables):
        with suppress(OSError, UnicodeDecodeError):
            if script.is_file() and script.stat().st_size <= LONGEST_SCRIPT:
                words += words_of(script.read_text())
    return list(dict.fromkeys(words))


def _programs(words: Sequence[str], folder: Path, variables: Mapping[str, str]) -> list[Path]:
    found = (shutil.which(folder / word if "/" in word else word, path=variables.get("PATH")) for word in words)
    return [Path(each) for each in found if each]


def _pythons(programs: Sequence[Path], folder: Path, variables: Mapping[str, str]) -> list[Path]:
    """One for each environment. A command that names none may still reach the one on the path."""
    named = [program for program in programs if _PYTHON.fullmatch(program.name)]
    named = named or _programs(["python3", "python"], folder, variables)
    # A harness may be told its Python by a variable, as promptfoo is.
    told = [value for name, value in variables.items() if name.endswith("_PYTHON") and _is_python(value)]
    return list({each.parent: each for each in [*named, *_programs(told, folder, variables)]}.values())


def _is_python(path: str) -> bool:
    return bool(_PYTHON.fullmatch(path.rpartition("/")[2]))


def _asked(python: Path, script: str, folder: Path, variables: Mapping[str, str]) -> Any:
    done = subprocess.run([python, "-c", script], cwd=folder, env=variables, capture_output=True, check=False)
    return None if done.returncode else json.loads(done.stdout.splitlines()[-1])


def _sources(python: Path, folder: Path, variables: Mapping[str, str]) -> list[Path]:
    imports, origins = _asked(python, _SOURCES, folder, variables) or ([], [])
    return [folder / path for path in (*imports, *(unquote(urlparse(url).path) for url in origins))]


def _links(tree: WorkTree, root: Path, share: Sequence[str]) -> Iterator[Path]:
    """The commit's own, and those among shared packages, which `npm link` and workspaces make."""
    committed = files.in_commit(Git(root), "HEAD", ())
    yield from (root / name for name, content in committed.items() if content.startswith(files.LINK))
    folders = [tree.folder / path for path in share] + [*(root / tree.subfolder).glob("node_modules")]
    for folder in folders:
        yield from filter(Path.is_symlink, (*folder.glob("*"), *folder.glob("@*/*")))
