"""What `try` and the runner are told, by the names of their flags."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import platformdirs

from evalsvc.contract.answer import Json
from evalsvc.contract.result import ReadingOptions

Runs: TypeAlias = str | Callable[[str], Any]  # a line for /bin/sh, or a function of a task

MAX_RETRIES = 2
EXPORTING = ("format", "path", "dataset", "task_prefix", "agent", "model", "effort", "source_url", "source_sha256")
COUNTING = ("errors_as_zero", "ignore_other_tasks")


class RunningOptions(ReadingOptions, total=False):
    base: str | None
    setup: str | None
    share: Sequence[str]
    paths: Sequence[str]
    timeout: int | None
    work_dir: str | os.PathLike[str] | None
    errors_as_zero: Sequence[str]
    ignore_other_tasks: bool
    # The rest say how the plan is exported.
    format: str
    path: str | None
    dataset: str | None
    task_prefix: str | None
    agent: str | None
    model: str | None
    effort: str | None
    source_url: str | None
    source_sha256: str | None


class MeasuringOptions(RunningOptions, total=False):
    plan: Any
    harness: str
    configuration: str | None
    label: str | None
    max_usd: float | None
    max_retries: int
    metadata: Json
    accept: Sequence[str]


class TryOptions(MeasuringOptions, total=False):
    baseline_command: Runs | None
    baseline: Sequence[str]


class ScreenOptions(MeasuringOptions, total=False):
    without: Sequence[str]
    switch: Sequence[str]
    repeat: int | None
    seed: int | None


def for_the_client(options: Mapping[str, Any], purpose: str) -> Json:
    """The fields of a `Setting` that hold the client's keywords, and its folder."""

    def some(names: Sequence[str]) -> Json:
        return {name: options[name] for name in names if options.get(name)}

    return {
        "exporting": some(EXPORTING),
        "reading": some(list(ReadingOptions.__annotations__)),
        "counting": some(COUNTING),
        "work_folder": work_home(options.get("work_dir")) / purpose,
    }


def work_home(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("EVALSVC_WORK_DIR") or platformdirs.user_state_path("evalsvc")).absolute()


def as_list(values: Sequence[str] | None) -> list[str]:
    """A single name must not be taken for a list of letters."""
    return [values] if isinstance(values, str) else list(values or ())
