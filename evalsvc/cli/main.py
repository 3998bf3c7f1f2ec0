"""The `evalsvc` command."""

import click

from evalsvc.cli import service


@click.group(commands=[service.serve, service.bootstrap, service.manage])
def main() -> None:
    """Plan a small agent benchmark, and learn which of score and cost to believe."""
