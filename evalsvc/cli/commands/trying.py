from pathlib import Path
from typing import Any

import click
import platformdirs

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, connect, finish, report, wants_json
from evalsvc.cli.exits import Exit
from evalsvc.cli.gate import Gate, judging
from evalsvc.cli.names import Names
from evalsvc.cli.terminal import Styled
from evalsvc.client import Misuse, Refusal, Unreachable
from evalsvc.client.http import given
from evalsvc.contract.answer import Json
from evalsvc.contract.notice import Notice
from evalsvc.contract.wording import dollars
from evalsvc.trying.change import Evaluation
from evalsvc.trying.checkout import current_commit
from evalsvc.trying.command import Command, shell_line, stopping_on_signals
from evalsvc.trying.measuring import Setting, digest

STOPS = {"over_budget": Exit.UNDECIDED, "attempts_missing": Exit.INCOMPLETE}


@command("try")
@click.option("--plan", required=True, type=options.TEXT, help="NAME, NAME@3 or an id.")
@click.option("--harness", required=True, type=options.TEXT, help="Your scaffold and its environment.")
@click.option("--label", required=True, type=options.TEXT, help="What to call the change.")
@click.option("--command", "line", required=True, type=options.TEXT, help="Runs the changed agent, through /bin/sh.")
@click.option(
    "--baseline-command",
    type=options.TEXT,
    help="Runs the unchanged agent, for what the baseline lacks. Sets a baseline if there is none.",
)
@click.option(
    "--max-usd", type=options.DOLLARS, help="Start no stage that would pass this, the baseline's part included."
)
@click.option(
    "--max-retries",
    type=click.IntRange(0, 100),
    default=2,
    show_default=True,
    metavar="N",
    help="Further calls in a stage, for attempts that were lost to errors.",
)
@options.configuration("The nearest published configuration. By default, the current baseline's or else the plan's.")
@options.metadata
@judging
@options.running
def try_(
    plan: str,
    harness: str,
    label: str,
    line: str,
    baseline_command: str | None,
    max_usd: float | None,
    max_retries: int,
    configuration: str | None,
    metadata: Json,
    baseline: tuple[str, ...],
    accept: list[str],
    timeout: int | None,
    work_dir: Path | None,
    exporting: Json,
    reading: Json,
    counting: Json,
    **gating: Any,
) -> None:
    """Run your command a stage at a time, submit and compare, and stop at a decision.

    After an interruption, the same command goes on where it was. Another label, command or commit starts afresh.

    \b
    The command gets no token. It gets these, as placeholders and as variables:
      {plan}           EVALSVC_PLAN_FILE      the attempts still needed, exported --as you say
      {output}         EVALSVC_OUTPUT_DIR     an empty folder for the results
      {plan_name}      EVALSVC_PLAN_NAME      such as nightly@3
      {harness}        EVALSVC_HARNESS
      {configuration}  EVALSVC_CONFIGURATION
      {stage}          EVALSVC_STAGE          the stage or round, from 1

    \b
    Exit codes: 0 decided, 1 the gate failed, 3 refused or the command failed, 4 unreachable,
                5 attempts are still missing, 6 stopped by --max-usd with no decision.
    """
    gate = Gate(**gating)
    if max_usd is not None and not max_usd >= 0:
        raise click.UsageError("--max-usd must be an amount of 0 or more.")
    lines = shell_line(line), baseline_command and shell_line(baseline_command, "--baseline-command")
    client, evaluation = connect(), None
    try:
        found = client.get_plan(plan)
        setting = Setting(
            client=client,
            plan=found,
            harness=harness,
            configuration=client.default_baseline(found, harness=harness, configuration=configuration).configuration,
            folder=(work_dir or platformdirs.user_state_path("evalsvc")).absolute() / "try",
            exporting=exporting,
            reading=reading,
            counting=counting,
        )
        commit = current_commit()
        code = [commit, metadata.get("commit")] if commit or "commit" in metadata else str(Path.cwd())
        evaluation = Evaluation(
            setting=setting,
            key=digest(setting.key, label, line, given(exporting), code),
            label=label,
            metadata=({"commit": commit} if commit else {}) | metadata,
            command=Command(lines[0], timeout, client.api.token),
            baseline_command=Command(lines[1], timeout, client.api.token) if lines[1] else None,
            against=client.runs_near(baseline, plan=found, harness=harness) if baseline else [],
            accept=accept,
            max_usd=max_usd,
            max_retries=max_retries,
        )
        with stopping_on_signals():
            comparison = evaluation.decide()
    except Misuse:
        raise
    except Refusal as refusal:
        _stop(refusal, evaluation, gate)
    except KeyboardInterrupt:
        terminal.note("Interrupted. The same command goes on from here, and runs no finished attempt again.")
        raise
    else:
        _say_spent(evaluation)
        gate.judge(comparison, Names(client), evaluation.notices())


def _stop(refusal: Refusal, evaluation: Evaluation | None, gate: Gate) -> None:
    """Shows the last comparison, if any, but never as having passed the gate."""
    if evaluation and evaluation.comparison and not isinstance(refusal, Unreachable):
        stopped = Notice(refusal.code, f"Stopped without a decision. {refusal.detail}")
        Gate((), gate.as_markdown, gate.every_row).judge(
            evaluation.comparison, Names(evaluation.setting.client), [stopped]
        )
    elif not wants_json():
        gate.explain(refusal.detail)
    elif not isinstance(refusal, Unreachable):
        terminal.write_json(refusal.as_json())
    if evaluation:
        _say_spent(evaluation)
    if refusal.code in STOPS:
        terminal.note(Styled(f"Stopped ({refusal.code}): ", "bold yellow"), refusal.detail)
    finish(STOPS.get(refusal.code) or report(refusal))


def _say_spent(evaluation: Evaluation) -> None:
    if spent := evaluation.spent():
        part = f", of which {dollars(usd)} on the baseline" if (usd := evaluation.spent_on_baseline()) else ""
        terminal.note(Styled("Spent: ", "bold"), f"{dollars(spent)}{part}.")
