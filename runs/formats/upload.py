"""Files, archives and job folders, read into one list of results."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal, listing
from evalsvc.tables.archives import Member, SourceRefusal, Unpacker, check_source, is_clutter, is_readable
from evalsvc.tables.table import Content, Row
from evalsvc.tables.text import nothing_readable, unreadable
from evalsvc.tables.values import BadValue, printable
from runs.formats import table
from runs.formats.al import AlReader
from runs.formats.harbor import HarborReader
from runs.formats.inspect_ai import InspectReader
from runs.formats.reader import Found, Reader
from runs.formats.result import Result
from runs.formats.swebench import SwebenchReader

# A harness's folder often holds the same attempts in another form: `al` runs Pier, Harbor runs SWE-bench's grader, and
# people leave a spreadsheet there. So a folder or an archive is read in one format: the first of these, else as tables.
READERS: tuple[type[Reader[Any]], ...] = (AlReader, HarborReader, InspectReader, SwebenchReader)
SIDE_FILES = (".log", "config.json", "lock.json")  # what `job/*` names besides the results


@dataclass(frozen=True)
class Upload:
    results: list[Result]
    notes: list[tuple[str, str]]  # (code, detail)
    formats: tuple[str, ...]


def read_results(
    sources: Iterable[tuple[str, BinaryIO]],
    *,
    columns: Mapping[str, str] | None = None,
    scorer: str | None = None,
    limits: Limits,
) -> Upload:
    """From pairs of a name and a seekable file."""
    intake = _Intake(columns, scorer, limits)
    namesakes: Counter[str] = Counter()
    for name, file in sources:
        namesakes[name] += 1
        distinct = name if namesakes[name] == 1 else f"{name} ({namesakes[name]})"
        intake.add_source(name, intake.unpacker.members(file, distinct))
    return intake.finish()


def read_paths(
    paths: Iterable[str | os.PathLike[str]],
    *,
    columns: Mapping[str, str] | None = None,
    scorer: str | None = None,
    limits: Limits,
) -> Upload:
    """From files and folders on disk."""
    intake = _Intake(columns, scorer, limits)
    for path in map(Path, paths):
        try:
            intake.add_source(path.as_posix(), intake.members_on_disk(path))
        except OSError as error:
            problem = f"it cannot be opened ({error.strerror}). Check the path and its permissions"
            raise unreadable("unreadable_path", printable(str(error.filename or path)), problem) from None
    return intake.finish()


@dataclass
class _Reading:
    """What one member gave. Whether it matters is known only once its whole source has been seen."""

    member: str
    format: str | None = None
    found: list[Found[Any]] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)
    refusal: Refusal | None = None
    misfit: Refusal | None = None

    @property
    def bears_results(self) -> bool:
        """Sound ones or not."""
        return self.refusal is not None or any(item.result for item in self.found)


class _Intake:
    def __init__(self, columns: Mapping[str, str] | None, scorer: str | None, limits: Limits) -> None:
        self.unpacker = Unpacker(limits, "upload_bytes", wanted=lambda name: not self._is_owned(name))
        self._limits = limits
        self._schema = table.schema(columns)
        self._readers = [reader(scorer or None, limits) for reader in READERS]
        self._owners: set[str] = set()  # folders of one attempt
        self._readings: list[_Reading] = []
        self._notes: list[tuple[str, str]] = []
        self._lack: Refusal | None = None
        self._count = 0

    def members_on_disk(self, path: Path) -> Iterator[Member]:
        if not path.is_dir():
            with path.open("rb") as file:
                yield from self.unpacker.members(file, path.as_posix())
            return
        for folder, subfolders, names in os.walk(path, onerror=_raise):
            prefix = Path(folder).as_posix()
            for name in sorted(filter(is_readable, names)):
                if (member := Path(folder, name)).is_file():
                    with member.open("rb") as file:
                        yield from self.unpacker.members(file, f"{prefix}/{name}")
            subfolders[:] = [] if prefix in self._owners else sorted(n for n in subfolders if not is_clutter(n))

    def add_source(self, name: str, members: Iterator[Member]) -> None:
        readings = [self._read(member) for member in members]
        readings = [reading for reading in readings if not self._is_owned(reading.member)]
        present = {reading.format for reading in readings if reading.bears_results}
        format = next((reader.name for reader in self._readers if reader.name in present), table.NAME)
        passed_over = []
        for reading in readings:
            if reading.format not in (format, None) and reading.bears_results:
                passed_over.append(reading.member)
            elif reading.refusal:
                raise reading.refusal
            elif reading.misfit and format == table.NAME:
                passed_over.append(reading.member)
            else:
                self._readings.append(reading)
                self._notes += reading.notes
        if not any(reading.format for reading in readings):
            misfits = [reading.misfit for reading in readings if reading.misfit] or [nothing_readable(name)]
            self._lack = min(misfits, key=lambda misfit: misfit.code != "missing_column")
            if not name.endswith(SIDE_FILES):
                raise self._lack
        elif passed_over:
            detail = f"Not read as results: {listing(passed_over)}. If one holds results, submit it by itself."
            self._notes.append(("files_skipped", detail))

    def finish(self) -> Upload:
        found: dict[str | None, list[Found[Any]]] = defaultdict(list)
        for reading in self._without_twins():
            found[reading.format] += reading.found
        readers = [reader for reader in self._readers if found[reader.name]]
        by_format = {reader.name: reader.finish(found[reader.name]) for reader in readers}
        by_format[table.NAME] = [item.result for item in found[table.NAME] if item.result]
        results = self._without_repeats([result for results in by_format.values() for result in results])
        if not results:
            nothing = Refusal.malformed("no_results", "No result was found. Send a table, a log or a finished job.")
            raise next((reader.lack for reader in readers if reader.lack), self._lack or nothing)
        notes = [note for reader in readers for note in reader.notes]
        if len(models := sorted({result.model for result in results if result.model})) > 1:
            detail = f"The results come from the models {listing(models)}, and one run pools them."
            notes.append(("several_models", f"{detail} To compare them, submit each as a run of its own."))
        return Upload(
            results, [*notes, *dict.fromkeys(self._notes)], tuple(name for name in by_format if by_format[name])
        )

    def _read(self, member: Member) -> _Reading:
        reading = _Reading(member.name)
        content = Content(member, self._schema, self._readers, self._limits)
        try:
            for item in content:
                if isinstance(item, Row):
                    if reading.format is None:
                        reading.notes += table.unread_cost(item.layout)
                    reading.format = table.NAME
                    self._keep(reading, [Found(member.name, table.read_row(item, self._limits), None)])
                else:
                    reader, record = item
                    if reading.format not in (None, reader.name):
                        continue  # an envelope's own fields are no second format
                    reading.format = reader.name
                    if reader.owns_subfolders(record):
                        self._owners.add(member.name.rpartition("/")[0])
                    self._keep(reading, reader.read(record))
        except SourceRefusal:
            raise
        except BadValue as bad:
            reading.refusal = content.refusal(bad, "invalid_result")
        except Refusal as refusal:
            reading.refusal = refusal.with_traceback(None)  # which would keep the parser's buffers alive
            reading.refusal.__context__ = None
        name = member.name.lower()
        is_text = name.endswith(".txt") or not (content.is_json or name.endswith((".json", ".eval")))
        if reading.refusal and is_text and reading.refusal.code != "bad_archive":
            reading.format = reading.format or table.NAME  # so it matters only if no harness's results are there
        if content.is_json or is_text:
            reading.misfit = content.misfit
        else:  # a harness that is killed leaves an empty file, or zeros
            reading.refusal = reading.refusal or content.misfit
        if content.summary_rows:
            reading.notes.append(("summary_row", f"{member.name}: the row of totals below the results was left out."))
        return reading

    def _keep(self, reading: _Reading, found: Iterable[Found[Any]]) -> None:
        for item in found:
            reading.found.append(item)
            self._count += item.result is not None
            check_source(self._limits, "upload_results", self._count, "results in one upload")

    def _is_owned(self, member: str) -> bool:
        folder = member.rpartition("/")[0]
        while folder := folder.rpartition("/")[0]:
            if folder in self._owners:
                return True
        return False

    def _without_twins(self) -> Iterator[_Reading]:
        """Results without any identity can only be compared file by file. Equal known costs give a copy away."""
        seen: set[tuple[Result, ...]] = set()
        twins: dict[bool, list[str]] = {True: [], False: []}
        for reading in self._readings:
            results = tuple(item.result for item in reading.found if item.result)
            if results and not any(map(_is_identified, results)):
                if results in seen:
                    is_copy = all(result.cost_usd for result in results)
                    twins[is_copy].append(reading.member)
                    if is_copy:
                        continue
                seen.add(results)
            yield reading
        if twins[True]:
            self._notes.append(("copies_dropped", f"Left out as copies of another file: {listing(twins[True])}."))
        if twins[False]:
            detail = f"The same results as in another file are in {listing(twins[False])}. They count again."
            self._notes.append(("possible_copies", f"{detail} If they are copies, void the run and leave them out."))

    def _without_repeats(self, results: list[Result]) -> list[Result]:
        """One identity with other values is delivered twice: it may be a retry, and the run's history decides."""
        seen: set[Result] = set()
        kept = []
        for result in results:
            if result not in seen:
                kept.append(result)
                if _is_identified(result):
                    seen.add(result)
        if repeats := len(results) - len(kept):
            self._notes.append(("copies_dropped", f"Results that were found again and count once: {repeats}."))
        return kept


def _is_identified(result: Result) -> bool:
    return bool(result.id or result.trial) or result.repetition is not None


def _raise(error: OSError) -> None:
    raise error
