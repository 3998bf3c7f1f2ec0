"""Virtual environments for other projects' programs, kept in the user's cache between runs."""

import subprocess

from filelock import FileLock
from platformdirs import user_cache_path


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
            output_of(base_python, "-m", "venv", "--clear", folder)
            output_of(python, "-m", "pip", "install", *packages)
            ready.touch()
    return python
