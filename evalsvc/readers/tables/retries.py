"""Finds the rows that only retry, regrade or replay another row."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from shlex import quote

from evalsvc.readers.tables import cells
from evalsvc.readers.tables.column_hints import Sign
from evalsvc.readers.tables.columns import Layout, same_header
from evalsvc.readers.tables.row_filter import ANY, FIRST, LAST, label, shown
from evalsvc.readers.tables.values import printable
from evalsvc.refusal import Refusal, listing

RETRIED, CACHED = "retried", "cached"
REPLACED = "replaced"  # an earlier try, as against a later one or an earlier grading


@dataclass(frozen=True, slots=True)
class _Try:
    position: int
    value: str
    score: float

    @property
    def is_hit(self) -> bool:
        return bool(cells.flag(self.value)) or self.value.lower() in ("hit", "cached")

    @property
    def order(self) -> tuple[float, int]:
        is_number = self.value.replace(".", "", 1).isdecimal()
        return float(
            self.value if is_number else cells.flag(self.value) is not False and bool(self.value)
        ), self.position


class Retries:
    def __init__(self, where: Mapping[str, str]) -> None:
        self._where = where
        self._tries: dict[tuple[str, Sign], dict[tuple[Hashable, object], list[_Try]]] = defaultdict(dict)

    def add(
        self, position: int, layout: Layout, row: Sequence[object], task: Hashable, trial: object, score: float
    ) -> None:
        """For each row that has a score. `trial` is whatever tells the attempts at its task apart, or None."""
        for at, header, sign in layout.repeat_signs:
            value = label(row[at])[:200]
            of_trial = None if sign is Sign.CACHED else (value or trial) if sign is Sign.SOURCE else trial
            if sign is not Sign.SOURCE or of_trial is not None:
                self._tries[header, sign].setdefault((task, of_trial), []).append(_Try(position, value, score))

    def cached(self) -> set[int]:
        """The positions of all the rows that a cache answered."""
        groups = (
            tries for (_, sign), groups in self._tries.items() if sign is Sign.CACHED for tries in groups.values()
        )
        return {each.position for tries in groups for each in tries if each.is_hit}

    def left_out(self) -> dict[int, str]:
        """The positions of the rows that must not count, each with its reason."""
        positions: dict[int, str] = {}
        for (header, sign), groups in self._tries.items():
            choice = next((value for name, value in self._where.items() if same_header(name, header)), None)
            if choice == ANY:
                continue
            if sign is Sign.CACHED:
                positions |= {each.position: CACHED for tries in groups.values() for each in _replays(tries)}
                continue
            repeated = [tries for tries in groups.values() if len({each.value for each in tries}) > 1]
            if choice in (FIRST, LAST):
                for tries in repeated:
                    kept = (min if choice == FIRST else max)(tries, key=lambda each: each.order).value
                    reason = REPLACED if choice == LAST and not re.search("grad|scor", header.lower()) else RETRIED
                    positions |= {each.position: reason for each in tries if each.value != kept}
            elif repeated and (sign is not Sign.ATTEMPT or _are_retries(groups)):
                raise _refusal(header, repeated)
        return positions


def _replays(tries: list[_Try]) -> list[_Try]:
    """Where a task has only cached rows, the first stands for the attempt that filled the cache."""
    cached = [each for each in tries if each.is_hit]
    return cached[1:] if len(cached) == len(tries) else cached


def _are_retries(groups: Mapping[tuple[Hashable, object], list[_Try]]) -> bool:
    """Attempts within one trial are. So are attempts that go on only while a task fails, which repetitions never do."""
    if any(trial is not None and len({each.value for each in tries}) > 1 for (_, trial), tries in groups.items()):
        return True
    scores = [[each.score for each in sorted(tries, key=lambda each: each.order)] for tries in groups.values()]
    most = max(map(len, scores))
    stopped_early = [each for each in scores if len(each) < most]
    return any(each[-1] == 1 for each in stopped_early) and not any(1 in each[:-1] for each in scores)


def _refusal(header: str, repeated: list[list[_Try]]) -> Refusal:
    header, values = printable(header, 60), shown(each.value for tries in repeated for each in tries)
    first, last, every = (quote(f"{header}={choice}") for choice in (FIRST, LAST, ANY))
    detail = (
        f"The column `{header}` ({listing(values)}) shows trials that were tried or graded again, and a retry is not a"
        f" fresh repetition. Say which try counts, with --where {first} or --where {last}."
        f" If each row is an attempt of its own, say so with --where {every}."
    )
    return Refusal.impossible("retried_attempts", detail, column=header, values=values)
