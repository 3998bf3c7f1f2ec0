"""A verdict as a pull-request comment, in which nobody's text can format, link or notify."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from evalsvc.cli.names import Names
from evalsvc.cli.terminal import plain
from evalsvc.cli.views.verdicts import comparison_facts
from evalsvc.contract.comparison import Comparison
from evalsvc.contract.control import SHORT_COMMIT
from evalsvc.contract.explanation import Explanation
from evalsvc.contract.findings import Findings, Reading, Table, TaskRow
from evalsvc.contract.notice import Notice
from evalsvc.contract.presentation import Presentation
from evalsvc.contract.wording import counted

# GitHub takes 65,536 characters in a comment.
MOST_TASKS, MOST_NOTICES, LONGEST_TEXT, LONGEST_COMMENT = 40, 15, 3_000, 60_000
FALLS_IN_BRIEF, NOTICES_IN_BRIEF, NOTICES_WITHOUT_A_VERDICT = 3, 3, 8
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


class Trial(NamedTuple):
    """What a `try` knows beyond its verdict."""

    spent: str
    commit: str
    base: str

    @property
    def commits(self) -> str:
        return (
            f" of `{self.commit[:SHORT_COMMIT]}` on `{self.base[:SHORT_COMMIT]}`" if self.commit and self.base else ""
        )


def verdict(
    comparison: Comparison, names: Names, gate: tuple[str, str] | None, notices: Sequence[Notice], trial: Trial | None
) -> str:
    """`gate` is how it went and why, if there is one. What stands above the fold fits a phone's screen."""
    told, warnings = Presentation(comparison), [*notices, *comparison.warnings]
    tasks, count = told.tasks, len(told.tasks.rows)
    shown = "" if count <= MOST_TASKS else f"The {MOST_TASKS} of {count:,} tasks that moved most:"
    facts = comparison_facts(comparison, names)
    brief = {
        **{name: escaped(text) for name, text in _figures(told.findings).items()},
        "Spent": escaped(trial.spent if trial else facts.get("Spent", "")),
        "Largest falls": ", ".join(map(_fall, told.explanation.falls[:FALLS_IN_BRIEF])),
        "See": link_to("the comparison", names.page_of("comparison", comparison.id)) + (trial.commits if trial else ""),
    }
    lines = [f"- **{name}:** {text}" for name, text in brief.items() if text]
    folded = len({each.detail for each in warnings} - {each.detail for each in notices[:NOTICES_IN_BRIEF]})
    more = f", and {counted(folded, 'warning')}" if folded else ""
    lead = " ".join(filter(None, map(_bold, (told.withdrawal, told.headline, told.caution))))
    return _comment(
        f"### evalsvc: {told.decision}\n{lead}",
        "\n".join([*lines, warning_list(notices[:NOTICES_IN_BRIEF])]).strip(),
        f"**{gate[0]}:** {escaped(gate[1])}" if gate else "",
        f"<details><summary>Details{more}</summary>",
        table_of(told.findings.table()),
        escaped(told.outlook),
        warning_list([*notices[NOTICES_IN_BRIEF:], *comparison.warnings]),
        table_of(told.stages) if told.stages else "",
        *_explanation(told.explanation),
        "\n".join(f"- {name}: {escaped(value)}" for name, value in facts.items()),
        shown,
        table_of(Table(tasks.headings, tasks.rows[:MOST_TASKS])),
        "</details>",
    )


def _figures(findings: Findings) -> dict[str, str]:
    score, cost, typical = findings.score_row, findings.cost_row, findings.typical_cost_row
    of_a_task = f"; a typical task {typical.change} ({typical.level} interval {typical.interval})" if typical else ""
    has_costs = findings.cost.finding != "unknown"
    return {
        score.label: f"{findings.score_reading.words}, {score.change} ({score.level} interval {score.interval})",
        cost.label: findings.cost_reading.words + (f", {cost.change}{of_a_task}" if has_costs else ""),
    }


def _fall(fall: tuple[TaskRow, str | None]) -> str:
    row, link = fall
    trace = f", {link_to('trace', link)}" if link else ""
    return f"{escaped(row.task.task)} ({row.score_before} → {row.score_after}{trace})"


def link_to(text: str, address: str) -> str:
    return f"[{text}]({quote(address, safe=URL_PUNCTUATION)})"


def no_verdict(why: str, notices: Sequence[Notice]) -> str:
    return _comment("### evalsvc: no verdict", escaped(why), warning_list(notices[:NOTICES_WITHOUT_A_VERDICT]))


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
            + (f", {link_to('trace', link)}" if link else "")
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
