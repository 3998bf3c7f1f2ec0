"""Which column holds which field, and which of a row's fields give its score."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from evalsvc.refusal import Refusal, did_you_mean, listing
from evalsvc.tables import cells, values
from evalsvc.tables.cells import UNSCORED, Notation
from evalsvc.tables.text import unreadable
from evalsvc.tables.values import BadValue, printable

Kind = Literal["text", "optional_text", "score", "count", "cost"]


@dataclass(frozen=True)
class Field:
    kind: Kind
    also_spelt: tuple[str, ...] = ()


COMMON_FIELDS = {
    "task": Field("text", ("task_name", "task_id", "instance_id")),
    "trial": Field("optional_text", ("trial_name", "trial_id", "id")),
    "passed": Field("count", ("f2p_passed",)),
    "total": Field("count", ("f2p_total",)),
    "score": Field("score", ("f2p", "f2p_score")),
    "reward": Field("score"),
    "resolved": Field("score"),
    "cost_usd": Field("cost", ("cost", "usd")),
}
VERDICT = "verdict"  # a `passed` column that has no `total` beside it
SCORE_FIELDS = ("passed", "score", "reward", VERDICT, "resolved")

_LIKE_A_HEADER = re.compile(r'[^"{}:=\\]{0,40}')
_DECORATION = re.compile(r"[\s_\-()\[\]$:*\ufeff\u200b\udca0]")


def _key(header: str) -> str:
    return _DECORATION.sub("", header[:200]).casefold()


@dataclass(frozen=True)
class Column:
    field: str
    header: str
    index: int
    kind: Kind | Literal["percentage"]


class Layout:
    """The columns of one header that hold known fields."""

    def __init__(self, headers: Sequence[str], columns: Iterable[Column], notation: Notation) -> None:
        self.headers = headers
        self.columns = tuple(columns)
        self.fields = frozenset(column.field for column in self.columns)
        parsers: dict[str, Callable[[object, str], Any]] = {
            "text": cells.text,
            "optional_text": cells.optional_text,
            "score": notation.score,
            "percentage": notation.percentage,
            "count": notation.count,
            "cost": notation.cost,
        }
        self.percentages = [column for column in self.columns if column.kind == "percentage"]
        self._parsers = [(column.field, column.index, column.header, parsers[column.kind]) for column in self.columns]

    def parse(self, row: Sequence[object]) -> dict[str, Any]:
        """The fields that have a value."""
        found: dict[str, Any] = {}
        for field, index, header, parse in self._parsers:
            value = parse(row[index], header)
            if value is None:
                continue
            if field in found and not (isinstance(value, str | int | float) and value == found[field]):
                other = next(column.header for column in self.columns if column.field == field)
                way_out = f"Keep one, or choose with `columns` (--column {field}=HEADER)"
                raise BadValue(header, f"and `{printable(other)}` both give `{field}`, and they disagree. {way_out}")
            found[field] = value
        return found


class Schema:
    """The fields of one kind of table. `needs` lists groups of fields: a table has at least one of each group."""

    def __init__(
        self, fields: Mapping[str, Field], needs: Sequence[Sequence[str]], columns: Mapping[str, str] | None
    ) -> None:
        self._fields = fields
        self._needs = needs
        spellings = {_key(name): field for field in fields for name in (field, *fields[field].also_spelt)}
        self.chosen: dict[str, str] = {}
        for name, header in (columns or {}).items():
            if _key(name) not in spellings or not isinstance(header, str) or not _key(header):
                name = printable(name, 60)
                detail = f"`columns` maps a field to a header, and cannot map `{name}`.{did_you_mean(name, fields)}"
                raise Refusal.malformed("invalid_columns", f"{detail} The fields are {', '.join(fields)}.", field=name)
            self.chosen[spellings[_key(name)]] = header
        displaced = set(self.chosen)
        if self.chosen.keys() & {"passed", "total"}:
            displaced |= {"score"}
        elif self.chosen.keys() & {"score", "reward"}:
            displaced |= {"passed", "total", "score"}  # a column chosen as the score is not overruled by another
        taken = {_key(header) for header in self.chosen.values()}
        self._meanings = {
            key: [field] for key, field in spellings.items() if field not in displaced and key not in taken
        }
        for field, header in self.chosen.items():
            self._meanings.setdefault(_key(header), []).append(field)

    def layout(self, headers: Sequence[str], notation: Notation | None = None) -> Layout:
        columns = [column for index, header in enumerate(headers) for column in self._columns(index, header)]
        totals = {_key(column.header) for column in columns if column.field == "total"}
        # `f2p_total` goes with a plain `passed` only if no other `f2p` column tells how many tests passed.
        has_f2p = any(column.field != "total" and _key(column.header).startswith("f2p") for column in columns)
        unpaired = not totals or (has_f2p and "total" not in totals and "passed" not in self.chosen)
        for at, column in enumerate(columns):
            if column.field == "passed" and unpaired and _key(column.header) != "f2ppassed":
                columns[at] = Column(VERDICT, column.header, column.index, "score")
        return Layout(headers, columns, notation or Notation())

    def _columns(self, index: int, header: str) -> Iterable[Column]:
        key = _key(header)
        for field in self._meanings.get(key) or self._meanings.get(key.replace("%", ""), []):
            kind = self._fields[field].kind
            if "$" in header and kind == "count":  # `Total ($)`
                continue
            if "%" not in key:
                yield Column(field, header.strip(), index, kind)
            elif kind == "score":
                yield Column(field, header.strip(), index, "percentage")

    def fits(self, layout: Layout) -> bool:
        return all(layout.fields.intersection(group) for group in self._needs)

    def misfit(self, member: str, layout: Layout, advice: str) -> Refusal:
        """Why a header will not do. `advice` is for a file in which nothing at all is recognised."""
        field = next(group[0] for group in self._needs if layout.fields.isdisjoint(group))
        if layout.fields and (unmet := self.unmet_choice(member, layout.fields, layout.headers)):
            return unmet
        names = "`score`, or `passed` and `total`" if field == "score" else f"`{field}`"
        found = _list_headers(layout.headers)
        if not layout.fields:
            problem = f"this is no known format, nor a table with a `task` column. {advice}"
            return unreadable("unknown_format", member, problem)
        problem = f"no column is headed {names}.{found} Name yours with `columns` (--column {field}=HEADER)"
        return unreadable("missing_column", member, problem, field=field)

    def unmet_choice(self, member: str, seen: Iterable[str], headers: Sequence[str] = ()) -> Refusal | None:
        fields = {"passed" if field == VERDICT else field for field in seen}
        for field, header in self.chosen.items():
            if field not in fields:
                found = _list_headers(headers)
                problem = f"`columns` gives `{printable(header, 60)}` for `{field}`, but no column has that header."
                return unreadable("missing_column", member, f"{problem}{found} Correct its spelling", field=field)
        return None


def _list_headers(headers: Sequence[str]) -> str:
    """Nothing, if the row looks more like data or damaged JSON, which may hold prompts and keys."""
    if not headers or not all(map(_LIKE_A_HEADER.fullmatch, headers)):
        return ""
    return f" The headers are {listing((printable(header.strip()) for header in headers if header.strip()), most=20)}."


@dataclass(slots=True)
class Score:
    value: float | None = None
    passed: int | None = None
    total: int | None = None
    reward_only: bool = False
    crashed: bool = False  # the verifier did
    unscored: bool = False  # the row says so


def score_of(row: Mapping[str, Any]) -> Score:
    """Counts win over a score, and a score over a reward or a verdict."""
    passed, total = row.get("passed"), row.get("total")
    if row.get("reward") == -1:
        return Score(crashed=True)
    if passed is not None and total is not None and passed != UNSCORED:
        passed, total = values.count(passed, "passed"), values.count(total, "total")
        if passed or total or not (row.keys() & {"score", "reward", "error"}):
            return Score(values.share_passed(passed, total), passed, total)
    elif passed is not None and "score" not in row:
        if passed != UNSCORED and not isinstance(passed, bool):
            values.share_passed(values.count(passed, "passed"), None)
        row = {VERDICT: passed, **row}
    for field in SCORE_FIELDS[1:]:
        if (value := row.get(field)) is None:
            continue
        if value == UNSCORED:
            return Score(unscored=True)
        if field == VERDICT and value not in (0, 1):
            raise BadValue("passed", "must be pass or fail (1 or 0) when there is no `total`. Add a `total` column")
        return Score(fraction_of(value, field), reward_only=field != "score")
    return Score()


def fraction_of(value: object, field: str) -> float | None:
    return float(value) if isinstance(value, bool) else values.fraction(value, field)
