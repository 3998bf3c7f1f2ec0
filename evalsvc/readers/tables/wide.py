"""A table with a column for each agent, or for each task, as one row for each cell."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from evalsvc.readers.tables import cells
from evalsvc.readers.tables.column_hints import words
from evalsvc.readers.tables.columns import SCORE_FIELDS, Layout, Schema
from evalsvc.readers.tables.stated import is_figure

# What is known of an agent or a task, and may lie between 0 and 1 too.
_NO_AGENT = re.compile(
    r"(.*_)?(cost|price|usd|tokens|seconds|duration|latency|std|stderr)|(cost|price|is|has)_.*"
    r"|difficulty|weight|success|correct|solved"
)


def may_be_wide(layout: Layout, schema: Schema) -> bool:
    """Its rows name either a task or a model, and no column is known to hold the scores."""
    has_one_side = ("task" in layout.fields) != (not layout.fields.isdisjoint({"model", "configuration", "agent"}))
    return (
        "model" in schema.keyed_by and has_one_side and (bool(schema.agents) or layout.fields.isdisjoint(SCORE_FIELDS))
    )


class Wide:
    """`scores` is empty if the table is not of this shape. `left_out` are the headers of the other columns."""

    def __init__(self, layout: Layout, sample: Sequence[Sequence[object]], schema: Schema) -> None:
        others = [(at, header) for at, header, _ in layout.others if header] if may_be_wide(layout, schema) else []
        if schema.agents:
            self.scores = [(at, header) for at, header in others if fnmatchcase(header, schema.agents)]
        else:
            self.scores = [(at, header) for at, header in others if _holds_scores(layout, at, sample)]
            if len(self.scores) < 2:  # a single one is more likely a score under an unknown header
                self.scores = []
        self.left_out = [header for at, header in others if (at, header) not in self.scores]
        kept = [column for column in layout.columns if column.kind.endswith("text") or column.field == "repetition"]
        self._kept = [column.index for column in kept]
        self.left_out += [column.header for column in layout.columns if column not in kept]
        self._headers = [*(column.header for column in kept), "model" if "task" in layout.fields else "task"]
        self._layouts = {at: self._layout(header, layout, schema) for at, header in self.scores}

    def _layout(self, header: str, layout: Layout, schema: Schema) -> Layout:
        """The score's column keeps its header, so that a refusal can name it."""
        narrow = schema.layout([*self._headers, schema.header_for("score")], layout.notation)
        *named, score = narrow.columns
        return Layout(narrow.headers, [*named, replace(score, header=header)], layout.notation, layout.scale)

    def rows(self, row: Sequence[object]) -> Iterator[tuple[Layout, Sequence[object]]]:
        kept = [row[at] for at in self._kept]
        return ((self._layouts[at], [*kept, header, row[at]]) for at, header in self.scores)


def _holds_scores(layout: Layout, at: int, sample: Sequence[Sequence[object]]) -> bool:
    """Most of its cells do, so one impossible cell is refused instead of hiding the agent."""
    filled = [row[at] for row in sample if at < len(row) and not cells.is_ungraded(row[at])]
    header = layout.headers[at]
    names_agents = "task" in layout.fields
    if is_figure(header) or (names_agents and _NO_AGENT.fullmatch(words(header))):
        return False
    return 2 * sum(map(layout.is_score, filled)) > len(filled)
