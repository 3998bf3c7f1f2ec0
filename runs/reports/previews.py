"""The power that a preview shows, in the API and the admin alike."""

from evalsvc.core.acting import Actor
from planner.method.compare import Power
from planner.plans.drafting import DEFAULT_EFFECT, Draft
from runs.comparing.power import power_of
from runs.models import Run


def power_of_draft(actor: Actor, draft: Draft, effect: float = DEFAULT_EFFECT) -> Power:
    """Uses the team's own runs, if it has run the same plan in this configuration before."""
    plan = draft.plan
    same = {"plan__protocol": plan.protocol, "configuration": plan.configuration}
    if actor.all(Run).filter(**same, status=Run.Status.COMPLETE).exists():
        return power_of(actor, plan, effect=effect, configuration=plan.configuration or None, simulate=False)
    return draft.power(effect)
