"""Harbor puts a dataset's prefix before its tasks, as in `org/task`. Published trials and job files do without."""

from collections.abc import Container, Iterable


def without_prefix(task: str) -> str:
    return task.partition("/")[2] or task


def name_among(task: str, known: Container[str], aliases: Iterable[str] | None = None) -> str:
    """Drops the prefix, or takes an alias, only if that makes an unknown name a known one."""
    if task in known:
        return task
    return next((name for name in (without_prefix(task), *(aliases or ())) if name in known), task)
