"""The plan that a file of results implies."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

from evalsvc.contract.result import ReadingOptions
from evalsvc.contract.task_names import name_among, without_prefix
from evalsvc.limits import Limits
from evalsvc.readers.results.result import REPLACED
from evalsvc.readers.tables.columns import PREFIX
from evalsvc.readers.upload import Upload, read_paths
from evalsvc.refusal import Refusal


def read_tasks(paths: Sequence[str | os.PathLike[str]], *, limits: Limits, **options: Unpack[ReadingOptions]) -> Upload:
    """Results show how often each task is repeated. Files that give none may still give the tasks' names."""
    read = partial(read_paths, paths, limits=limits, **options)
    try:
        return read()
    except Refusal as refusal:
        if refusal.code == "several_conditions" and f"--column {PREFIX}=" in refusal.detail:
            raise  # The names themselves are in doubt.
        try:
            upload = read(names_only=True)
        except Refusal:
            raise refusal from None
        detail = f"Only the tasks' names were read. As results, the files would be refused: {refusal.detail}"
        return replace(upload, notes=[("names_only", detail)])


def repetitions_in(upload: Upload, published: Collection[str] | None) -> dict[str, int]:
    """An error is an empty slot if other tasks have more results, and else an attempt that was made again."""
    names = _plan_names(upload, published)
    attempts = Counter(names[result.task] for result in upload.results if result.error != REPLACED)
    scored = Counter(names[result.task] for result in upload.results if result.score is not None)
    fullest = max(scored.values(), default=1)
    return {task: min(count, fullest) for task, count in attempts.items()}


def _plan_names(upload: Upload, published: Collection[str] | None) -> dict[str, str]:
    """Harbor's prefix is dropped where the published trials do without it, but never so that two names merge."""
    aliases = {result.task: result.aliases for result in upload.results}
    if published is not None:
        names = {task: name_among(task, published, aliases[task]) for task in aliases}
    else:
        names = {task: without_prefix(task) if "harbor" in upload.formats else task for task in aliases}
    return names if len(set(names.values())) == len(names) else {task: task for task in aliases}
