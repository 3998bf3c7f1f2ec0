import json
from pathlib import Path
from shlex import quote
from typing import Any, BinaryIO

import click

from evalsvc.cli import options
from evalsvc.cli.command import command, connect, show, suggest
from evalsvc.cli.views.figures import MOST_ROWS
from evalsvc.cli.views.plans import show_plan
from evalsvc.client import Refusal
from evalsvc.client.http import given
from evalsvc.contract.answer import Json
from evalsvc.contract.plans import Plan
from evalsvc.readers.tables.groups import read_groups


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
@click.option("--level", type=options.SHARE, help="The full score that you expect. By default, the configuration's.")
@click.option(
    "--budget-usd", "--budget", type=options.DOLLARS, help="For one run of the plan.  [default: one pass, in stages]"
)
@click.option("--budget-share", type=options.PASSES, help="The budget as a share of one pass. It needs no prices.")
@click.option("--max-tasks", type=int, help="Stop at this many tasks.")
@click.option(
    "--method",
    type=click.Choice(["targeted", "random", "correlation", "information"]),
    help="targeted takes the tasks that tell most at your level.  [default: targeted]",
)
@click.option("--repetitions", type=int, help="Results of each task in one run.  [default: 1]")
@click.option("--max-repetitions", type=int, help="With a budget, for targeted and random.  [default: 2]")
@click.option(
    "--stages",
    type=int,
    metavar="1|4",
    help="4 runs it a part at a time, until there is an answer.  [default: 4 for a snapshot with no budget]",
)
@click.option("--seed", type=int, help="Of the random method's order, or that of a list in stages.  [default: 0]")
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
@click.option("--groups", type=click.File("rb"), help="A table of tasks and their groups, or a JSON object of them.")
@click.option("--preview", is_flag=True, help="Store nothing; add the likely ranges and the power.")
@click.option("--effect", type=options.SHARE, help="With --preview: the change to give the power for.  [default: 0.05]")
@options.reading
@options.where
def plan(name: str | None, preview: bool, effect: float | None, **flags: Any) -> None:
    """Choose tasks from one source, and freeze them as the next version of the plan NAME."""
    if name is None and not preview:
        raise click.UsageError("Give the plan a NAME, or add --preview.")
    if effect is not None and not preview:
        raise click.UsageError("--effect goes with --preview. For a frozen plan there is `evalsvc power`.")
    if name and not given(flags) and effect is None:
        raise click.UsageError(f"Give a source of tasks. `evalsvc show plan {quote(name)}` shows a frozen plan.")
    tasks, selection = flags["tasks"], flags["selection"]
    if len(tasks) == 1 and Path(tasks[0]).suffix and Path(tasks[0]).is_file() and not flags["tasks_from"]:
        flags["tasks_from"], tasks = tasks, []
    flags["tasks"] = "all" if tasks == ["all"] else list(map(_picked, tasks))
    flags["selection"] = selection and _selection_in(selection)
    flags["groups"] = flags["groups"] and read_groups(flags["groups"].read())
    client = connect()
    answer = client.preview_plan(name, effect=effect, **flags) if preview else client.freeze_plan(name or "", **flags)
    show(answer, show_plan, None if answer.task_count <= 2 * MOST_ROWS else MOST_ROWS)
    if isinstance(answer, Plan):
        suggest("For your harness", f"evalsvc export {quote(answer.title)} --as harbor")
        suggest("Its first run", f"evalsvc submit PATH --plan {quote(answer.title)} --harness NAME --set-baseline")


def _picked(item: str) -> Json:
    task, _, count = item.rpartition("=")
    return {"task": task, "repetitions": int(count)} if task and count.isdecimal() else {"task": item}


def _selection_in(file: BinaryIO) -> object:
    try:
        return json.load(file)
    except (ValueError, RecursionError) as error:
        detail = f"{file.name} is not valid JSON: {error}. Give the selection that al reads."
        raise Refusal.malformed("invalid_selection", detail) from error
