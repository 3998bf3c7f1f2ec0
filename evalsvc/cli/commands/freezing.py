import json
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from shlex import quote
from typing import Any, BinaryIO

import click

from evalsvc.cli import lookup, options, results
from evalsvc.cli.client import Client, Json, given
from evalsvc.cli.command import command, connect, show, suggest
from evalsvc.cli.jobs import wait_for
from evalsvc.cli.views.figures import MOST_ROWS
from evalsvc.cli.views.plans import show_plan, title_of
from evalsvc.refusal import Refusal
from runs.formats.upload import Upload


@command()
@options.subject("name", required=False)
@click.option("--ranking", type=options.TEXT, help="Source: a ranking, by its snapshot's name or its id.")
@click.option("--search", type=options.TEXT, help="Source: a search, by its id, its snapshot's name or `latest`.")
@options.list_option("--tasks", needs_one=True, metavar="A,B=3|all", help="Source: these tasks, or all of a snapshot.")
@click.option(
    "--tasks-from",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Source: the tasks and repetitions of a results file or job folder.",
)
@click.option("--selection", type=click.File("rb"), help="Source: an al selection.")
@click.option("--snapshot", type=options.TEXT, help="The published trials. Without a source, their ranking is used.")
@options.configuration("The published configuration nearest to yours, for prices and scores.")
@click.option("--budget-usd", "--budget", type=options.DOLLARS, help="For one run of the plan.")
@click.option("--max-tasks", type=int, help="Stop at this many tasks.")
@click.option("--method", type=click.Choice(["correlation", "information"]), help="[default: correlation]")
@click.option("--repetitions", type=int, help="Results of each task in one run.  [default: 1]")
@click.option("--min-headroom", type=options.SHARE, help="Skip tasks whose mean score is closer than this to 1.")
@options.exclude
@options.prices_from
@click.option("--not-covered", help="What these tasks say nothing about. Every verdict repeats it.")
@click.option(
    "--test",
    type=click.Choice(["exact", "transferred", "observed", "moderated"]),
    help="The test that decides.  [default: exact, or moderated with information]",
)
@click.option("--margin", type=options.SHARE, help="The largest loss that counts as no worse.  [default: 0.05]")
@click.option("--rounds", type=int, metavar="1|4", help="4 allows a look after each of four runs.  [default: 1]")
@click.option("--preview", is_flag=True, help="Store nothing; add the likely ranges and the power.")
@click.option("--effect", type=options.SHARE, help="With --preview: the change to give the power for.  [default: 0.05]")
@options.reading
def plan(preview: bool, **flags: Any) -> None:
    """Choose tasks from one source, and freeze them as the next version of the plan NAME."""
    name = flags["name"]
    if name is None and not preview:
        raise click.UsageError("Give the plan a NAME, or add --preview.")
    if flags["effect"] is not None and not preview:
        raise click.UsageError("--effect goes with --preview. For a frozen plan there is `evalsvc power`.")
    if given(flags).keys() == {"name"}:
        raise click.UsageError(f"Give a source of tasks. `evalsvc show plan {quote(name)}` shows a frozen plan.")
    client = connect()
    answer = client.post("plans/preview/" if preview else "plans/", **_request(client, **flags))
    show(answer, show_plan, None if answer["task_count"] <= 2 * MOST_ROWS else MOST_ROWS)
    if not preview:
        title = quote(title_of(answer))
        suggest("For your harness", f"evalsvc export {title} --as harbor")
        suggest("Its first run", f"evalsvc submit PATH --plan {title} --harness NAME --set-baseline")


def _request(
    client: Client,
    *,
    ranking: str | None,
    search: str | None,
    tasks: list[str],
    tasks_from: Sequence[Path],
    selection: BinaryIO | None,
    snapshot: str | None,
    columns: dict[str, str],
    scorer: str | None,
    **fields: Any,
) -> Json:
    sources = {"ranking": ranking, "search": search, "tasks": tasks, "tasks-from": tasks_from, "selection": selection}
    if len(named := [f"--{flag}" for flag, value in sources.items() if value]) > 1:
        raise click.UsageError(f"A plan has one source of tasks, not {' and '.join(named)}.")
    if len(tasks) == 1 and Path(tasks[0]).suffix and Path(tasks[0]).is_file():
        tasks_from = [Path(tasks[0])]
    if (columns or scorer) and not tasks_from:
        raise click.UsageError("--column and --scorer go with --tasks-from.")
    fields["prices_from"] = lookup.prices_from(client, fields["prices_from"])
    if ranking or not named:
        if not fields["configuration"]:
            raise click.UsageError("A plan from a ranking needs --configuration. See `evalsvc list configurations`.")
        found = lookup.ranking(client, ranking or snapshot)
        _require_of(client, snapshot, found)
        return fields | {"ranking": found["id"]}
    if search:
        found = wait_for(client, "searches", lookup.analysis(client, "searches", search))
        _require_of(client, snapshot, found)
        return fields | {"search": found["id"]}
    everything = tasks == ["all"]
    source = lookup.snapshot(client, snapshot)["id"] if snapshot or everything else None
    fields["snapshot"] = source
    if selection:
        return fields | {"selection": _selection_in(selection)}
    if not tasks_from:
        return fields | {"tasks": "all" if everything else list(map(_picked, tasks))}
    published = {each["task"] for each in client.each(f"snapshots/{source}/tasks/", page_size=200)} if source else None
    counts = _repetitions_in(results.read(tasks_from, columns, scorer), published)
    chosen = [{"task": task, "repetitions": fields["repetitions"] or count} for task, count in counts.items()]
    return fields | {"tasks": chosen}


def _require_of(client: Client, snapshot: str | None, analysis: Json) -> None:
    if snapshot and lookup.snapshot(client, snapshot)["id"] != analysis["snapshot"]:
        raise click.UsageError(f"That source is not of the snapshot {snapshot}. Leave --snapshot out.")


def _picked(item: str) -> Json:
    task, _, count = item.rpartition("=")
    return {"task": task, "repetitions": int(count)} if task and count.isdecimal() else {"task": item}


def _selection_in(file: BinaryIO) -> object:
    try:
        return json.load(file)
    except (ValueError, RecursionError) as error:
        detail = f"{file.name} is not valid JSON: {error}. Give the selection that al reads."
        raise Refusal.malformed("invalid_selection", detail) from error


def _repetitions_in(upload: Upload, published: Collection[str] | None) -> dict[str, int]:
    """An error is an empty slot if other tasks have more results, and else an attempt that was made again."""
    names = _plan_names({result.task for result in upload.results}, published, upload.formats)
    attempts = Counter(names[result.task] for result in upload.results)
    scored = Counter(names[result.task] for result in upload.results if result.score is not None)
    fullest = max(scored.values(), default=1)
    return {task: min(count, fullest) for task, count in attempts.items()}


def _plan_names(tasks: set[str], published: Collection[str] | None, formats: Collection[str]) -> dict[str, str]:
    """Harbor puts a dataset's prefix before its tasks, which published trials and job files do without."""
    bare = {task: task.partition("/")[2] or task for task in tasks}
    if published is not None:
        return {task: bare[task] if task not in published and bare[task] in published else task for task in tasks}
    return bare if "harbor" in formats and len(set(bare.values())) == len(tasks) else {task: task for task in tasks}
