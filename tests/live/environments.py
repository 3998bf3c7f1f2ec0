"""Virtual environments for other projects' programs, kept in the user's cache between runs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock
from platformdirs import user_cache_path
from uv import find_uv_bin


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


def candidate_pythons():
    yield os.environ.get("EVALSVC_TEST_PYTHON312")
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
    return stop("Harbor needs Python 3.12: put its path in EVALSVC_TEST_PYTHON312")
