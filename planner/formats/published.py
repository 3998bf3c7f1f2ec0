"""A file of published trials, read into a snapshot."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import BinaryIO

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal
from evalsvc.tables.archives import Unpacker
from evalsvc.tables.table import Content, Row
from evalsvc.tables.text import nothing_readable, unreadable
from evalsvc.tables.values import BadValue
from planner.formats import deepswe, table
from planner.formats.gathering import Gathering
from planner.method.common import Progress
from planner.method.trials import Trials

READING_SHARE = 0.95  # of the work; grouping is the rest


@dataclass(frozen=True)
class ImportedTrials:
    trials: Trials
    excluded: dict[str, int]  # reason → rows
    format: str  # "table" or "deepswe"


def read_trials(
    file: BinaryIO, name: str, *, columns: Mapping[str, str] | None, limits: Limits, progress: Progress
) -> ImportedTrials:
    """`file` is seekable. An archive holds one file of trials, beside any others."""
    size = max(1, file.seek(0, io.SEEK_END))
    share = 0.0

    def report() -> None:
        nonlocal share
        share = max(share, READING_SHARE * min(1.0, file.tell() / size))
        progress(share)

    progress(0.0)
    schema = table.schema(columns)
    found: tuple[str, str, Gathering] | None = None
    misfit: Refusal | None = None
    for member in Unpacker(limits, "snapshot_bytes", still_working=report).members(file, name):
        content = Content(member, schema, [deepswe], limits)
        gathering = Gathering(member.name, limits)
        format = None
        try:
            for item in content:
                if found:
                    problem = f"{found[0]} holds trials too. Import each by itself, or join them into one table"
                    raise unreadable("ambiguous_file", member.name, problem)
                if isinstance(item, Row) and not item.layout.fields.issuperset(deepswe.FILTERS):
                    format = "table"
                    table.gather(item, gathering, limits)
                elif columns:
                    raise unreadable("invalid_columns", member.name, "DeepSWE's fields are fixed. Leave out `columns`")
                else:
                    format = "deepswe"
                    deepswe.gather(deepswe.from_table(item) if isinstance(item, Row) else item[1], gathering, limits)
        except BadValue as bad:
            raise content.refusal(bad, "invalid_trial") from None
        for _ in range(content.summary_rows):
            gathering.leave_out("summary_row")
        if format:
            found = member.name, format, gathering
        misfit = misfit or content.misfit
    if found is None:
        raise misfit or nothing_readable(name)
    trials, excluded = found[2].finish(report)
    progress(1.0)
    return ImportedTrials(trials, excluded, found[1])
