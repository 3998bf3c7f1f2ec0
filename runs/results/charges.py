"""A candidate's spend, which outlives the machine that measured it."""

from evalsvc.core.acting import Actor
from runs.models import Charge, Run


def record_charge(
    actor: Actor,
    *,
    candidate: str,
    call: str,
    role: str,
    usd: float,
    attempts: int,
    stored: int,
    run: Run | None = None,
) -> Charge:
    """A later figure for the same call takes the place of the earlier one."""
    figures = {"role": role, "run": run, "usd": usd, "attempts": attempts, "stored": stored}
    with actor.writing():
        return Charge.objects.update_or_create(
            team_id=actor.team_id,
            candidate=candidate,
            call=call,
            defaults=figures,
            create_defaults=actor.stamp | figures,
        )[0]
