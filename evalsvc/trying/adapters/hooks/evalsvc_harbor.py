"""Harbor's own command line, with the trials chosen here. Its filters read globs, and its attempts are global."""

from __future__ import annotations

import glob
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from dirhash import dirhash
from evalsvc_job import ATTEMPTS, answer, checksum, leave_no_bytecode, name_of
from harbor.cli import jobs
from harbor.cli.main import app
from harbor.job import Job
from harbor.models.task.task import Task

create_job = Job.create


def folder_checksum(task: Any) -> str:
    """Harbor's own, but for the litter that only a working copy has. Tasks that Git ignores whole are shared."""
    asking = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard"]
    ignored = os.fsdecode(subprocess.run(asking, cwd=task.task_dir, capture_output=True, check=False).stdout).split(
        "\0"
    )
    litter = [] if "task.toml" in ignored else [f"/{glob.escape(name)}" for name in ignored if name]
    return str(dirhash(task.task_dir, "sha256", ignore=[".DS_Store", "__pycache__/", *litter]))


def described(task: Any) -> tuple[str, str]:
    """Its name and checksum. A task that lies elsewhere is known by its commit or its reference."""
    if task.path and not task.git_url:
        local = Task(task.path)
        return name_of(local.name), local.checksum[:16]
    return name_of(task.get_task_id().get_name()), checksum(task.git_commit_id, task.ref)


def problem_of(agents: list[Any]) -> str | None:
    if len(agents) > 1:
        return "It names several agents or models. Give one."
    if not agents[0].import_path and agents[0].name in (None, "oracle", "nop"):
        return "It names no agent of yours. Give one, as in `evalsvc init TARGET -- --agent A --model M`."
    return None


async def create(config: Any) -> Any:
    tasks = [*config.tasks, *[task for dataset in config.datasets for task in await dataset.get_task_configs()]]
    found = {described(task): task for task in tasks}
    checksums = dict(found.keys())
    if ATTEMPTS is None:
        namesakes = "Two of its tasks have one name." if len(checksums) < len(found) else None
        problem = problem_of(config.agents) or namesakes
        answer(problem=problem) if problem else answer(checksums=checksums)
        os._exit(0)
    config.datasets, config.n_attempts = [], 1
    config.tasks = [task for (name, _), task in found.items() for _ in range(ATTEMPTS.get(name, 0))]
    return await create_job(config)


if __name__ == "__main__":
    sys.path[0] = str(Path.cwd())  # The team's own agent is imported from the code that is measured.
    leave_no_bytecode()
    Job.create, Task.checksum = create, property(folder_checksum)
    if ATTEMPTS is None:
        jobs._run_preflight = lambda config: None  # A listing needs neither Docker nor a key.
    app()
