"""Verdicts and runs in a table's cells. The words are those of the verdict's presentation."""

from collections.abc import Iterable

from django.utils.html import format_html
from django.utils.safestring import SafeString

from evalsvc.admin.kit.display import badge, dollars, percent, with_note
from evalsvc.contract.findings import Reading
from runs.models import Comparison, Run
from runs.models.verdicts import with_holm


def as_rows(found: Iterable[Comparison]) -> list[Comparison]:
    """Ready to be drawn without a further query."""
    return with_holm(found)


def decision(comparison: Comparison) -> SafeString:
    """With its doubts, for where the warnings are not shown."""
    told = comparison.presentation
    if not (doubts := told.doubts_in_brief):
        return badge(told.decision)
    return format_html('{} {}<small class="sub">{}</small>', badge(told.decision), badge("see_warnings"), doubts)


def score_in_brief(comparison: Comparison) -> SafeString:
    findings = comparison.presentation.findings
    return _in_brief(findings.score_reading, findings.score_in_brief)


def cost_in_brief(comparison: Comparison) -> SafeString:
    findings = comparison.presentation.findings
    return _in_brief(findings.cost_reading, findings.cost_in_brief)


def _in_brief(reading: Reading, size: str) -> SafeString:
    if reading.established:
        return with_note(format_html('<strong class="{}">{}</strong>', reading.tone, reading.words), size)
    return with_note(reading.words, size and f"{size}, not established")


def run_score(run: Run) -> str:
    return with_note(percent(run.score), "partial" if run.missing else "")


def run_cost(run: Run) -> str:
    return with_note(dollars(run.cost_usd), "partial" if run.cost_usd and (run.unpriced_count or run.missing) else "")
