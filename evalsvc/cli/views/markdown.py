"""A verdict as a pull-request comment, in which nobody's text can format, link or notify."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from evalsvc.cli.names import Names
from evalsvc.cli.terminal import plain
from evalsvc.cli.views.verdicts import comparison_facts
from evalsvc.contract.comparison import Comparison
from evalsvc.contract.explanation import Explanation
from evalsvc.contract.findings import Reading, Table
from evalsvc.contract.notice import Notice
from evalsvc.contract.presentation import Presentation

# GitHub takes 65,536 characters in a comment.
MOST_TASKS, MOST_NOTICES, LONGEST_TEXT, LONGEST_COMMENT = 40, 15, 3_000, 60_000
MARKER = "<!-- evalsvc -->"  # lets a workflow find its earlier comment
URL_PUNCTUATION = ":/?#@!$&'+,;=%"  # None of these can end a link.
JOINER = "&#8288;"  # unseen, and ends a pattern

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+#](?=[ #])")
# Mentions, references, emoji and bare links are found in the rendered text, where a backslash is gone.
_LINKING = re.compile(
    r"(?<![A-Z0-9])@|@(?!\d{1,6}(?![\w.-]))|#(?=\d)|:(?=//|[\w+-]+:)|(?<=www)\.|(?<=GH)-(?=\d)",
    re.IGNORECASE | re.ASCII,
)


def escaped(text: str) -> str:
    text = plain(text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…").strip()
    return _LINKING.sub(lambda found: found[0] + JOINER, _MARKUP.sub(r"\\\g<0>", text))


def verdict(comparison: Comparison, names: Names, gate: tuple[str, str] | None, notices: Sequence[Notice]) -> str:
    """`gate` is how it went and why, if there is one."""
    told = Presentation(comparison)
    tasks = told.tasks
    count = len(tasks.rows)
    shown = "Tasks" if count <= MOST_TASKS else f"The {MOST_TASKS} of {count:,} tasks that moved most"
    return _comment(
        f"### evalsvc: {told.decision}",
        _bold(told.withdrawal),
        _bold(told.headline),
        table_of(told.findings.table()),
        escaped(told.outlook),
        _bold(told.caution),
        f"**{gate[0]}:** {escaped(gate[1])}" if gate else "",
        warning_list([*comparison.warnings, *notices]),
        table_of(told.stages) if told.stages else "",
        *_explanation(told.explanation),
        f"<details><summary>{shown}</summary>",
        "\n".join(f"- {name}: {escaped(value)}" for name, value in comparison_facts(comparison, names).items()),
        table_of(Table(tasks.headings, tasks.rows[:MOST_TASKS])),
        "</details>",
    )


def no_verdict(why: str, notices: Sequence[Notice]) -> str:
    return _comment("### evalsvc: no verdict", escaped(why), warning_list(notices))


def _comment(*blocks: str) -> str:
    text = "\n\n".join(filter(None, [*blocks, MARKER]))
    if len(text) > LONGEST_COMMENT:
        text = text[:LONGEST_COMMENT].rpartition("\n")[0] + f"\n\nThe rest is cut for length.\n\n{MARKER}"
    return f"{text}\n"


def _explanation(explanation: Explanation) -> Iterator[str]:
    if falls := explanation.falls:
        yield "**Largest falls.** One task's change is no finding."
        yield "\n".join(
            f"- {escaped(row.task.task)}: {row.score_before} → {row.score_after} ({row.points} points)"
            + (f", [trace]({quote(link, safe=URL_PUNCTUATION)})" if link else "")
            for row, link in falls
        )
    yield escaped(explanation.rescaling)
    for title, table, note in (
        ("Metrics", explanation.metric_table, explanation.metrics_note),
        ("Groups", explanation.group_table, explanation.groups_note),
    ):
        if table:
            yield from (f"<details><summary>{title}</summary>", table_of(table), escaped(note), "</details>")


def warning_list(notices: Sequence[Notice]) -> str:
    details = list(dict.fromkeys(notice.detail for notice in notices))
    return "\n".join(f"- **Warning:** {escaped(detail)}" for detail in details[:MOST_NOTICES])


def _bold(text: str) -> str:
    return f"**{escaped(text)}**" if text else ""


def table_of(table: Table) -> str:
    lines = [
        [heading.removeprefix(">") for heading in table.headings],
        ["--:" if heading.startswith(">") else "---" for heading in table.headings],
        *([escaped(cell.words if isinstance(cell, Reading) else cell) for cell in row] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
