"""What a JSON document says beside its list of results: who ran them, when, and which tasks have no row."""

import re
from collections.abc import Iterator, Mapping, Set
from typing import Any

from evalsvc.readers.results import details, optional
from evalsvc.readers.tables import cells, dates
from evalsvc.readers.tables.column_hints import words
from evalsvc.readers.tables.columns import COMMON_FIELDS
from evalsvc.readers.tables.values import tidy

_SECTIONS = ("config", "metadata", "meta", "summary")
_TIMES = ("finished_at", "completed_at", "ended_at", "end_time", "timestamp", "date", "run_date")
_TASK_KEYS = ("task", *COMMON_FIELDS["task"].also_spelt)
# A list of texts under another key, such as `errors`, may hold messages.
_LISTS_ALL = re.compile(r"tasks|instances|(task|instance)_ids")
_LISTS_FAILED = re.compile(r"(error|errored|failed|skipped|missing|incomplete)_(ids|tasks|instances)|skipped|missing")


def _stated(envelope: Mapping[str, Any], *keys: str) -> Iterator[object]:
    parts = [envelope, *(optional.mapping(envelope, section) for section in _SECTIONS)]
    return (part.get(key) for key in keys for part in parts)


def conditions(envelope: Mapping[str, Any]) -> dict[str, str]:
    labels = {name: map(optional.label, _stated(envelope, name, f"{name}_name")) for name in ("agent", "model")}
    return {name: label for name in labels if (label := next(filter(None, labels[name]), None))}


def finished_at(envelope: Mapping[str, Any], order: str | None) -> str | None:
    """Raises `BadValue`."""
    times = (optional.moment(dates.in_order(cell, order, "date")) for cell in _stated(envelope, *_TIMES) if cell)
    return details.timestamp(next(filter(None, times), None), "")


def absent_tasks(envelope: Mapping[str, Any], present: Set[str], longest: int) -> Iterator[str]:
    """A list of all tasks must share one with the rows, since it may also name suites."""
    for key in envelope:
        entries = optional.items(envelope, key)
        names = [_name(entry, longest) for entry in entries]
        holds_names = _LISTS_FAILED.fullmatch(words(key)) or (
            _LISTS_ALL.fullmatch(words(key)) and not present.isdisjoint(names)
        )
        for entry, name in zip(entries, names, strict=True):
            if name and name not in present and (holds_names or isinstance(entry, dict)):
                yield name


def _name(entry: object, longest: int) -> str | None:
    if isinstance(entry, dict):
        entry = next((entry[key] for key in _TASK_KEYS if key in entry), None)
    name = cells.text(entry, "task")
    return tidy(name) if isinstance(name, str) and len(name) <= longest and name.isprintable() else None
