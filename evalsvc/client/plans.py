"""Freezing plans, and what can be asked of them."""

from typing import TypedDict, Unpack

from evalsvc.client import lookup
from evalsvc.client.base import BaseClient, Named, name_of, name_or_none
from evalsvc.client.drafting import PlanOptions, request_for
from evalsvc.contract.plans import Capacity, Export, History, Plan, PlanCheck, Power, Preview


class ExportOptions(TypedDict, total=False):
    path: str
    dataset: str
    task_prefix: str
    agent: str
    model: str
    effort: str
    source_url: str
    source_sha256: str


class Setting(TypedDict, total=False):
    harness: str
    configuration: str


class PlanMethods(BaseClient):
    def freeze_plan(self, name: str, **options: Unpack[PlanOptions]) -> Plan:
        """Chooses tasks from one source, and freezes them as the next version of the plan `name`."""
        return Plan.parse(self.api.post("plans/", **request_for(self.api, name, options)))

    def preview_plan(
        self, name: str | None = None, *, effect: float | None = None, **options: Unpack[PlanOptions]
    ) -> Preview:
        """What freezing would give, with the likely ranges and the power. It stores no plan."""
        return Preview.parse(self.api.post("plans/preview/", effect=effect, **request_for(self.api, name, options)))

    def get_plan(self, name: Named) -> Plan:
        """`nightly` is the newest version, and `nightly@3` the third."""
        found = lookup.plan(self.api, name_of(name))
        return Plan.parse(found if "tasks" in found else self._whole("plans", found))

    def export(
        self,
        plan: Named,
        format: str = "json",
        *,
        stage: int | None = None,
        from_start: bool = False,
        missing_from: Named | None = None,
        max_attempts: int | None = None,
        **options: Unpack[ExportOptions],
    ) -> Export:
        """With `stage`, only the attempts that it adds, or with `from_start` all up to it.

        With `missing_from`, only those which that run lacks. With `max_attempts`, at most so many.
        """
        run = name_or_none(missing_from)
        if isinstance(missing_from, str):
            run = lookup.run(self.api, missing_from, lookup.plan_filter(self.api, name_of(plan)))["id"]
        part = {"stage": stage, "from_start": from_start or None, "missing_from": run, "max_attempts": max_attempts}
        return self.api.download(f"{self._route(plan)}export/", **{"as": format}, **part, **options)

    def power(self, plan: Named, *, effect: float | None = None, **setting: Unpack[Setting]) -> Power:
        """How small a change the plan can see, and the runs and money that it takes to see `effect`, such as 0.05."""
        route = self._route(plan)
        with self.api.listener.progress("Simulating"):
            return Power.parse(self.api.get(f"{route}power/", effect=effect, **setting))

    def capacity(self, plan: Named, *, monthly_budget_usd: float, **setting: Unpack[Setting]) -> Capacity:
        """How many comparisons a monthly budget buys, at the baseline's real cost."""
        route = f"{self._route(plan)}capacity/"
        return Capacity.parse(self.api.get(route, monthly_budget_usd=monthly_budget_usd, **setting))

    def check(self, plan: Named, *, ranking: Named | None = None) -> PlanCheck:
        """How the plan's tasks fare in another ranking, which may be given by its snapshot's name."""
        route = f"{self._route(plan)}check/"
        return PlanCheck.parse(self.api.get(route, ranking=lookup.ranking(self.api, name_or_none(ranking))["id"]))

    def history(self, plan: Named, *, kind: str | None = None, every_event: bool = False) -> History:
        """The plan's versions and its newest events, or with `every_event` all of them. `kind` narrows the events."""
        route = f"{self._route(plan)}history/"
        answer = self.api.get(route, kind=kind)
        if every_event and answer["next"]:
            answer |= {"results": list(self.api.each(route, kind=kind, page_size=200)), "next": None}
        return History.parse(answer)

    def archive(self, plan: Named) -> Plan:
        """Retires the plan and stops its schedules. Its runs and verdicts stay."""
        return Plan.parse(self.api.post(f"{self._route(plan)}archive/"))

    def _route(self, plan: Named) -> str:
        return f"plans/{lookup.plan(self.api, plan)['id'] if isinstance(plan, str) else plan.id}/"
