"""A verdict and its parts. The method makes them, the service stores them as JSON, and msgspec parses that back.

A field that is added needs a default, since stored verdicts never gain it.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from evalsvc.contract.control import Control
from evalsvc.contract.notice import Notice

Decision: TypeAlias = Literal["adopt", "tradeoff", "reject", "inconclusive", "continue"]
ScoreFinding: TypeAlias = Literal["better", "no_worse", "worse", "unresolved"]
CostFinding: TypeAlias = Literal["cheaper", "costlier", "unresolved", "unknown"]
BlindSpot: TypeAlias = Literal["saturated_baseline", "few_tasks_vary", "off_target"]
TestName: TypeAlias = Literal["exact", "transferred", "observed", "moderated"]
VarianceSource: TypeAlias = Literal["repeated_runs", "published", "snapshot", "arms", "curves"]
Action: TypeAlias = Literal[
    "next_round",
    "fill_runs",
    "supply_costs",
    "another_run",
    "more_runs",
    "other_plan",
    "next_stage",
    "more_tasks",
    "new_level",
    "confirm",
    "mend_errors",
    "control",
]

GATE_WORDS = (*get_args(Decision), *get_args(ScoreFinding), "suspected_loss")
USUAL_GATE = ("reject", "worse", "suspected_loss")

ALPHA = 0.05
FEWEST_VARYING_TASKS = 5


def in_full_score(difference: float, factor: float) -> float:
    """No full score moves by more than 100 points."""
    return difference if factor == 1 else max(-1.0, min(1.0, difference * factor))


def interval_in_full_score(ends: tuple[float, float] | None, factor: float) -> tuple[float, float] | None:
    return ends and (in_full_score(ends[0], factor), in_full_score(ends[1], factor))


@dataclass(frozen=True)
class Evidence:
    """One test's answer. Too few permutations leave the exact test without an interval or a bound."""

    p_value: float
    interval: tuple[float, float] | None
    lower_bound: float | None
    deals: int | None = None  # the number of permutations
    standard_error: float | None = None
    degrees_of_freedom: float | None = None


@dataclass(frozen=True)
class Fills:
    """The finding with the tasks that have empty slots left out, and with those slots filled each way."""

    left_out: ScoreFinding
    against_candidate: ScoreFinding
    for_candidate: ScoreFinding

    @property
    def agree(self) -> bool:
        return self.left_out == self.against_candidate == self.for_candidate


@dataclass(frozen=True)
class ScoreVerdict:
    finding: ScoreFinding
    suspected_loss: bool
    baseline: float
    candidate: float
    difference: float
    test: TestName
    tests: dict[TestName, Evidence | None]
    unavailable: dict[TestName, str]  # why a test is None
    alpha: float
    margin: float
    varying_tasks: int
    blind_spot: BlindSpot | None
    fills: Fills | None
    baseline_predicted_full_score: float | None
    candidate_predicted_full_score: float | None
    sensitivity: float | None = None  # how far the score moves for one point of full score; None without curves
    breakage_sensitivity: float | None = None  # the same for a point that is lost to attempts that simply fail
    full_score_factor: float = 1.0  # the points of full score that people are shown for one point of this score
    full_score_lower_bound: float | None = None  # the deciding test's, allowing for the smaller sensitivity
    full_score_margin: float | None = None  # where the plan decides on its own scale, what its margin comes to
    withheld_by: str | None = None  # the code of the condition that took away a finding or an `adopt`

    @property
    def evidence(self) -> Evidence | None:
        """That of the deciding test."""
        return self.tests[self.test]

    @property
    def lower_bound(self) -> float | None:
        """The one that was held against the margin."""
        if self.full_score_lower_bound is not None:
            return self.full_score_lower_bound
        return self.evidence.lower_bound if self.evidence else None

    @property
    def full_score_difference(self) -> float:
        return in_full_score(self.difference, self.full_score_factor)

    @property
    def full_score_interval(self) -> tuple[float, float] | None:
        return interval_in_full_score(self.evidence.interval if self.evidence else None, self.full_score_factor)

    @property
    def hangs_on_empty_slots(self) -> bool:
        return self.fills is not None and not self.fills.agree

    @property
    def is_significant(self) -> bool:
        """Whether a difference is established, in either direction."""
        is_withdrawn = self.hangs_on_empty_slots or (self.difference > 0 and self.finding != "better")
        is_withdrawn |= self.withheld_by in ("control_pending", "control_open") and self.finding == "unresolved"
        return self.evidence is not None and self.evidence.p_value <= self.alpha and not is_withdrawn


@dataclass(frozen=True)
class CostVerdict:
    """The figures cover the tasks priced throughout, and are None when there is none."""

    finding: CostFinding
    tasks_priced: int
    tasks_unpriced: int
    unpriced_results: int
    baseline_usd: float | None = None  # for one run
    candidate_usd: float | None = None
    change: float | None = None  # of one run's cost
    ratio: float | None = None  # the geometric mean over tasks
    interval: tuple[float, float] | None = None  # of the ratio
    p_value: float | None = None
    deals: int | None = None  # the number of permutations
    tasks_cheaper: int = 0
    tasks_costlier: int = 0
    alpha: float | None = None  # None stands for the score's
    filled_p_value: float | None = None  # with each missing cost filled against the finding
    change_with_errors: float | None = None  # where a saving does not hold once the errors are paid for
    priced_differently: bool = False  # which took away a saving
    withheld_by: str | None = None  # the code of the condition that took away its finding

    @property
    def run_change(self) -> float | None:
        """What the two sums imply. Release 0.1.0 stored a `change` that ignored uneven repetitions."""
        return self.candidate_usd / self.baseline_usd - 1 if self.baseline_usd and self.candidate_usd else None


@dataclass(frozen=True)
class BrokenInArm:
    tests: int
    tests_per_run: float
    results_reporting: int
    results_breaking: int


@dataclass(frozen=True)
class Broken:
    """An arm is None when none of its results reports broken tests. The test covers the tasks that both report."""

    baseline: BrokenInArm | None
    candidate: BrokenInArm | None
    candidate_has_more: bool
    p_value: float | None
    worse: bool


@dataclass(frozen=True)
class Look:
    """One of the tests that a plan with rounds or stages allows for."""

    number: int
    of: int
    futile: bool


@dataclass(frozen=True)
class NextStep:
    """The runs, or a stage's attempts, are those to add.

    With `more_runs` they give 80% power against `effect` points of full score, by `variance_source`.
    With `more_tasks`, one run per arm of another plan does. With `confirm` or `control` they are fresh runs,
    up to `stage`.
    """

    action: Action
    baseline_runs: int = 0
    candidate_runs: int = 0
    cost_usd: float | None = None
    effect: float | None = None
    variance_source: VarianceSource | None = None
    full_suite_usd: float | None = None
    stage: int | None = None
    baseline_attempts: int = 0
    candidate_attempts: int = 0
    baseline_cost_usd: float | None = None
    candidate_cost_usd: float | None = None
    level: float | None = None  # this and the next two describe the `targeted` plan to freeze
    budget_share: float | None = None
    tasks: int | None = None


@dataclass(frozen=True)
class TaskInArm:
    """Means over the counted results; the cost is None unless all of them are priced."""

    results: int
    empty_slots: int
    raw_score: float | None
    score: float | None
    cost_usd: float | None


@dataclass(frozen=True)
class TaskVerdict:
    """The contributions add up to the score's difference. A task that is left out has no weight."""

    task: str
    weight: float
    baseline: TaskInArm
    candidate: TaskInArm
    contribution: float
    left_out: bool


@dataclass(frozen=True)
class Scope:
    """What a verdict holds for."""

    tasks: int
    left_out: int = 0  # of those, for a missing result
    not_covered: str = ""
    covers_full_suite: bool = False


@dataclass(frozen=True)
class StageEstimate:
    """The score's difference as it stood at one stage."""

    stage: int
    attempts: int  # of one run, those of earlier stages included
    difference: float
    interval: tuple[float, float] | None
    p_value: float | None
    alpha: float
    candidate_usd: float | None  # what the candidate's counted attempts had cost by then


@dataclass(frozen=True)
class Progress:
    """How far a plan in stages has come, and at what price for the candidate."""

    stages: tuple[StageEstimate, ...]  # up to the one that was judged
    spent_usd: float | None  # on all its attempts, errors included
    unpriced_attempts: int  # which `spent_usd` lacks
    remaining_usd: float | None  # the estimate for the attempts not yet made; a decision saves it


@dataclass(frozen=True, kw_only=True)
class Verdict:
    decision: Decision
    headline: str  # the start of the summary: what may be believed
    summary: str
    warnings: tuple[Notice, ...]
    tasks: tuple[TaskVerdict, ...] = ()  # in the plan's order; a list of comparisons leaves them out
    score: ScoreVerdict
    cost: CostVerdict
    broken: Broken | None
    look: Look | None
    next_step: NextStep | None
    scope: Scope | None = None
    baseline_age_days: float | None = None
    stage: int | None = None  # on a plan in stages
    progress: Progress | None = None
    control: Control | None = None


@dataclass(frozen=True)
class Drift:
    """A remeasured baseline against the one before it."""

    previous: str  # the id of the baseline before
    significant: bool
    score_drifted: bool
    cost_drifted: bool
    summary: str
    score: ScoreVerdict
    cost: CostVerdict
    tasks: tuple[TaskVerdict, ...] = ()  # a list of baselines leaves them out
    warnings: tuple[Notice, ...] = ()
