"""The two things that ever happen to a plan."""

from typing import Unpack

from django.utils import timezone

from evalsvc.contract.plan_request import PlanRequest
from evalsvc.contract.wording import counted
from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.core.models import new_id
from evalsvc.refusal import Refusal
from planner.models import Plan
from planner.plans.drafting import draft_plan, refuse_defective
from planner.signals import plan_archived


def freeze_plan(actor: Actor, *, name: str, shown: str | None = None, **request: Unpack[PlanRequest]) -> Plan:
    """Stores the plan for good. A name that exists gets its next version.

    `shown` is the digest of the draft that the user saw. If the request gives another plan by now, it is refused.
    """
    draft = draft_plan(actor, name=name, **request)
    if shown is not None and shown != draft.digest:
        detail = (
            f"This has changed since it was shown, and has {counted(draft.plan.task_count, 'task')}. "
            "Nothing was frozen. Check the plan, and freeze it again."
        )
        raise Refusal.conflict("preview_changed", detail)
    plan = draft.plan
    with actor.writing(lock_team=True):
        refuse_defective(actor, plan.measure)  # one may have been confirmed since the draft
        last = actor.all(Plan).filter(name=name).order_by("-version").first()
        plan.id, plan.created_at = new_id(), timezone.now()  # so that versions and ages agree in order
        plan.version = last.version + 1 if last else 1
        plan.save(force_insert=True)
        added, removed = plan.task_changes_since(last) if last else ([], [])
        detail = f"{plan} was frozen with {counted(plan.task_count, 'task')}."
        record(
            "plan.frozen", plan, detail, by=actor, plan_name=name, version=plan.version, added=added, removed=removed
        )
    return plan


def archive_plan(actor: Actor, plan: Plan) -> Plan:
    with actor.writing(lock_team=True):
        if actor.all(Plan).filter(pk=plan.pk, archived_at=None).update(archived_at=timezone.now()):
            record("plan.archived", plan, f"{plan} was archived.", by=actor, plan_name=plan.name, version=plan.version)
            plan_archived.send(Plan, plan=plan, by=actor)
        plan.refresh_from_db(fields=["archived_at"])
    return plan
