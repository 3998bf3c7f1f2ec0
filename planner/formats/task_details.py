"""Titles and descriptions of tasks, from DeepSWE's `tasks.json` or any table with the same columns."""

import re
from typing import Any, BinaryIO

from evalsvc.limits import Limits
from evalsvc.readers.tables import values
from evalsvc.readers.tables.archives import Unpacker
from evalsvc.readers.tables.columns import Field, Schema
from evalsvc.readers.tables.table import Content, Row
from evalsvc.readers.tables.text import nothing_readable
from evalsvc.readers.tables.values import BadValue
from evalsvc.refusal import Refusal

DETAILS = {
    "title": Field("text", ("problem_title",)),
    "description": Field("text", ("display_description",)),
    "language": Field("text"),
    "repository": Field("text", ("repo",)),
    "repository_url": Field("text"),
}
LONGEST_DESCRIPTION = 2_000

_UNDECODED_BYTE = re.compile(r"[\udc80-\udcff]")


def read_task_details(file: BinaryIO, name: str, *, limits: Limits) -> dict[str, dict[str, str]]:
    """Every task has all the keys of `DETAILS`, empty where the file is silent. Long text is cut."""
    task = Field("text", ("id", "task_name", "task_id", "instance_id"))
    schema = Schema({"task": task, **DETAILS}, [("task",), tuple(DETAILS)], None)
    details: dict[str, dict[str, str]] = {}
    misfit: Refusal | None = None
    for member in Unpacker(limits, "snapshot_bytes").members(file, name):
        content: Content[Any] = Content(member, schema, [], limits)
        try:
            for rows, row in enumerate(content, 1):
                assert isinstance(row, Row)
                limits.check("snapshot_tasks", max(rows, len(details) + 1), "tasks in a file of tasks")
                fields = row.fields()
                found = {field: _detail(fields.get(field, ""), field, limits) for field in DETAILS}
                if details.setdefault(values.required_name(fields.get("task"), "id", limits), found) != found:
                    raise BadValue("id", "is that of an earlier row, with other details. Keep one of the rows")
        except BadValue as bad:
            raise content.refusal(bad, "invalid_task") from None
        misfit = misfit or content.misfit
    if not details:
        raise misfit or nothing_readable(name)
    return details


def _detail(value: object, field: str, limits: Limits) -> str:
    if not isinstance(value, str):
        raise BadValue(field, "must be text")
    if _UNDECODED_BYTE.search(value):
        raise BadValue(field, values.NOT_UNICODE)
    value = values.tidy(value)
    longest = LONGEST_DESCRIPTION if field == "description" else limits.name_length
    if field == "repository_url" and (len(value) > longest or not values.WEB_ADDRESS.fullmatch(value)):
        return ""  # pages link to it
    return values.printable(value if len(value) <= longest else value[: longest - 1] + "…", longest)
