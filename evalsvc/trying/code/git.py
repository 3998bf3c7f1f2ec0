"""Calls the `git` program. Nothing here writes to the user's work tree, index, branches or stash."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evalsvc.refusal import Refusal

# A hook sets these for its own repository, and they would follow Git into a checkout.
LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


@dataclass(frozen=True)
class Git:
    folder: Path

    def __call__(self, *arguments: str | Path, stdin: str = "", variables: Mapping[str, object] | None = None) -> str:
        """What it printed. A failure is a refusal, since any weaker way to know the code could give an old verdict."""
        done = self._run(arguments, stdin, variables or {})
        if done.returncode:
            raise self._failed(os.fsdecode(done.stderr).strip() or f"It exited with {done.returncode}.")
        return os.fsdecode(done.stdout)

    def line(self, *arguments: str | Path) -> str:
        return self(*arguments).removesuffix("\n")

    def ask(self, *arguments: str | Path) -> str | None:
        """For the commands that exit with 1 to say no."""
        done = self._run(arguments, "", {})
        if done.returncode not in (0, 1):
            raise self._failed(os.fsdecode(done.stderr).strip())
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def commit(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def own_file(self, name: str) -> Path:
        return self.folder / self.line("rev-parse", "--git-path", name)

    def _run(
        self, arguments: tuple[str | Path, ...], stdin: str, variables: Mapping[str, object]
    ) -> subprocess.CompletedProcess[bytes]:
        environment = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
        environment |= {"GIT_OPTIONAL_LOCKS": "0"} | {name: str(value) for name, value in variables.items()}
        try:
            return subprocess.run(
                ["git", "-c", "core.splitIndex=false", *arguments],
                cwd=self.folder,
                env=environment,
                input=os.fsencode(stdin),
                capture_output=True,
                check=False,
            )
        except FileNotFoundError as error:
            raise self._failed("The `git` program is not installed.") from error

    def _failed(self, why: str) -> Refusal:
        return Refusal.impossible(
            "git_failed", f"Git failed in {self.folder}, so the code is not known. {why}", git=why
        )


def root_of(folder: Path) -> Path | None:
    """Of the repository that keeps this folder's files, which one that ignores the folder does not."""
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return None
    root = Path(Git(folder).line("rev-parse", "--show-toplevel")).resolve()
    return None if root != folder and Git(root).ask("check-ignore", "--", f"{folder}/") else root
