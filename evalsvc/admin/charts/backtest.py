"""A backtest's figures against the budget."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.safestring import SafeString

from evalsvc.admin.charts.plot import Axis, Plot, as_percent
from evalsvc.admin.kit.display import percent
from evalsvc.contract.verdict import ALPHA

Row = Mapping[str, Any]

LOOKS = {
    "random": ("Random tasks", "muted dashed", "circle"),
    "correlation": ("Correlation", "accent", "square"),
    "information": ("Information", "amber", "diamond"),
    "targeted": ("Targeted", "good", "circle"),
}
TITLES = {
    "error": "Error, in points of full score",
    "power": "Real differences found",
    "false_positives": "False positives",
    "false_no_worse": "Real losses passed as no worse",
}
NEAREST_TICKS = 9  # percent of the axis


def budget_chart(rows: Sequence[Row], figure: str, here: float | None = None) -> SafeString | None:
    """`rows` hold one test for each method. `here` is a budget share to mark."""
    if not (rows := [row for row in rows if row[figure]]):
        return None
    values = [value for row in rows for value in (row[figure]["value"], *(row[figure]["interval"] or ()))]
    limit = [ALPHA] if figure.startswith("false") else []
    label = (lambda share: f"{100 * share:g}") if figure == "error" else as_percent
    y = Axis.around([0, *values, *(1.2 * each for each in limit)], label, TITLES[figure])
    plot = Plot(_budget_axis(sorted({row["budget_share"] for row in rows}), here), y)
    series = {method: [row for row in rows if row["method"] == method] for method in LOOKS}
    for method, own in series.items():
        spans = [(row["budget_share"], *row[figure]["interval"]) for row in own if row[figure]["interval"]]
        plot.area([(x, low) for x, low, _ in spans] + [(x, high) for x, _, high in spans[::-1]], LOOKS[method][1])
        if len(spans) == 1:
            plot.segment(spans[0][:2], spans[0][::2], LOOKS[method][1])
    for method, own in series.items():
        name, css, shape = LOOKS[method]
        plot.line([(row["budget_share"], row[figure]["value"]) for row in own], css)
        for row in own:
            tip = f"{name} at {as_percent(row['budget_share'])}: {percent(row[figure]['value'])}"
            plot.dot((row["budget_share"], row[figure]["value"]), css, shape, tip)
            plot.key(name, css, shape, line=True)
    if limit:
        plot.segment((plot.x.low, ALPHA), (plot.x.high, ALPHA), "limit")
        plot.key("The 5% line", "limit", line=True)
    if here:
        plot.upright(here, "limit")
        plot.key("This plan", "limit", line=True)
    return plot.chart(f"{TITLES[figure]} against budget, with 95% intervals. The table gives the numbers.")


def _budget_axis(shares: Sequence[float], here: float | None) -> Axis:
    reach = [*shares, here] if here else shares
    low, high = min(reach) / 1.12, max(reach) * 1.12
    bare, ticks = Axis(low, high, log=True), [shares[0]]
    for share in shares[1:]:
        if bare.place(share) - bare.place(ticks[-1]) >= NEAREST_TICKS:
            ticks.append(share)
    return Axis(low, high, [(tick, as_percent(tick)) for tick in ticks], "Budget, as a share of one full pass", True)
