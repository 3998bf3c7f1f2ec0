"""The badges that show a record's state."""

from evalsvc.admin.kit.display import badge
from evalsvc.contract.plans import CheckedTask
from planner.defects import flagged_tasks
from planner.method.fit.ranking import RankedTask
from planner.models import Plan
from runs.models import Rebaseline


def threshold_badge(task: RankedTask | CheckedTask) -> str:
    if task.borderline:
        return badge("borderline_above" if task.clears else "borderline_below")
    return badge("unranked" if task.unranked else "clears" if task.clears else "below")


def rebaseline_badge(rebaseline: Rebaseline) -> str:
    return badge("overdue" if rebaseline.state == "due" else rebaseline.state)


def defect_badge(plan: Plan) -> str:
    return badge("holds_a_defect") if flagged_tasks(plan) else ""
