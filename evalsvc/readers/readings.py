"""One file of an upload, offered to every reader and read by the one that claims it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from evalsvc.contract.result import Result
from evalsvc.limits import Limits
from evalsvc.readers.harnesses.reader import BytesReader, Found, Reader, folder_of
from evalsvc.readers.results import table
from evalsvc.readers.results.options import ReadOptions
from evalsvc.readers.results.result import UNSCORED
from evalsvc.readers.tables import cells, values
from evalsvc.readers.tables.archives import Member, SourceRefusal, check_source
from evalsvc.readers.tables.columns import Schema
from evalsvc.readers.tables.table import Content, Row
from evalsvc.readers.tables.values import BadValue
from evalsvc.refusal import Refusal


@dataclass
class Reading:
    """What one member gave. Whether it matters is known only once its whole source has been seen."""

    member: str
    format: str | None = None
    found: list[Found[Any]] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)
    refusal: Refusal | None = None
    misfit: Refusal | None = None
    rows: table.Table | None = None
    is_keyed: bool = False  # an object keyed by task, which a file of settings may look like

    @property
    def source(self) -> str | None:
        """Of a table's attempts."""
        return None if self.rows and self.rows.numbers_its_rows else self.member

    @property
    def is_unopened(self) -> bool:
        """It may well hold a part of the results, so the other tables do not stand without it."""
        code = self.refusal and self.refusal.code
        return code in ("pointer_file", "missing_library", "malformed_file") and not self.member.endswith(".txt")

    @property
    def bears_results(self) -> bool:
        """Sound ones or not."""
        return self.refusal is not None or any(item.result for item in self.found)


class MemberReader:
    """Holds all the members of an upload to one limit of results, and remembers which folders belong to one attempt."""

    def __init__(self, readers: Sequence[Reader[Any]], options: ReadOptions, limits: Limits) -> None:
        self.schema = table.schema(options.columns, options.where, options.metrics, options.scale)
        if options.names_only:
            choices: dict[str, Any] = {"where": options.where, "scale": options.scale, "keyed_by": ("task",)}
            self.schema = Schema(table.FIELDS, [("task",)], options.columns, **choices)
        self.owners: set[str] = set()
        self._readers = readers
        self._options = options
        self._limits = limits
        self._count = 0

    def is_owned(self, member: str) -> bool:
        folder = member.rpartition("/")[0]
        while folder := folder.rpartition("/")[0]:
            if folder in self.owners:
                return True
        return False

    def read(self, member: Member) -> Reading:
        reading = Reading(member.name)
        content: Content[Reader[Any]] | None = None
        try:
            head = next(member.chunks, b"")
            member = replace(member, chunks=chain([head], member.chunks))
            if reader := next(
                (r for r in self._readers if isinstance(r, BytesReader) and r.recognises_bytes(head)), None
            ):
                reading.format = reader.name
                self._keep(reading, reader.read_bytes(member))
            else:
                content = Content(member, self.schema, self._readers, self._limits)
                self._read_content(reading, member, content)
        except SourceRefusal:
            raise
        except BadValue as bad:
            place = member.name
            reading.refusal = (
                content.refusal(bad, "invalid_result")
                if content
                else bad.refusal("invalid_result", place, member=place)
            )
        except Refusal as refusal:
            reading.refusal = refusal.with_traceback(None)  # which would keep the parser's buffers alive
            reading.refusal.__context__ = None
        if content:
            _weigh_faults(reading, content)
        return reading

    def _read_content(self, reading: Reading, member: Member, content: Content[Reader[Any]]) -> None:
        for item in content:
            if not isinstance(item, Row):
                reader, record = item
                if reading.format in (None, reader.name):  # an envelope's own fields are no second format
                    reading.format = reader.name
                    if reader.owns_subfolders(record):
                        self.owners.add(folder_of(member.name))
                    self._keep(reading, reader.read(record))
                continue
            reading.format = table.NAME
            if self._options.names_only:
                self._keep(reading, [Found(member.name, Result(self._task_of(item), error=UNSCORED), None)])
            else:
                reading.rows = reading.rows or table.Table(
                    member, self.schema, self._limits, pooled=self._options.pooled
                )
                self._counted(reading.rows.add(item))
        if reading.rows:
            reading.notes += reading.rows.finish()
            rows = len(reading.rows.results)
            reading.notes += reading.rows.complete(content.envelope)
            self._counted(len(reading.rows.results) - rows)
            reading.found = [
                Found(member.name, result, None, reading.rows.conditions) for result in reading.rows.results
            ]

    def _task_of(self, row: Row) -> str:
        names = (cells.text(row.cells[column.index], "task") for column in row.layout.columns if column.field == "task")
        return values.required_name(next(filter(None, names), None), "task", self._limits)

    def _keep(self, reading: Reading, found: Iterable[Found[Any]]) -> None:
        for item in found:
            reading.found.append(item)
            self._counted(item.result is not None)

    def _counted(self, results: int) -> None:
        self._count += results
        check_source(self._limits, "upload_results", self._count, "results in one upload")


def _weigh_faults(reading: Reading, content: Content[Any]) -> None:
    name = reading.member.lower()
    is_text = name.endswith(".txt") or not (content.is_json or name.endswith((".json", ".eval")))
    if reading.refusal and is_text and reading.refusal.code != "bad_archive":
        reading.format = reading.format or table.NAME  # so it matters only if no harness's results are there
    if content.is_json or is_text:
        reading.misfit = content.misfit
    else:  # a harness that is killed leaves an empty file, or zeros
        reading.refusal = reading.refusal or content.misfit
    reading.is_keyed = content.is_keyed
    reading.notes += content.notes
    if content.summary_rows:
        reading.notes.append(("summary_row", f"{reading.member}: the row of totals below the results was left out."))
