"""The two things that ever happen to a plan."""

from typing import Any

from django.utils import timezone

from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.core.models import new_id
from planner.method.compare.wording import counted
from planner.models import Plan
from planner.plans.drafting import draft_plan, refuse_defective


def freeze_plan(actor: Actor, *, name: str, **request: Any) -> Plan:
    """`request` is as for `draft_plan`. A name that exists gets its next version."""
    plan = draft_plan(actor, name=name, **request).plan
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
    with actor.writing():
        if actor.all(Plan).filter(pk=plan.pk, archived_at=None).update(archived_at=timezone.now()):
            record("plan.archived", plan, f"{plan} was archived.", by=actor, plan_name=plan.name, version=plan.version)
        plan.refresh_from_db(fields=["archived_at"])
    return plan
