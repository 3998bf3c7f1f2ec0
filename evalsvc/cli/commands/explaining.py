"""Looks behind a verdict."""

from typing import get_args

import click

from evalsvc.cli import options
from evalsvc.cli.command import command, connect, show
from evalsvc.cli.views.verdicts import show_attempts
from evalsvc.contract.explanation import Direction


@command()
@options.subject("comparison")
@click.option("--change", type=click.Choice(get_args(Direction)), help="Only the tasks whose score moved that way.")
@click.option("--harness", type=options.TEXT, help="With a plan's name: its last verdict in this harness.")
@options.every_row
def attempts(comparison: str, change: Direction | None, harness: str | None, every_row: bool) -> None:
    """Show each attempt's score, error, metrics and link, for a comparison or a plan's last verdict."""
    client = connect()
    found = client.get_comparison(comparison, harness=harness)
    show(client.attempts(found, change=change, every_task=every_row), show_attempts, found.score.full_score_factor)
