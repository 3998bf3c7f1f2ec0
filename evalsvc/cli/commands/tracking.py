"""Getting results out, and the rates that price tokens."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, connect, show, wants_json
from evalsvc.cli.names import Names
from evalsvc.cli.views.lists import show_list, show_objects
from evalsvc.cli.views.trend import show_trend
from evalsvc.contract.rates import Rate


@command()
@options.subject("plan", required=False)
@click.option("--run", type=options.TEXT, help="Only this run, by its id or its label.")
@click.option("--harness", type=options.TEXT, help="Only runs in this harness.")
@options.configuration("Only runs of this configuration.")
@click.option("--label", type=options.TEXT, help="Only runs with this label.")
@click.option("--status", type=options.TEXT, help="Only runs that are complete, incomplete or void.")
@options.run_filters
@click.option("--task", type=options.TEXT, help="Only the results of this task.")
@click.option(
    "--as", "--format", "format", type=click.Choice(["csv", "jsonl"]), help="By default csv, or as --output ends."
)
@click.option("--output", "-o", type=click.Path(dir_okay=False, allow_dash=True), default="-", help="A file to write.")
def results(format: str | None, output: str, **filters: Any) -> None:
    """Write one row for each result, with its run's fields, for a spreadsheet or for pandas.

    PLAN is NAME for all of its versions, or NAME@3. Without it, the results of every plan are written.
    """
    if wants_json() and (format or output != "-"):
        raise click.UsageError("--json does not go with --as or --output.")
    client = connect()
    if wants_json():
        lines = b"".join(client.export_results("jsonl", **filters)).splitlines()
        terminal.write_json({"results": list(map(json.loads, lines)), "next": None})
        return
    chunks = client.export_results(format or ("jsonl" if output.endswith(".jsonl") else "csv"), **filters)
    if output == "-":
        for chunk in chunks:
            terminal.write(chunk)
    else:
        _write_whole(Path(output), chunks)
        terminal.note(f"Wrote {output}.")


def _write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """A download that breaks off must not leave a file that passes for the whole."""
    draft = path.with_name(f"{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.writelines(chunks)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@command()
@options.subject("plan")
@click.option("--harness", type=options.TEXT, help="Only this harness.")
@options.every_row
def trend(plan: str, harness: str | None, every_row: bool) -> None:
    """Show what was tried and taken, and how the baseline's score and cost have moved."""
    show(connect().trend(plan, harness=harness), show_trend, every_row)


@command()
@options.subject("model", required=False)
@click.option("--input", type=options.DOLLARS, help="The price of a million input tokens that were not cached.")
@click.option("--cached", type=options.DOLLARS, help="Of a million cached input tokens. By default, as --input.")
@click.option("--cache-write", type=options.DOLLARS, help="Of a million tokens written to a cache.")
@click.option("--output", type=options.DOLLARS, help="Of a million output tokens, reasoning included.")
@click.option("--delete", is_flag=True, help="Remove the model's rate.")
def rate(model: str | None, delete: bool, **prices: Any) -> None:
    """Set a model's prices, which give a cost to results and published trials that have only tokens.

    What is already priced keeps its price. With no price, show the model's rate, and with no MODEL, all rates.
    """
    is_set = any(price is not None for price in prices.values())
    if (is_set or delete) and not model:
        raise click.UsageError("Give the MODEL.")
    if is_set and (delete or prices["input"] is None or prices["output"] is None):
        raise click.UsageError("Give both --input and --output, or else --delete.")
    client = connect()
    names = Names(client)
    if not model:
        show(client.page("rates", limit=None), show_list, "rates", names)
    elif delete:
        show(client.delete_rate(model), lambda gone: terminal.say(f"The rate of {gone.model} is deleted."))
    else:
        show(client.set_rate(model, **prices) if is_set else client.get_rate(model), _show_rate, names)


def _show_rate(rate: Rate, names: Names) -> None:
    show_objects([rate], "rates", names)
