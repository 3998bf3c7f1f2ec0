"""What can be asked of a frozen plan."""

import sys
from email.message import Message
from pathlib import Path
from typing import Any

import click

from evalsvc.cli import lookup, options, terminal
from evalsvc.cli.client import Client, Json, given
from evalsvc.cli.command import command, connect, show, wants_json
from evalsvc.cli.views.figures import row_limit
from evalsvc.cli.views.plans import show_capacity, show_check, show_history, show_power, title_of

in_setting = options.together(
    click.option("--harness", type=options.TEXT, help="Use the runs and baseline of this harness only."),
    options.configuration("Likewise, of this configuration only."),
)


def fetch_export(client: Client, plan_id: str, format: str, **fields: Any) -> tuple[str, bytes]:
    """The file's name and content."""
    response = client.request("GET", f"plans/{plan_id}/export/", params=given({"as": format, **fields}))
    headers = Message()
    headers["Content-Disposition"] = response.headers.get("Content-Disposition", "")
    return Path(headers.get_filename() or f"plan.{format}").name, response.content


@command()
@options.subject("plan")
@options.exporting
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), help="A file or a folder, in place of standard output."
)
def export(plan: str, output: Path | None, **fields: Any) -> None:
    """Write a plan for the tool that will run it, for a spreadsheet, or for a script."""
    if wants_json() and fields["format"] == "csv":
        raise click.UsageError("--json and --as csv do not go together.")
    client = connect()
    name, content = fetch_export(client, lookup.plan(client, plan)["id"], **fields)
    if output is not None and str(output) != "-":
        path = output / name if output.is_dir() else output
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
    found = lookup.plan(client, plan)
    with terminal.progress("Simulating"):
        answer = client.get(f"plans/{found['id']}/power/", **query)
    show(answer, show_power, found)


@command()
@options.subject("plan")
@click.option("--monthly-budget-usd", "--budget", required=True, type=options.DOLLARS, help="For a month's runs.")
@in_setting
def capacity(plan: str, **query: Any) -> None:
    """Say how many comparisons a month's budget buys, beside the number on the full suite."""
    client = connect()
    found = lookup.plan(client, plan)
    show(client.get(f"plans/{found['id']}/capacity/", **query), show_capacity, found)


@command()
@options.subject("plan")
@click.option("--ranking", "--snapshot", type=options.TEXT, help="A ranking, by its snapshot's name or its id.")
@options.every_row
def check(plan: str, ranking: str | None, every_row: bool) -> None:
    """Show how a plan's tasks fare in the ranking of a newer snapshot. The plan stays valid either way."""
    client = connect()
    found = lookup.plan(client, plan)
    answer = client.get(f"plans/{found['id']}/check/", ranking=lookup.ranking(client, ranking)["id"])
    show(answer, show_check, found, row_limit(every_row))


@command()
@options.subject("plan")
@click.option("--kind", type=options.TEXT, help="Only events of this kind, such as comparison.created.")
@options.every_row
def history(plan: str, kind: str | None, every_row: bool) -> None:
    """Show every version of a plan, and its runs, baselines, comparisons and refusals, newest first."""
    client = connect()
    route = f"plans/{lookup.plan(client, plan)['id']}/history/"
    answer = client.get(route, kind=kind)
    if every_row and answer["next"]:
        answer |= {"results": list(client.each(route, kind=kind, page_size=200)), "next": None}
    show(answer, show_history)


@command()
@options.subject("plan")
def archive(plan: str) -> None:
    """Retire one version of a plan. It stays visible, and its schedules stop."""
    client = connect()
    show(client.post(f"plans/{lookup.plan(client, plan)['id']}/archive/"), _show_archived)


def _show_archived(plan: Json) -> None:
    terminal.say(f"{title_of(plan)} is archived.")
