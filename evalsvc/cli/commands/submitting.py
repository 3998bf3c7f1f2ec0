import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from evalsvc.cli import lookup, options, results, terminal
from evalsvc.cli.client import Client, Json, Unreachable
from evalsvc.cli.command import command, connect, finish, show, suggest, wants_json
from evalsvc.cli.commands.verdicts import reason_option, scope_of
from evalsvc.cli.exits import Exit
from evalsvc.cli.gate import Gate, judging
from evalsvc.cli.views.figures import short
from evalsvc.cli.views.verdicts import run_line, show_baseline, show_run
from evalsvc.refusal import Refusal
from runs.formats.upload import Upload


def _metadata(ctx: click.Context, param: click.Parameter, values: Sequence[str]) -> Json:
    objects = [value for value in values if value.lstrip().startswith("{")]
    try:
        merged = {key: value for text in objects for key, value in json.loads(text).items()}
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"It is not valid JSON: {error}.") from error
    return merged | options.pairs_of([value for value in values if value not in objects], "KEY=VALUE or a JSON object")


@command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True), metavar="PATH...")
@click.option("--plan", type=options.TEXT, help="The plan that was run: NAME, NAME@3 or an id.")
@click.option("--harness", type=options.TEXT, help="Your scaffold and its environment. It is created on first use.")
@click.option("--label", help="What to call the run.")
@options.configuration("The nearest published configuration. By default, the plan's.")
@click.option(
    "--metadata", multiple=True, callback=_metadata, metavar="KEY=VALUE", help="Or a JSON object. Repeatable."
)
@click.option("--into", type=options.TEXT, metavar="RUN", help="Fill this run, instead of making one.")
@options.reading
@options.counting
@click.option("--set-baseline", is_flag=True, help="Make the run the baseline, if the gate passes.")
@reason_option
@click.option("--compare", is_flag=True, help="Go on to the verdict. Each of the next four flags implies it.")
@judging
@click.option(
    "--idempotency-key", type=options.TEXT, help="The same command with the same key stores nothing a second time."
)
def submit(
    paths: Sequence[str],
    columns: dict[str, str],
    scorer: str | None,
    set_baseline: bool,
    reason: str | None,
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

    They are read here, and only scores, costs and identities are sent: result files embed prompts and keys.
    """
    gate = Gate(fail_on, as_markdown, every_row)
    compare = bool(compare or baseline or accept or fail_on or as_markdown)
    if reason and not set_baseline:
        raise click.UsageError("--reason goes with --set-baseline.")
    if not fields["into"] and not (fields["plan"] and fields["harness"]):
        raise click.UsageError("Give --plan and --harness for a new run, or --into to fill one.")
    client = connect()
    if idempotency_key:
        client.seed_keys(idempotency_key)
    notices: list[Json] = []
    try:
        upload = results.read(map(Path, paths), columns, scorer)
        notices += results.notices_of(upload)
        against = lookup.arm(client, baseline, {})  # before the run is stored, so that a slip stores nothing
        run, names = _store(client, upload, **fields)
        notices += run["warnings"]
        incomplete = run["status"] == "incomplete"
        goes_on = "run_incomplete" in accept if incomplete else compare or set_baseline
        _announce(run, names, is_answer=not (goes_on or as_markdown))
        comparison = None
        if goes_on and compare:
            comparison = client.post("comparisons/", candidate=[run["id"]], baseline=against, accept=accept)
    except (Refusal, Unreachable) as error:
        gate.explain(str(error), notices)
        raise
    if comparison:
        gate.judge(comparison, names, notices)
    elif incomplete:
        gate.explain(f"The run {run['id']} is stored, but incomplete.", notices)
    if incomplete and (set_baseline or not comparison):
        terminal.suggest("Stored, but incomplete. To fill it", f"evalsvc submit PATH --into {short(run['id'])}")
        finish(Exit.INCOMPLETE)
    if set_baseline:
        _make_baseline(client, run, reason, names, is_answer=not (comparison and (as_markdown or wants_json())))
    elif not comparison:
        suggest("To judge it", f"evalsvc compare {short(run['id'])}")
        suggest("To make it the baseline", f"evalsvc baseline {short(run['id'])}")


def _store(
    client: Client, upload: Upload, *, plan: str | None, into: str | None, **fields: Any
) -> tuple[Json, lookup.Names]:
    counting = {name: fields.pop(name) for name in ("errors_as_zero", "ignore_other_tasks")}
    if into is None:
        found = lookup.plan(client, plan or "")
        run = results.send(client, upload, found["id"], counting, **fields)
        return run, lookup.Names(client, plans=[found], runs=[run])
    scope = scope_of(client, plan, fields["harness"])
    run = lookup.run(client, into, scope)
    others = [f"--{name}" for name, value in fields.items() if value and value != run[name]]
    if plan and run["plan"] != scope.get("plan") and client.get(f"plans/{run['plan']}/")["name"] != plan:
        others.append("--plan")
    if others:
        raise click.UsageError(f"The run {into} has another {' and '.join(others)}, and filling cannot change that.")
    run = results.send(client, upload, run["plan"], counting, into=run["id"])
    return run, lookup.Names(client, runs=[run])


def _announce(run: Json, names: lookup.Names, *, is_answer: bool) -> None:
    """A run on the way to something else is named all the same: it is stored, whatever happens next."""
    if is_answer:
        show(run, show_run, names)
    else:
        terminal.note(*run_line(run))
        terminal.note(terminal.Styled("  Id  ", "dim"), run["id"])
        terminal.warn(run["warnings"])


def _make_baseline(client: Client, run: Json, reason: str | None, names: lookup.Names, *, is_answer: bool) -> None:
    baseline = client.post("baselines/", runs=[run["id"]], reason=reason)
    if is_answer:
        show(baseline, show_baseline, names)
    else:
        terminal.note(f"The run is the new baseline, {baseline['id']}.")
