"""The defect list: anyone may propose an entry, and an owner's confirmation makes it count."""

from django.utils import timezone

from evalsvc.contract.notice import Notice
from evalsvc.contract.task_names import without_prefix
from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.core.models import Role
from evalsvc.refusal import Refusal, did_you_mean, listing
from planner.models import Defect, Plan, SnapshotTask


def defective_tasks(actor: Actor) -> set[str]:
    return set(actor.all(Defect).filter(status=Defect.Status.CONFIRMED).values_list("task", flat=True))


def flagged_tasks(plan: Plan) -> list[str]:
    """Returns the plan's tasks that were confirmed as defective after it was frozen."""
    return sorted({defect.task for defect in plan.defects.all()})


def defect_notices(plan: Plan) -> list[Notice]:
    if not (tasks := flagged_tasks(plan)):
        return []
    detail = f"This plan holds tasks that are on the defect list: {listing(tasks)}. Freeze a new version without them."
    return [Notice("defective_tasks", detail)]


def entry_notices(actor: Actor, task: str, entry: Defect | None = None) -> list[Notice]:
    """Says why an entry for this task may not do what is meant. `entry` is the one in question, if it is stored."""
    notices = []
    published = SnapshotTask.objects.filter(snapshot__team=actor.team_id).order_by()
    if not published.filter(name=task).exists() and task not in (planned := _planned_tasks(actor)):
        near = did_you_mean(without_prefix(task), planned.union(published.values_list("name", flat=True).distinct()))
        detail = f"No snapshot or plan of this team has a task {task}, so this entry bars nothing.{near}"
        notices.append(Notice("unknown_task", detail))
    others = (
        actor.all(Defect)
        .filter(task=task)
        .exclude(status=Defect.Status.WITHDRAWN)
        .exclude(pk__in=[entry.pk] if entry else [])
    )
    if other := others.order_by("status").first():
        notices.append(Notice("already_listed", f"Another entry for {task} is already {other.status}."))
    return notices


def _planned_tasks(actor: Actor) -> set[str]:
    return {task for plan in actor.all(Plan).only("tasks").iterator(chunk_size=50) for task in plan.repetitions}


def propose_defect(actor: Actor, *, task: str, kind: str, evidence: str) -> Defect:
    with actor.writing():
        defect = Defect.objects.create(**actor.stamp, task=task, kind=kind, evidence=evidence)
        record("defect.proposed", defect, f"{task} was proposed for the defect list.", by=actor, task=task)
    return defect


def confirm_defect(actor: Actor, defect: Defect) -> Defect:
    with actor.writing(Role.OWNER, lock_team=True):
        defect.refresh_from_db()
        if defect.status == Defect.Status.WITHDRAWN:
            raise Refusal.conflict("defect_withdrawn", "This entry was withdrawn. Propose the task again.")
        if defect.status == Defect.Status.PROPOSED:
            defect.status, defect.confirmed_at, defect.confirmed_by = (
                Defect.Status.CONFIRMED,
                timezone.now(),
                actor.name,
            )
            defect.save()
            plans = actor.all(Plan).only("tasks").iterator(chunk_size=50)
            defect.plans.set(plan for plan in plans if defect.task in plan.repetitions)
            _record(actor, defect, f"{defect} was confirmed as defective.")
    return defect


def role_to_withdraw(actor: Actor, defect: Defect) -> Role:
    """A member may withdraw a proposal of their own. Anything else takes an owner."""
    return Role.OWNER if defect.confirmed_at or defect.created_by != actor.name else Role.MEMBER


def withdraw_defect(actor: Actor, defect: Defect) -> Defect:
    with actor.writing(lock_team=True):
        defect.refresh_from_db()
        actor.require(role_to_withdraw(actor, defect))
        if defect.status != Defect.Status.WITHDRAWN:
            defect.status, defect.withdrawn_at, defect.withdrawn_by = (
                Defect.Status.WITHDRAWN,
                timezone.now(),
                actor.name,
            )
            defect.save()
            _record(actor, defect, f"{defect} was taken off the defect list.")
            defect.plans.clear()
    return defect


def _record(actor: Actor, defect: Defect, detail: str) -> None:
    for name in set(defect.plans.values_list("name", flat=True)) or [""]:
        record(f"defect.{defect.status}", defect, detail, by=actor, plan_name=name, task=defect.task)
