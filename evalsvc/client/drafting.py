"""The request for a plan: its one source of tasks, found by name or read from files."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from evalsvc.client import lookup, sending
from evalsvc.client.base import Named, name_or_none
from evalsvc.client.errors import Misuse
from evalsvc.client.http import Api, given
from evalsvc.client.jobs import wait_for
from evalsvc.contract.answer import Json

SOURCES = ("ranking", "search", "tasks", "tasks_from", "selection")


class PlanOptions(TypedDict, total=False):
    """At most one of `SOURCES`, and the rules. Without a source, the tasks come from the snapshot's ranking."""

    ranking: Named
    search: Named
    tasks: Literal["all"] | Sequence[str | Json] | Mapping[str, int]
    tasks_from: sending.Paths
    selection: object
    snapshot: Named
    columns: Mapping[str, str]
    scorer: str
    scale: str
    where: Mapping[str, str]
    configuration: str
    level: float
    budget_usd: float
    budget_share: float
    max_tasks: int
    method: str
    repetitions: int
    max_repetitions: int
    stages: int
    seed: int
    min_headroom: float
    exclude: Sequence[str]
    prices_from: Named
    not_covered: str
    test: str
    margin: float
    rounds: int
    groups: Mapping[str, str | Sequence[str]]


def request_for(api: Api, name: str | None, options: PlanOptions) -> Json:
    fields: Json = given({**options, "name": name})
    if len(named := [f"`{source}`" for source in SOURCES if source in fields]) > 1:
        raise Misuse(f"A plan has one source of tasks, not {' and '.join(named)}.")
    ranking, search, snapshot = (name_or_none(fields.pop(field, None)) for field in ("ranking", "search", "snapshot"))
    tasks, tasks_from = fields.pop("tasks", None), fields.pop("tasks_from", None)
    reading = {option: fields.pop(option, None) for option in ("columns", "scorer", "scale", "where")}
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
            upload = read_tasks(sending.each_path(tasks_from), **reading, limits=sending.local_limits())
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
