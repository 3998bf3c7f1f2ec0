from pathlib import Path
from typing import Any

import click
import platformdirs

from evalsvc.cli import lookup, options, terminal
from evalsvc.cli.client import Client, Json, given
from evalsvc.cli.command import command, connect, finish, show
from evalsvc.cli.commands.verdicts import scope_of
from evalsvc.cli.runner.attempts import Attempts
from evalsvc.cli.runner.harness import shell_line
from evalsvc.cli.runner.loop import Runner
from evalsvc.cli.views.lists import show_list
from evalsvc.cli.views.verdicts import setting_of, show_schedule
from evalsvc.refusal import Refusal, listing


@command()
@options.subject("plan", required=False)
@click.option("--harness", type=options.TEXT, help="Where the plan is to be measured again.")
@options.configuration("By default, the plan's.")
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
    names = lookup.Names(client)
    if not id and not given(fields):
        return show(client.get("schedules/", **lookup.plan_filter(client, plan)), show_list, "schedules", names)
    found = lookup.plan(client, plan) if plan else None
    if id:
        if not (existing := lookup.by_any_id(client, "schedules", id)):
            raise lookup.not_found("schedule", id, "schedules")
    elif found:
        existing = _schedule_of(client, found, fields["harness"], fields["configuration"])
    else:
        raise click.UsageError("Give the PLAN, or the schedule's --id.")
    fields["plan"] = found and found["id"]
    if existing:
        answer = client.patch(f"schedules/{existing['id']}/", **fields)
        if answer["plan"] != existing["plan"]:
            terminal.note(f"The schedule moved from {names.plan(existing['plan'])} to {names.plan(answer['plan'])}.")
    elif fields["harness"]:
        answer = client.post("schedules/", **fields)
    else:
        raise click.UsageError("A new schedule needs --harness.")
    show(answer, show_schedule, names)
    setting = {"plan_name": client.get(f"plans/{answer['plan']}/")["name"], "harness": answer["harness"]}
    if not client.first("baselines/", current=True, configuration=answer["configuration"], **setting):
        terminal.warn(
            [{"detail": f"{setting_of(answer, names)} has no baseline yet. Is that the setting you measure?"}]
        )
    return None


def _schedule_of(client: Client, plan: Json, harness: str | None, configuration: str | None) -> Json | None:
    matches = list(client.each("schedules/", plan_name=plan["name"], harness=harness, configuration=configuration))
    if len(matches) > 1:
        places = listing(f"{each['id']} ({each['harness']}, {each['configuration']})" for each in matches)
        detail = f"{plan['name']} has several schedules: {places}. Give --harness, --configuration or --id."
        raise Refusal.conflict("ambiguous_name", detail)
    return matches[0] if matches else None


@command()
@click.option("--command", "line", required=True, type=options.TEXT, help="Runs the plan once, through /bin/sh.")
@click.option("--once", is_flag=True, help="Do what is due and exit, as for cron.")
@click.option("--plan", type=options.TEXT, help="Take re-baselines of this plan only.")
@click.option("--harness", type=options.TEXT, help="Take those of this harness only.")
@options.configuration("Take those of this configuration only.")
@options.exporting
@options.reading
@options.counting
@click.option(
    "--interval",
    type=click.FloatRange(0.1, 86_400),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="Between looks for work.",
)
@click.option("--timeout", type=click.IntRange(1), metavar="SECONDS", help="Stop a command that takes longer.")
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
@click.option(
    "--work-dir",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="EVALSVC_WORK_DIR",
    help="Where each attempt's files are kept. By default, in the user's state directory.",
)
def runner(
    line: str,
    once: bool,
    plan: str | None,
    harness: str | None,
    configuration: str | None,
    columns: dict[str, str],
    scorer: str | None,
    errors_as_zero: list[str],
    ignore_other_tasks: bool,
    interval: float,
    timeout: int | None,
    max_attempts: int,
    retry_after: int,
    work_dir: Path | None,
    **export: Any,
) -> None:
    """Claim each due re-baseline, run your command, submit what it wrote, and set the remeasured baseline.

    \b
    The command gets no token. It gets these, as placeholders and as variables:
      {plan}           EVALSVC_PLAN_FILE      the plan, exported --as you say
      {output}         EVALSVC_OUTPUT_DIR     an empty folder for the results
      {plan_name}      EVALSVC_PLAN_NAME      such as nightly@3
      {harness}        EVALSVC_HARNESS
      {configuration}  EVALSVC_CONFIGURATION
    """
    shell, client = shell_line(line), connect()
    folder = (work_dir or platformdirs.user_state_path("evalsvc") / "runner").absolute()
    worker = Runner(
        client=client,
        shell_line=shell,
        timeout=timeout,
        export=export,
        columns=columns,
        scorer=scorer,
        counting={"errors_as_zero": errors_as_zero, "ignore_other_tasks": ignore_other_tasks},
        attempts=Attempts(folder, [line, export], max_attempts, retry_after),
    )
    scope = scope_of(client, plan, harness) | {"configuration": configuration}
    finish(worker.once(scope) if once else worker.poll(scope, interval))
