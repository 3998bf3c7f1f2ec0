import click

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, connect, show, wants_json
from evalsvc.cli.names import Names
from evalsvc.cli.views.experiments import as_markdown, show_experiment
from evalsvc.contract.conditions import ACCEPTABLE


@command()
@options.subject("name")
@click.argument("runs", nargs=-1, type=options.TEXT, metavar="[RUN]...")
@click.option("--candidates", multiple=True, type=options.TEXT, hidden=True)
@click.option(
    "--baseline", multiple=True, type=options.TEXT, metavar="RUN", help="Instead of the current one. Repeat to pool."
)
@click.option("--no-baseline", is_flag=True, help="Only set the candidates against each other.")
@click.option("--add", is_flag=True, help="Add the runs to the experiment NAME, and judge it again.")
@options.list_option(
    "--accept", of=options.Word(ACCEPTABLE), metavar="CODE,…", help=f"Go on in spite of {', '.join(ACCEPTABLE)}."
)
@click.option("--markdown", is_flag=True, help="Print the table as Markdown.")
@options.run_scope
def experiment(
    name: str,
    runs: tuple[str, ...],
    candidates: tuple[str, ...],
    baseline: tuple[str, ...],
    no_baseline: bool,
    add: bool,
    accept: list[str],
    markdown: bool,
    plan: str | None,
    harness: str | None,
) -> None:
    """Set many candidates against each other and the baseline, in one table.

    Each RUN is a candidate: an id or a label, or several with commas, which are pooled. With no RUN, show the
    experiment NAME.
    """
    runs += candidates
    if markdown and wants_json():
        raise click.UsageError("--markdown and --json both want standard output. Choose one.")
    if (baseline or no_baseline) and (add or not runs):
        raise click.UsageError("An experiment keeps its baseline. Give RUNs without --add to start another.")
    client = connect()
    if add:
        answer = client.add_candidates(name, runs, accept=accept)
    elif runs:
        answer = client.experiment(
            name, runs, baseline=baseline, no_baseline=no_baseline, accept=accept, plan=plan, harness=harness
        )
    else:
        answer = client.get_experiment(name)
    if markdown:
        terminal.write(as_markdown(answer, Names(client)).encode())
    else:
        show(answer, show_experiment, Names(client))
