"""A plan's baselines over time, and the changes that were tried on them."""

from dataclasses import dataclass
from datetime import datetime

from evalsvc.contract.answer import Answer
from evalsvc.contract.control import Move


@dataclass(frozen=True, kw_only=True)
class Measured:
    """What some runs of one agent came to."""

    label: str
    commit: str
    configuration: str | None
    ran_at: datetime
    score: float
    cost_usd: float | None  # of one run; None unless every result has a cost
    stage: int | None  # On a plan in stages, the figures reach this far.
    runs: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class TrendPoint(Measured):
    """A baseline. That of an adoption has the label and the commit of the change that it took in."""

    baseline: str
    reason: str
    score_interval: tuple[float, float] | None
    published_score: float | None
    is_upgrade: bool  # It replaces a baseline of another configuration.
    move: Move | None = None

    @property
    def title(self) -> str:
        """What moved the baseline here."""
        if self.is_upgrade:
            return f"Upgrade to {self.configuration or 'an unnamed configuration'}"
        if self.move:
            return {"environment": "Moved: provider or environment", "commits": "Moved: commits"}.get(
                self.move.cause, "Moved"
            )
        return "Remeasured" if self.reason == "remeasured" else self.label or "Adopted"


@dataclass(frozen=True, kw_only=True)
class TrendLine:
    """Baselines whose scores mean the same: those of one harness, on versions of the plan that share their runs."""

    version: int  # the first of them
    harness: str
    points: tuple[TrendPoint, ...]  # oldest first


@dataclass(frozen=True, kw_only=True)
class Change(Measured):
    """Something that was tried: a candidate, as its last comparison judged it, or a run that was never compared."""

    version: int
    harness: str
    comparison: str | None
    experiment: str | None  # If that comparison was part of one, its decision allows for the other candidates.
    decision: str | None
    score_difference: float | None  # from the baseline that it was compared with
    full_score_difference: float | None = None  # the same, in points of full score
    cost_change: float | None
    doubts: tuple[str, ...]  # what could make the decision wrong
    adopted: bool
    base: str = ""
    code: str = ""
    command: str = ""
    patch_id: str = ""


@dataclass(frozen=True, kw_only=True)
class Trend(Answer):
    name: str
    lines: tuple[TrendLine, ...]
    changes: tuple[Change, ...]  # newest first
    is_cut: bool  # Older baselines or changes were left out.
    controls: tuple[Measured, ...] = ()  # fresh runs of the main line that did not become a baseline, newest first
