from pathlib import Path
from typing import Any

import click
import platformdirs

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, connect, finish, show
from evalsvc.cli.names import Names
from evalsvc.cli.views.lists import show_list
from evalsvc.cli.views.runs import setting_of, show_schedule
from evalsvc.client.http import given
from evalsvc.contract.answer import Json
from evalsvc.contract.notice import Notice
from evalsvc.trying.command import Harness, shell_line
from evalsvc.trying.rebaselining import Runner
from evalsvc.trying.retries import Attempts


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


@command()
@click.option("--command", "line", required=True, type=options.TEXT, help="Runs the plan once, through /bin/sh.")
@click.option("--once", is_flag=True, help="Do what is due and exit, as for cron.")
@click.option("--plan", type=options.TEXT, help="Take re-baselines of this plan only.")
@click.option("--harness", type=options.TEXT, help="Take those of this harness only.")
@options.configuration("Take those of this configuration only.")
@options.running
@click.option(
    "--interval",
    type=click.FloatRange(0.1, 86_400),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="Between looks for work.",
)
@click.option(
    "--max-attempts", type=click.IntRange(1), default=3, show_default=True, metavar="N", help="For one re-baseline."
)
@click.option(
    "--retry-after",
    type=click.IntRange(0, 10**7),
    default=3600,
    show_default=True,
    metavar="SECONDS",
    help="The wait after a failed attempt. It doubles each time.",
)
def runner(
    line: str,
    once: bool,
    plan: str | None,
    harness: str | None,
    configuration: str | None,
    exporting: Json,
    reading: Json,
    counting: Json,
    interval: float,
    timeout: int | None,
    max_attempts: int,
    retry_after: int,
    work_dir: Path | None,
) -> None:
    """Claim each due re-baseline, run your command, submit what it wrote, and set the remeasured baseline.

    \b
    The command gets no token. It gets these, as placeholders and as variables:
      {plan}           EVALSVC_PLAN_FILE      the plan, exported --as you say
      {output}         EVALSVC_OUTPUT_DIR     an empty folder for the results
      {plan_name}      EVALSVC_PLAN_NAME      such as nightly@3
      {harness}        EVALSVC_HARNESS
      {configuration}  EVALSVC_CONFIGURATION
      {stage}          EVALSVC_STAGE          the last stage that {plan} holds, or 1
    """
    shell, client = shell_line(line), connect()
    folder = (work_dir or platformdirs.user_state_path("evalsvc") / "runner").absolute()
    if plan:
        client.get_plan(plan)  # a misspelt name is refused at once
    worker = Runner(
        client=client,
        harness=Harness(shell, timeout, client.api.token),
        export=exporting,
        reading=reading,
        counting=counting,
        attempts=Attempts(folder, [line, given(exporting)], max_attempts, retry_after),
    )
    scope = {"plan": plan, "harness": harness, "configuration": configuration}
    finish(worker.once(scope) if once else worker.poll(scope, interval))
