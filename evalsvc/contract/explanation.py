"""What explains a verdict and never decides it: metrics, groups, and the tasks that moved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from evalsvc.contract import wording
from evalsvc.contract.answer import Answer
from evalsvc.contract.findings import MISSING, UNBOUNDED, Reading, Table, TaskRow, price, score_interval, shown
from evalsvc.contract.verdict import TaskVerdict, in_full_score, interval_in_full_score

Direction: TypeAlias = Literal["fell", "rose"]
GroupSource: TypeAlias = Literal["plan", "language", "repository"]

MOST_FALLS = 5
LEAST_CHANGE = 1e-9
RESCALED = (
    "the plan rescales each task by its published runs, and a change counts for more where those lie close together"
)
METRIC_LABELS = {
    "input_tokens": "Input tokens",
    "cached_tokens": "Cached tokens",
    "cache_write_tokens": "Cache writes",
    "output_tokens": "Output tokens",
    "reasoning_tokens": "Reasoning tokens",
    "duration_s": "Seconds",
    "steps": "Steps",
}


@dataclass(frozen=True)
class MetricChange:
    """It covers the tasks on which every counted attempt has the metric.

    The test is of the tasks' ratios, as for cost. With a value of 0 or less, it is of their differences.
    """

    name: str
    tasks: int
    baseline: float  # This is the mean of an attempt.
    candidate: float
    change: float | None
    p_value: float
    ratio: float | None = None  # This is the geometric mean over tasks.
    interval: tuple[float, float] | None = None  # It belongs to the ratio.
    difference: float | None = None  # This is the mean over tasks, given where there is no ratio.
    difference_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class GroupChange:
    """The score on one group's tasks. A group with too few attempts for any test has no p."""

    name: str
    source: GroupSource
    tasks: int
    baseline: float
    candidate: float
    difference: float
    interval: tuple[float, float] | None = None  # The intervals of all groups hold together.
    p_value: float | None = None
    holm_p_value: float | None = None
    differs: bool = False
    exploratory: bool = True


@dataclass(frozen=True)
class Attempt:
    """It has no score if it ended in an error that is not counted."""

    run: str
    score: float | None
    error: str | None
    cost_usd: float | None
    metrics: dict[str, float]
    url: str | None

    @property
    def outcome(self) -> str:
        return "Not counted" if self.score is None else wording.percent(self.score)

    @property
    def metrics_in_brief(self) -> str:
        return ", ".join(f"{metric_label(name)} {number(value)}" for name, value in self.metrics.items())


@dataclass(frozen=True)
class TaskAttempts(TaskVerdict, Answer):
    baseline_attempts: tuple[Attempt, ...]
    candidate_attempts: tuple[Attempt, ...]

    @property
    def attempts(self) -> list[tuple[str, Attempt]]:
        """Pairs each attempt with the name of its arm."""
        arms = (("Baseline", self.baseline_attempts), ("Candidate", self.candidate_attempts))
        return [(arm, attempt) for arm, attempts in arms for attempt in attempts]

    @property
    def table(self) -> Table:
        return Table(
            ["Arm", ">Score", ">Cost", "Error", "Metrics"],
            [
                [
                    arm,
                    each.outcome,
                    shown(each.cost_usd, price),
                    each.error or MISSING,
                    each.metrics_in_brief or MISSING,
                ]
                for arm, each in self.attempts
            ],
        )


@dataclass(frozen=True)
class Explanation:
    """The tables and sentences that every front end draws."""

    tasks: Sequence[TaskVerdict]
    metrics: Sequence[MetricChange] = ()
    groups: Sequence[GroupChange] = ()
    fall_links: Mapping[str, str] = field(default_factory=dict)
    alpha: float = 0.05
    void: bool = False
    full_score_factor: float = 1.0

    metrics_note = "Metrics are means of an attempt. They inform, and never decide."
    groups_note = (
        "Groups are exploratory: they suggest where to look, and never decide. "
        "Their p-values are Holm-adjusted, and their intervals hold together."
    )

    @property
    def metric_table(self) -> Table | None:
        level = wording.confidence(self.alpha)
        headings = ["Metric", ">Baseline", ">Candidate", ">Change", ">Typical task", f">Its {level} interval", ">p"]
        return Table(headings, [self._metric_cells(metric) for metric in self.metrics]) if self.metrics else None

    @property
    def group_table(self) -> Table | None:
        level = wording.confidence(self.alpha)
        headings = ["Group", ">Tasks", ">Baseline", ">Candidate", ">Change", f">{level} interval", ">Holm p", "Hint"]
        return Table(headings, [self._group_cells(group) for group in self.groups]) if self.groups else None

    @property
    def falls(self) -> list[tuple[TaskRow, str | None]]:
        """Lists the largest falls, each with the link of its worst attempt if that has one."""
        largest = moved(self.tasks, "fell")[:MOST_FALLS]
        return [(TaskRow.of(task, self.full_score_factor), self.fall_links.get(task.task)) for task in largest]

    @property
    def rescaling(self) -> str:
        """Says why points do not follow the raw scores, where a smaller move outweighs a larger one the other way."""
        fell, rose = moved(self.tasks, "fell"), moved(self.tasks, "rose")
        if not (pair := _most_surprising(fell, rose) or _most_surprising(rose, fell)):
            return ""
        small, large = pair
        steeper = abs(_scaled_change(small) / raw_change(small)) - abs(_scaled_change(large) / raw_change(large))
        reasons = []
        if steeper > LEAST_CHANGE:
            reasons.append(RESCALED)
        if small.weight > large.weight:
            reasons.append(f"its weight is {wording.percent(small.weight)} against {wording.percent(large.weight)}")
        return f"The {self._move(small)} outweighs the {self._move(large)}: {'; and '.join(reasons)}."

    @property
    def scale_note(self) -> str:
        """On a rescaled plan, the general reason stands in for an example."""
        is_rescaled = any(
            abs(_scaled_change(task) - raw_change(task)) > LEAST_CHANGE for task in self.tasks if not task.left_out
        )
        general = f"Points need not follow the raw scores: {RESCALED}, so a small fall can outweigh a large rise."
        return self.rescaling or (general if is_rescaled else "")

    def _move(self, task: TaskVerdict) -> str:
        row, way = TaskRow.of(task, self.full_score_factor), "rise" if raw_change(task) > 0 else "fall"
        size = wording.points(in_full_score(task.contribution, self.full_score_factor), "+")
        return f"{way} of {task.task} from {row.score_before} to {row.score_after} ({size})"

    def _metric_cells(self, metric: MetricChange) -> list[str | Reading]:
        part = f" on {metric.tasks:,} of {len(self.tasks):,} tasks" if metric.tasks < len(self.tasks) else ""
        if metric.ratio is None:
            typical = number(metric.difference or 0.0, "+")
            ends = [number(end, "+") for end in metric.difference_interval or ()]
        else:
            typical, *ends = (wording.percent(ratio - 1, "+") for ratio in (metric.ratio, *(metric.interval or ())))
        return [
            metric_label(metric.name) + part,
            number(metric.baseline),
            number(metric.candidate),
            MISSING if metric.change is None else wording.percent(metric.change, "+"),
            typical,
            " to ".join(ends) or UNBOUNDED,
            wording.probability(metric.p_value),
        ]

    def _group_cells(self, group: GroupChange) -> list[str | Reading]:
        if self.void:
            reading = Reading("Void", False, "open")
        elif group.differs:
            reading = Reading("Rose" if group.difference > 0 else "Fell", False, "warn")
        else:
            reading = Reading("Too small to test" if group.p_value is None else "None", False, "open")
        return [
            group.name if group.source == "plan" else f"{group.name} ({group.source})",
            f"{group.tasks:,}",
            wording.percent(group.baseline),
            wording.percent(group.candidate),
            wording.points(in_full_score(group.difference, self.full_score_factor), "+"),
            score_interval(interval_in_full_score(group.interval, self.full_score_factor)),
            shown(group.holm_p_value, wording.probability),
            reading,
        ]


def raw_change(task: TaskVerdict) -> float:
    return 0.0 if task.left_out else (task.candidate.raw_score or 0.0) - (task.baseline.raw_score or 0.0)


def moved(tasks: Sequence[TaskVerdict], direction: Direction) -> list[TaskVerdict]:
    """Selects by the raw score, and puts first those that moved the plan's score most."""
    sign = 1 if direction == "rose" else -1
    found = [task for task in tasks if sign * raw_change(task) > LEAST_CHANGE]
    return sorted(found, key=lambda task: (-sign * task.contribution, -sign * raw_change(task), task.task))


def metric_label(name: str) -> str:
    return METRIC_LABELS.get(name, name)


def number(value: float, sign: str = "") -> str:
    """Gives four digits, which is enough for a change to follow from two figures."""
    return format(value, f"{sign},.0f" if 1000 <= abs(value) < 1e15 else f"{sign}.4g").replace("-", "−")


def _scaled_change(task: TaskVerdict) -> float:
    return (task.candidate.score or 0.0) - (task.baseline.score or 0.0)


def _most_surprising(
    smaller: Sequence[TaskVerdict], larger: Sequence[TaskVerdict]
) -> tuple[TaskVerdict, TaskVerdict] | None:
    """Finds, among the largest contributions, one that outweighs a move of at least twice its raw size."""
    pairs = [
        (small, large)
        for small in smaller[:MOST_FALLS]
        for large in larger
        if abs(small.contribution) > abs(large.contribution) + LEAST_CHANGE
        and abs(raw_change(large)) >= 2 * abs(raw_change(small))
    ]
    return max(pairs, key=lambda pair: abs(raw_change(pair[1])) - abs(raw_change(pair[0])), default=None)
