"""Whether a test can be made at all, and whether any result could make it significant."""

from collections.abc import Mapping, Sequence

from scipy.special import ndtri

from evalsvc.contract import wording
from evalsvc.contract.verdict import TestName
from evalsvc.refusal import listing
from planner.method.compare.parametric import PRIOR_RUNS
from planner.method.compare.permutations import count_permutations
from planner.method.compare.rounds import level_after
from planner.method.measure import Measure, MeasuredTask, Rules, ScaleName
from planner.method.trials import Cell

Published = Mapping[str, Cell | None]


def wrong_scale(test: TestName, scale: ScaleName) -> str | None:
    if test == "transferred" and scale == "rank":
        return "The transferred test does not apply to the rank scale."
    if test == "moderated" and scale != "rank":
        return "The moderated test applies to the rank scale only."
    return None


def usable_cells(tasks: Sequence[MeasuredTask], published: Published) -> dict[str, Cell]:
    """The published cells that have a variance."""
    return {task.name: cell for task in tasks if (cell := published.get(task.name)) and cell.runs >= 2}


def alpha_after(measure: Measure, rules: Rules, runs: int) -> float:
    """The level once each arm has that many runs, and on a plan in stages has come to the last."""
    return measure.stages[-1].alpha if measure.stages else level_after(rules, runs).alpha


def can_be_significant(measure: Measure, rules: Rules, published: Published, *, runs: int = 1) -> str | None:
    """None if the plan's test can be significant with that many runs per arm; otherwise why not, and the way out."""
    if reason := wrong_scale(rules.test, measure.scale):
        return f"{reason} Use the exact test."
    if rules.test == "transferred":
        return _transferred_obstacle(measure.tasks, published)
    results = [runs * task.repetitions for task in measure.tasks]
    arms = f"{wording.counted(runs, 'run')} per arm"
    if rules.test == "observed":
        if min(results) >= 2:
            return None
        return (
            f"The observed test needs two results of every task, so it cannot be made with {arms}. "
            "Use 2 repetitions, two runs per arm or the exact test."
        )

    alpha = alpha_after(measure, rules, runs)
    needed = f"p ≤ {wording.probability(alpha)}"
    way_out = "Add tasks or repetitions, or compare more runs per arm."
    if rules.rounds > 1:
        needed += f" that look {runs} of {rules.rounds} asks for"
        way_out = "Expect to need a later round, or add tasks or repetitions."
    if rules.test == "moderated":
        # A difference raises this test's own variance, which caps z² however large the difference is.
        if sum(2 * count + PRIOR_RUNS - 1 for count in results) > ndtri(alpha / 2) ** 2:
            return None
        return f"With {arms}, the moderated test has too few results to reach the {needed}. {way_out}"
    permutations = count_permutations(((count, count) for count in results), 2 / alpha)
    if 2 / permutations <= alpha:
        return None
    return (
        f"With {arms}, the exact test has only {permutations:,} permutations, so it cannot go below "
        f"{wording.p_value(2 / permutations)} and never reaches the {needed}. {way_out}"
    )


def _transferred_obstacle(tasks: Sequence[MeasuredTask], published: Published) -> str | None:
    cells = usable_cells(tasks, published)
    if lacking := [task.name for task in tasks if task.name not in cells]:
        return (
            "The transferred test needs two published runs of every task under the plan's configuration, and there "
            f"are fewer for {listing(lacking)}. Choose a configuration that has them, or use the exact test."
        )
    if not any(cell.variance > 0 for cell in cells.values()):
        return (
            "The published runs of these tasks never vary under the plan's configuration, which leaves the "
            "transferred test without a variance. Choose other tasks, or use the exact test."
        )
    return None
