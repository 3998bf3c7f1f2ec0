"""An experiment: many candidates in one table. The table's rows are worded here, and a front end only draws them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from evalsvc.contract.answer import Stored
from evalsvc.contract.conditions import doubts_in
from evalsvc.contract.notice import Notice
from evalsvc.contract.verdict import CostFinding, Decision, ScoreFinding, in_full_score, interval_in_full_score
from evalsvc.contract.wording import bare_points, confidence, dollars, p_value, percent, points, probability

NONE = "–"


@dataclass(frozen=True)
class Contrast:
    """A candidate's score minus that of the highest-scoring candidate."""

    difference: float
    interval: tuple[float, float] | None
    p_value: float | None
    significant: bool
    full_score_factor: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Entrant:
    """The baseline or a candidate. The figures are None for a baseline that lacks the experiment's stage."""

    label: str  # unique within the experiment
    configuration: str | None
    runs: tuple[str, ...]
    score: float | None
    score_interval: tuple[float, float] | None
    cost_usd: float | None  # of one run
    on_frontier: bool | None  # no other beats it on both score and cost


@dataclass(frozen=True, kw_only=True)
class Candidate(Entrant):
    """The difference is from the baseline. Without one it is `to_best`'s, and there is no finding or decision."""

    to_best: Contrast | None
    difference: float | None = None
    interval: tuple[float, float] | None = None
    full_score_factor: float = 1.0  # the points of full score for one point of `difference`
    p_value: float | None = None
    holm_p_value: float | None = None
    cost_change: float | None = None  # of one run's cost; None if either side lacks a cost
    cost_ratio: float | None = None  # the geometric mean over tasks
    cost_interval: tuple[float, float] | None = None  # of the ratio
    cost_holm_p_value: float | None = None
    score_finding: ScoreFinding | None = None
    cost_finding: CostFinding | None = None
    decision: Decision | None = None  # by the adjusted p-values
    doubts: tuple[str, ...] = ()  # a phrase for each warning of its comparison that could make the decision wrong
    comparison: str | None = None  # the id of its verdict against the baseline, which is not adjusted


@dataclass(frozen=True, kw_only=True)
class Experiment(Stored):
    name: str
    plan: str
    harness: str
    stage: int | None
    alpha: float
    baseline: Entrant | None
    candidates: tuple[Candidate, ...]  # in the order given
    winner: str | None  # this and the next two are labels
    leaders: tuple[str, ...]
    cheapest_leader: str | None
    summary: str
    warnings: tuple[Notice, ...]
    void: bool
    judged_at: datetime

    @property
    def ranked(self) -> list[Candidate]:
        return sorted(self.candidates, key=lambda candidate: -(candidate.score or 0.0))


# These warnings explain the table, and cast no doubt on its winner.
EXPLANATIONS = frozenset({"several_candidates", "more_stages", "later_stage"})


def doubts_of(warnings: Iterable[Notice]) -> tuple[str, ...]:
    return doubts_in(notice for notice in warnings if notice.code not in EXPLANATIONS)


VOID = "One of its runs was voided, so these figures do not stand. Judge it again to leave that run out."


def summary(candidates: Sequence[Candidate], leaders: Sequence[Candidate], cheapest: Candidate | None) -> str:
    """`leaders` starts with the highest score. A single one is the winner."""
    best, *close = leaders
    if len(candidates) == 1:
        return f"{best.label} is the only candidate so far."
    if not close:
        gaps = [(each.to_best, each.label) for each in candidates if each.to_best]
        gap, second = max(gaps, key=lambda item: item[0].difference)
        evidence = f" ({p_value(gap.p_value)})" if gap.p_value is not None else ""
        lead = f"It is {points(in_full_score(-gap.difference, gap.full_score_factor))} ahead of {second}{evidence}."
        return f"{best.label} wins: it beats every other candidate on score. {lead}"
    if len(close) == 1:
        tie = f"{best.label} and {close[0].label} lead, and cannot be told apart on score."
    else:
        rivals = f"{', '.join(each.label for each in close[:-1])} and {close[-1].label}"
        tie = f"{best.label} scores highest, but {rivals} cannot be told apart from it."
    if not (cheapest and cheapest.cost_usd):
        return f"No winner: {tie} Not all of them have a cost, so none is named as the cheapest."
    return f"No winner: {tie} Of these, {cheapest.label} cost least, at {dollars(cheapest.cost_usd)} a run."


@dataclass(frozen=True)
class TableRow:
    entrant: Entrant
    cells: dict[str, str]  # by heading


def table(experiment: Experiment) -> list[TableRow]:
    """The candidates from the highest score down, then the baseline. A column that is empty throughout is left out."""
    entrants = [*experiment.ranked, *filter(None, [experiment.baseline])]
    rows = [_cells(experiment, entrant) for entrant in entrants]
    headings = [heading for heading in rows[0] if any(row.get(heading, NONE) not in ("", NONE) for row in rows)]
    return [
        TableRow(entrant, {heading: row.get(heading, "") for heading in headings})
        for entrant, row in zip(entrants, rows, strict=True)
    ]


FIGURES = frozenset(
    {"Score", "Cost", "Vs baseline", "Vs best", "Interval", "Holm p", "Cost change", "Typical task", "Its interval"}
)


def _cells(experiment: Experiment, entrant: Entrant) -> dict[str, str]:
    cells = {
        "Candidate": entrant.label,
        "Configuration": entrant.configuration or "",
        "Standing": standing(experiment, entrant),
        "Score": NONE if entrant.score is None else percent(entrant.score),
        "Cost": dollars(entrant.cost_usd) if entrant.cost_usd else NONE,
    }
    if not isinstance(entrant, Candidate):
        return cells
    changes = [percent(ratio - 1, "+") for ratio in entrant.cost_interval or ()]
    interval = interval_in_full_score(entrant.interval, entrant.full_score_factor)
    return cells | {
        "Vs baseline" if experiment.baseline else "Vs best": NONE
        if entrant.difference is None
        else bare_points(in_full_score(entrant.difference, entrant.full_score_factor)),
        "Interval": " to ".join(map(bare_points, interval)) if interval else NONE,
        "Holm p": NONE if entrant.holm_p_value is None else probability(entrant.holm_p_value),
        "Cost change": NONE if entrant.cost_change is None else percent(entrant.cost_change, "+"),
        "Typical task": NONE if entrant.cost_ratio is None else percent(entrant.cost_ratio - 1, "+"),
        "Its interval": " to ".join(changes) or NONE,
        "Decision": "void" if experiment.void and entrant.decision else entrant.decision or "",
        "Doubts": "; ".join(entrant.doubts),
    }


def standing(experiment: Experiment, entrant: Entrant) -> str:
    if not isinstance(entrant, Candidate):
        words = ["baseline"]
    elif experiment.void or len(experiment.candidates) == 1:
        words = []
    else:
        words = ["winner"] if entrant.label == experiment.winner else ["leader"] * (entrant.label in experiment.leaders)
    return ", ".join([*words, *["frontier"] * bool(entrant.on_frontier)])


def legend(experiment: Experiment) -> str:
    """How to read the table."""
    stage = f"Scores and costs are those of stage {experiment.stage}, which all candidates cover. "
    if experiment.baseline:
        against = "Differences are from the baseline, in points of full score."
        against += " Holm's p and the decision allow for all the candidates; the intervals do not."
    else:
        against = "Differences are from the highest score, in points of full score."
        against += f" The {confidence(experiment.alpha)} intervals and Holm's p allow for every pair of candidates."
    if any(candidate.cost_ratio for candidate in experiment.candidates):
        against += " Cost is tested on the change for a typical task."
    frontier = " The frontier holds those that no other beat on both score and cost, as measured."
    has_frontier = any(candidate.on_frontier for candidate in experiment.candidates)
    return f"{stage if experiment.stage else ''}{against}{frontier if has_frontier else ''}"
