"""A run's results, from this machine's disk to the service. The files stay here: they embed prompts and keys."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from evalsvc.client.http import Api, encode
from evalsvc.contract.answer import Json
from evalsvc.contract.result import ReadingOptions
from evalsvc.contract.task_names import name_among
from evalsvc.limits import local_limits
from evalsvc.refusal import Misuse, Refusal, Unreachable

if TYPE_CHECKING:
    from evalsvc.readers.upload import Upload

Paths: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]


def each_path(paths: Paths) -> list[str | PathLike[str]]:
    return [paths] if isinstance(paths, str | PathLike) else list(paths)


def read(api: Api, paths: Paths, options: ReadingOptions) -> "Upload":
    # The readers are loaded late, because their libraries change the settings of `csv` and `mimetypes`.
    from evalsvc.readers.upload import read_paths

    with api.listener.progress("Reading"):
        return read_paths(each_path(paths), limits=local_limits(), **options)


def row_of(result: Any) -> Json:
    """From a dict or a `Result`. NaN is how pandas spells an empty cell, so it is left out."""
    if hasattr(result, "as_json"):
        return result.as_json()
    if not isinstance(result, Mapping):
        raise Misuse('Give paths, or a list of results such as {"task": "a", "score": 1}, and not a mixture.')
    return {name: value for name, value in result.items() if not (isinstance(value, float) and math.isnan(value))}


def send(
    api: Api,
    results: list[Json],
    plan_id: str,
    counting: Json,
    *,
    notes: Sequence[Json] = (),
    into: str | None = None,
    **new: object,
) -> Json:
    """Fills the run `into`, or makes one with the fields `new`. `counting` holds the fields that go with either."""
    first = {**counting, "notes": notes} | ({} if into else {**new, "plan": plan_id})
    route = f"runs/{into}/results/" if into else "runs/"
    most = local_limits().json_bytes
    if len(encode({**first, "results": results})) <= most:
        try:
            return api.post(route, results=results, **first)
        except Refusal as refusal:
            if refusal.facts.get("limit") != "json_bytes":
                raise
            most = refusal.facts["maximum"]
    results = _arranged(api, results, api.get(f"plans/{plan_id}/"), counting["ignore_other_tasks"])
    head, *rest = _parts(results, most - len(encode({**first, "results": []})))
    run = api.post(route, results=head, **first)
    try:
        for part in rest:
            run = api.post(f"runs/{run['id']}/results/", results=part, **counting)
    except Refusal as error:
        _abandon(api, run, error, is_new=not into)
        raise
    return run


def _arranged(api: Api, results: list[Json], plan: Json, ignore_other_tasks: bool) -> list[Json]:
    """So that in parts, tasks outside the plan fare as they would in one request."""
    tasks = {task["task"] for task in plan["tasks"]}
    inside: list[Json] = []
    outside: list[Json] = []
    for result in results:
        (inside if name_among(str(result.get("task")), tasks, result.get("aliases")) in tasks else outside).append(
            result
        )
    if not (ignore_other_tasks and inside):
        return outside + inside  # refused at once, before a part is stored
    if outside:
        api.listener.note(f"{len(outside):,} results of tasks outside the plan were not sent.")
    return inside


def _parts(results: Sequence[Json], room: int) -> Iterator[list[Json]]:
    part: list[Json] = []
    used = 0
    for result in results:
        size = len(encode(result)) + 1
        if part and used + size > room:
            yield part
            part, used = [], 0
        part.append(result)
        used += size
    yield part


def _abandon(api: Api, run: Json, error: Refusal, *, is_new: bool) -> None:
    """A refused submission must leave nothing that counts."""
    if is_new and not isinstance(error, Unreachable):
        with suppress(Refusal):
            api.post(f"runs/{run['id']}/void/", reason=f"A later part of its submission was refused: {error.code}.")
            api.listener.note(f"The results went in parts, so the run {run['id']} that held the first was voided.")
            return
    api.listener.note(f"The results went in parts, and the run {run['id']} holds only the first of them.")
