import re
from collections.abc import Sequence
from pathlib import Path

from evalsvc.trying.adapters.adapter import HOOKS, Adapter, Job, text_of

CONFIGURATIONS = (".yaml", ".yml", ".json")


class Harbor(Adapter):
    """Its target is a job's configuration, a folder of tasks, or a hub's dataset."""

    name, install = "harbor", "pip install harbor"
    unfit_flags = ("--launch", "--server", "--diff", "--dry-run", "--install-only", "--n-attempts", "-k")

    @staticmethod
    def targets_in(files: Sequence[Path]) -> list[Path]:
        """A job's file is preferred, since it names the agent too."""
        texts = ((path, text_of(path)) for path in files if path.suffix in CONFIGURATIONS and path.stem != "config")
        jobs = [path for path, text in texts if all(_has_key(text, key) for key in ("agents", "datasets"))]
        return jobs or sorted({path.parent.parent for path in files if path.name == "task.toml"})

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        path = job.place.folder / self.target
        source = "--path" if path.is_dir() else "--config" if path.suffix in CONFIGURATIONS else "--dataset"
        arguments = [job.python, str(HOOKS / "evalsvc_harbor.py"), "run", f"{source}={self.target}", *self.args]
        # A job whose name exists in its folder is resumed. That folder is new for each call.
        return [*arguments, "--jobs-dir", str(job.output), "--job-name", "job", "--yes", "--quiet"], {}


def _has_key(text: str, key: str) -> bool:
    return bool(re.search(rf'^{key}:|"{key}"\s*:\s*\[', text, re.MULTILINE))
