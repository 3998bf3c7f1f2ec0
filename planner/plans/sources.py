"""The four sources of a plan's tasks."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.conf import settings

from evalsvc.contract.notice import Notice
from evalsvc.contract.plan_request import PlanRequest
from evalsvc.core.acting import Actor
from evalsvc.core.jobs.queueing import require_done
from evalsvc.refusal import Refusal, listing
from planner.defects import defective_tasks
from planner.formats.selection import read_selection
from planner.method.measure import Measure, equal_measure
from planner.method.select.bank import Request, TaskBank
from planner.method.select.listed import in_stages
from planner.method.select.scan import Walk
from planner.method.select.selection import Selection, select
from planner.models import Ranking, Search, Snapshot
from planner.plans.groups import checked_groups
from planner.pricing import BaselinePrices, task_prices
from planner.snapshots import reading
from planner.snapshots.curves import curves_of
from planner.snapshots.reading import Published

# A plan keeps as its `options` what the method was asked, but for the two that are fields of their own.
STORED_OPTIONS = Request.__annotations__.keys() - {"method", "budget_usd"}


@dataclass(frozen=True, kw_only=True)
class ChosenTasks:
    measure: Measure
    prices: Mapping[str, float | None]
    fields: dict[str, Any]  # The plan's fields that say where the tasks came from.
    published: Published | None = None
    prices_from: BaselinePrices | None = None
    selection: Selection | None = None  # Only a ranking gives one.
    notices: list[Notice] = field(default_factory=list)

    @property
    def walk(self) -> Walk | None:
        return self.selection.walk if self.selection else None


def choose(actor: Actor, request: PlanRequest) -> ChosenTasks:
    if "ranking" in request:
        return from_ranking(actor, request)
    if "search" in request:
        return from_search(request["search"])
    return from_tasks(actor, request) if "tasks" in request else from_selection(actor, request)


def from_ranking(actor: Actor, request: PlanRequest) -> ChosenTasks:
    ranking, prices_from = request["ranking"], request.get("prices_from")
    method, repetitions = request["method"], request.get("repetitions", 1)
    most = max(repetitions, request.get("max_repetitions", 1))
    settings.LIMITS.check("plan_repetitions", most, "repetitions of a task")  # Before they are priced.
    if "seed" in request and method != "random":
        raise Refusal.malformed("invalid_request", f"`seed` goes with the random method, not with {method}.")
    require_done(ranking)
    snapshot = ranking.snapshot
    published = _published_for(snapshot, request)
    bank = bank_of(actor, ranking, published, prices_from)
    options: dict[str, Any] = {"max_tasks": None, "repetitions": 1, "min_headroom": 0.0}
    options |= {name: value for name, value in request.items() if name in STORED_OPTIONS}
    options["exclude"] = sorted(set(request.get("exclude", ())))
    at_level = {"level": published.configuration.full_score} if published else {}
    selection = select(bank, Request(method=method, budget_usd=request.get("budget_usd"), **at_level | options))
    fields = _origin(method, snapshot, published.configuration.name if published else "") | {
        "ranking": ranking,
        "budget_usd": request.get("budget_usd"),
        "share_of_pass": selection.share_of_pass,
        "options": options,
    }
    return ChosenTasks(
        measure=selection.measure,
        prices=selection.prices,
        fields=fields,
        published=published,
        prices_from=prices_from,
        selection=selection,
        notices=selection.notices,
    )


def bank_for(actor: Actor, choice: ChosenTasks) -> TaskBank | None:
    """What else the plan's money could buy. That takes a ranking, so a plan from another source borrows the newest."""
    if choice.selection:
        return choice.selection.bank
    if not (choice.measure.response and (snapshot := choice.fields["snapshot"])):
        return None
    ranking = snapshot.rankings.filter(status=Ranking.Status.DONE).first()
    return bank_of(actor, ranking, choice.published, choice.prices_from) if ranking else None


def bank_of(
    actor: Actor, ranking: Ranking, published: Published | None, prices_from: BaselinePrices | None
) -> TaskBank:
    snapshot = ranking.snapshot
    return TaskBank(
        ranking=ranking.records(),
        min_runs=ranking.min_runs,
        curves=curves_of(snapshot),
        full_scores=reading.full_scores(snapshot),
        load_tasks=partial(reading.load_tasks, snapshot),
        cells=published.cells if published else None,
        defects=defective_tasks(actor),
        prices_from=prices_from.real if prices_from else None,
    )


def _published_for(snapshot: Snapshot, request: PlanRequest) -> Published | None:
    """The configuration gives prices and a level, so it may be left out when neither is needed."""
    if "configuration" in request:
        return Published.of(snapshot, request["configuration"])
    if snapshot.configuration_count == 1:
        return Published(snapshot, snapshot.configurations.get())
    if "level" not in request:
        detail = (
            "A plan from a ranking needs `configuration`, the published one nearest to your agent, "
            "or `level`, the full score that you expect of it."
        )
        raise Refusal.malformed("invalid_request", detail)
    if "budget_usd" in request and "prices_from" not in request:
        detail = "`budget_usd` needs prices. Name a `configuration` to take them from, or give `budget_share`."
        raise Refusal.malformed("invalid_request", detail)
    return None


def from_search(search: Search) -> ChosenTasks:
    require_done(search)
    assert search.result
    tasks, published = search.result["tasks"], Published.of(search.snapshot, search.reference)
    fields = _origin("search", search.snapshot, search.reference) | {"search": search, "budget_usd": search.budget_usd}
    return ChosenTasks(
        measure=with_curves(equal_measure({task["task"]: task["repetitions"] for task in tasks}), published),
        prices={task["task"]: task["price_usd"] for task in tasks},
        fields=fields | {"prices_from": search.prices_from, "options": {"exclude": search.exclude}},
        published=published,
        notices=[Notice(**warning) for warning in search.result["warnings"]],
    )


def from_tasks(actor: Actor, request: PlanRequest) -> ChosenTasks:
    tasks, snapshot, prices_from = request["tasks"], request.get("snapshot"), request.get("prices_from")
    configuration, repetitions = request.get("configuration", ""), request.get("repetitions", 1)
    exclude = sorted(set(request.get("exclude", ())))
    if "level" in request and not snapshot:
        raise Refusal.malformed("invalid_request", "`level` needs the `snapshot` whose full score it is.")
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
    if snapshot and not configuration and snapshot.configuration_count == 1 and "stages" in request:
        configuration = snapshot.configurations.get().name
    published = Published.of(snapshot, configuration) if snapshot and configuration else None
    measure, options = with_curves(equal_measure(chosen), published), dict[str, Any](exclude=exclude)
    if snapshot and "level" in request:
        measure, options["level"] = curves_of(snapshot).attach(measure, request["level"]), request["level"]
    prices = task_prices(published, prices_from)
    if request.get("stages", 1) > 1:
        settings.LIMITS.check(
            "plan_repetitions", max(chosen.values()), "repetitions of a task"
        )  # Before they are laid out.
        options |= {"stages": request["stages"], "seed": request.get("seed", 0)}
        measure = in_stages(measure, prices, checked_groups(request.get("groups", {}), chosen), options["seed"])
    elif "seed" in request:
        raise Refusal.malformed("invalid_request", "For a list of tasks, `seed` goes with `stages`.")
    method = "all" if isinstance(tasks, str) else "tasks"
    fields = _origin(method, snapshot, published.configuration.name if published else configuration)
    return ChosenTasks(
        measure=measure,
        prices=prices,
        fields=fields | {"options": options},
        published=published,
        prices_from=prices_from,
        notices=notices,
    )


def from_selection(actor: Actor, request: PlanRequest) -> ChosenTasks:
    """Without `snapshot`, the team's import of the selection's own source stands in, if there is one."""
    read = read_selection(request["selection"], limits=settings.LIMITS)
    if snapshot := request.get("snapshot"):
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
    return ChosenTasks(
        measure=with_curves(read.measure, published), prices=read.prices, fields=fields, published=published
    )


def with_curves(measure: Measure, published: Published | None) -> Measure:
    """Adds how the score follows the full score, at that configuration's level, unless the measure knows it."""
    if measure.response or not published:
        return measure
    return curves_of(published.snapshot).attach(measure, published.configuration.full_score)


def _origin(method: str, snapshot: Snapshot | None, configuration: str) -> dict[str, Any]:
    fields: dict[str, Any] = {"method": method, "snapshot": snapshot, "configuration": configuration}
    if snapshot:
        fields |= {
            "source_url": snapshot.source_url,
            "source_sha256": snapshot.publisher_sha256,
            "on_partial_scores": snapshot.partial_scores,
        }
    return fields
