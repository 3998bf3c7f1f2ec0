"""A file or archive of published trials, read into a snapshot."""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from evalsvc.limits import Limits
from evalsvc.readers.results.options import ReadOptions
from evalsvc.readers.results.table import FIELDS as RESULT_FIELDS
from evalsvc.readers.survey import FileSummary, glance
from evalsvc.readers.tables.archives import Member, Unpacker
from evalsvc.readers.tables.columns import AGENTS, Schema
from evalsvc.readers.tables.row_filter import RowFilter
from evalsvc.readers.tables.table import Content, Row
from evalsvc.readers.tables.text import nothing_readable, unreadable
from evalsvc.readers.tables.values import BadValue, printable
from evalsvc.refusal import Refusal, listing
from planner.formats import deepswe, table
from planner.formats.gathering import Price, TrialCollector
from planner.formats.submissions import Submissions, by_submission, title_of
from planner.method.common import Progress
from planner.method.trials import Trials

READING_SHARE = 0.95  # of the work; grouping is the rest

MOST_NOTES = 50


@dataclass(frozen=True)
class ImportedTrials:
    trials: Trials
    excluded: dict[str, int]  # reason → rows
    format: str  # "table", "deepswe", or a harness's
    notes: list[tuple[str, str]] = field(default_factory=list)  # (code, detail)
    priced: int = 0  # trials whose cost was worked out from their tokens


def read_trials(
    file: BinaryIO,
    name: str,
    *,
    columns: Mapping[str, str] | None,
    limits: Limits,
    progress: Progress,
    where: Mapping[str, str] | None = None,
    scorer: str | None = None,
    scale: str | None = None,
    price: Price | None = None,
) -> ImportedTrials:
    """`file` is seekable. `price` is asked about each trial that has tokens and no cost."""
    size = max(1, file.seek(0, io.SEEK_END))
    share = 0.0

    def report() -> None:
        nonlocal share
        share = max(share, READING_SHARE * min(1.0, file.tell() / size))
        progress(share)

    def members() -> Iterator[Member]:
        return Unpacker(limits, "snapshot_bytes", still_working=report).members(file, name)

    progress(0.0)
    options = ReadOptions(columns or {}, scorer or None, where or {}, scale=scale, pooled=True)
    schema = table.schema(options.columns, options.where, options.scale)
    unpacker = Unpacker(limits, "snapshot_bytes", still_working=lambda: progress(0.0))
    glances = _survey(unpacker.members(file, name), schema, limits)
    # A leaderboard or a sheet of task statistics looks like a column for each agent, so surer files come first.
    is_sure = any(each.is_marked or each.is_harness for each in glances.values())
    doubtful = [member for member, each in glances.items() if is_sure and each.fits and not each.is_marked]
    submission_of = by_submission(list(glances))
    for member in doubtful:
        del glances[member], submission_of[member]
    of_harnesses = {submission_of[member] for member, each in glances.items() if each.is_harness}
    of_tables = {submission_of[member] for member, each in glances.items() if each.fits} - of_harnesses
    if not of_harnesses and len(set(submission_of.values())) < 2:  # The refusal then says what a table of trials lacks.
        of_tables = set(submission_of.values())

    gathering = TrialCollector(printable(name), limits, price)
    tables = _Tables(schema, gathering, limits)
    if of_tables:
        tables.read(members(), {member: each for member, each in submission_of.items() if each in of_tables})
    others = {member: each for member, each in submission_of.items() if each not in of_tables}
    submissions = Submissions(members, _for_results(options), limits)
    skipped = list(others.values())
    if others and not gathering.has_a_whole_benchmark:
        submissions.read(others)
        skipped = list(submissions.skipped)
    formats = tables.formats.union(*(upload.formats for upload in submissions.uploads.values()))
    if not formats:
        misfits = [*filter(None, [tables.misfit]), *submissions.skipped.values()] or [nothing_readable(name)]
        raise min(misfits, key=lambda misfit: misfit.code not in ("no_rows_selected", "missing_column"))
    notes = [*tables.notes, *submissions.gather(gathering)]
    if skipped := skipped + doubtful:
        notes.append(("files_skipped", f"Not read as trials: {listing(dict.fromkeys(skipped))}."))
    trials, excluded = gathering.finish(report)
    progress(1.0)
    notes = list(dict.fromkeys(notes))[-MOST_NOTES:]
    return ImportedTrials(trials, excluded, "+".join(sorted(formats)), notes, gathering.priced)


def _survey(members: Iterable[Member], schema: Schema, limits: Limits) -> dict[str, FileSummary]:
    """Leaves out the members below a trial's folder, which hold whatever an agent wrote."""
    glances = {member.name: glance(member, schema, [deepswe], limits) for member in members}
    owners = {PurePosixPath(member).parent for member, each in glances.items() if each.owns_subfolders}
    return {member: each for member, each in glances.items() if owners.isdisjoint(PurePosixPath(member).parents[1:])}


def _for_results(options: ReadOptions) -> ReadOptions:
    """Without the choices of columns that only a table of trials has."""
    own = (table.FIELDS.keys() | {AGENTS}) - RESULT_FIELDS.keys()
    return replace(options, columns={field: header for field, header in options.columns.items() if field not in own})


class _Tables:
    """The files whose rows name their own models."""

    def __init__(self, schema: Schema, gathering: TrialCollector, limits: Limits) -> None:
        self.formats: set[str] = set()
        self.notes: list[tuple[str, str]] = []
        self.misfit: Refusal | None = None
        self._schema = schema
        self._gathering = gathering
        self._limits = limits

    def read(self, members: Iterable[Member], submission_of: Mapping[str, str]) -> None:
        for member in (member for member in members if member.name in submission_of):
            content = Content(member, self._schema, [deepswe], self._limits)
            try:
                self._gather(member.name, title_of(submission_of[member.name]), content)
            except BadValue as bad:
                raise content.refusal(bad, "invalid_trial") from None
            for _ in range(content.summary_rows):
                self._gathering.leave_out("summary_row")
            if content.columns_left_out:
                columns = listing(printable(header, 60) for header in content.columns_left_out)
                self.notes.append(("columns_not_read", f"{member.name}: not read as scores: {columns}."))
            self.notes += content.notes
            self.misfit = self.misfit or content.misfit

    def _gather(self, member: str, submission: str, content: Content[Any]) -> None:
        rows = table.TrialTable(member, self._schema, self._gathering, self._limits)
        selection = RowFilter(self._schema.where)
        for number, item in enumerate(content):
            if not number:
                self._gathering.start(member, submission)
            if isinstance(item, Row) and not item.layout.fields.issuperset(deepswe.FILTERS):
                self.formats.add("table")
                rows.add(item)
                continue
            if self._schema.chosen:
                raise unreadable("invalid_columns", member, "DeepSWE's fields are fixed. Leave out `columns`")
            self.formats.add("deepswe")
            if isinstance(item, Row):
                deepswe.gather(deepswe.from_table(item), self._gathering, self._limits)
            elif not self._schema.where or deepswe.is_selected(item[1], self._schema, selection):
                deepswe.gather(item[1], self._gathering, self._limits)
        if refusal := selection.lacking_column(member) or selection.nothing_kept(member):
            raise refusal
        self.notes += rows.finish()
