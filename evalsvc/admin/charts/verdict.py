"""Charts of a comparison. What is not established is grey, dashed and hollow."""

from collections.abc import Sequence

from django.utils.safestring import SafeString

from evalsvc.admin.charts.plot import Axis, Plot, as_change, as_points
from evalsvc.contract.findings import Findings, Reading
from evalsvc.contract.presentation import Presentation

SCORE_AXIS = Axis(0, 1, [(0, "0"), (0.5, "50%"), (1, "100%")])


def score_chart(findings: Findings) -> SafeString:
    score, reading = findings.score, findings.score_reading
    difference, interval, bound = score.full_score_difference, score.full_score_interval, score.lower_bound
    reach = [-score.margin, score.margin, difference, *(interval or ()), bound or 0]
    plot = Plot(Axis.around(reach, as_points, "Difference in score, points"))
    plot.upright(-score.margin, "limit")
    draw_estimate(plot, difference, interval, reading)
    plot.key("Margin", "limit", line=True)
    if score.finding == "no_worse" and bound is not None and not reading.established:  # It rests on the bound.
        plot.dot((bound, 0.5), "ink", "diamond")
        plot.key("Lower bound", "ink", "diamond")
    return plot.chart("The difference in score with its interval, against no change and the margin.", "flat")


def cost_chart(findings: Findings) -> SafeString | None:
    cost, reading = findings.cost, findings.cost_reading
    if cost.ratio is None:
        return None
    change, interval = cost.ratio - 1, [end - 1 for end in cost.interval or ()]
    plot = Plot(Axis.around([-0.05, 0.05, change, *interval], as_change, "Change in a typical task's cost"))
    draw_estimate(plot, change, interval, reading)
    return plot.chart("The change in a typical task's cost with its interval, against no change.", "flat")


def stage_chart(told: Presentation) -> SafeString | None:
    """The stages still to come stay empty, and only the one that was judged can take the finding's colour."""
    progress, look, margin = told.verdict.progress, told.verdict.look, told.verdict.score.margin
    if not (progress and look):
        return None
    reach = [value for each in told.estimates for value in (each.difference, *(each.interval or ()))]
    stages = Axis(0.5, look.of + 0.5, [(number, str(number)) for number in range(1, look.of + 1)], "Stage")
    plot = Plot(stages, Axis.around([-margin, margin, *reach], as_points, "Difference in score, points"))
    for level, css, words in ((0, "ink", "No change"), (-margin, "limit", "Margin")):
        plot.segment((stages.low, level), (stages.high, level), css)
        plot.key(words, css, line=True)
    reading = told.findings.score_reading
    for each in told.estimates:
        is_established = each.stage == look.number and reading.established
        css = reading.tone if is_established else "muted dashed hollow"
        low, high = each.interval or (plot.y.low, plot.y.high)
        plot.segment((each.stage, low), (each.stage, high), f"wide {css}")
        for end in each.interval or ():
            plot.segment((each.stage - 0.04, end), (each.stage + 0.04, end), css.replace("dashed", ""))
        plot.dot((each.stage, each.difference), f"large {css}")
        plot.key("Established" if is_established else "Estimate and interval", css, "circle", line=True)
    return plot.chart("The difference in score with its interval at each stage, against no change and the margin.")


def draw_estimate(plot: Plot, value: float, interval: Sequence[float] | None, reading: Reading) -> None:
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
