"""Comparisons, and drift."""

from evalsvc.cli import terminal
from evalsvc.cli.names import Names
from evalsvc.cli.terminal import Styled
from evalsvc.cli.views.figures import long_table, row_limit
from evalsvc.contract.answer import Page
from evalsvc.contract.comparison import Comparison
from evalsvc.contract.explanation import Explanation, TaskAttempts
from evalsvc.contract.findings import Reading, Table, TaskRow, Tone
from evalsvc.contract.presentation import DECISION_TONES, DriftPresentation, Presentation
from evalsvc.contract.verdict import Drift

COLOURS: dict[Tone, str] = {"good": "green", "bad": "red", "warn": "yellow", "open": ""}
STYLES = {
    **dict.fromkeys(["complete", "done", "current"], "green"),
    **dict.fromkeys(["void", "failed", "missed"], "red"),
    **dict.fromkeys(["incomplete", "due", "paused"], "yellow"),
    **{decision: COLOURS[tone] for decision, tone in DECISION_TONES.items()},
}


def marked(state: str) -> Styled:
    return Styled(state, STYLES.get(state, ""))


def decision_of(told: Presentation) -> Styled:
    return Styled(told.decision, COLOURS[told.tone])


def in_brief(reading: Reading, size: str) -> Styled:
    return Styled(f"{reading.words} ({size})" if size else reading.words, COLOURS[reading.tone])


def cells_of(table: Table) -> list[list[terminal.Cell]]:
    return [[in_brief(cell, "") if isinstance(cell, Reading) else cell for cell in row] for row in table.rows]


def comparison_facts(comparison: Comparison, names: Names) -> dict[str, str]:
    told = Presentation(comparison)
    configuration = f" with {comparison.configuration}" if comparison.configuration else ""
    setting = f"{names.plan(comparison.plan)} in {comparison.harness}{configuration}"
    return {"Of": setting, **told.facts, **told.money, "Id": comparison.id}


def show_comparison(comparison: Comparison, names: Names, every_row: bool) -> None:
    told = Presentation(comparison)
    tasks = told.tasks
    terminal.heading("Comparison", ": ", decision_of(told))
    terminal.facts(comparison_facts(comparison, names))
    # Headings of two lines leave the room to the tasks' names.
    long_table([heading.replace(" ", "\n") for heading in tasks.headings], cells_of(tasks), row_limit(every_row))
    _show_explanation(told.explanation)
    for table in filter(None, (told.stages, told.findings.table())):
        terminal.table(table.headings, cells_of(table), gap_above=False)
    if told.withdrawal:
        terminal.say(Styled(told.withdrawal, "bold red"))
    terminal.say(Styled(told.headline, f"bold {COLOURS[told.tone]}"))
    terminal.say(told.outlook)
    if told.caution:
        terminal.say(Styled(told.caution, "bold yellow"))
    terminal.warn(comparison.warnings)


def _show_explanation(explanation: Explanation) -> None:
    if explanation.rescaling:
        terminal.say(explanation.rescaling)
    tables = ((explanation.metric_table, explanation.metrics_note), (explanation.group_table, explanation.groups_note))
    for table, note in tables:
        if table:
            terminal.table([heading.replace(" ", "\n", 1) for heading in table.headings], cells_of(table))
            terminal.say(Styled(note, "dim"))


def show_attempts(page: Page[TaskAttempts], full_score_factor: float) -> None:
    if not page.results:
        terminal.say("No task moved that way.")
    for task in page.results:
        row = TaskRow.of(task, full_score_factor)
        terminal.heading(task.task, f": {row.score_before} → {row.score_after}, points added: {row.points}")
        terminal.table(task.table.headings, cells_of(task.table), gap_above=False)
        for arm, attempt in task.attempts:
            if attempt.url:
                terminal.say(f"{arm}, {attempt.outcome.lower()}: {attempt.url}")
    if page.next:
        terminal.note("There are more tasks. Add --all to see them.")


def show_drift(drift: Drift) -> None:
    told = DriftPresentation(drift)
    terminal.table(told.table.headings, cells_of(told.table))
    terminal.say(Styled(told.summary, f"bold {COLOURS['warn' if told.drift.significant else 'open']}"))
    terminal.warn(drift.warnings)
