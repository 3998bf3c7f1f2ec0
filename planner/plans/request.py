"""Checks that the fields of a request go together, and fills in the defaults."""

from collections.abc import Collection
from typing import Any, cast

from evalsvc.contract.plan_request import OPTIONS, SOURCES, PlanRequest
from evalsvc.refusal import Refusal, listing
from planner.method.select.bank import BY_ATTEMPT
from planner.method.stages import STAGES
from planner.models import Ranking, Snapshot

BUDGETS = ("budget_usd", "budget_share", "max_tasks")
FEWEST_CONFIGURATIONS = 5  # Fewer say too little about a task to leave any out.


def checked(request: PlanRequest) -> PlanRequest:
    """Drops what is None. A field that the source would ignore is refused, lest it seem to have had an effect."""
    given = {name: value for name, value in request.items() if value is not None}
    if "snapshot" in given and not given.keys() & SOURCES:
        given["ranking"] = _newest_ranking(cast(Snapshot, given.pop("snapshot")))
    if len(named := [name for name in SOURCES if name in given]) != 1:
        detail = f"Give exactly one source of tasks: {listing(SOURCES)}. This request has {listing(named) or 'none'}."
        raise Refusal.malformed("invalid_request", detail)
    source = named[0]
    if idle := _not_taken_by(source, given):
        raise Refusal.malformed("invalid_request", f"A plan from `{source}` does not take {listing(idle)}.")
    return cast(PlanRequest, _with_defaults(given) if source == "ranking" else given)


def _not_taken_by(source: str, given: Collection[str]) -> list[str]:
    return sorted(name for name in given if source not in OPTIONS[name].sources)


def _newest_ranking(snapshot: Snapshot) -> Ranking:
    if ranking := snapshot.rankings.filter(status=Ranking.Status.DONE).first():
        return ranking
    raise Refusal.conflict("not_ranked", f"{snapshot} has no finished ranking yet. Rank it, and ask again.")


def _with_defaults(given: dict[str, Any]) -> dict[str, Any]:
    """Without a budget, a plan has a cap of one pass and is spent in stages."""
    method = given.get("method", "targeted")
    if given.keys() & BUDGETS or method not in BY_ATTEMPT:
        return {"method": method, **given}
    given = {"stages": STAGES if given.get("rounds", 1) == 1 else 1, **given}
    snapshot, rest = given["ranking"].snapshot, {name: value for name, value in given.items() if name != "ranking"}
    if snapshot.configuration_count < FEWEST_CONFIGURATIONS and not _not_taken_by("tasks", rest):
        return {**rest, "tasks": "all", "snapshot": snapshot}
    return {"method": method, "budget_share": 1.0, **given}
