"""What can be asked of a frozen plan."""

import sys
from pathlib import Path
from typing import Any

import click

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, connect, show, wants_json
from evalsvc.cli.views.figures import row_limit
from evalsvc.cli.views.plans import show_capacity, show_check, show_history, show_power
from evalsvc.contract.notice import Notice
from evalsvc.contract.plans import Plan

in_setting = options.together(
    click.option("--harness", type=options.TEXT, help="Use the runs and baseline of this harness only."),
    options.configuration("Likewise, of this configuration only."),
)


def _defects_of(plan: Plan) -> list[Notice]:
    return [notice for notice in plan.warnings if notice.code == "defective_tasks"]


@command()
@options.subject("plan")
@click.option("--stage", type=click.IntRange(1), help="Only the attempts that this stage adds.")
@click.option("--from-start", is_flag=True, help="With --stage: the earlier stages too, for a new run.")
@click.option("--missing-from", type=options.TEXT, metavar="RUN", help="Only the attempts that this run lacks.")
@click.option("--max-attempts", type=click.IntRange(1), help="At most so many, to learn what attempts cost.")
@options.exporting
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), help="A file or a folder, in place of standard output."
)
def export(plan: str, output: Path | None, **fields: Any) -> None:
    """Write a plan for the tool that will run it, for a spreadsheet, or for a script."""
    if wants_json() and fields["format"] == "csv":
        raise click.UsageError("--json and --as csv do not go together.")
    client = connect()
    found = client.get_plan(plan)
    exported = client.export(found, **fields)
    terminal.warn(_defects_of(found))
    content = exported.content
    if output is not None and str(output) != "-":
        path = output / exported.filename if output.is_dir() else output
        path.write_bytes(content)
        terminal.note(f"Wrote {path}.")
        if not wants_json():
            return
    if sys.stdout.isatty():
        content = "".join(f"{terminal.plain(line)}\n" for line in content.decode().splitlines()).encode()
    terminal.write(content)


@command()
@options.subject("plan")
@click.option("--effect", type=options.SHARE, help="The change in the plan's score to be seen.  [default: 0.05]")
@in_setting
def power(plan: str, **query: Any) -> None:
    """Say how small a change one run sees, and the runs and dollars that seeing a given change takes."""
    client = connect()
    found = client.get_plan(plan)
    show(client.power(found, **query), show_power, found)


@command()
@options.subject("plan")
@click.option("--monthly-budget-usd", "--budget", required=True, type=options.DOLLARS, help="For a month's runs.")
@in_setting
def capacity(plan: str, **query: Any) -> None:
    """Say how many comparisons a month's budget buys, beside the number on the full suite."""
    client = connect()
    found = client.get_plan(plan)
    show(client.capacity(found, **query), show_capacity, found)


@command()
@options.subject("plan")
@click.option("--ranking", "--snapshot", type=options.TEXT, help="A ranking, by its snapshot's name or its id.")
@options.every_row
def check(plan: str, ranking: str | None, every_row: bool) -> None:
    """Show how a plan's tasks fare in the ranking of a newer snapshot. The plan stays valid either way."""
    client = connect()
    found = client.get_plan(plan)
    show(client.check(found, ranking=ranking), show_check, found, row_limit(every_row))
    terminal.warn(_defects_of(found))


@command()
@options.subject("plan")
@click.option("--kind", type=options.TEXT, help="Only events of this kind, such as comparison.created.")
@options.every_row
def history(plan: str, kind: str | None, every_row: bool) -> None:
    """Show every version of a plan, and its runs, baselines, comparisons and refusals, newest first."""
    show(connect().history(plan, kind=kind, every_event=every_row), show_history)


@command()
@options.subject("plan")
def archive(plan: str) -> None:
    """Retire one version of a plan. It stays visible, and its schedules stop."""
    show(connect().archive(plan), lambda archived: terminal.say(f"{archived.title} is archived."))
