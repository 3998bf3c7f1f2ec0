"""The level at which a stored plan's figures are given."""

from planner.method.measure import Measure
from planner.models import Plan
from planner.snapshots.curves import curves_of
from planner.snapshots.reading import Published


def measure_for(plan: Plan, configuration: str | None) -> Measure:
    """The plan's measure, with how its score follows the full score at that configuration's level.

    A plan that was aimed at a level keeps it. One that was frozen without curves gets them here, and stays unchanged.
    """
    name = configuration or plan.configuration
    if plan.response and (plan.method == "targeted" or "level" in plan.options or name == plan.configuration):
        return plan.measure
    published = Published.if_any(plan.snapshot, name)
    if not plan.snapshot or (plan.response and not published):
        return plan.measure
    curves = curves_of(plan.snapshot)
    # A comparison goes by its baseline's own level, so the middle will do where none is known.
    middle = (curves.lowest_full_score + curves.highest_full_score) / 2
    return curves.attach(plan.measure, published.configuration.full_score if published else middle)
