"""`where`: the rows of a table that are to be read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from shlex import quote

from evalsvc.readers.tables import cells
from evalsvc.readers.tables.column_hints import Sign, sign_of
from evalsvc.readers.tables.columns import FILE, LIKE_A_KEY, Layout, list_headers
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.values import printable, tidy
from evalsvc.refusal import Refusal, listing

FIRST, LAST = "first", "last"  # for a column that numbers the tries at one trial
ANY = "*"  # every value of the column, as repetitions
TRIES = "tries"  # in `where`: which try counts, where no column numbers them
MOST_VALUES = 50

_LIKE_A_LABEL = re.compile(r"[\w .,:/+@%()-]{1,80}")


def label(cell: object) -> str:
    """A cell as `where` compares it. A missing value is empty."""
    if isinstance(cell, str):
        return tidy(cell.strip())
    if isinstance(cell, dict | list | type) or cells.is_blank(cell):
        return ""
    return str(cell).lower().removesuffix(".0")


def shown(values: Iterable[str]) -> list[str]:
    """Values for a message. Free text may hold a prompt or a key, so only what looks like a label is quoted."""
    safe = (v if _LIKE_A_LABEL.fullmatch(v) and not LIKE_A_KEY.search(v) else "…" if v else "(empty)" for v in values)
    return sorted(set(safe))[:MOST_VALUES]


def flag(option: str, name: str, value: str) -> str:
    """As it is typed on the command line."""
    return f"--{option} {quote(f'{printable(name, 60)}={printable(value, 200)}')}"


def is_about_attempts(column: str, value: str) -> bool:
    """Whether a pair of `where` says what counts as an attempt, and so needs no column."""
    return (column == TRIES and value in (FIRST, LAST, ANY)) or (column, value) == (FILE, ANY)


def picks_a_try(column: str, value: str) -> bool:
    return value in (FIRST, LAST) and sign_of(column) in (Sign.ATTEMPT, Sign.RETRY, Sign.SOURCE)


class RowFilter:
    """Keeps the rows that match every pair, and remembers what it saw in case none does."""

    def __init__(self, where: Mapping[str, str]) -> None:
        self._where = {column: label(value) for column, value in where.items() if not is_about_attempts(column, value)}
        self._seen: dict[str, set[str]] = {}
        self._layout: Layout | None = None
        self._positions: list[int | None] = []
        self.kept = 0

    def keeps(self, layout: Layout, row: Sequence[object]) -> bool:
        if layout is not self._layout:
            self._layout, self._positions = layout, [layout.position(column) for column in self._where]
        matches = True
        for (column, wanted), at in zip(self._where.items(), self._positions, strict=True):
            value = "" if at is None else label(row[at])
            if at is not None and len(seen := self._seen.setdefault(column, set())) < MOST_VALUES:
                seen.add(value[:100])
            matches &= wanted == ANY or picks_a_try(column, wanted) or _is_same(value, wanted)
        self.kept += matches
        return matches

    def lacking_column(self, member: str) -> Refusal | None:
        if not self._layout or not (absent := [column for column in self._where if column not in self._seen]):
            return None
        problem = f"`where` names `{printable(absent[0], 60)}`, but no column has that header."
        headers = list_headers(self._layout.headers)
        return unreadable("missing_column", member, f"{problem}{headers} Correct its spelling", field="where")

    def nothing_kept(self, member: str) -> Refusal | None:
        if self.kept or not self._seen:
            return None
        has = "; ".join(f"`{printable(column, 60)}` has {listing(shown(seen))}" for column, seen in self._seen.items())
        return Refusal.impossible("no_rows_selected", f"{member}: no row matches `where`: {has}.", member=member)


def _is_same(value: str, wanted: str) -> bool:
    """`1.0` is `1`, `TRUE` is `true`, and `N/A` is empty. All else is compared exactly, as 3.1 is not version 3.10."""
    if value == wanted or (not wanted and cells.is_blank(value)):
        return True
    if wanted.lower() in ("true", "false"):
        return cells.flag(value) is cells.flag(wanted)
    with suppress(ValueError):
        return float(wanted).is_integer() and float(value) == float(wanted)
    return False
