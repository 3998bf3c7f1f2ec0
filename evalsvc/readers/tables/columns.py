"""Which column holds which field."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

from evalsvc.readers.tables import cells
from evalsvc.readers.tables.cells import UNSCORED, Notation
from evalsvc.readers.tables.column_hints import Sign, sign_of
from evalsvc.readers.tables.dates import DATES, ORDERS
from evalsvc.readers.tables.scale import Scale
from evalsvc.readers.tables.text import unreadable
from evalsvc.readers.tables.values import BadValue, printable
from evalsvc.refusal import Refusal, did_you_mean, listing

# A `raw` field is optional and left to the caller, so an odd cell in it need not refuse the file.
Kind = Literal["text", "optional_text", "score", "count", "cost", "raw"]


@dataclass(frozen=True)
class Field:
    kind: Kind
    also_spelt: tuple[str, ...] = ()


_AGENTS_COST = ("agent_cost", "agent_cost_usd", "agent_usd", "cost_agent", "agent.cost", "agent.cost_usd")
_OPENHANDS_COST = "metrics.accumulated_cost"
COMMON_FIELDS = {
    "task": Field("text", ("task_name", "task_id", "instance_id")),
    "trial": Field("optional_text", ("trial_name", "trial_id", "id")),
    "passed": Field("count", ("f2p_passed",)),
    "total": Field("count", ("f2p_total",)),
    "score": Field("score", ("f2p", "f2p_score")),
    "reward": Field("score"),
    "resolved": Field("score"),
    "cost_usd": Field("cost", ("cost", "usd", _OPENHANDS_COST, *_AGENTS_COST)),
    "successes": Field("count", ("n_successes", "num_successes", "n_success", "success_count", "n_passes", "passes")),
    "trials": Field("count", ("n_trials", "num_trials", "attempts", "n_attempts", "runs", "n_runs")),
}
VERDICT = "verdict"  # a `passed` column that has no `total` beside it
SCORE_FIELDS = ("passed", "score", "reward", VERDICT, "resolved")
PART = "part"  # one of the columns of `score=a&b`, all of which must pass
TALLY = frozenset({"successes", "trials"})  # one row that stands for several attempts
ROWS = "rows"  # in `columns`: the path to the rows inside a JSON document
AGENTS = "agents"  # in `columns`: a pattern for the headers of a table that has a column for each agent
PREFIX = "prefix"  # in `columns`: the headers whose values go before each task's name
FILE, FOLDER = "file", "folder"  # stand for a row's place, where no column has that header
LIST = "list"  # stands for the key of the JSON list that holds a row
SHEET = "sheet"  # in `where`: the sheet of a workbook
METRIC = "metrics."  # starts the field of a column that `metrics` names

LIKE_A_KEY = re.compile(r"\b(?:sk|pk|ghp|hf|xox\w)[-_]|[A-Za-z0-9]{32}")
_LIKE_A_HEADER = re.compile(r'[^"{}:=\\]{0,40}')
_SUFFIXES = re.compile(r"(\.(csv|tsv|txt|jsonl?|ndjson|eval|xml|xlsx|parquet|gz|tgz|tar|zip))+$", re.IGNORECASE)
_DECORATION = re.compile(r"[\s_\-()\[\]$:*\ufeff\u200b\udca0]")


def _key(header: str) -> str:
    return _DECORATION.sub("", header[:200]).casefold()


def same_header(one: str, other: str) -> bool:
    return _key(one) == _key(other)


def places_of(member: str) -> dict[str, str]:
    *_, folder, file = "", *member.split("/")
    return {FILE: _SUFFIXES.sub("", file), FOLDER: _SUFFIXES.sub("", folder)}


@dataclass(frozen=True)
class Column:
    field: str
    header: str
    index: int
    kind: Kind | Literal["percentage", "metric"]


class Layout:
    """The columns of one header that hold known fields."""

    def __init__(
        self, headers: Sequence[str], columns: Iterable[Column], notation: Notation, scale: Scale | None = None
    ) -> None:
        self.scale = scale
        self.headers = headers
        self.notation = notation
        self.columns = tuple(columns)
        self.fields = frozenset("score" if column.field == PART else column.field for column in self.columns)
        parsers: dict[str, Callable[[object, str], Any]] = {
            "text": cells.text,
            "optional_text": cells.optional_text,
            "score": notation.score,
            "percentage": notation.percentage,
            "count": notation.count,
            "cost": notation.cost,
            "metric": notation.metric,
            "raw": cells.raw,
        }
        self.percentages = [column for column in self.columns if column.kind == "percentage" and not scale]
        self._scaled = next((field for field in SCORE_FIELDS[1:] if field in self.fields), None) if scale else None
        self._parsers = [(column.field, column.index, column.header, parsers[column.kind]) for column in self.columns]

    @cached_property
    def others(self) -> list[tuple[int, str, Sign | None]]:
        """The position and header of each column that holds no field, and what its name suggests."""
        read = {column.index for column in self.columns}
        return [(at, name.strip(), sign_of(name)) for at, name in enumerate(self.headers) if at not in read]

    @cached_property
    def failure_signs(self) -> list[tuple[int, str, Sign]]:
        return [(at, header, sign) for at, header, sign in self.others if sign and sign.marks_failure]

    @cached_property
    def repeat_signs(self) -> list[tuple[int, str, Sign]]:
        return [(at, header, sign) for at, header, sign in self.others if sign and sign.marks_repeat]

    def column(self, field: str) -> Column | None:
        return next((column for column in self.columns if column.field == field), None)

    def position(self, name: str) -> int | None:
        """Of the column with that header, or else of the one that holds that field."""
        headed = (at for at, header in enumerate(self.headers) if same_header(header, name))
        holding = (column.index for column in self.columns if same_header(column.field, name))
        return next(headed, next(holding, None))

    def parse(self, row: Sequence[object]) -> dict[str, Any]:
        """The fields that have a value."""
        found: dict[str, Any] = {}
        parts = []
        for field, index, header, parse in self._parsers:
            if self.scale and field in (self._scaled, PART):
                value = self.scale.score(row[index], header, self.notation, self._maximum(row), parse)
            else:
                value = parse(row[index], header)
            if field == PART:
                parts.append(value)
                continue
            if value is None:
                continue
            if field in found and not (isinstance(value, str | int | float) and value == found[field]):
                other = next(column.header for column in self.columns if column.field == field)
                way_out = f"Keep one, or choose with `columns` (--column {field}=HEADER)"
                raise BadValue(header, f"and `{printable(other)}` both give `{field}`, and they disagree. {way_out}")
            found[field] = value
        return found | {"score": _lowest(parts)} if parts else found

    def is_score(self, cell: object) -> bool:
        """True for a verdict or a number on the scale."""
        if self.scale is None or self.scale.maxima:
            return self.notation.is_score(cell)
        with suppress(BadValue):
            return self.notation.is_score(self.scale.score(cell, "", self.notation, None, self.notation.score))
        return False

    def _maximum(self, row: Sequence[object]) -> object:
        at = self.position(self.scale.maxima) if self.scale and self.scale.maxima else None
        return None if at is None else row[at]


def _lowest(parts: list[Any]) -> object:
    """A failure decides, whatever became of the other parts."""
    known = [part for part in parts if isinstance(part, int | float)]
    return min(known) if len(known) == len(parts) or 0 in known else UNSCORED


class Schema:
    """The fields of one kind of table. `needs` lists groups of fields: a table has at least one of each group."""

    def __init__(
        self,
        fields: Mapping[str, Field],
        needs: Sequence[Sequence[str]],
        columns: Mapping[str, str] | None,
        *,
        where: Mapping[str, str] | None = None,
        metrics: Mapping[str, str] | None = None,
        scale: str | None = None,
        keyed_by: Sequence[str] = (),
    ) -> None:
        """`keyed_by` are the fields that the keys of a JSON object may stand for, from the outside in."""
        columns = dict(columns or {})
        self.rows_path = _pop_text(columns, ROWS)
        self.agents = _pop_text(columns, AGENTS) if "model" in keyed_by else None
        self.prefix = [name for part in (_pop_text(columns, PREFIX) or "").split(",") if (name := part.strip())]
        self.dates = _pop_text(columns, DATES)
        if self.dates not in (None, *ORDERS):
            raise Refusal.malformed("invalid_columns", f"`{DATES}` is {' or '.join(ORDERS)}.", field=DATES)
        self.where = dict(where or {})
        self.scale = Scale.parse(scale) if scale else None
        self.keyed_by = keyed_by
        self._metrics = {METRIC + name: header for name, header in (metrics or {}).items()}
        self.has_metrics = bool(metrics)
        self._fields = fields
        self._needs = needs
        spellings = {_key(name): field for field in fields for name in (field, *fields[field].also_spelt)}
        self.chosen: dict[str, str] = {}
        for name, header in columns.items():
            if _key(name) not in spellings or not isinstance(header, str) or not _key(header):
                name = printable(name, 60)
                detail = f"`columns` maps a field to a header, and cannot map `{name}`.{did_you_mean(name, fields)}"
                raise Refusal.malformed("invalid_columns", f"{detail} The fields are {', '.join(fields)}.", field=name)
            self.chosen[spellings[_key(name)]] = header
        displaced = set(self.chosen)
        if self.chosen.keys() & {"passed", "total"}:
            displaced |= {"score", *TALLY}
        elif self.chosen.keys() & {"score", "reward"}:
            displaced |= {"passed", "total", "score", *TALLY}  # a column chosen as the score is not overruled
        taken = {_key(header) for header in self.chosen.values()}
        self._meanings = {
            key: [field] for key, field in spellings.items() if field not in displaced and key not in taken
        }
        for field, header in self.chosen.items():
            self._meanings.setdefault(_key(header), []).append(field)
        parts = self.chosen.get("score", "").split("&")
        self._parts = [part.strip() for part in parts] if len(parts) > 1 else []
        self._spellings = spellings
        self._cached_layout = lru_cache(maxsize=32)(self.layout)

    @property
    def named_headers(self) -> list[str]:
        """Every header that the sender named. In JSON, each may be a dotted path."""
        maxima = [self.scale.maxima] if self.scale and self.scale.maxima else []
        return [*self.chosen.values(), *self._metrics.values(), *self.where, *self.prefix, *self._parts, *maxima]

    def knows(self, header: str) -> bool:
        return _key(header) in self._meanings or _key(header) in self._spellings

    def header_for(self, field: str) -> str:
        return self.chosen.get(field, field)

    def layout(self, headers: Sequence[str], notation: Notation | None = None) -> Layout:
        columns = [column for index, header in enumerate(headers) for column in self._columns(index, header)]
        if self._parts and not any(column.field == "score" for column in columns):
            columns = self._with_parts(headers, columns)
        if self.scale and any(column.field in ("score", "reward") for column in columns):
            columns = [column for column in columns if column.field not in ("passed", "total")]  # They would win.
        if not self._has_a_tally(columns):
            columns = [column for column in columns if column.field not in TALLY]
        costs = [column for column in columns if column.field == "cost_usd"]
        if agents_own := [column for column in costs if _key(column.header) in map(_key, _AGENTS_COST)]:
            columns = [column for column in columns if column not in costs or column in agents_own]  # not the sum
        first_raw = {column.field: column for column in reversed(columns) if column.kind == "raw"}
        columns = [column for column in columns if first_raw.get(column.field, column) is column]
        totals = {_key(column.header) for column in columns if column.field == "total"}
        # `f2p_total` goes with a plain `passed` only if no other `f2p` column tells how many tests passed.
        has_f2p = any(column.field != "total" and _key(column.header).startswith("f2p") for column in columns)
        unpaired = not totals or (has_f2p and "total" not in totals and "passed" not in self.chosen)
        for at, column in enumerate(columns):
            if column.field == "passed" and unpaired and _key(column.header) != "f2ppassed":
                columns[at] = Column(VERDICT, column.header, column.index, "score")
        return Layout(headers, columns, notation or Notation(), self.scale)

    def _with_parts(self, headers: Sequence[str], columns: list[Column]) -> list[Column]:
        """All of them or none, since a part alone would score too high."""
        found = {_key(header): at for at, header in enumerate(headers) if _key(header) in map(_key, self._parts)}
        if len(found) < len(set(map(_key, self._parts))):
            return columns
        others = [column for column in columns if column.index not in found.values()]
        return others + [Column(PART, headers[at].strip(), at, "score") for at in found.values()]

    def _has_a_tally(self, columns: Sequence[Column]) -> bool:
        """Either column means something else when it stands alone. Beside a score, `passes` may well count tests."""
        headers = {column.field: _key(column.header) for column in columns}
        has_a_score = not headers.keys().isdisjoint(SCORE_FIELDS)
        is_doubtful = has_a_score and "successes" not in self.chosen and "success" not in headers.get("successes", "")
        return TALLY.issubset(headers) and not is_doubtful

    def layout_of(self, fields: Mapping[str, object]) -> Layout:
        """For a JSON row. Most rows of a file have the same keys."""
        headers = tuple(fields)
        is_worth_keeping = sum(map(len, headers)) < 10_000
        return (self._cached_layout if is_worth_keeping else self.layout)(headers)

    def _columns(self, index: int, header: str) -> Iterable[Column]:
        key = _key(header)
        for field, named in self._metrics.items():
            if _key(named) == key:
                yield Column(field, header.strip(), index, "metric")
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
        found = list_headers(layout.headers)
        if not layout.fields:
            problem = f"this is no known format, nor a table with a `task` column. {advice}"
            return unreadable("unknown_format", member, problem)
        problem = f"no column is headed {names}.{found} Name yours with `columns` (--column {field}=HEADER)"
        return unreadable("missing_column", member, problem, field=field)

    def unmet_choice(self, member: str, seen: Iterable[str], headers: Sequence[str] = ()) -> Refusal | None:
        fields = {"passed" if field == VERDICT else field for field in seen}
        for field, header in (self.chosen | self._metrics).items():
            if field not in fields:
                found = list_headers(headers)
                option, name = ("metrics", field.removeprefix(METRIC)) if field in self._metrics else ("columns", field)
                problem = f"`{option}` gives `{printable(header, 60)}` for `{name}`, but no column has that header."
                if field in TALLY:
                    problem += " `successes` and `trials` are read only together."
                return unreadable("missing_column", member, f"{problem}{found} Correct its spelling", field=field)
        return None


def _pop_text(columns: dict[str, str], name: str) -> str | None:
    value = columns.pop(name, None)
    if value is not None and not (isinstance(value, str) and value.strip()):
        raise Refusal.malformed("invalid_columns", f"`columns` gives nothing for `{name}`.", field=name)
    return value and value.strip()


def list_headers(headers: Sequence[str]) -> str:
    """Nothing, if the row looks more like data or damaged JSON, which may hold prompts and keys."""
    if not headers or not all(map(_LIKE_A_HEADER.fullmatch, headers)):
        return ""
    named = ("…" if LIKE_A_KEY.search(header) else printable(header.strip()) for header in headers if header.strip())
    return f" The headers are {listing(named, most=20)}."
