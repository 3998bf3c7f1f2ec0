from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, connect, finish, show, suggest, wants_json
from evalsvc.cli.commands.verdicts import reason_option, replaces_option
from evalsvc.cli.exits import Exit
from evalsvc.cli.gate import Gate, judging
from evalsvc.cli.names import Names
from evalsvc.cli.views.figures import short
from evalsvc.cli.views.runs import run_line, show_baseline, show_run
from evalsvc.client import Client, Refusal
from evalsvc.contract.notice import Notice
from evalsvc.contract.runs import Run
from evalsvc.trying.code.git import Git, root_of


@command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True), metavar="PATH...")
@click.option("--plan", type=options.TEXT, help="The plan that was run: NAME, NAME@3 or an id.")
@click.option("--harness", type=options.TEXT, help="Your scaffold and its environment. It is created on first use.")
@click.option("--label", help="What to call the run.")
@options.configuration("The nearest published configuration. By default, the current baseline's or else the plan's.")
@options.metadata
@click.option("--ran-at", type=options.TEXT, metavar="DATE", help="When it ran, in UTC. By default, as the files say.")
@click.option("--commit", type=options.TEXT, help="The commit that ran, such as HEAD. `try` can then run it again.")
@click.option("--base", type=options.TEXT, metavar="BRANCH", help="The branch or commit that the change was made on.")
@click.option("--code", type=options.TEXT, help="Your own name for the code. A run takes no results of other code.")
@click.option("--into", type=options.TEXT, metavar="RUN", help="Fill this run, instead of making one.")
@options.reading
@options.where
@options.metrics
@options.counting
@click.option("--set-baseline", is_flag=True, help="Make the run the baseline, if the gate passes.")
@reason_option
@replaces_option
@click.option("--compare", is_flag=True, help="Go on to the verdict. Each of the next four flags implies it.")
@judging
@click.option(
    "--idempotency-key", type=options.TEXT, help="The same command with the same key stores nothing a second time."
)
def submit(
    paths: Sequence[str],
    columns: dict[str, str],
    scorer: str | None,
    scale: str | None,
    where: dict[str, str],
    metrics: dict[str, str],
    set_baseline: bool,
    reason: str | None,
    replaces: str | None,
    compare: bool,
    baseline: Sequence[str],
    accept: list[str],
    fail_on: list[str],
    as_markdown: bool,
    every_row: bool,
    idempotency_key: str | None,
    **fields: Any,
) -> None:
    """Send the results in files, archives or job folders as one run.

    They are read here, and only their figures, links and notes are sent: result files embed prompts and keys.
    """
    gate = Gate(fail_on, as_markdown, every_row)
    compare = bool(compare or baseline or accept or fail_on or as_markdown)
    if (reason or replaces) and not set_baseline:
        raise click.UsageError(f"{'--reason' if reason else '--replaces'} goes with --set-baseline.")
    if not fields["into"] and not (fields["plan"] and fields["harness"]):
        raise click.UsageError("Give --plan and --harness for a new run, or --into to fill one.")
    fields["commit"], fields["base"] = _as_git_knows_them(fields["commit"], fields["base"])
    client = connect()
    notices: list[Notice] = []
    if idempotency_key:
        click.get_current_context().with_resource(client.api.keyed(idempotency_key))
    try:
        upload = client.read(paths, columns=columns, scorer=scorer, where=where, metrics=metrics, scale=scale)
        notices = notes = [Notice(*note) for note in upload.notes]
        terminal.warn(notes, "Note")
        if replaces and fields["plan"]:
            replaces = client.baseline_near(replaces, plan=fields["plan"], harness=fields["harness"])
        against = _against(client, baseline, fields["plan"], fields["harness"], fields["into"])
        run = client.submit(upload, **fields)
        names = Names(client, [run])
        notices = list(run.warnings)  # They include the notes.
        incomplete = run.status == "incomplete"
        goes_on = "run_incomplete" in accept if incomplete else compare or set_baseline
        _announce(run, names, notes, is_answer=not (goes_on or as_markdown))
        comparison = client.compare(run, baseline=against, accept=accept) if goes_on and compare else None
    except Refusal as error:
        gate.explain(str(error), notices)
        raise
    if comparison:
        gate.judge(comparison, names, notices)
    elif incomplete:
        gate.explain(f"The run {run.id} is stored, but incomplete.", notices)
    if incomplete and (set_baseline or not comparison):
        terminal.suggest("Stored, but incomplete. To fill it", f"evalsvc submit PATH --into {short(run.id)}")
        finish(Exit.INCOMPLETE)
    if set_baseline and comparison and comparison.stage and comparison.decision == "continue":
        terminal.note("The baseline stays as it is, since nothing is decided yet.")
        terminal.suggest(
            "To add the next stage", f"evalsvc submit PATH --into {short(run.id)} --compare --set-baseline"
        )
    elif set_baseline:
        _make_baseline(
            client, run, reason, replaces, names, is_answer=not (comparison and (as_markdown or wants_json()))
        )
    elif not comparison:
        suggest("To judge it", f"evalsvc compare {short(run.id)}")
        suggest("To make it the baseline", f"evalsvc baseline {short(run.id)}")


def _as_git_knows_them(commit: str | None, base: str | None) -> tuple[str | None, str | None]:
    """A branch's name means another commit tomorrow. What this folder's repository does not know stays as given."""
    if not ((commit or base) and root_of(Path.cwd().resolve())):
        return commit, base
    git = Git(Path.cwd())
    found, tip = commit and git.commit(commit), base and git.commit(base)
    return found or commit, (tip and git.ask("merge-base", found or "HEAD", tip)) or base


def _against(
    client: Client, names: Sequence[str], plan: str | None, harness: str | None, into: str | None
) -> list[str]:
    """The baseline's runs are found before the run is stored, so that a slip stores nothing."""
    if names and into:
        run = client.get_run(into, plan=plan, harness=harness)
        plan, harness = run.plan, run.harness
    return client.runs_near(names, plan=plan, harness=harness) if names and plan else []


def _announce(run: Run, names: Names, already_shown: Sequence[Notice], *, is_answer: bool) -> None:
    """A run on the way to something else is named all the same: it is stored, whatever happens next."""
    if is_answer:
        show(run, show_run, names, already_shown)
    else:
        terminal.note(*run_line(run))
        terminal.note(terminal.Styled("  Id  ", "dim"), run.id)
        terminal.warn(notice for notice in run.warnings if notice not in already_shown)


def _make_baseline(
    client: Client, run: Run, reason: str | None, replaces: str | None, names: Names, *, is_answer: bool
) -> None:
    baseline = client.set_baseline(run, reason=reason, replaces=replaces)
    if is_answer:
        show(baseline, show_baseline, names)
    else:
        terminal.note(f"The run is {'the new' if baseline.current else 'a past'} baseline, {baseline.id}.")
