"""Files, archives and job folders, read into one list of results."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

from evalsvc.contract.result import Result
from evalsvc.limits import Limits
from evalsvc.readers.harnesses.aider import AiderReader
from evalsvc.readers.harnesses.al import AlReader
from evalsvc.readers.harnesses.bfcl import BfclReader
from evalsvc.readers.harnesses.evalplus import EvalplusReader
from evalsvc.readers.harnesses.harbor import HarborReader
from evalsvc.readers.harnesses.inspect_ai import InspectReader
from evalsvc.readers.harnesses.junit import JunitReader
from evalsvc.readers.harnesses.lm_eval import LmEvalReader
from evalsvc.readers.harnesses.promptfoo import PromptfooReader
from evalsvc.readers.harnesses.reader import Found, Reader
from evalsvc.readers.harnesses.selecting import Conditions, settle
from evalsvc.readers.harnesses.swebench import SwebenchReader
from evalsvc.readers.harnesses.tau import Tau2Reader, TauBenchReader
from evalsvc.readers.harnesses.terminal_bench import TerminalBenchReader
from evalsvc.readers.readings import MemberReader, Reading
from evalsvc.readers.results import table
from evalsvc.readers.results.attempts import Attempt, Tries, is_a_critics_pass, told_apart
from evalsvc.readers.results.options import ReadOptions
from evalsvc.readers.tables.archives import Member, Unpacker, is_clutter, is_readable
from evalsvc.readers.tables.row_filter import ANY, TRIES
from evalsvc.readers.tables.text import nothing_readable, unreadable
from evalsvc.readers.tables.values import printable
from evalsvc.refusal import Refusal, listing

# A harness's folder often holds the same attempts in another form: `al` runs Pier, Harbor runs SWE-bench's grader, and
# people leave a spreadsheet there. So a folder or an archive is read in one format: the first of these, else as tables.
READERS: tuple[type[Reader[Any]], ...] = (
    AlReader,
    HarborReader,
    InspectReader,
    TerminalBenchReader,
    SwebenchReader,
    Tau2Reader,
    TauBenchReader,
    PromptfooReader,
    LmEvalReader,
    EvalplusReader,
    AiderReader,
    BfclReader,
    JunitReader,
)
SIDE_FILES = (".log", "config.json", "lock.json", ".lock")  # what `job/*` names besides the results


@dataclass(frozen=True)
class Upload:
    results: list[Result]
    notes: list[tuple[str, str]]  # (code, detail)
    formats: tuple[str, ...]
    conditions: list[Conditions] = field(default_factory=list)  # of each result, in a pooled reading

    def __repr__(self) -> str:
        return f"<Upload of {len(self.results):,} results from {listing(self.formats)}>"


def read_results(sources: Iterable[tuple[str, BinaryIO]], *, limits: Limits, **options: Any) -> Upload:
    """From pairs of a name and a seekable file. `ReadOptions` explains the options."""
    upload_reader = UploadReader(ReadOptions.of(options), limits)
    namesakes: Counter[str] = Counter()
    for name, file in sources:
        namesakes[name] += 1
        distinct = name if namesakes[name] == 1 else f"{name} ({namesakes[name]})"
        upload_reader.add_source(name, upload_reader.unpacker.members(file, distinct))
    return upload_reader.finish()


def read_paths(paths: Iterable[str | os.PathLike[str]], *, limits: Limits, **options: Any) -> Upload:
    """From files and folders on disk."""
    upload_reader = UploadReader(ReadOptions.of(options), limits)
    for path in map(Path, paths):
        try:
            upload_reader.add_source(path.as_posix(), upload_reader.members_on_disk(path))
        except OSError as error:
            problem = f"it cannot be opened ({error.strerror}). Check the path and its permissions"
            raise unreadable("unreadable_path", printable(str(error.filename or path)), problem) from None
    return upload_reader.finish()


class UploadReader:
    """The files of one upload, from their bytes to its results."""

    def __init__(self, options: ReadOptions, limits: Limits) -> None:
        self._readers = [reader(options.scorer, limits, options) for reader in READERS]
        self._files = MemberReader(self._readers, options, limits)
        self.unpacker = Unpacker(limits, "upload_bytes", wanted=lambda name: not self._files.is_owned(name))
        self._options = options
        self._limits = limits
        self._readings: list[Reading] = []
        self._notes: list[tuple[str, str]] = []
        self._lack: Refusal | None = None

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
            subfolders[:] = [] if prefix in self._files.owners else sorted(n for n in subfolders if not is_clutter(n))

    def add_source(self, name: str, members: Iterator[Member]) -> None:
        self.add_readings(name, [self.read(member) for member in members])

    def read(self, member: Member) -> Reading:
        return self._files.read(member)

    def add_readings(self, name: str, readings: list[Reading]) -> None:
        """All those of one file, folder or archive."""
        readings = [reading for reading in readings if not self._files.is_owned(reading.member)]
        first = min((reading for reading in readings if reading.bears_results), key=self._rank, default=None)
        format = (first and first.format) or table.NAME
        passed_over = []
        for reading in readings:
            if first and reading.format and reading.bears_results and self._rank(reading) > self._rank(first):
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
            self._lack = min(misfits, key=lambda misfit: misfit.code not in ("no_rows_selected", "missing_column"))
            if not name.endswith(SIDE_FILES):
                raise self._lack
        elif passed_over:
            detail = f"Not read as results: {listing(passed_over)}. If one holds results, submit it by itself."
            self._notes.append(("files_skipped", detail))

    def _rank(self, reading: Reading) -> int:
        """Lowest for the format that a source is read in."""
        last = len(self._readers)
        if reading.format == table.NAME:
            return last + 2 * (reading.is_keyed or not (reading.found or reading.rows or reading.is_unopened))
        ranks = (
            last + 1 if r.yields_to_tables else at for at, r in enumerate(self._readers) if r.name == reading.format
        )
        return next(ranks, last + 3)

    def finish(self) -> Upload:
        found: dict[str | None, list[Found[Any]]] = defaultdict(list)
        readings = list(self._without_twins())
        for reading in readings:
            found[reading.format] += reading.found
        readers = [reader for reader in self._readers if found[reader.name]]
        by_format = {reader.name: settle(reader, found[reader.name]) for reader in readers}
        by_format[table.NAME] = [
            Attempt(item.result, item.conditions if self._options.pooled else {}, reading.source)
            for reading in readings
            if reading.format == table.NAME
            for item in reading.found
            if item.result
        ]
        if not self._options.pooled:
            tables = [reading.rows for reading in self._readings if reading.rows]
            self._notes += table.check_together(tables, self._files.schema)
        settled = [attempt for attempts in by_format.values() for attempt in attempts]
        settled = self._without_repeats(told_apart(settled) if self._options.where.get(TRIES) == ANY else settled)
        if not self._options.names_only:
            settled, retried = Tries(settled, self._options.where).settled()
            self._notes += retried
        self._limits.check("upload_results", len(settled), "results in one upload")
        results = [attempt.result for attempt in settled]
        if scale := self._files.schema.scale:
            stated = str(scale)
            results = [replace(result, scale=stated) for result in results]
        if not results:
            nothing = Refusal.malformed("no_results", "No result was found. Send a table, a log or a finished job.")
            raise next((reader.lack for reader in readers if reader.lack), self._lack or nothing)
        notes = [note for reader in readers for note in reader.notes]
        if self._options.metrics and not by_format[table.NAME]:
            notes.append(("metrics_not_read", "`metrics` names columns of a table, and these results are no table."))
        if len(models := sorted({result.model for result in results if result.model})) > 1 and not self._options.pooled:
            detail = f"The results come from the models {listing(models)}, and one run pools them."
            notes.append(("several_models", f"{detail} To compare them, submit each as a run of its own."))
        formats = tuple(name for name in by_format if by_format[name])
        conditions = [attempt.conditions for attempt in settled] if self._options.pooled else []
        return Upload(results, list(dict.fromkeys([*notes, *self._notes])), formats, conditions)

    def _without_twins(self) -> Iterator[Reading]:
        """Results without any identity can only be compared file by file. Equal known costs give a copy away."""
        seen: set[object] = set()
        twins: dict[bool, list[str]] = {True: [], False: []}
        for reading in self._readings:
            results = tuple(item.result for item in reading.found if item.result)
            is_anonymous = results and not any(result.is_identified for result in results)
            if is_anonymous and not is_a_critics_pass(reading.member) and not self._options.names_only:
                content = (results, *{tuple(item.conditions.items()): None for item in reading.found})
                if content in seen:
                    is_copy = all(result.cost_usd for result in results)
                    twins[is_copy].append(reading.member)
                    if is_copy:
                        continue
                seen.add(content)
            yield reading
        if twins[True]:
            self._notes.append(("copies_dropped", f"Left out as copies of another file: {listing(twins[True])}."))
        if twins[False]:
            detail = f"The same results as in another file are in {listing(twins[False])}. They count again."
            self._notes.append(("possible_copies", f"{detail} If they are copies, void the run and leave them out."))

    def _without_repeats(self, results: list[Attempt]) -> list[Attempt]:
        """One identity with other values is delivered twice: it may be a retry, and the run's history decides."""
        seen: set[object] = set()
        kept = []
        for attempt in results:
            identity = (attempt.result, *attempt.conditions.values())
            if identity not in seen:
                kept.append(attempt)
                if attempt.result.is_identified:
                    seen.add(identity)
        if repeats := len(results) - len(kept):
            self._notes.append(("copies_dropped", f"Results that were found again and count once: {repeats}."))
        return kept


def _raise(error: OSError) -> None:
    raise error
