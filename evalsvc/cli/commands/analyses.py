from shlex import quote
from typing import Any

import click

from evalsvc.cli import lookup, options
from evalsvc.cli.command import command, connect, show, suggest
from evalsvc.cli.jobs import wait_for
from evalsvc.cli.views.figures import MOST_ROWS
from evalsvc.cli.views.trials import show_backtest, show_job, show_ranking


@command()
@options.subject("snapshot", required=False)
@click.option("--draws", type=int, help="Random draws for each task.  [default: 10000]")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--threshold", type=float, help="The 5th percentile at which a task clears.  [default: 0.5]")
@click.option("--min-runs", type=int, help="Runs that make a cell complete. By default, the commonest number.")
@click.option("--top", type=click.IntRange(1), default=MOST_ROWS, show_default=True, help="Tasks to show.")
@options.every_row
@options.waiting
def rank(snapshot: str | None, top: int, every_row: bool, wait: bool, **fields: Any) -> None:
    """Rank a snapshot's tasks by how reliably one run of each tracks the full benchmark."""
    client = connect()
    source = lookup.snapshot(client, snapshot)
    ranking = client.post("rankings/", snapshot=source["id"], **fields)
    if not wait:
        return show(ranking, show_job)
    names = lookup.Names(client, snapshots=[source])
    show(wait_for(client, "rankings", ranking), show_ranking, names, None if every_row else top)
    suggest("To find your MODEL", f"evalsvc list configurations --snapshot {quote(source['name'])}")
    return suggest("Next", f"evalsvc plan NAME --ranking {quote(source['name'])} --config MODEL --budget DOLLARS")


@command()
@options.subject("snapshot", required=False)
@options.list_option("--methods", help="Any of random, correlation and information.  [default: all]")
@options.list_option("--budget-shares", of=options.SHARE, help="Budgets as shares of one pass, such as 0.07,15%.")
@click.option("--seed", type=int, help="[default: 0]")
@options.every_row
@options.waiting
def backtest(snapshot: str | None, every_row: bool, wait: bool, **fields: Any) -> None:
    """Measure the error, power and false positives of each method and budget, on models held out of the fits."""
    client = connect()
    source = lookup.snapshot(client, snapshot)
    job = client.post("backtests/", snapshot=source["id"], **fields)
    if not wait:
        return show(job, show_job)
    return show(wait_for(client, "backtests", job), show_backtest, lookup.Names(client, snapshots=[source]), every_row)
