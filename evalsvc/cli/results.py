"""A run's results, from this machine's disk to the service. The files stay here: they embed prompts and keys."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

from evalsvc.cli import terminal
from evalsvc.cli.client import Client, Json, Unreachable, encode, whole_number
from evalsvc.limits import Limits, setting_name
from evalsvc.refusal import Refusal
from runs.formats.upload import Upload, read_paths


def local_limits() -> Limits:
    """The service's defaults, which the same variables change here."""
    changed = {field.name: whole_number(setting_name(field.name)) for field in fields(Limits)}
    return Limits(**{name: limit for name, limit in changed.items() if limit})


def read(paths: Iterable[Path], columns: Mapping[str, str], scorer: str | None) -> Upload:
    with terminal.progress("Reading"):
        upload = read_paths(paths, columns=columns, scorer=scorer, limits=local_limits())
    terminal.warn(notices_of(upload), "Note")
    return upload


def notices_of(upload: Upload) -> list[Json]:
    return [{"code": code, "detail": detail} for code, detail in upload.notes]


def send(
    client: Client, upload: Upload, plan_id: str, counting: Json, *, into: str | None = None, **new: object
) -> Json:
    """Fills the run `into`, or makes one with the fields `new`. `counting` holds the fields that go with either."""
    results = [result.as_json() for result in upload.results]
    first = counting if into else {**counting, **new, "plan": plan_id}
    route = f"runs/{into}/results/" if into else "runs/"
    most = local_limits().json_bytes
    if len(encode({**first, "results": results})) <= most:
        try:
            return client.post(route, results=results, **first)
        except Refusal as refusal:
            if refusal.facts.get("limit") != "json_bytes":
                raise
            most = refusal.facts["maximum"]
    results = _arranged(results, client.get(f"plans/{plan_id}/"), counting["ignore_other_tasks"])
    head, *rest = _parts(results, most - len(encode({**first, "results": []})))
    run = client.post(route, results=head, **first)
    try:
        for part in rest:
            run = client.post(f"runs/{run['id']}/results/", results=part, **counting)
    except (Refusal, Unreachable) as error:
        _abandon(client, run, error, is_new=not into)
        raise
    return run


def _arranged(results: list[Json], plan: Json, ignore_other_tasks: bool) -> list[Json]:
    """So that in parts, tasks outside the plan fare as they would in one request."""
    tasks = {task["task"] for task in plan["tasks"]}
    inside: list[Json] = []
    outside: list[Json] = []
    for result in results:
        (inside if {result["task"], result["task"].partition("/")[2]} & tasks else outside).append(result)
    if not (ignore_other_tasks and inside):
        return outside + inside  # refused at once, before a part is stored
    if outside:
        terminal.warn([{"detail": f"{len(outside):,} results of tasks outside the plan were not sent."}], "Note")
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


def _abandon(client: Client, run: Json, error: Exception, *, is_new: bool) -> None:
    """A refused submission must leave nothing that counts."""
    if is_new and isinstance(error, Refusal):
        with suppress(Refusal, Unreachable):
            client.post(f"runs/{run['id']}/void/", reason=f"A later part of its submission was refused: {error.code}.")
            terminal.note(f"The results went in parts, so the run {run['id']} that held the first was voided.")
            return
    terminal.note(f"The results went in parts, and the run {run['id']} holds only the first of them.")
