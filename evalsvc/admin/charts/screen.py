"""A screen's effects, as the columns of a forest plot."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from django.utils.safestring import SafeString

from evalsvc.admin.charts.plot import Axis, Plot
from evalsvc.admin.charts.verdict import draw_estimate
from evalsvc.contract.screen import READINGS, CostEffect, Effect


def forest(
    effects: Sequence[Effect | CostEffect | None], label: Callable[[float], str]
) -> tuple[SafeString, list[SafeString]]:
    """Its ruler, and a strip for each effect."""
    axis = Axis.around([-0.02, 0.02, *(end for each in effects if each for end in each.interval or ())], label, steps=3)
    axis = replace(axis, ticks=[tick for tick in axis.ticks if tick[0] in (axis.low, 0, axis.high)])  # Room is short.
    strips = []
    for each in effects:
        plot = Plot(axis)
        plot.upright(0, "ink")
        if each and each.finding and each.difference is not None:
            draw_estimate(plot, each.difference, each.interval, READINGS[each.finding])
        strips.append(plot.strip())
    return Plot(axis).ruler(), strips
