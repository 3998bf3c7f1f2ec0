from typing import Any

import click

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, connect, show
from evalsvc.cli.names import Names
from evalsvc.cli.views.lists import show_list
from evalsvc.cli.views.runs import setting_of, show_schedule
from evalsvc.client.http import given
from evalsvc.contract.answer import Json
from evalsvc.contract.notice import Notice


@command()
@options.subject("plan", required=False)
@click.option("--harness", type=options.TEXT, help="Where the plan is to be measured again.")
@options.configuration("By default the plan's, or the last upgrade's.")
@click.option("--day-of-month", "--day", type=int, help="A shorter month uses its last day.  [default: 1]")
@click.option("--time", metavar="HH:MM", help="When it falls due.  [default: 00:00]")
@click.option("--timezone", help="An IANA name, such as Europe/Berlin.  [default: UTC]")
@click.option("--active/--pause", default=None, help="Turn the schedule on again, or off.")
@click.option("--id", type=options.TEXT, help="The schedule to change, even to another plan or harness.")
def schedule(plan: str | None, id: str | None, **fields: Any) -> None:
    """Have a plan's baseline measured again each month.

    If PLAN has a schedule in that harness, it is changed, and moves to the version given. With no flag, the
    schedules are listed.
    """
    client = connect()
    names = Names(client)
    if not id and not given(fields):
        return show(client.page("schedules", plan=plan), show_list, "schedules", names)
    answer = client.schedule(plan, id=id, **fields)
    show(answer, show_schedule, names)
    setting: Json = {"plan": client.get_plan(answer.plan).name, "harness": answer.harness}
    if not client.page("baselines", limit=1, current=True, configuration=answer.configuration, **setting).results:
        detail = f"{setting_of(answer, names)} has no baseline yet. Is that the setting you measure?"
        terminal.warn([Notice("no_baseline", detail)])
    return None
