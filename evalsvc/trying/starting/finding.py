"""What a repository's files tell of its harness, and of what a checkout needs."""

import os
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from evalsvc.refusal import Misuse, listing
from evalsvc.trying.adapters import ADAPTERS, Adapter
from evalsvc.trying.code import isolation
from evalsvc.trying.code.work_tree import WorkTree
from evalsvc.trying.command import Place

OWN_PIP = ".venv/bin/pip install"


def adapter_for(tree: WorkTree, target: str | None, name: str | None, args: Sequence[str]) -> Adapter:
    """The first harness that has tasks in the target, or without one in the folder."""
    target = target and _relative(tree, target)
    if target and name:
        return ADAPTERS[name](target, tuple(args))
    files = _files_in(tree, _path_of(target) if target else Path())
    for kind in [ADAPTERS[name]] if name else ADAPTERS.values():
        found = [each.as_posix() for each in kind.targets_in(files)]
        if target and found and (kind.takes_any_folder or (tree.folder / _path_of(target)).is_file()):
            found = [target]
        if len(found) > 1:
            raise Misuse(f"There are several targets for {kind.name}: {listing(found)}. Name one as TARGET.")
        if found:
            return kind(found[0], tuple(args))
    raise Misuse(
        f"No tasks of {name or listing(ADAPTERS)} were found in {target or 'this folder'}. Name them as TARGET, "
        "with `adapter`. For any other harness, write `command` into evalsvc.toml, as docs/setup.md shows."
    )


def _path_of(target: str) -> Path:
    """Without what picks a part of the file: Inspect's `@task`, or pytest's `::test`."""
    return Path(re.split(r"::|(?<=\.py)@", target)[0])


def _relative(tree: WorkTree, target: str) -> str:
    """An absolute path would have every checkout run the work tree's tasks."""
    path = Path(target)
    if path.is_absolute() and path.resolve().is_relative_to(tree.folder):
        path = path.resolve().relative_to(tree.folder)
    return f"./{path}" if path.as_posix().startswith("-") else path.as_posix()


def _files_in(tree: WorkTree, part: Path) -> list[Path]:
    paths = (path.relative_to(tree.subfolder) for path in map(Path, tree.files) if path.is_relative_to(tree.subfolder))
    return sorted(path for path in paths if path.is_relative_to(part) and (tree.folder / path).is_file())


def shares_for(tree: WorkTree) -> list[str]:
    """Libraries look for `.env` in the folders above too."""
    paths = [tree.root / folder / ".env" for folder in (tree.subfolder, *tree.subfolder.parents)]
    return [os.path.relpath(path, tree.folder) for path in paths if path.is_file() and not tree.holds_code(path)]


def setup_for(tree: WorkTree, adapter: Adapter, here: Place) -> str | None:
    """Only where a checkout could not do with the user's environment, since building one takes time."""
    steps = []
    if (tree.folder / "node_modules").is_dir() and (tree.folder / "package-lock.json").exists():
        steps.append("npm ci")
    if isolation.is_installed(tree, adapter.line, here.variables):
        steps.append(python_environment(tree, adapter, here))
    return " && ".join(steps) or None


def python_environment(tree: WorkTree, adapter: Adapter, here: Place) -> str:
    """A command that installs the project into `.venv`, with its tool, and the extras and groups that the user has."""
    folder, settings = tree.folder, tree.folder / "pyproject.toml"
    if (folder / "uv.lock").exists():
        return "uv sync --frozen --all-extras --all-groups"
    if (folder / "poetry.lock").exists():
        return "POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install --all-extras --all-groups"
    stated = tomllib.loads(settings.read_text("utf-8-sig")) if settings.exists() else {}
    installed = set(map(_package_in, isolation.installed_packages(tree, adapter.line, here.variables)))

    def in_use(sets: Mapping[str, Sequence[object]]) -> dict[str, list[str]]:
        """Those of which the user has every package that is not for some platforms only."""
        plain = {name: [each for each in items if isinstance(each, str)] for name, items in sets.items()}
        needed = {name: {_package_in(each) for each in items if ";" not in each} for name, items in plain.items()}
        return {name: items for name, items in plain.items() if needed[name] <= installed}

    wanted = [word for each in sorted(folder.glob("*requirements*.txt")) for word in ("-r", each.name)]
    if (folder / "setup.py").exists() or "build-system" in stated:
        extras = ",".join(in_use(stated.get("project", {}).get("optional-dependencies", {})))
        wanted += ["-e", f".[{extras}]" if extras else "."]
    else:
        wanted += stated.get("project", {}).get("dependencies", [])
    wanted += [each for items in in_use(stated.get("dependency-groups", {})).values() for each in items]
    if adapter.install.startswith("pip "):
        wanted.append(adapter.install.split()[-1])
    return f"python3 -m venv .venv && {OWN_PIP} {shlex.join(wanted)}" if wanted else ""


def _package_in(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()
