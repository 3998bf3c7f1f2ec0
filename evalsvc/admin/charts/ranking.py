"""Charts of a ranking, of one task, and of what a budget buys."""

import math
from collections.abc import Sequence

from django.utils.safestring import SafeString

from evalsvc.admin.charts.plot import Axis, Plot, as_dollars, as_percent
from evalsvc.admin.kit.display import percent, price
from planner.method.fit.ranking import RankedTask
from planner.method.select.scan import Step
from planner.snapshots.reading import TaskCell

MOST_SPECKS, MOST_RANGES = 2_000, 200


def correlation_axis(records: Sequence[RankedTask], threshold: float) -> Axis:
    lows = [record.p05 for record in records if record.p05 is not None]
    low = math.floor(10 * min(0, threshold, *lows)) / 10
    ticks = [(r, f"{r:g}".replace("-", "−")) for r in (-1, -0.5, 0, 0.5, 1) if r >= low]
    return Axis(low, 1, ticks, "Correlation with the full score, r")


def ranking_chart(records: Sequence[RankedTask], axis: Axis, threshold: float) -> SafeString | None:
    """A long ranking is drawn from evenly spaced tasks, and the borderline ones."""
    if not (ranked := [record for record in records if record.rank]):
        return None
    ticks = [(1, "1"), *(tick for tick in Axis.around([0, len(ranked)], "{:,g}".format).ticks if tick[0] > 1)]
    ticks = [(rank, label) for rank, label in ticks if rank <= len(ranked) and rank == int(rank)]
    plot, stride = Plot(Axis(0, len(ranked) + 1, ticks, "Tasks, by rank"), axis), math.ceil(len(ranked) / MOST_RANGES)
    for rank, record in enumerate(ranked, 1):
        if (rank - 1) % stride and not record.borderline:
            continue
        assert record.p05 is not None and record.p95 is not None
        css = "amber" if record.borderline else "accent" if record.clears else "muted"
        shape = "diamond" if record.borderline else "speck"
        plot.segment((rank, record.p05), (rank, record.p95), f"column {css}")
        plot.dot((rank, record.p05), css, shape, f"{record.task}: {record.p05:.3f} to {record.p95:.3f}")
        plot.key("Borderline" if record.borderline else "Clears" if record.clears else "Below", css, shape, line=True)
    plot.segment((plot.x.low, threshold), (plot.x.high, threshold), "limit")
    plot.key("Threshold", "limit", line=True)
    return plot.chart("Each task's 5th to 95th percentile against the threshold. The table gives the numbers.")


def range_strip(record: RankedTask, axis: Axis, threshold: float) -> SafeString:
    plot, css = Plot(axis), "accent" if record.clears else "muted"
    plot.upright(threshold, "limit")
    if record.p05 is not None and record.median is not None and record.p95 is not None:
        plot.across(record.p05, record.p95, f"range {css}")
        plot.dot((record.median, 0.5), css, "speck")
        shape, css = ("diamond", "amber") if record.borderline else ("circle", css)
        plot.dot((record.p05, 0.5), css if record.clears else f"{css} hollow", shape)
    return plot.strip()


def task_chart(cells: Sequence[TaskCell], record: RankedTask | None, min_runs: int) -> SafeString:
    x = Axis.around([0, 1], as_percent, "Score on this task", steps=5)
    plot = Plot(x, Axis.around([0, *(cell["full_score"] for cell in cells)], as_percent, "Full score"))
    if len(runs := {(score, cell["full_score"]) for cell in cells for score in cell["scores"]}) <= MOST_SPECKS:
        for point in sorted(runs):
            plot.dot(point, "faint", "speck")
        plot.key("One run", "faint", "speck")
    if record and record.intercept is not None and record.slope is not None:
        ends = [0.0, 1.0]
        if record.slope:  # where it leaves the frame, since a point beyond would be moved and bend it
            crossings = sorted((y - record.intercept) / record.slope for y in (plot.y.low, plot.y.high))
            ends = [max(0.0, crossings[0]), min(1.0, crossings[1])]
        plot.line([(end, record.intercept + record.slope * end) for end in ends], "ink")
        plot.key("Fitted line", "ink", line=True)
    for cell in cells:
        complete = cell["runs"] >= min_runs
        css = "accent" if complete else "muted hollow"
        tip = f"{cell['configuration']}: {percent(cell['mean'])} here, {percent(cell['full_score'])} in full"
        plot.dot((cell["mean"], cell["full_score"]), css, tip=tip)
        plot.key("A configuration's mean" if complete else "Too few runs to be fitted", css, "circle")
    return plot.chart("Each configuration's score here against its full score. The table gives the numbers.", "tall")


def spending_chart(steps: Sequence[Step], budget_usd: float | None) -> SafeString | None:
    taken = [step for step in steps if step.taken]
    if not (total := taken[-1].total_usd):
        return None
    end = max(total, budget_usd or 0)
    ticks = [tick for tick in Axis.around([0, end], as_dollars).ticks if tick[0] <= end]
    plot, spent = Plot(Axis(0, end, ticks)), 0.0
    plot.block(0, end, "track")
    for step in taken:
        plot.block(spent, step.total_usd or 0, "accent parted", f"{step.task}: {price((step.total_usd or 0) - spent)}")
        spent = step.total_usd or 0
    return plot.chart("The budget, divided among the tasks taken. The table of the walk gives the prices.", "flat low")
