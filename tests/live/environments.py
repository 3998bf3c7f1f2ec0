"""Virtual environments for other projects' programs, kept in the user's cache between runs."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from platformdirs import user_cache_path
from uv import find_uv_bin

from tests.live.servers import program


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def environment_with(packages, base_python):
    """Its Python."""
    folder = user_cache_path("evalsvc-tests", ensure_exists=True) / "+".join(packages).replace("==", "-")
    python, ready = folder / "bin" / "python", folder / "ready"
    with FileLock(f"{folder}.lock"):
        if not (ready.exists() and python.exists()):
            output_of(base_python, "-m", "venv", "--clear", "--without-pip", folder)
            output_of(find_uv_bin(), "pip", "install", "--python", python, *packages)
            ready.touch()
    return python


def node_package(package):
    """The folders for the path: that of its programs, and one that holds only Node."""
    folder, node = user_cache_path("evalsvc-tests", ensure_exists=True) / package, Path(program("node"))
    variables = os.environ | {"PATH": f"{node.parent}{os.pathsep}{os.environ['PATH']}"}
    install = [node.with_name("npm"), "install", "--prefix", folder, "--omit=optional", "--no-audit", "--no-fund"]
    with FileLock(f"{folder}.lock"):
        if not (folder / "node").exists():
            # The optional packages are gigabytes of providers' SDKs. Only the database's binary is needed of them.
            output_of(*install, package, env=variables)
            version = json.loads((folder / "node_modules/libsql/package.json").read_text())["version"]
            processor = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
            binary = f"linux-{processor}-gnu" if sys.platform == "linux" else f"{sys.platform}-{processor}"
            output_of(*install, f"@libsql/{binary}@{version}", env=variables)
            (folder / "node").symlink_to(node)
    return [folder / "node_modules/.bin", folder]


def candidate_pythons():
    yield shutil.which("python3.12", path=os.environ.get("EVALSVC_TEST_PROGRAMS"))
    yield shutil.which("python3.12")
    if shutil.which("uv"):
        yield subprocess.run(["uv", "python", "find", "3.12"], capture_output=True, text=True).stdout.strip()
    if shutil.which("pyenv"):
        yield from Path(output_of("pyenv", "root")).glob("versions/3.12*/bin/python")


def python312():
    for python in filter(None, candidate_pythons()):
        # pyenv puts a python3.12 on the PATH that fails unless that version is selected.
        if subprocess.run([python, "--version"], capture_output=True, text=True).stdout.startswith("Python 3.12"):
            return python
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop("Harbor needs Python 3.12: put it in EVALSVC_TEST_PROGRAMS")
