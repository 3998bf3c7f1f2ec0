"""What the client's parts share: the connection, and lists."""

import json
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Self, TypeAlias

from evalsvc.client import lookup
from evalsvc.client.http import Api
from evalsvc.contract.answer import Answer, Page, Stored
from evalsvc.contract.comparison import Comparison
from evalsvc.contract.experiment import Experiment
from evalsvc.contract.listener import Listener
from evalsvc.contract.plans import Event, Plan
from evalsvc.contract.rates import Rate
from evalsvc.contract.runs import Baseline, Harness, Rebaseline, Run, Schedule
from evalsvc.contract.screen import Screen
from evalsvc.contract.trials import Backtest, Configuration, Defect, PublishedTask, Ranking, Search, Snapshot
from evalsvc.refusal import Misuse

Named: TypeAlias = str | Stored  # a name or an id, or an object that the client returned

KINDS: dict[str, type[Answer]] = {
    "plans": Plan,
    "runs": Run,
    "baselines": Baseline,
    "comparisons": Comparison,
    "experiments": Experiment,
    "screens": Screen,
    "snapshots": Snapshot,
    "configurations": Configuration,
    "tasks": PublishedTask,
    "rankings": Ranking,
    "searches": Search,
    "backtests": Backtest,
    "schedules": Schedule,
    "rebaselines": Rebaseline,
    "defects": Defect,
    "rates": Rate,
    "harnesses": Harness,
    "events": Event,
}
OF_SNAPSHOT = ("configurations", "tasks")


def name_of(thing: Named) -> str:
    return thing if isinstance(thing, str) else thing.id


def name_or_none(thing: Named | None) -> str | None:
    return None if thing is None else name_of(thing)


def names_of(things: Named | Sequence[Named]) -> list[str]:
    return [name_of(things)] if isinstance(things, str | Stored) else list(map(name_of, things))


def run_query(filters: Mapping[str, Any]) -> dict[str, Any]:
    """Spells out dates, and a `metadata` dict as `metadata.KEY`."""
    query: dict[str, Any] = {
        name: value.isoformat() if isinstance(value, date) else value for name, value in filters.items()
    }
    for key, value in (query.pop("metadata", None) or {}).items():
        query[f"metadata.{key}"] = value if isinstance(value, str) else json.dumps(value)
    return query


class BaseClient:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retry_seconds: float | None = None,
        listener: Listener | None = None,
    ) -> None:
        """What is left out comes from EVALSVC_URL, EVALSVC_TOKEN and EVALSVC_RETRY_SECONDS, or `evalsvc login`."""
        self.api = Api(url, token, retry_seconds, listener or Listener())

    def close(self) -> None:
        """Ends the connections. A `with` block does so by itself."""
        self.api.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def page(
        self,
        kind: str,
        *,
        limit: int | None = 50,
        plan: Named | None = None,
        snapshot: Named | None = None,
        **filters: object,
    ) -> Page[Any]:
        """The newest `limit` objects of a kind, such as "runs", or all of them. `filters` are those of its route."""
        if kind not in KINDS:
            raise Misuse(f"{kind!r} is not one of {', '.join(KINDS)}.")
        route = f"{kind}/"
        if kind in OF_SNAPSHOT:
            route, limit = f"snapshots/{lookup.snapshot(self.api, name_or_none(snapshot))['id']}/{route}", None
        elif snapshot:
            filters["snapshot"] = lookup.snapshot(self.api, name_of(snapshot))["id"]
        filters = run_query(filters) | lookup.plan_filter(self.api, name_or_none(plan))
        if limit is None:
            page: dict[str, Any] = {"results": list(self.api.each(route, page_size=200, **filters)), "next": None}
        else:
            page = self.api.get(route, page_size=limit, **filters)
        return Page([KINDS[kind].parse(each) for each in page["results"]], page["next"], page)

    def _whole(self, kind: str, found: dict[str, Any]) -> dict[str, Any]:
        """A list leaves out an object's heavy fields."""
        return self.api.get(f"{kind}/{found['id']}/")
