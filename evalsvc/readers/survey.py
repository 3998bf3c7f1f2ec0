"""A first look at files that hold many agents' results, before any of them is read whole."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from evalsvc.limits import Limits
from evalsvc.readers.harnesses.reader import BytesReader, Reader
from evalsvc.readers.results import table
from evalsvc.readers.results.options import ReadOptions
from evalsvc.readers.tables.archives import Member, SourceRefusal, Unpacker, is_clutter, is_readable
from evalsvc.readers.tables.columns import Schema
from evalsvc.readers.tables.table import Content, Format, Row
from evalsvc.readers.tables.values import BadValue
from evalsvc.readers.upload import READERS
from evalsvc.refusal import Refusal


@dataclass(frozen=True)
class FileSummary:
    fits: bool = False  # the schema, or one of the caller's own formats
    is_marked: bool = False  # by headers, unlike a column for each agent or an object keyed by model
    is_harness: bool = False
    owns_subfolders: bool = False


def glance(member: Member, schema: Schema, formats: Sequence[Format], limits: Limits) -> FileSummary:
    """Goes by the first row or record. A fault is left for whoever reads the member."""
    readers = [reader(None, limits, ReadOptions()) for reader in READERS]
    try:
        head = next(member.chunks, b"")
        if any(isinstance(reader, BytesReader) and reader.recognises_bytes(head) for reader in readers):
            return FileSummary(is_harness=True)
        whole = replace(member, chunks=chain([head], member.chunks))
        content: Content[Any] = Content(whole, schema, [*formats, *readers], limits)
        first = next(iter(content), None)
    except SourceRefusal:
        raise
    except (Refusal, BadValue):
        return FileSummary()
    if first is None or isinstance(first, Row) or not isinstance(first[0], Reader):
        return FileSummary(
            fits=first is not None, is_marked=first is not None and not (content.is_wide or content.is_keyed)
        )
    return FileSummary(is_harness=True, owns_subfolders=first[0].owns_subfolders(first[1]))


def files_worth_sending(root: Path, limits: Limits) -> Iterator[Path]:
    """A folder's readable files in a fixed order, without the logs and artifacts below each trial."""
    schema = table.schema(None)
    for folder, subfolders, names in os.walk(root, onerror=_raise):
        paths = [path for name in sorted(filter(is_readable, names)) if (path := Path(folder, name)).is_file()]
        yield from paths
        is_a_trial = bool(subfolders) and any(_marks_a_trial(path, schema, limits) for path in paths)
        subfolders[:] = [] if is_a_trial else sorted(name for name in subfolders if not is_clutter(name))


def _marks_a_trial(path: Path, schema: Schema, limits: Limits) -> bool:
    if path.suffix == ".json":
        with path.open("rb") as file, suppress(Refusal):
            members = Unpacker(limits, "snapshot_bytes").members(file, path.as_posix())
            return any(glance(member, schema, (), limits).owns_subfolders for member in members)
    return False


def _raise(error: OSError) -> None:
    raise error
