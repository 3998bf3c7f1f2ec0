"""A comparison as the API answers it: a verdict, and what it is about."""

from dataclasses import dataclass, field

from evalsvc.contract.conditions import doubts_in
from evalsvc.contract.explanation import GroupChange, MetricChange
from evalsvc.contract.notice import Notice
from evalsvc.contract.runs import InSetting
from evalsvc.contract.verdict import Verdict
from evalsvc.contract.wording import percent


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

    @property
    def notices(self) -> tuple[Notice, ...]:
        """The stored warnings, then those that follow from the figures as they stand today."""
        notices = list(self.warnings)
        if self.cost.is_contradicted:
            detail = (
                f"This verdict was stored as {self.cost.finding} by a sum that ignored uneven repetitions, but the "
                f"cost of one run changed by {percent(self.cost.run_change or 0, '+')}. Its decision may be wrong: "
                "compare the runs again."
            )
            notices.append(Notice("cost_contradicted", detail))
        return tuple(notices)

    @property
    def doubts(self) -> tuple[str, ...]:
        """A phrase for each kind of notice that could make the verdict wrong."""
        return doubts_in(self.notices)


@dataclass(frozen=True, kw_only=True)
class Comparison(StoredVerdict, InSetting):
    candidate: tuple[str, ...]  # the ids of its runs
    baseline: tuple[str, ...]
    against: str | None  # the id of the baseline that was used by default
    accept: tuple[str, ...]
    confirms: str | None = None  # the id of the comparison whose finding these fresh runs put to the test
