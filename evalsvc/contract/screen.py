"""A screen: many changes, judged at once on pairs of attempts. With the one wording of its table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from evalsvc.contract.answer import Answer
from evalsvc.contract.findings import MISSING, Reading, Table, score_interval, shown
from evalsvc.contract.runs import InSetting, RunResult
from evalsvc.contract.sentences import paragraph
from evalsvc.contract.wording import bare_points, counted, dollars, percent, points, probability
from evalsvc.refusal import listing

FEWEST_CHANGES, MOST_CHANGES = 2, 16

Finding: TypeAlias = Literal["better", "worse", "likely_better", "likely_worse", "unresolved", "broken"]

READINGS = {
    "better": Reading("Better", True, "good"),
    "worse": Reading("Worse", True, "bad"),
    "broken": Reading("Broken", True, "bad"),
    "likely_better": Reading("Likely better", False, "open"),
    "likely_worse": Reading("Likely worse", False, "open"),
    "unresolved": Reading("Unresolved", False, "open"),
    "cheaper": Reading("Cheaper", True, "good"),
    "costlier": Reading("Costlier", True, "bad"),
}
LEGEND = (
    "An effect is an average over the other changes being on or off. Each interval is at 95% by itself. "
    "“Likely” is only a lean, which about one idle change in three shows."
)


@dataclass(frozen=True, kw_only=True)
class Estimate:
    difference: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    holm_p_value: float | None = None


@dataclass(frozen=True, kw_only=True)
class CostEffect(Estimate):
    """On a typical task's cost, as a share: −0.2 is a fifth less."""

    finding: Literal["cheaper", "costlier", "unresolved"]


@dataclass(frozen=True, kw_only=True)
class Effect(Estimate):
    """On the full score. It has no figures while the screen runs, or if the change is broken."""

    name: str
    finding: Finding | None = None
    cost: CostEffect | None = None


@dataclass(frozen=True, kw_only=True)
class Call:
    """What one combination still needs at this step."""

    changes: tuple[str, ...]  # those that are on
    attempts: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class ScreenResult(RunResult):
    pair: int
    changes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ScreenPreview(Answer):
    pairs: int
    call_count: int
    remaining: dict[str, int]  # the attempts of each task
    combinations: tuple[tuple[str, ...], ...]
    estimated_cost_usd: float | None
    least_detectable_effect: float  # of one change, four times in five at 5%
    noise_is_known: bool  # or else each attempt is taken for a coin toss

    @property
    def summary(self) -> str:
        price = f", for about {dollars(self.estimated_cost_usd)}" if self.estimated_cost_usd else ""
        noise = "" if self.noise_is_known else ", if every attempt is a coin toss"
        return (
            f"{counted(2 * self.pairs, 'attempt')} in {counted(self.call_count, 'call')}{price}. It sees an effect of "
            f"{points(round(self.least_detectable_effect, 3))} four times in five{noise}. A bundle's verdict is extra."
        )


@dataclass(frozen=True, kw_only=True)
class Screen(InSetting):
    """A screen in a list comes without `calls`, `remaining` and `results`."""

    name: str
    status: Literal["running", "done"]
    step: int  # It rises after the early look, and with each new deal.
    changes: tuple[Effect, ...]
    bundle: tuple[str, ...]
    comparison: str | None  # the id of the bundle's verdict
    decision: str | None  # that verdict's
    pairs: int  # those on which the effects rest, or will
    cost_usd: float | None
    summary: str
    calls: tuple[Call, ...] = ()
    remaining: dict[str, int] | None = None  # the attempts of each task, over all steps
    results: tuple[ScreenResult, ...] = ()
    patch: str | None = None  # Only `Client.screen` sets it: the file that holds the bundle.


def summary_of(changes: Sequence[Effect], bundle: Sequence[str], is_done: bool) -> str:
    found = [(word, [each.name for each in changes if each.finding == word]) for word in ("better", "worse", "broken")]
    found += [
        (word, [each.name for each in changes if each.cost and each.cost.finding == word])
        for word in ("cheaper", "costlier")
    ]
    told = paragraph(*(f"{word.capitalize()}: {listing(names, MOST_CHANGES)}." for word, names in found if names))
    if not is_done:
        return paragraph("It is not finished.", told)
    outcome = f"The bundle is {listing(bundle, MOST_CHANGES)}." if bundle else "The bundle is empty."
    return paragraph(told or "No change is shown to differ.", outcome)


def table_of(changes: Sequence[Effect]) -> Table:
    headings = ["Change", ">Points", ">Interval", ">Holm p", "Score", ">Cost change", ">Its interval", "Cost"]
    rows: list[list[str | Reading]] = [
        [
            each.name,
            shown(each.difference, bare_points),
            score_interval(each.interval) if each.interval else MISSING,
            shown(each.holm_p_value, probability),
            READINGS[each.finding] if each.finding else MISSING,
            *_cost_cells(each.cost),
        ]
        for each in changes
    ]
    shown_columns = len(headings) if any(each.cost for each in changes) else -3
    return Table(headings[:shown_columns], [row[:shown_columns] for row in rows])


def _cost_cells(cost: CostEffect | None) -> list[str | Reading]:
    if not cost or cost.difference is None:
        return [MISSING] * 3
    interval = " to ".join(percent(end, "+") for end in cost.interval or ()) or MISSING
    return [percent(cost.difference, "+"), interval, READINGS[cost.finding]]
