"""Finds a column whose values are different agents or conditions, whose rows must not pass for repetitions."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from evalsvc.readers.tables import cells
from evalsvc.readers.tables.column_hints import Sign, sign_of, words
from evalsvc.readers.tables.columns import Layout
from evalsvc.readers.tables.row_filter import ANY, flag, label, shown
from evalsvc.readers.tables.shared_names import apart_by
from evalsvc.readers.tables.values import printable
from evalsvc.refusal import Refusal, listing

MOST_COLUMNS = 64
MOST_UNNAMED_VALUES = 32  # a column with more holds measurements or names, not conditions
LAST_CODE = 255
FEWEST_TASKS = 3  # with fewer, any column may line up with the tasks by chance
CROSSED_SHARE = 0.8

_WHOLE_RUN = re.compile(r"(agent|configuration)(_name|_id)?")  # seldom an attribute of a task
_WHO_RAN = re.compile(r"(agent|model|llm)(_name|_id)?$")
_NUMBERS = re.compile(r"[\d\W_]+")


@dataclass
class _Column:
    is_named: bool  # its header says that it holds a condition
    codes: dict[str, int] = field(default_factory=lambda: {"": 0})
    rows: bytearray = field(default_factory=bytearray)
    is_ruled_out: bool = False
    hashes: set[int] | None = field(default_factory=set)  # of its values, for as long as every one is new

    def add(self, at: int, value: str) -> None:
        if self.hashes is not None and value and hash(value) not in self.hashes:
            self.hashes.add(hash(value))
        else:
            self.hashes = None
        if (code := self.codes.get(value)) is None:
            self.is_ruled_out = not self.is_named and len(self.codes) > MOST_UNNAMED_VALUES
            code = self.codes.setdefault(value, len(self.codes)) if len(self.codes) < LAST_CODE else LAST_CODE
        self.rows += bytes(max(0, at - len(self.rows)))
        self.rows[at:] = (code,)


class Conditions:
    """`fields` are the known fields that count as conditions. Columns that `where` names are the sender's choice."""

    def __init__(self, where: Iterable[str], fields: Sequence[str] = (), other_way_out: str = "") -> None:
        self.beside_the_rows: set[str] = set()  # conditions that no column holds, which `where` cannot select by
        self._chosen = list(where)
        self._fields = fields
        self._other_way_out = other_way_out
        self._columns: dict[str, _Column] = {}
        self._groups: dict[Hashable, int] = {}
        self._group_of_row = array("i")
        self._layout: Layout | None = None
        self._watched: list[tuple[int, _Column]] = []

    def add(self, layout: Layout, row: Sequence[object], group: Hashable) -> None:
        """Rows of one `group` would count as repetitions of each other."""
        if layout is not self._layout:
            self._layout, self._watched = layout, self._watch(layout)
        if not self._watched:
            return
        for at, column in self._watched:
            if not column.is_ruled_out:
                column.add(len(self._group_of_row), label(row[at])[:200])
        self._group_of_row.append(self._groups.setdefault(group, len(self._groups)))
        if any(column.is_ruled_out for _, column in self._watched):
            self._watched = [(at, column) for at, column in self._watched if not column.is_ruled_out]

    def _watch(self, layout: Layout) -> list[tuple[int, _Column]]:
        named = [(column.index, column.header, True) for column in layout.columns if column.field in self._fields]
        named += [(at, header, True) for at, header, sign in layout.others if sign is Sign.CONDITION]
        unnamed = [(at, header, False) for at, header, sign in layout.others if header and sign in (None, Sign.REMARK)]
        chosen = {layout.position(name) for name in self._chosen}
        watched = []
        for at, header, is_named in named + unnamed:
            has_room = header in self._columns or len(self._columns) < MOST_COLUMNS * (1 + is_named)
            if has_room and at not in chosen:
                watched.append((at, self._columns.setdefault(header, _Column(is_named))))
        return watched

    def constants(self) -> dict[str, str]:
        """The conditions that have one value throughout."""
        named = {header: column.codes.keys() - {""} for header, column in self._columns.items() if column.is_named}
        return {header: values.pop() for header, values in named.items() if len(values) == 1}

    def check(self) -> list[tuple[str, str]]:
        """Refuses where the header or the values show conditions, and gives a note where they only may be."""
        notes = []
        for header, column in sorted(self._columns.items(), key=lambda item: not item[1].is_named):
            if column.is_ruled_out or len(values := set(column.rows)) < 2:
                continue
            labels = [value for value, code in column.codes.items() if code in values]
            by_group: dict[int, Counter[int]] = defaultdict(Counter)
            for group, code in zip(self._group_of_row, column.rows, strict=False):
                by_group[group][code] += 1
            is_crossed = _is_crossed(list(by_group.values()), len(values))
            if column.hashes and len(by_group) > 1 and not _WHO_RAN.search(words(header)):
                continue  # A value that is new in every row names the attempt.
            if column.is_named:
                shares_a_task = any(len(codes.keys() - {0}) > 1 for codes in by_group.values())
                if shares_a_task or is_crossed:
                    raise self._refusal(header, labels)
                if _WHOLE_RUN.fullmatch(words(header)) and len(values - {0}) > 1:
                    detail = f"The tasks differ in `{printable(header, 60)}` ({listing(shown(labels))})"
                    notes.append(("several_conditions", f"{detail}, and one run pools them."))
                continue
            is_lined_up = is_crossed or _is_in_blocks(column, list(by_group.values()), len(values))
            if is_lined_up and len(by_group) >= FEWEST_TASKS and sign_of(header) is None and _are_words(labels):
                raise self._refusal(header, labels, f" They may also be different tasks. {apart_by(header)}")
            if is_crossed and (sign_of(header) is None or _are_words(labels)):
                detail = f"Each task has rows with the values {listing(shown(labels))} of `{printable(header, 60)}`."
                way_out = (
                    f"If they are different conditions, choose one with `where` ({flag('where', header, 'VALUE')})."
                )
                notes.append(("possible_conditions", f"{detail} They count as repetitions. {way_out}"))
        return notes

    def _refusal(self, header: str, labels: list[str], way_out: str = "") -> Refusal:
        values = shown(labels)
        example = next((value for value in values if value in labels), "VALUE")
        detail = (
            f"The column `{printable(header, 60)}` has the values {listing(values)}, and rows of different agents or"
            f" conditions are not repetitions. Choose one with `where` ({flag('where', header, example)})."
            f"{self._other_way_out}{way_out} If they do repeat one and the same thing, say so with"
            f" {flag('where', header, ANY)}."
        )
        if header in self.beside_the_rows:
            detail = (
                f"The files give {listing(values)} for `{printable(header, 60)}`, and results of different agents or"
                " models are not repetitions. Submit each one's files as a run of their own."
            )
        return Refusal.impossible("several_conditions", detail, column=printable(header, 60), values=values)


def _is_in_blocks(column: _Column, groups: list[Counter[int]], values: int) -> bool:
    """Whether the rows come one value after another, and no task has a value twice, as in tables that were joined."""
    changes = sum(before != after for before, after in pairwise(column.rows))
    shared = [codes for codes in groups if codes.total() > 1]
    return changes == values - 1 and len(shared) > 1 and all(len(codes) == codes.total() for codes in shared)


def _is_crossed(groups: list[Counter[int]], values: int) -> bool:
    """Whether nearly every task has each value equally often, as in an experiment and seldom by chance."""
    even = sum(len(codes) == values and len(set(codes.values())) == 1 for codes in groups)
    return even > 1 and even >= CROSSED_SHARE * len(groups)


def _are_words(labels: list[str]) -> bool:
    """`terse` and `verbose` are. `run1` and `run2` are not, nor are numbers and verdicts."""
    stems = {_NUMBERS.sub("", value) for value in labels if value and cells.flag(value) is None}
    return len(stems - {""}) > 1
