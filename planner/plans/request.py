"""What a plan is asked to be. The keys are the fields of `POST plans/`."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NotRequired, TypedDict, cast

from evalsvc.refusal import Refusal, listing
from planner.method.measure import TestName
from planner.method.select.bank import BY_ATTEMPT
from planner.method.select.scan import MethodName
from planner.method.stages import STAGES
from planner.models import Ranking, Search, Snapshot
from planner.plans.groups import GivenGroups
from planner.pricing import BaselinePrices


class PickedTask(TypedDict):
    task: str
    repetitions: NotRequired[int]  # The plan's by default.


class PlanRequest(TypedDict, total=False):
    not_covered: str
    test: TestName
    margin: float
    rounds: int
    groups: GivenGroups

    ranking: Ranking
    search: Search
    tasks: Sequence[PickedTask] | Literal["all"]
    selection: object

    snapshot: Snapshot
    configuration: str
    level: float
    method: MethodName
    budget_usd: float
    budget_share: float
    max_tasks: int
    repetitions: int
    max_repetitions: int
    stages: int
    seed: int
    min_headroom: float
    exclude: Collection[str]
    prices_from: BaselinePrices


BUDGETS = ("budget_usd", "budget_share", "max_tasks")
FEWEST_CONFIGURATIONS = 5  # Fewer say too little about a task to leave any out.
FOR_EVERY_SOURCE = {"not_covered", "test", "margin", "rounds", "groups"}
# Each source of tasks, and the other fields that go with it.
SOURCES = {
    "ranking": {
        *("configuration", "level", "method", "budget_usd", "budget_share", "max_tasks", "repetitions"),
        *("max_repetitions", "stages", "seed", "min_headroom", "exclude", "prices_from"),
    },
    "search": set(),
    "tasks": {"snapshot", "configuration", "level", "repetitions", "exclude", "prices_from", "stages", "seed"},
    "selection": {"snapshot"},
}


def checked(request: PlanRequest) -> PlanRequest:
    """Drops what is None. A field that the source would ignore is refused, lest it seem to have had an effect."""
    given = {name: value for name, value in request.items() if value is not None}
    if "snapshot" in given and not given.keys() & SOURCES.keys():
        given["ranking"] = _newest_ranking(cast(Snapshot, given.pop("snapshot")))
    if len(named := [name for name in SOURCES if name in given]) != 1:
        detail = f"Give exactly one source of tasks: {listing(SOURCES)}. This request has {listing(named) or 'none'}."
        raise Refusal.malformed("invalid_request", detail)
    source = named[0]
    if idle := sorted(given.keys() - {source, *FOR_EVERY_SOURCE, *SOURCES[source]}):
        raise Refusal.malformed("invalid_request", f"A plan from `{source}` does not take {listing(idle)}.")
    return cast(PlanRequest, _with_defaults(given) if source == "ranking" else given)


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
    if snapshot.configuration_count < FEWEST_CONFIGURATIONS and rest.keys() <= FOR_EVERY_SOURCE | SOURCES["tasks"]:
        return {**rest, "tasks": "all", "snapshot": snapshot}
    return {"method": method, "budget_share": 1.0, **given}
