"""A plan as the exports see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from planner.method.measure import Measure, Rules


@dataclass(frozen=True, kw_only=True)
class PlanDocument:
    name: str
    version: int
    measure: Measure
    rules: Rules
    prices: Mapping[str, float | None]  # of one repetition of each task
    not_covered: str = ""
    configuration: str | None = None
    budget_usd: float | None = None
    estimated_cost_usd: float | None = None
    published_score: float | None = None
    # The address and hash of the published trials, as their publisher serves them.
    source_url: str | None = None
    source_sha256: str | None = None
    excluded: tuple[str, ...] = ()
    # JSON: how the plan was made, by whom and when, and what it was warned of.
    provenance: Mapping[str, Any] = field(default_factory=dict)

    @property
    def scope(self) -> str:
        """What its results may be taken for, on one line."""
        gaps = " ".join(self.not_covered.split())
        return "Results apply to the chosen tasks only." + (f" Not covered: {gaps}" if gaps else "")
