"""How a finding or a state reads. All pages share it, so that none shows an open question as an answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString

from evalsvc.web.admin.display import badge, dollars, percent, signed_percent, signed_points, with_note
from planner.method.common import Notice
from planner.method.ranking import RankedTask
from planner.plans.checking import CheckedTask
from runs.comparing.caveats import doubts
from runs.comparing.comparisons import holm_adjusted
from runs.models import Comparison, Rebaseline, Run


@dataclass(frozen=True)
class Reading:
    words: str
    established: bool  # the difference itself; "no worse" alone bounds a loss and establishes none
    tone: str


def read_score(score: dict[str, Any], void: bool = False) -> Reading:
    if void:
        return Reading("Void", False, "open")
    evidence = score["tests"][score["test"]]
    match score["finding"]:
        case "better":
            return Reading("Better", True, "good")
        case "worse":
            return Reading("Worse", True, "bad")
        case "no_worse" if evidence["p_value"] <= score["alpha"]:
            return Reading("Lower, within the margin", True, "warn")
        case "no_worse":
            return Reading("No worse", False, "open")
    return Reading("Loss suspected" if score["suspected_loss"] else "Unresolved", False, "open")


def read_cost(cost: dict[str, Any], void: bool = False) -> Reading:
    if void:
        return Reading("Void", False, "open")
    tone = {"cheaper": "good", "costlier": "bad"}.get(cost["finding"], "open")
    return Reading(cost["finding"].capitalize(), tone != "open", tone)


def doubt_about(comparison: Comparison) -> str:
    """The sentence with which its summary closes, if a warning could make the verdict wrong."""
    return "".join(doubts(Notice(warning["code"], warning["detail"]) for warning in comparison.warnings))


def decision(comparison: Comparison) -> SafeString:
    if comparison.void:
        return badge("void")
    return format_html("{} {}", badge(comparison.decision), badge("see_warnings") if doubt_about(comparison) else "")


def score_in_brief(comparison: Comparison) -> SafeString:
    return _in_brief(read_score(comparison.score, comparison.void), signed_points(comparison.score["difference"]))


def cost_in_brief(comparison: Comparison) -> SafeString:
    change = None if comparison.cost["tasks_unpriced"] else comparison.cost["change"]  # a part would pass for the whole
    return _in_brief(read_cost(comparison.cost, comparison.void), "" if change is None else signed_percent(change))


def _in_brief(reading: Reading, size: str) -> SafeString:
    if reading.established:
        return format_html(
            '<strong class="{}">{}</strong><small class="sub">{}</small>', reading.tone, reading.words, size
        )
    return format_html('{}<small class="sub">{}</small>', reading.words, size and f"{size}, not established")


def as_rows(found: Iterable[Comparison]) -> list[Any]:
    """Each gets its `holm_p_value`, and a `candidate_name` from its candidate's first run."""
    rows: list[Any] = list(found)
    adjusted = holm_adjusted(rows)
    arms = Comparison.candidate.through.objects.filter(comparison__in=rows).order_by("-run")
    runs = {id: Run(id=run, label=label) for id, run, label in arms.values_list("comparison", "run", "run__label")}
    for row in rows:
        row.holm_p_value, row.candidate_name = adjusted[row.pk], str(runs[row.pk])
    return rows


def run_score(run: Run) -> str:
    return with_note(percent(run.score), "partial" if run.missing else "")


def run_cost(run: Run) -> str:
    return with_note(dollars(run.cost_usd), "partial" if run.cost_usd and (run.unpriced_count or run.missing) else "")


def clearance(task: RankedTask | CheckedTask) -> str:
    if task.borderline:
        return badge("borderline_above" if task.clears else "borderline_below")
    return badge("unranked" if task.unranked else "clears" if task.clears else "below")


def duty(rebaseline: Rebaseline) -> str:
    return badge("overdue" if rebaseline.state == "due" else rebaseline.state)
