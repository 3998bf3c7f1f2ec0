"""The figures of a verdict or a drift, as rows and labels. No front end shows an open question as an answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

from evalsvc.contract import wording
from evalsvc.contract.verdict import ALPHA, CostVerdict, Evidence, ScoreVerdict, TaskVerdict, TestName, in_full_score

Tone: TypeAlias = Literal["good", "bad", "warn", "open"]

MISSING = "–"
UNBOUNDED = "Unbounded"
PRICE_DIGITS = 3  # enough for a change to follow from two sums of a few cents


@dataclass(frozen=True)
class Reading:
    words: str
    established: bool  # the difference itself; "no worse" alone bounds a loss and establishes none
    tone: Tone


@dataclass(frozen=True)
class Table:
    """A heading that starts with ">" is that of a column of numbers."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str | Reading]]


@dataclass(frozen=True)
class Row:
    """The change follows from the two figures, and the interval and p belong to that change."""

    label: str
    baseline: str = ""
    candidate: str = ""
    change: str = ""
    interval: str = ""
    level: str = ""
    p: str = ""
    needed_p: str = ""  # only where it is not the usual 0.05
    reading: Reading | None = None


@dataclass(frozen=True)
class TestRow:
    name: TestName
    decides: bool
    basis: str  # or why the test could not be made
    p: str = ""
    interval: str = ""
    lower_bound: str = ""


@dataclass(frozen=True)
class TaskRow:
    task: TaskVerdict
    score_before: str
    score_after: str
    weight: str
    points: str
    cost_before: str
    cost_after: str

    @classmethod
    def of(cls, task: TaskVerdict, full_score_factor: float) -> "TaskRow":
        before, after = task.baseline, task.candidate
        return cls(
            task=task,
            score_before=shown(before.raw_score, wording.percent),
            score_after=shown(after.raw_score, wording.percent),
            weight=wording.percent(task.weight),
            points="left out"
            if task.left_out
            else wording.bare_points(in_full_score(task.contribution, full_score_factor)),
            cost_before=shown(before.cost_usd, price),
            cost_after=shown(after.cost_usd, price),
        )


@dataclass(frozen=True)
class Findings:
    score: ScoreVerdict
    cost: CostVerdict
    left_out: int = 0  # the tasks that neither covers, for a missing result
    void: bool = False

    @property
    def score_reading(self) -> Reading:
        if self.void:
            return Reading("Void", False, "open")
        match self.score.finding:
            case "better":
                return Reading("Better", True, "good")
            case "worse":
                return Reading("Worse", True, "bad")
            case "no_worse" if self.score.is_significant:
                return Reading("Lower, within the margin", True, "warn")
            case "no_worse":
                return Reading("No worse", False, "open")
        return Reading("Loss suspected" if self.score.suspected_loss else "Unresolved", False, "open")

    @property
    def cost_reading(self) -> Reading:
        if self.void:
            return Reading("Void", False, "open")
        tones: dict[str, Tone] = {"cheaper": "good", "costlier": "bad"}
        return Reading(self.cost.finding.capitalize(), self.cost.finding in tones, tones.get(self.cost.finding, "open"))

    @property
    def score_part(self) -> str:
        """Which tasks the score covers, unless it is all of them."""
        return self._part(self.cost.tasks_priced + self.cost.tasks_unpriced)

    @property
    def cost_part(self) -> str:
        return self._part(self.cost.tasks_priced)

    @property
    def score_row(self) -> Row:
        score, evidence = self.score, self.score.evidence
        return Row(
            label=f"Score {self.score_part}".strip(),
            baseline=wording.percent(score.baseline),
            candidate=wording.percent(score.candidate),
            change=wording.points(score.full_score_difference, "+"),
            interval=score_interval(score.full_score_interval),
            level=wording.confidence(score.alpha),
            p=wording.probability(evidence.p_value) if evidence else MISSING,
            needed_p=_needed(score.alpha),
            reading=self.score_reading,
        )

    @property
    def is_rescaled(self) -> bool:
        """Whether the change, which is in points of full score, differs from that between the two scores."""
        return self.score.full_score_factor != 1

    @property
    def score_rows(self) -> list[Row]:
        row = self.score_row
        if not self.is_rescaled:
            return [row]
        return [
            Row(row.label, row.baseline, row.candidate),
            replace(row, label="Full score", baseline="", candidate=""),
        ]

    @property
    def cost_row(self) -> Row:
        cost = self.cost
        return Row(
            label=f"Cost {self.cost_part}".strip(),
            baseline=shown(cost.baseline_usd, price),
            candidate=shown(cost.candidate_usd, price),
            change=shown(cost.run_change, _signed_percent),
            reading=self.cost_reading,
        )

    @property
    def typical_cost_row(self) -> Row | None:
        """The test of cost is about the tasks' ratios, which one dear task can set far from the total's."""
        cost, alpha = self.cost, self.cost.alpha or self.score.alpha
        if cost.ratio is None:
            return None
        return Row(
            label="Typical task's cost",
            change=_signed_percent(cost.ratio - 1),
            interval=" to ".join(_signed_percent(end - 1) for end in cost.interval or ()) or UNBOUNDED,
            level=wording.confidence(alpha),
            p=shown(cost.p_value, wording.probability),
            needed_p=_needed(alpha),
        )

    @property
    def score_in_brief(self) -> str:
        return f"{self.score_row.change} {self.score_part}".strip()

    @property
    def cost_in_brief(self) -> str:
        """Nothing while the cost is unknown, since the change in a part would pass for the whole."""
        return "" if self.cost.finding == "unknown" else f"{self.cost_row.change} {self.cost_part}".strip()

    @property
    def score_details(self) -> dict[str, str]:
        score = self.score
        bound = shown(score.lower_bound, wording.bare_points)
        details = {f"Lower bound; the margin is {wording.bare_points(-score.margin)}": bound}
        predicted = (score.baseline_predicted_full_score, score.candidate_predicted_full_score)
        if None not in predicted:
            details["Predicted full score"] = " → ".join(shown(each, wording.percent) for each in predicted)
        return details

    @property
    def cost_details(self) -> dict[str, str]:
        cost = self.cost
        details = {"Tasks that were cheaper": f"{cost.tasks_cheaper:,} of {cost.tasks_priced:,}"}
        if cost.tasks_unpriced:
            details["Tasks left out for a missing cost"] = f"{cost.tasks_unpriced:,}"
        if cost.filled_p_value is not None:
            details["p, with the missing costs set against the finding"] = wording.probability(cost.filled_p_value)
        return details

    @property
    def tests(self) -> list[TestRow]:
        return [self._test_row(name, self.score.tests.get(name)) for name in get_args(TestName)]

    def table(self, headings: Sequence[str] = ("", ">Baseline", ">Candidate"), with_readings: bool = True) -> Table:
        """The level stands in the heading, or beside each interval where score and cost have levels of their own."""
        rows = [row for row in (*self.score_rows, self.cost_row, self.typical_cost_row) if row]
        levels = {row.level for row in rows if row.level}
        heading = f">{min(levels)} interval" if len(levels) == 1 else ">Interval"

        def cells(row: Row) -> list[str | Reading]:
            interval = f"{row.interval} ({row.level})" if row.level and len(levels) > 1 else row.interval
            figures = [row.label, row.baseline, row.candidate, row.change, interval, row.p]
            return [*figures, row.reading or ""] if with_readings else [*figures]

        return Table([*headings, ">Change", heading, ">p", *["Finding"] * with_readings], [cells(row) for row in rows])

    def _part(self, covered: int) -> str:
        tasks = self.cost.tasks_priced + self.cost.tasks_unpriced + self.left_out
        return f"on {covered:,} of {tasks:,} tasks" if 0 < covered < tasks else ""

    def _test_row(self, name: TestName, evidence: Evidence | None) -> TestRow:
        decides = name == self.score.test
        if evidence is None:
            return TestRow(name, decides, self.score.unavailable.get(name, ""))
        if evidence.deals:
            basis = wording.counted(evidence.deals, "permutation")
        else:
            basis = f"A standard error of {shown(evidence.standard_error, wording.points)}"
        if evidence.degrees_of_freedom:
            basis += f", {evidence.degrees_of_freedom:.1f} degrees of freedom"
        p, bound = wording.probability(evidence.p_value), shown(evidence.lower_bound, wording.bare_points)
        return TestRow(name, decides, basis, p, score_interval(evidence.interval), bound)


def task_table(tasks: Sequence[TaskVerdict], full_score_factor: float) -> Table:
    """Those that moved the score most come first."""
    rows = (TaskRow.of(task, full_score_factor) for task in sorted(tasks, key=lambda task: -abs(task.contribution)))
    return Table(
        ["Task", ">Score before", ">Score after", ">Points added", ">Cost before", ">Cost after"],
        [
            [row.task.task, row.score_before, row.score_after, row.points, row.cost_before, row.cost_after]
            for row in rows
        ],
    )


def shown(value: float | None, form: Callable[[float], str]) -> str:
    return MISSING if value is None else form(value)


def price(amount: float) -> str:
    return wording.dollars(amount, PRICE_DIGITS)


def score_interval(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(wording.bare_points, ends or ())) or UNBOUNDED


def _signed_percent(share: float) -> str:
    return wording.percent(share, "+")


def _needed(alpha: float) -> str:
    return "" if alpha == ALPHA else wording.probability(alpha)
