from typing import Any, NoReturn

import click

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, connect, finish, report, wants_json
from evalsvc.cli.exits import Exit
from evalsvc.cli.gate import Gate, judging
from evalsvc.cli.names import Names
from evalsvc.cli.terminal import Styled
from evalsvc.client import Misuse, Refusal, Unreachable
from evalsvc.contract.notice import Notice
from evalsvc.contract.wording import dollars
from evalsvc.trying.change import MAX_RETRIES, Evaluation
from evalsvc.trying.command import stopping_on_signals

STOPS = {"over_budget": Exit.UNDECIDED, "attempts_missing": Exit.INCOMPLETE}
INTERRUPTED = "Interrupted. The same command goes on from here, and runs no finished attempt again."
NOT_MEASURED = "Nothing within --paths differs from the base, so nothing was measured or spent."


@command("try")
@click.option("--plan", required=True, type=options.TEXT, help="NAME, NAME@3 or an id.")
@click.option("--harness", required=True, type=options.TEXT, help="Your scaffold and its environment.")
@click.option("--label", type=options.TEXT, help="What to call the change.  [default: its branch]")
@click.option("--command", "line", required=True, type=options.TEXT, help="Runs the changed agent, through /bin/sh.")
@click.option(
    "--baseline-command",
    type=options.TEXT,
    help="Runs the unchanged agent, where it differs outside the repository. By default, its commit is checked out.",
)
@click.option(
    "--max-usd",
    type=options.DOLLARS,
    help="The most that this change may cost, with its baseline's and controls' attempts.",
)
@click.option(
    "--max-retries",
    type=click.IntRange(0, 100),
    default=MAX_RETRIES,
    show_default=True,
    metavar="N",
    help="Further calls in a stage, for attempts that were lost to errors.",
)
@options.configuration("The nearest published configuration. By default, the current baseline's or else the plan's.")
@options.metadata
@judging
@options.running
def try_(line: str, fail_on: list[str], as_markdown: bool, every_row: bool, **flags: Any) -> None:
    """Run your command a stage at a time, submit and compare, and stop at a decision.

    After an interruption, the same command goes on where it was. Other code or another command starts afresh.

    \b
    The command gets no token. It gets these, as placeholders and as variables:
      {plan}           EVALSVC_PLAN_FILE      the attempts still needed, exported --as you say
      {output}         EVALSVC_OUTPUT_DIR     an empty folder for the results
      {plan_name}      EVALSVC_PLAN_NAME      such as nightly@3
      {harness}        EVALSVC_HARNESS
      {configuration}  EVALSVC_CONFIGURATION
      {stage}          EVALSVC_STAGE          the stage or round, from 1
      {role}           EVALSVC_ROLE           candidate, baseline, control, recheck or confirmation

    \b
    Exit codes: 0 decided, 1 the gate failed, 3 refused or the command failed, 4 unreachable,
                5 attempts are still missing, 6 stopped by --max-usd with no decision.
    """
    gate, client = Gate(fail_on, as_markdown, every_row), connect()
    evaluation = Evaluation(client, line, **flags)
    try:
        with stopping_on_signals():
            comparison = evaluation.decide()
    except Misuse as misuse:
        gate.explain(misuse.detail)
        raise
    except Refusal as refusal:
        _stop(refusal, evaluation, gate)
    except KeyboardInterrupt:
        gate.explain(INTERRUPTED)
        terminal.note(INTERRUPTED)
        raise
    _say_spent(evaluation)
    if comparison:
        gate.judge(comparison, Names(client), evaluation.notices())
    else:
        terminal.note(NOT_MEASURED)
        gate.explain(NOT_MEASURED)
        if wants_json():
            terminal.write_json(None)


def _stop(refusal: Refusal, evaluation: Evaluation, gate: Gate) -> NoReturn:
    """Shows the last comparison, if any, but never as having passed the gate."""
    if evaluation.comparison and not isinstance(refusal, Unreachable):
        stopped = Notice(refusal.code, f"Stopped without a decision. {refusal.detail}")
        Gate((), gate.as_markdown, gate.every_row).judge(evaluation.comparison, Names(connect()), [stopped])
    elif not wants_json():
        gate.explain(refusal.detail)
    elif not isinstance(refusal, Unreachable):
        terminal.write_json(refusal.as_json())
    _say_spent(evaluation)
    if refusal.code in STOPS:
        terminal.note(Styled(f"Stopped ({refusal.code}): ", "bold yellow"), refusal.detail)
    finish(STOPS.get(refusal.code) or report(refusal))


def _say_spent(evaluation: Evaluation) -> None:
    if (spending := evaluation.spending) and spending.total:
        part = f", of which {dollars(usd)} on the baseline and controls" if (usd := spending.on_the_main_line) else ""
        terminal.note(Styled("Spent: ", "bold"), f"{dollars(spending.total)}{part}.")
