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
from evalsvc.contract.plan_request import OPTIONS, Kind, Option
from evalsvc.contract.plans import Plan
from evalsvc.readers.tables.groups import read_groups

TYPES: dict[Kind, click.ParamType] = {
    "prose": click.STRING,
    "count": click.INT,
    "seed": click.INT,
    "share": options.SHARE,
    "passes": options.PASSES,
    "dollars": options.DOLLARS,
    "selection": click.File("rb"),
    "groups": click.File("rb"),
}


def _flag(name: str, option: Option) -> options.Decorator:
    flags = [f"--{each.replace('_', '-')}" for each in (name, option.alias) if each]
    help = option.help + (f"  [default: {option.default}]" if option.default else "")
    if option.kind == "tasks":
        return options.list_option(*flags, needs_one=True, metavar="A,B=3|all", help=help)
    if option.kind == "names":
        return options.list_option(*flags, help=help)
    type = click.Choice(option.choices) if option.choices else TYPES.get(option.kind, options.TEXT)
    return click.option(*flags, type=type, help=help)


@command()
@options.subject("name", required=False)
@click.option(
    "--tasks-from",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Source: the tasks and repetitions of a results file or job folder.",
)
@options.together(*(_flag(name, option) for name, option in OPTIONS.items() if name != "checksums"))
@click.option("--preview", is_flag=True, help="Store nothing; add the likely ranges and the power.")
@click.option("--effect", type=options.SHARE, help="With --preview: the change to give the power for.  [default: 0.05]")
@options.reading
@options.where
def plan(name: str | None, preview: bool, effect: float | None, **flags: Any) -> None:
    """Choose tasks from one source, and freeze them as the next version of the plan NAME.

    A ranking or a search is given by its id or its snapshot's name. --groups takes a table or a JSON object.
    """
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
