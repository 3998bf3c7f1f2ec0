"""What a search answers. Every difference is the contrast's mean minus the reference's."""

from dataclasses import dataclass

from evalsvc.contract.notice import Notice
from evalsvc.contract.trials import ChosenTask


@dataclass(frozen=True)
class ChanceDetectability:
    """What the same search finds once each task's runs are dealt at random between the two configurations."""

    median: float
    p95: float
    highest: float
    checks: int
    as_good: int  # the checks that the plan did not beat


@dataclass(frozen=True)
class ReplicatedDifference:
    """A second plan, chosen on half of each cell's runs: its difference there, and on the other half."""

    planned: float
    measured: float
    task_count: int


@dataclass(frozen=True)
class SearchResult:
    detectability: float
    difference: float
    threshold: float
    degrees_of_freedom: float
    cost_usd: float
    optimal: bool
    ceiling: float  # equals `detectability` when optimal
    gap: float
    states: int
    seconds: float  # the search alone, without the optimism checks
    eligible_count: int
    chance_detectability: ChanceDetectability | None  # None when skipped, or with the reason in `warnings`
    replicated_difference: ReplicatedDifference | None  # likewise
    tasks: tuple[ChosenTask, ...]  # by name
    warnings: tuple[Notice, ...]
