"""The request for a plan: its one source of tasks, found by name or read from files."""

from collections.abc import Mapping

from evalsvc.client import lookup, sending
from evalsvc.client.base import name_or_none
from evalsvc.client.http import Api, given
from evalsvc.client.jobs import wait_for
from evalsvc.contract.answer import Json
from evalsvc.contract.plan_request import SOURCES, PlanRequest
from evalsvc.contract.result import ReadingOptions
from evalsvc.limits import local_limits
from evalsvc.refusal import Misuse


class PlanOptions(PlanRequest, ReadingOptions, total=False):
    """The client can also take the tasks from files of results, which it reads itself."""

    tasks_from: sending.Paths


def request_for(api: Api, name: str | None, options: PlanOptions) -> Json:
    fields: Json = given({**options, "name": name})
    if len(named := [f"`{source}`" for source in (*SOURCES, "tasks_from") if source in fields]) > 1:
        raise Misuse(f"A plan has one source of tasks, not {' and '.join(named)}.")
    ranking, search, snapshot = (name_or_none(fields.pop(field, None)) for field in ("ranking", "search", "snapshot"))
    tasks, tasks_from = fields.pop("tasks", None), fields.pop("tasks_from", None)
    reading = {option: fields.pop(option, None) for option in ReadingOptions.__annotations__}
    if any(reading.values()) and not tasks_from:
        raise Misuse("`where`, `columns`, `scorer` and `scale` go with `tasks_from`.")
    fields["prices_from"] = lookup.prices_from(api, name_or_none(fields.get("prices_from")), name)
    if ranking or not named:
        found = lookup.ranking(api, ranking or snapshot)
        return fields | {"ranking": _id_within(api, snapshot, found)}
    if search:
        found = wait_for(api, "searches", lookup.analysis(api, "searches", search))
        return fields | {"search": _id_within(api, snapshot, found)}
    source = fields["snapshot"] = lookup.snapshot(api, snapshot)["id"] if snapshot or tasks == "all" else None
    if tasks_from:
        from evalsvc.readers.task_counts import (  # The readers load only when they are needed.
            read_tasks,
            repetitions_in,
        )

        listed = api.each(f"snapshots/{source}/tasks/", page_size=200)
        with api.listener.progress("Reading"):
            upload = read_tasks(sending.each_path(tasks_from), **reading, limits=local_limits())
        for _, detail in upload.notes:
            api.listener.note(detail)
        counts = repetitions_in(upload, {each["task"] for each in listed} if source else None)
        tasks = {task: fields.get("repetitions") or count for task, count in counts.items()}
    if isinstance(tasks, Mapping):
        tasks = [{"task": task, "repetitions": count} for task, count in tasks.items()]
    elif tasks and not isinstance(tasks, str):
        tasks = [{"task": task} if isinstance(task, str) else task for task in tasks]
    return fields | {"tasks": tasks}


def _id_within(api: Api, snapshot: str | None, analysis: Json) -> str:
    if snapshot and lookup.snapshot(api, snapshot)["id"] != analysis["snapshot"]:
        raise Misuse(f"That source is not of the snapshot {snapshot}. Leave `snapshot` out.")
    return analysis["id"]
