"""How a frozen plan's tasks fare in another ranking. A new snapshot never invalidates a plan."""

from dataclasses import dataclass, field

from evalsvc.contract.notice import Notice
from evalsvc.core.jobs.queueing import require_done
from planner.defects import defect_notices
from planner.models import Plan, Ranking


@dataclass(frozen=True)
class CheckedTask:
    task: str
    gone: bool  # from the ranking's snapshot
    rank: int | None = None
    p05: float | None = None
    clears: bool = False
    borderline: bool = False
    unranked: str | None = None


@dataclass(frozen=True)
class PlanCheck:
    ranking: str
    cleared_count: int
    gone_count: int
    tasks: list[CheckedTask]
    warnings: list[Notice] = field(default_factory=list)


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
    return PlanCheck(str(ranking.pk), cleared, gone, tasks, defect_notices(plan))
