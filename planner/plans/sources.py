"""The four sources of a plan's tasks. Each function's keywords are the request fields that go with it."""

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings

from evalsvc.core.acting import Actor
from evalsvc.core.jobs.queueing import require_done
from evalsvc.refusal import Refusal, listing
from planner.defects import defective_tasks
from planner.formats.selection import read_selection
from planner.method.common import Notice
from planner.method.measure import Measure, equal_measure
from planner.method.scales import measure_of
from planner.method.scan import MethodName, Walk, scan
from planner.method.trials import TaskTrials
from planner.models import Ranking, Search, Snapshot
from planner.pricing import BaselinePrices, task_prices
from planner.snapshots import reading
from planner.snapshots.reading import Published


@dataclass(frozen=True, kw_only=True)
class Choice:
    measure: Measure
    prices: Mapping[str, float | None]
    fields: dict[str, Any]  # of the plan, saying where the tasks came from
    published: Published | None = None
    prices_from: BaselinePrices | None = None
    walk: Walk | None = None
    trials: dict[str, TaskTrials] = field(default_factory=dict)  # its tasks' published runs, if already loaded
    notices: list[Notice] = field(default_factory=list)


def from_ranking(
    actor: Actor,
    *,
    ranking: Ranking,
    configuration: str,
    budget_usd: float | None = None,
    max_tasks: int | None = None,
    method: MethodName = "correlation",
    repetitions: int = 1,
    min_headroom: float = 0.0,
    exclude: Collection[str] = (),
    prices_from: BaselinePrices | None = None,
) -> Choice:
    if budget_usd is None and max_tasks is None:
        raise Refusal.malformed("invalid_request", "A plan from a ranking needs `budget_usd` or `max_tasks`.")
    settings.LIMITS.check("plan_repetitions", repetitions, "repetitions of a task")  # before it is priced
    require_done(ranking)
    snapshot = ranking.snapshot
    published = Published.of(snapshot, configuration)
    options: dict[str, Any] = {
        "max_tasks": max_tasks,
        "repetitions": repetitions,
        "min_headroom": min_headroom,
        "exclude": sorted(set(exclude)),
    }
    walk = scan(
        ranking.records(),
        published.cells,
        min_runs=ranking.min_runs,
        method=method,
        budget_usd=budget_usd,
        defects=defective_tasks(actor),
        prices_from=prices_from.real if prices_from else None,
        **options,
    )
    tasks = reading.load_tasks(snapshot, walk.prices) if method == "information" else {}
    return Choice(
        measure=measure_of(walk, tasks, reading.full_scores(snapshot), min_runs=ranking.min_runs),
        prices=walk.prices,
        fields=_origin(method, snapshot, configuration, ranking=ranking, budget_usd=budget_usd, options=options),
        published=published,
        prices_from=prices_from,
        walk=walk,
        trials=tasks,
    )


def from_search(actor: Actor, *, search: Search) -> Choice:
    require_done(search)
    assert search.result
    tasks = search.result["tasks"]
    fields = _origin("search", search.snapshot, search.reference, search=search, budget_usd=search.budget_usd)
    return Choice(
        measure=equal_measure({task["task"]: task["repetitions"] for task in tasks}),
        prices={task["task"]: task["price_usd"] for task in tasks},
        fields=fields | {"prices_from": search.prices_from, "options": {"exclude": search.exclude}},
        published=Published.of(search.snapshot, search.reference),
        notices=[Notice(**warning) for warning in search.result["warnings"]],
    )


def from_tasks(
    actor: Actor,
    *,
    tasks: Sequence[Mapping[str, Any]] | str,
    snapshot: Snapshot | None = None,
    configuration: str = "",
    repetitions: int = 1,
    exclude: Collection[str] = (),
    prices_from: BaselinePrices | None = None,
) -> Choice:
    """`tasks` is "all", or a list in which a task without `repetitions` takes the plan's."""
    notices = []
    if isinstance(tasks, str):
        if snapshot is None:
            raise Refusal.malformed("invalid_request", 'A plan of "all" tasks needs the `snapshot` that lists them.')
        chosen = dict.fromkeys(reading.task_names(snapshot), repetitions)
        if defective := sorted(defective_tasks(actor) & chosen.keys()):
            notices.append(Notice("defects_left_out", f"Left out, being on the defect list: {listing(defective)}."))
    else:
        chosen, defective = {task["task"]: task.get("repetitions", repetitions) for task in tasks}, []
        if twice := [name for name, count in Counter(task["task"] for task in tasks).items() if count > 1]:
            detail = f"`tasks` lists {listing(twice)} more than once. List each once, with its `repetitions`."
            raise Refusal.malformed("invalid_request", detail)
    if snapshot:
        reading.require_tasks(snapshot, [*chosen, *exclude])
    left_out = {*exclude, *defective}
    if not (chosen := {name: count for name, count in chosen.items() if name not in left_out}):
        raise Refusal.impossible("infeasible", "No task is left for the plan. Name one that is not excluded.")
    published = Published.of(snapshot, configuration) if snapshot and configuration else None
    method = "all" if isinstance(tasks, str) else "tasks"
    return Choice(
        measure=equal_measure(chosen),
        prices=task_prices(published, prices_from),
        fields=_origin(method, snapshot, configuration, options={"exclude": sorted(set(exclude))}),
        published=published,
        prices_from=prices_from,
        notices=notices,
    )


def from_selection(actor: Actor, *, selection: object, snapshot: Snapshot | None = None) -> Choice:
    """Without `snapshot`, the team's import of the selection's own source stands in, if there is one."""
    read = read_selection(selection, limits=settings.LIMITS)
    if snapshot:
        reading.require_tasks(snapshot, read.prices)
        published: Published | None = Published.of(snapshot, read.configuration)
    else:
        done = actor.all(Snapshot).filter(status=Snapshot.Status.DONE)
        source = next((each for each in done if read.source_sha256 in (each.sha256, each.source_sha256)), None)
        published = Published.if_any(source, read.configuration)
    fields = _origin("selection", published.snapshot if published else None, read.configuration) | {
        "budget_usd": read.budget_usd,
        "options": {"exclude": list(read.excluded)},
        "source_url": read.source_url,
        "source_sha256": read.source_sha256,
        "on_partial_scores": True,
    }
    return Choice(measure=read.measure, prices=read.prices, fields=fields, published=published)


SOURCES: dict[str, Callable[..., Choice]] = {
    "ranking": from_ranking,
    "search": from_search,
    "tasks": from_tasks,
    "selection": from_selection,
}


def choose(actor: Actor, given: Mapping[str, Any]) -> Choice:
    """A field that its source would ignore is refused, lest someone believe that it had an effect."""
    given = {name: value for name, value in given.items() if value is not None}
    if len(named := [name for name in SOURCES if name in given]) != 1:
        detail = f"Give exactly one source of tasks: {listing(SOURCES)}. This request has {listing(named) or 'none'}."
        raise Refusal.malformed("invalid_request", detail)
    source = SOURCES[named[0]]
    _, *takes = inspect.signature(source).parameters.values()
    if idle := sorted(given.keys() - {parameter.name for parameter in takes}):
        raise Refusal.malformed("invalid_request", f"A plan from `{named[0]}` does not take {listing(idle)}.")
    if lacking := [each.name for each in takes if each.default is each.empty and each.name not in given]:
        raise Refusal.malformed("invalid_request", f"A plan from `{named[0]}` needs {listing(lacking)}.")
    return source(actor, **given)


def _origin(method: str, snapshot: Snapshot | None, configuration: str, **more: Any) -> dict[str, Any]:
    fields = {"method": method, "snapshot": snapshot, "configuration": configuration, **more}
    if snapshot:
        fields |= {
            "source_url": snapshot.source_url,
            "source_sha256": snapshot.publisher_sha256,
            "on_partial_scores": snapshot.partial_scores,
        }
    return fields
