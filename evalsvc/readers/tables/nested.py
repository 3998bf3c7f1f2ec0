"""JSON that is not a flat list of rows: nested values under dotted names, and objects keyed by task."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from evalsvc.readers.tables import cells
from evalsvc.readers.tables.cells import Notation
from evalsvc.readers.tables.columns import LIST, Schema
from evalsvc.readers.tables.records import Omitted
from evalsvc.readers.tables.stated import is_figure

DEEPEST, MOST_NESTED = 3, 200  # of the values that are looked at without being named
ABSENT = object()
_ABOUT_TOKENS = re.compile("usage|token", re.IGNORECASE)

Fields = dict[str, Any]


def at_path(value: Any, path: str) -> Any:
    """`a.b.0` is `value["a"]["b"][0]`, and -1 is the last item.

    A key may hold dots itself. `ABSENT` if there is no such value.
    """
    if isinstance(value, list):
        head, dot, rest = path.partition(".")
        is_inside = re.fullmatch(r"-?[0-9]{1,8}", head) and -len(value) <= int(head) < len(value)
        inner = value[int(head)] if is_inside else ABSENT
        return at_path(inner, rest) if dot else inner
    if not isinstance(value, dict):
        return Omitted if value is Omitted else ABSENT
    if path in value:
        return value[path]
    inside = (at_path(value[path[:at]], path[at + 1 :]) for at, c in enumerate(path) if c == "." and path[:at] in value)
    return next((found for found in inside if found is not ABSENT), ABSENT)


def flattened(fields: Fields, named: Sequence[str]) -> Fields:
    """The row's own keys, then its nested values under dotted names."""
    flat = fields
    if dict in map(type, fields.values()):
        flat = {**fields, **{name: value for name, value in islice(_nested(fields), MOST_NESTED) if name not in fields}}
    for path in named:
        if path not in flat and (value := at_path(fields, path)) is not ABSENT:
            flat = {**flat, path: value}
    return flat


def _nested(fields: Fields, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        if prefix:
            yield prefix + key, value
        # A provider's counts lie deep, and a part of them would be priced as the whole.
        if isinstance(value, dict) and depth < DEEPEST * (1 + bool(_ABOUT_TOKENS.search(prefix + key))):
            yield from _nested(value, f"{prefix}{key[:100]}.", depth + 1)


def paths_to_rows(document: Mapping[str, Any], schema: Schema, prefix: str = "", depth: int = 1) -> Iterator[str]:
    """Places that may hold rows, for a refusal to suggest. One of several lists would be only a part of them."""
    lists = {key: value for key, value in document.items() if value is Omitted or _holds_rows(value)}
    if len(lists) > 1 and all(value is Omitted or _names_a_task(value[0], schema) for value in lists.values()):
        yield f"{prefix}*"
    elif len(lists) > 1 and len(lists) == len(document) and prefix:
        yield prefix.removesuffix(".")
    else:
        yield from (prefix + key for key in lists)
    for key, value in document.items():
        if isinstance(value, dict) and value:
            if all(isinstance(item, dict) or Notation().is_score(item) for item in value.values()):
                yield prefix + key
            if depth < DEEPEST:
                yield from paths_to_rows(value, schema, f"{prefix}{key}.", depth + 1)


def _holds_rows(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _names_a_task(row: Fields, schema: Schema) -> bool:
    return "task" in schema.layout_of(flattened(row, schema.named_headers)).fields


def listed_rows(document: Fields, schema: Schema) -> list[tuple[str, Fields]]:
    """The rows of an object with several lists, as one for each language, if each list is a whole table."""
    lists = {key: value for key, value in document.items() if _holds_rows(value)}
    firsts = (flattened(rows[0], schema.named_headers) for rows in lists.values())
    if len(lists) < 2 or Omitted in document.values() or not all(schema.fits(schema.layout_of(row)) for row in firsts):
        return []
    return [(key, {LIST: key, **(row if isinstance(row, dict) else {})}) for key in lists for row in lists[key]]


def rows_by_outcome(document: Fields, schema: Schema) -> list[tuple[str, Fields]]:
    """The rows of an object that lists the tasks' names under `passed`, `failed` and any other outcome."""
    lists = {
        re.sub(r"_(ids|tasks|tests|instances)$", "", key): names
        for key, names in document.items()
        if isinstance(names, list) and all(isinstance(name, str) for name in names)
    }
    if not {True, False} <= set(map(cells.flag, lists)) or Omitted in document.values():
        return []
    task, score = schema.header_for("task"), schema.header_for("score")
    return [(outcome, {task: name, score: outcome}) for outcome, names in lists.items() for name in names]


def column_rows(document: Fields, schema: Schema) -> list[tuple[str, Fields]]:
    """The rows of an object with a list for each column, or with an object for each, as pandas writes it."""
    columns = {
        key: dict(enumerate(value)) if isinstance(value, list) else value
        for key, value in document.items()
        if isinstance(value, list | dict)
    }
    indexes = {tuple(column) for column in columns.values()}
    if len(indexes) != 1 or Omitted in document.values() or not schema.fits(schema.layout_of(columns)):
        return []
    return [(str(at), {key: column[at] for key, column in columns.items()}) for at in indexes.pop()]


def keyed_rows(document: object, schema: Schema) -> list[tuple[str, Fields]]:
    """The rows of an object keyed by task, or by model and then task, with their paths. Empty for other objects."""
    for depth in range(1, len(schema.keyed_by) + 1):
        entries = _entries(document, schema.keyed_by[-depth:], schema)
        rows = [(path, _row(keys, value, schema)) for path, keys, value in entries or ()]
        if rows and all(row is not None for _, row in rows) and _are_outcomes((row or {} for _, row in rows), schema):
            return [(path, row) for path, row in rows if row]
    return []


def _entries(value: object, levels: Sequence[str], schema: Schema) -> list[tuple[str, dict[str, str], Any]] | None:
    """None if a key is plainly not a name, as in `{"accuracy": 0.8}`."""
    if not isinstance(value, dict) or any(schema.knows(key) or is_figure(key) for key in value):
        return None
    found = []
    for key, inner in value.items():
        keys = {levels[0]: key}
        if len(levels) == 1 or isinstance(inner, list) or inner is Omitted:
            attempts = inner or [None] if isinstance(inner, list) else [inner]
            found += [(key, keys, attempt) for attempt in attempts]
        elif (deeper := _entries(inner, levels[1:], schema)) is None:
            return None
        else:
            found += [(f"{key}.{path}", keys | more, attempt) for path, more, attempt in deeper]
    return found


def _row(keys: Mapping[str, str], value: object, schema: Schema) -> Fields | None:
    """None if the value names another task than its key does, which shows that the key is something else."""
    row = flattened(value, schema.named_headers) if isinstance(value, dict) else {schema.header_for("score"): value}
    layout, own = schema.layout_of(row), tuple(row.values())
    added = {}
    for field, key in keys.items():
        if (column := layout.column(field)) is None:
            added[schema.header_for(field)] = key
        elif field == "task" and field not in schema.chosen and cells.text(own[column.index], field) != key.strip():
            return None
        elif field == "model" and cells.text(own[column.index], field) != key.strip() and "agent" not in layout.fields:
            added["agent"] = key
    return added | row


def _are_outcomes(rows: Iterable[Fields], schema: Schema) -> bool:
    """At least half are, so that one impossible value is refused by name."""
    sound = odd = 0
    bare = schema.header_for("score")
    for row in rows:
        if not schema.fits(schema.layout_of(row)):
            continue
        if bare not in row or schema.layout([]).is_score(row[bare]) or len(row) > len(schema.keyed_by) + 1:
            sound += 1
        elif not cells.is_ungraded(row[bare]):
            odd += 1
    return sound > 0 and sound >= odd
