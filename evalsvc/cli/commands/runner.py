import time
from collections.abc import Iterator
from typing import Any

import click

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, connect, finish, report, show, wants_json
from evalsvc.cli.exits import Exit
from evalsvc.cli.names import Names
from evalsvc.cli.views.figures import short
from evalsvc.cli.views.runs import run_line, show_baseline
from evalsvc.client import Client
from evalsvc.contract.answer import Json
from evalsvc.contract.runs import Rebaseline, Run
from evalsvc.refusal import Refusal
from evalsvc.trying.command import stopping_on_signals
from evalsvc.trying.rebaselining import Runner
from evalsvc.trying.request import Request


@command()
@click.option("--command", "line", type=options.TEXT, help="Runs the plan once, through /bin/sh.")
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
    line: str | None,
    once: bool,
    plan: str | None,
    harness: str | None,
    configuration: str | None,
    interval: float,
    max_attempts: int,
    retry_after: int,
    **running: Any,
) -> None:
    """Claim each due re-baseline, run your command, submit what it wrote, and set the remeasured baseline.

    If the baseline records a commit, the command runs in a private checkout of that. What the flags leave out
    comes from evalsvc.toml.

    \b
    The command gets no token. It gets these, as placeholders and as variables:
      {plan}           EVALSVC_PLAN_FILE      the plan, exported --as you say
      {output}         EVALSVC_OUTPUT_DIR     an empty folder for the results
      {plan_name}      EVALSVC_PLAN_NAME      such as nightly@3
      {harness}        EVALSVC_HARNESS
      {configuration}  EVALSVC_CONFIGURATION
      {stage}          EVALSVC_STAGE          the last stage that {plan} holds, or 1
      {role}           EVALSVC_ROLE           baseline
    """
    request, client = Request.of(line, running), connect()
    plan = plan or request.options.get("plan", "").partition("@")[0] or None
    harness = harness or request.options.get("harness")
    configuration = configuration or request.options.get("configuration")
    if plan:
        client.get_plan(plan)  # a misspelt name is refused at once
    worker = Runner(client=client, request=request, max_attempts=max_attempts, retry_after=retry_after)
    scope = {"plan": plan, "harness": harness, "configuration": configuration}
    with stopping_on_signals():
        finish(_once(client, worker, scope) if once else _poll(client, worker, scope, interval))


def _once(client: Client, worker: Runner, scope: Json) -> Exit:
    if not (outcomes := list(_work_through(client, worker, scope, said=set()))):
        terminal.note("No re-baseline is due.")
        if wants_json():
            terminal.write_json(None)
    return next((outcome for outcome in outcomes if outcome != Exit.DONE), Exit.DONE)


def _poll(client: Client, worker: Runner, scope: Json, interval: float) -> Exit:
    """Until it is stopped, or the service refuses its token."""
    terminal.note(f"Looking for due re-baselines at {client.api.address} every {interval:g} s.")
    said: set[str] = set()
    while True:
        try:
            list(_work_through(client, worker, scope, said))
        except Refusal as error:
            outcome = report(error)
            if error.status < 500 and error.status != 429:
                return outcome
        time.sleep(interval)


def _work_through(client: Client, worker: Runner, scope: Json, said: set[str]) -> Iterator[Exit]:
    """The outcome of each that is due, oldest first."""
    for due in reversed(client.page("rebaselines", limit=None, state="due", **scope).results):
        if not (obstacle := worker.obstacle(due)):
            yield from _carry_out(client, worker, due)
        elif client.api.get(f"rebaselines/{due.id}/")["state"] == "due":  # Another runner may have begun it.
            if (message := f"{worker.title(due)} is due, but {obstacle}") not in said:
                said.add(message)
                terminal.note(message)
            yield Exit.REFUSED


def _carry_out(client: Client, worker: Runner, due: Rebaseline) -> Iterator[Exit]:
    made = None
    try:
        for made in worker.carry_out(due):
            if isinstance(made, Run):
                terminal.note(*run_line(made))
                terminal.warn(made.warnings)
            else:
                show(made, show_baseline, Names(client))
    except Refusal as error:
        yield report(error)
        return
    if isinstance(made, Run):
        terminal.suggest("To finish", f"evalsvc submit PATH --into {short(made.id)} --set-baseline --reason remeasured")
    if made:
        yield Exit.INCOMPLETE if isinstance(made, Run) else Exit.DONE
