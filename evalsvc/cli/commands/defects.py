import click

from evalsvc.cli import lookup, options
from evalsvc.cli.client import Client, Json
from evalsvc.cli.command import command, connect, show
from evalsvc.cli.views.lists import show_objects


@command()
@options.subject("task")
@click.option("--kind", type=click.Choice(["execution", "evaluation"]), help="Whether running or grading is at fault.")
@click.option("--evidence", type=options.TEXT, help="What shows it.")
@click.option("--confirm", is_flag=True, help="As an owner: keep the task out of new plans and searches.")
@click.option("--withdraw", is_flag=True, help="Take the report back.")
def defect(task: str, kind: str | None, evidence: str | None, confirm: bool, withdraw: bool) -> None:
    """Report that a task is itself faulty, with --kind and --evidence; or confirm or withdraw its report."""
    reporting = bool(kind or evidence)
    if withdraw == (reporting or confirm):
        raise click.UsageError("Give --kind and --evidence, --confirm, or --withdraw alone.")
    client = connect()
    found = client.post("defects/", task=task, kind=kind, evidence=evidence) if reporting else _report_of(client, task)
    if confirm or withdraw:
        found = client.post(f"defects/{found['id']}/{'confirm' if confirm else 'withdraw'}/")
    show(found, lambda answer: show_objects([answer], "defects", lookup.Names(client)))


def _report_of(client: Client, task: str) -> Json:
    standing = (each for each in client.each("defects/", task=task) if not each["withdrawn_at"])
    if found := next(standing, None) or lookup.by_any_id(client, "defects", task):
        return found
    raise lookup.not_found("defect of", task, "defects")
