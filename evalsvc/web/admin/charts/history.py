"""A plan's score and cost over time, in stretches that no line leaves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.utils.safestring import SafeString

from evalsvc.web.admin.charts.plot import Axis, Plot, as_dollars, as_percent
from evalsvc.web.admin.display import day, dollars, percent
from planner.models import Plan
from runs.models import Baseline, Run

GAP, LEAST_WIDTH = 0.03, 0.09
CROWD = 60  # more runs than this are drawn small


@dataclass
class Stretch:
    """What can be compared: one task set and rules, one harness, one configuration."""

    plan: Plan
    harness: str
    configuration: str
    marks: list[Run | Baseline]  # oldest first
    label: str = ""

    @cached_property
    def published_score(self) -> float | None:
        known = [mark.published_score for mark in self.marks if isinstance(mark, Baseline)]
        own = self.plan.published_score if self.configuration == self.plan.configuration else None
        return known[-1] if known else own


def whole_cost(mark: Run | Baseline) -> float | None:
    """A part of a run's cost would pass for a saving."""
    return None if isinstance(mark, Run) and mark.unpriced_count else mark.cost_usd


def score_history(stretches: Sequence[Stretch]) -> SafeString:
    published = [stretch.published_score for stretch in stretches]
    scores = [*published, *(mark.score for stretch in stretches for mark in stretch.marks)]
    plot = Plot(Axis(), Axis.around([score for score in scores if score is not None], as_percent, "Score"))
    _draw(plot, stretches, lambda mark: mark.score, percent)
    for score, (left, right) in zip(published, _spans(stretches), strict=True):
        if score is not None:
            plot.segment((left, score), (right, score), "amber dashed")
            plot.key("Published score, from another harness", "amber dashed", line=True)
    return plot.chart("The score of runs and baselines in order of time. The table gives the numbers.", "headed")


def cost_history(stretches: Sequence[Stretch]) -> SafeString | None:
    if not (costs := [cost for stretch in stretches for mark in stretch.marks if (cost := whole_cost(mark))]):
        return None
    plot = Plot(Axis(), Axis.around([0, *costs], as_dollars, "Cost of one run"))
    _draw(plot, stretches, whole_cost, dollars)
    return plot.chart("The cost of runs and baselines in order of time. The table gives the numbers.", "headed short")


def _spans(stretches: Sequence[Stretch]) -> list[tuple[float, float]]:
    spare = 1 - GAP * (len(stretches) - 1) - LEAST_WIDTH * len(stretches)
    total, left, spans = sum(len(stretch.marks) for stretch in stretches), 0.0, []
    for stretch in stretches:
        right = left + LEAST_WIDTH + spare * len(stretch.marks) / total
        spans.append((left, right))
        left = right + GAP
    return spans


def _draw(
    plot: Plot,
    stretches: Sequence[Stretch],
    value_of: Callable[[Run | Baseline], float | None],
    form: Callable[[float], str],
) -> None:
    shape = "speck" if sum(len(stretch.marks) for stretch in stretches) > CROWD else "circle"
    for stretch, (left, right) in zip(stretches, _spans(stretches), strict=True):
        plot.block(left, right, "stretch")
        plot.text((left, plot.y.high), stretch.label, "start", dy=-7)
        first, last = (f"{mark.created_at.day} {mark.created_at:%b}" for mark in (stretch.marks[0], stretch.marks[-1]))
        if right - left > 0.15:
            plot.text((left, plot.y.low), first, "start", dy=18)
        if right - left > 0.35 and last != first:
            plot.text((right, plot.y.low), last, "end", dy=18)
        step = (right - left) / len(stretch.marks)
        placed = [(left + step * (at + 0.5), mark) for at, mark in enumerate(stretch.marks)]
        baselines = [(x, mark) for x, mark in placed if isinstance(mark, Baseline)]
        for (x, baseline), until in zip(baselines, [*(x for x, _ in baselines[1:]), right], strict=False):
            if (level := value_of(baseline)) is not None:
                plot.segment((x, level), (until, level), "accent")
        for x, mark in placed:
            if (value := value_of(mark)) is None:
                continue
            tip = f"{mark}: {form(value)}, {day(mark.created_at)}"
            if isinstance(mark, Baseline):
                plot.dot((x, value), "accent", "diamond", tip)
                plot.key("Baseline", "accent", "diamond", line=True)
            else:
                plot.dot((x, value), "muted", shape, tip)
                plot.key("Run", "muted", shape)
