"""Which code is being tried."""

import hashlib
import subprocess


def current_commit() -> str | None:
    """That of the working folder, followed by a digest of any uncommitted change to its tracked files."""
    if not (commit := _git("rev-parse", "--verify", "HEAD").decode().strip()):
        return None
    changes = _git("diff", "--no-ext-diff", "--no-color", "--binary", "HEAD")
    return f"{commit}+{hashlib.sha256(changes).hexdigest()[:8]}" if changes else commit


def _git(*arguments: str) -> bytes:
    try:
        return subprocess.run(["git", *arguments], stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return b""
