"""The monthly re-baseline."""

from typing import TypedDict, Unpack

from evalsvc.client import lookup
from evalsvc.client.base import BaseClient, Named, name_of
from evalsvc.contract.answer import Json
from evalsvc.contract.runs import Schedule
from evalsvc.refusal import Misuse, Refusal, listing


class ScheduleFields(TypedDict, total=False):
    harness: str
    configuration: str
    day_of_month: int
    time: str
    timezone: str
    active: bool


class ScheduleMethods(BaseClient):
    def schedule(
        self, plan: Named | None = None, *, id: str | None = None, **fields: Unpack[ScheduleFields]
    ) -> Schedule:
        """Makes a schedule, or changes the one with that `id`, or the one that the plan has in that harness."""
        found = lookup.plan(self.api, name_of(plan)) if plan else None
        if id:
            if not (existing := lookup.by_any_id(self.api, "schedules", id)):
                raise lookup.not_found("schedule", id, "schedules")
        elif found:
            existing = self._schedule_of(found["name"], fields.get("harness"), fields.get("configuration"))
        else:
            raise Misuse("Give the plan, or the schedule's `id`.")
        if not existing:
            if not fields.get("harness"):
                raise Misuse("A new schedule needs `harness`.")
            return Schedule.parse(self.api.post("schedules/", plan=found and found["id"], **fields))
        answer = self.api.patch(f"schedules/{existing['id']}/", plan=found and found["id"], **fields)
        if answer["plan"] != existing["plan"]:
            old, new = (
                "{name}@{version}".format_map(lookup.plan(self.api, each["plan"])) for each in (existing, answer)
            )
            self.api.listener.note(f"The schedule moved from {old} to {new}.")
        return Schedule.parse(answer)

    def get_schedule(self, name: Named, *, harness: str | None = None) -> Schedule:
        """By its id, or by its plan."""
        return Schedule.parse(lookup.newest(self.api, "schedules", name_of(name), harness=harness))

    def _schedule_of(self, plan_name: str, harness: str | None, configuration: str | None) -> Json | None:
        matches = list(self.api.each("schedules/", plan_name=plan_name, harness=harness, configuration=configuration))
        if len(matches) > 1:
            places = listing(f"{each['id']} ({each['harness']}, {each['configuration']})" for each in matches)
            detail = f"{plan_name} has several schedules: {places}. Give `harness`, `configuration` or `id`."
            raise Refusal.conflict("ambiguous_name", detail)
        return matches[0] if matches else None
