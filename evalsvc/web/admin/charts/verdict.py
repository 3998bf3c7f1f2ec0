"""Charts of a comparison. What is not established is grey, dashed and hollow."""

from collections.abc import Sequence
from typing import Any

from django.utils.safestring import SafeString

from evalsvc.web.admin.charts.plot import Axis, Plot, as_percent, as_points
from evalsvc.web.admin.findings import Reading

SCORE_AXIS = Axis(0, 1, [(0, "0"), (0.5, "50%"), (1, "100%")])


def score_chart(score: dict[str, Any], reading: Reading) -> SafeString:
    evidence, margin = score["tests"][score["test"]], score["margin"]
    interval = evidence and evidence["interval"]
    reach = [-margin, margin, score["difference"], *(interval or ()), (evidence and evidence["lower_bound"]) or 0]
    plot = Plot(Axis.around(reach, as_points, "Difference in score, points"))
    plot.upright(-margin, "limit")
    _estimate(plot, score["difference"], interval, reading)
    plot.key("Margin", "limit", line=True)
    if score["finding"] == "no_worse" and not reading.established:  # it rests on this, not on the interval
        plot.dot((evidence["lower_bound"], 0.5), "ink", "diamond")
        plot.key("Lower bound", "ink", "diamond")
    return plot.chart("The difference in score with its interval, against no change and the margin.", "flat")


def cost_chart(cost: dict[str, Any], reading: Reading) -> SafeString | None:
    if cost["ratio"] is None:
        return None
    change, interval = cost["ratio"] - 1, [end - 1 for end in cost["interval"] or ()]
    label = lambda share: ("+" if share > 0 else "") + as_percent(share)  # noqa: E731
    plot = Plot(Axis.around([-0.05, 0.05, change, *interval], label, "Change in a typical task's cost"))
    _estimate(plot, change, interval, reading)
    return plot.chart("The change in a typical task's cost with its interval, against no change.", "flat")


def _estimate(plot: Plot, value: float, interval: Sequence[float] | None, reading: Reading) -> None:
    css = reading.tone if reading.established else "muted dashed hollow"
    plot.upright(0, "ink")
    low, high = interval or (plot.x.low, plot.x.high)
    plot.across(low, high, f"wide {css}")
    for end in interval or ():
        plot.segment((end, 0.35), (end, 0.65), css.replace("dashed", ""))
    plot.dot((value, 0.5), f"large {css}")
    plot.key("Estimate and interval" if interval else "Estimate, unbounded", css, "circle", line=True)
    plot.key("No change", "ink", line=True)


def change_strip(before: float | None, after: float | None) -> SafeString:
    """In one neutral colour: a single task's change is no finding."""
    plot = Plot(SCORE_AXIS)
    plot.across(0, 1, "grid")
    if before is not None and after is not None:
        plot.across(before, after, "muted")
    if before is not None:
        plot.dot((before, 0.5), "muted hollow")
    if after is not None:
        plot.dot((after, 0.5), "ink", "square")
    return plot.strip()
