"""Getting results out, the trend, and the rates that price tokens."""

import json
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from typing import Any, TypedDict, Unpack

from evalsvc.client import lookup
from evalsvc.client.base import BaseClient, Named, name_of, name_or_none, run_query
from evalsvc.contract.answer import Json
from evalsvc.contract.rates import Rate
from evalsvc.contract.trend import Trend

TIMES = ("ran_at", "created_at", "finished_at")


class ResultFilters(TypedDict, total=False):
    plan: Named | None
    run: Named | None
    harness: str | None
    configuration: str | None
    label: str | None
    status: str | None
    task: str | None
    ran_at_after: date | str | None
    ran_at_before: date | str | None
    metadata: Mapping[str, object] | None


class TrackingMethods(BaseClient):
    def results(self, **filters: Unpack[ResultFilters]) -> list[Json]:
        """One flat dict for each result, with its run's fields, as `pandas.DataFrame` takes them."""
        rows = list(map(json.loads, b"".join(self.export_results("jsonl", **filters)).splitlines()))
        for row in rows:
            row.update({name: datetime.fromisoformat(row[name]) for name in TIMES if row[name]})
        return rows

    def export_results(self, format: str = "csv", **filters: Unpack[ResultFilters]) -> Iterator[bytes]:
        """The same rows as `csv` or `jsonl`, in pieces as they arrive."""
        query: dict[str, Any] = dict(filters)
        plan = name_or_none(query.pop("plan", None))
        if run := query.pop("run", None):
            scope = lookup.scope_of(self.api, plan, query.get("harness"))
            query["run"] = lookup.run(self.api, name_of(run), scope)["id"]
        return self.api.stream("results/", **run_query(query), **lookup.plan_filter(self.api, plan), **{"as": format})

    def trend(self, plan: Named, *, harness: str | None = None) -> Trend:
        """The baselines of every version of a plan over time, and the changes that were tried."""
        found = lookup.plan(self.api, name_of(plan))
        return Trend.parse(self.api.get(f"plans/{found['id']}/trend/", harness=harness))

    def set_rate(
        self, model: str, *, input: float, output: float, cached: float | None = None, cache_write: float | None = None
    ) -> Rate:
        """In US dollars per million tokens. It prices what is stored from now on."""
        return Rate.parse(
            self.api.post("rates/", model=model, input=input, cached=cached, cache_write=cache_write, output=output)
        )

    def get_rate(self, model: str) -> Rate:
        """The team's prices per token for that model."""
        if found := self.api.first("rates/", model=model):
            return Rate.parse(found)
        raise lookup.not_found("rate for", model, "rates", (each["model"] for each in self.api.each("rates/")))

    def delete_rate(self, model: str) -> Rate:
        """Removes a model's prices, and returns them. Costs that were worked out from them stay."""
        rate = self.get_rate(model)
        self.api.request("DELETE", f"rates/{rate.id}/")
        return rate
