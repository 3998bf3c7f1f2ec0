"""Finds rows that share a task's name, though another column shows that they are different tasks."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from enum import Enum

from evalsvc.readers.tables import cells
from evalsvc.readers.tables.column_hints import words
from evalsvc.readers.tables.columns import PREFIX, Layout, Schema
from evalsvc.readers.tables.row_filter import ANY, MOST_VALUES, flag, label, shown
from evalsvc.readers.tables.values import printable
from evalsvc.refusal import Refusal, listing

MOST_COLUMNS = 16

# Other objects, such as `error` or `judge`, have a category or a prompt that differs between true repetitions.
_OF_THE_TASK = re.compile(r"^(metadata|meta|info|task|doc|data|example|sample|instance|test_?case)\.", re.IGNORECASE)


class Role(Enum):
    SCOPE = (  # Names are unique only within it.
        r"((task|test|eval|problem|question)_)?(category|dataset|data_set|benchmark|bench|suite|split|subset|subject"
        r"|domain|topic|language|lang|repo|repository|project|track|collection|group|list"
        r"|level|difficulty|tier|section|chapter|area)(_name|_id)?|(task|question|problem)_type"
    )
    ITEM = (
        r"(item|case|test_case|testcase|example|subtask|doc|test)(_(id|name|no|index|idx))?|(question|problem)_(id|no)"
    )
    CONTENT = r"(question|prompt|problem|query|instruction|input|problem_statement)(_text)?"


def apart_by(*headers: str) -> str:
    """The way out for tasks whose names need a prefix."""
    return f"To keep them apart, put it before each name ({flag('column', PREFIX, ','.join(headers))})."


class SharedNames:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._layout: Layout | None = None
        self._watched: list[tuple[int, str, Role]] = []
        self._first: dict[tuple[str, Role], dict[Hashable, int]] = defaultdict(dict)
        self._values: dict[str, set[str]] = defaultdict(set)
        self._clashes: dict[Role, str] = {}
        self._task_header = "task"

    def add(self, layout: Layout, row: Sequence[object], group: Hashable) -> None:
        """Rows of one `group` would count as repetitions of each other."""
        if layout is not self._layout:
            self._layout, self._watched = layout, self._watch(layout)
        for at, header, role in self._watched:
            value = " ".join(label(row[at]).split())
            is_a_verdict = cells.flag(value) is not None and not value.isdigit()
            if not value or is_a_verdict or (role is Role.CONTENT and not any(map(str.isalpha, value))):
                continue
            if self._first[header, role].setdefault(group, hash(value)) != hash(value):
                self._clashes.setdefault(role, header)
            if role is Role.SCOPE and len(self._values[header]) < MOST_VALUES:
                self._values[header].add(value[:100])

    def content_of(self, group: Hashable) -> int | None:
        """A hash of the task's text, where a column holds it."""
        return next((first.get(group) for (_, role), first in self._first.items() if role is Role.CONTENT), None)

    def check(self, *roles: Role) -> None:
        for role in (role for role in roles if role in self._clashes):
            header, earlier = self._clashes[role], self._schema.prefix
            values = shown(self._values[header])
            way_out = {
                Role.SCOPE: apart_by(*earlier, header),
                Role.ITEM: f"If it names the tasks, say so ({flag('column', 'task', header)}"
                f" {flag('column', PREFIX, ','.join((*earlier, self._task_header)))}).",
                Role.CONTENT: f"Name the column that tells them apart (--column {PREFIX}=HEADER).",
            }[role]
            example = next((value for value in values if value in self._values[header]), None)
            choice = f" Or choose one ({flag('where', header, example)})." if example else ""
            listed = f" ({listing(values)})" if values else ""
            detail = (
                f"Rows with one task's name differ in `{printable(header, 60)}`{listed}, so they are different tasks"
                f" and no repetitions. {way_out}{choice} If they do repeat one task, say so with"
                f" {flag('where', header, ANY)}."
            )
            raise Refusal.impossible("several_conditions", detail, column=printable(header, 60), values=values)

    def _watch(self, layout: Layout) -> list[tuple[int, str, Role]]:
        if task := layout.column("task"):
            self._task_header = task.header
        chosen = {layout.position(name) for name in self._schema.where}
        named = (
            (at, header, words(_OF_THE_TASK.sub("", header))) for at, header, _ in layout.others if at not in chosen
        )
        watched = [(at, header, role) for at, header, name in named for role in Role if re.fullmatch(role.value, name)]
        has_room = len(self._first) < MOST_COLUMNS
        return [each for each in watched[:MOST_COLUMNS] if has_room or each[1:] in self._first]
