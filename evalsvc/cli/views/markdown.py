"""A verdict as a pull-request comment, in which nobody's text can format, link or notify."""

import re
from collections.abc import Iterable, Sequence

from evalsvc.cli.client import Json
from evalsvc.cli.lookup import Names
from evalsvc.cli.terminal import plain
from evalsvc.cli.views.verdicts import (
    FINDING_HEADERS,
    TASK_HEADERS,
    comparison_facts,
    finding_rows,
    scope_of,
    task_rows,
)

# GitHub takes 65,536 characters in a comment.
MOST_TASKS, MOST_NOTICES, LONGEST_TEXT, LONGEST_COMMENT = 40, 15, 3_000, 60_000
MARKER = "<!-- evalsvc -->"  # lets a workflow find its earlier comment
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


def verdict(
    comparison: Json, names: Names, fail_on: Sequence[str], tripped: Sequence[str], notices: Sequence[Json]
) -> str:
    gate = f"**Gate failed:** {', '.join(tripped)}." if tripped else f"**Gate passed:** none of {', '.join(fail_on)}."
    tasks = task_rows(comparison)
    shown = "Tasks" if len(tasks) <= MOST_TASKS else f"The {MOST_TASKS} of {len(tasks):,} tasks that moved most"
    return _comment(
        f"### evalsvc: {'void' if comparison['void'] else comparison['decision']}",
        f"**{escaped(comparison['headline'])}**",
        _table(FINDING_HEADERS, finding_rows(comparison)),
        escaped(scope_of(comparison)),
        gate if fail_on else "",
        _warnings([*comparison["warnings"], *notices]),
        f"<details><summary>{shown}</summary>",
        "\n".join(f"- {name}: {escaped(value)}" for name, value in comparison_facts(comparison, names).items()),
        _table(TASK_HEADERS, tasks[:MOST_TASKS]),
        "</details>",
    )


def no_verdict(why: str, notices: Sequence[Json]) -> str:
    return _comment("### evalsvc: no verdict", escaped(why), _warnings(notices))


def _comment(*blocks: str) -> str:
    text = "\n\n".join(filter(None, [*blocks, MARKER]))
    if len(text) > LONGEST_COMMENT:
        text = text[:LONGEST_COMMENT].rpartition("\n")[0] + f"\n\nThe rest is cut for length.\n\n{MARKER}"
    return f"{text}\n"


def _warnings(notices: Sequence[Json]) -> str:
    details = list(dict.fromkeys(notice["detail"] for notice in notices))
    return "\n".join(f"- **Warning:** {escaped(detail)}" for detail in details[:MOST_NOTICES])


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        [plain(header.removeprefix(">")) for header in headers],
        ["--:" if header.startswith(">") else "---" for header in headers],
        *([escaped(cell) for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
