"""How a frozen plan's tasks fare in another ranking. A new snapshot never invalidates a plan."""

from evalsvc.contract.plans import CheckedTask, PlanCheck
from evalsvc.core.jobs.queueing import require_done
from planner.defects import defect_notices
from planner.models import Plan, Ranking


def check_plan(plan: Plan, ranking: Ranking) -> PlanCheck:
    require_done(ranking)
    records = {record.task: record for record in ranking.records()}
    tasks = [
        CheckedTask(name, False, record.rank, record.p05, record.clears, record.borderline, record.unranked)
        if (record := records.get(name))
        else CheckedTask(name, gone=True)
        for name in plan.repetitions
    ]
    cleared, gone = sum(task.clears for task in tasks), sum(task.gone for task in tasks)
    return PlanCheck(str(ranking.pk), cleared, gone, tuple(tasks), tuple(defect_notices(plan)))
