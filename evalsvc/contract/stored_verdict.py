"""A verdict as the service keeps it."""

from dataclasses import dataclass, field

from evalsvc.contract.conditions import doubts_in
from evalsvc.contract.control import EarlierVersion
from evalsvc.contract.explanation import GroupChange, MetricChange
from evalsvc.contract.verdict import Verdict


@dataclass(frozen=True)
class ArmErrors:
    """Attempts that ended in an error. Those that are `not_counted` cost money and left no score."""

    count: int
    not_counted: int
    cost_usd: float | None
    types: dict[str, int]


@dataclass(frozen=True)
class ErrorsByArm:
    baseline: ArmErrors
    candidate: ArmErrors


@dataclass(frozen=True, kw_only=True)
class StoredVerdict(Verdict):
    """A verdict with what the service knows beyond the method: its arms, and what has happened since."""

    void: bool
    p_value: float | None  # of the deciding test
    errors: ErrorsByArm
    candidate_name: str = ""  # the labels of its runs
    baseline_name: str = ""
    holm_p_value: float | None = None  # allowing for every candidate tried against this baseline so far
    metrics: tuple[MetricChange, ...] = ()
    groups: tuple[GroupChange, ...] = ()
    fall_links: dict[str, str] = field(default_factory=dict)  # Each large fall has the link of its worst attempt.
    earlier_versions: tuple[EarlierVersion, ...] = ()  # oldest first

    @property
    def doubts(self) -> tuple[str, ...]:
        """A phrase for each kind of notice that could make the verdict wrong."""
        return doubts_in(self.warnings)
