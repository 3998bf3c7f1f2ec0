from typing import Any

import click

from evalsvc.cli import lookup, options
from evalsvc.cli.client import Client, Json, Unreachable
from evalsvc.cli.command import command, connect, show
from evalsvc.cli.gate import Gate, judging
from evalsvc.cli.views.lists import show_list
from evalsvc.cli.views.verdicts import show_baseline, show_run
from evalsvc.refusal import Refusal

reason_option = click.option(
    "--reason",
    type=click.Choice(["adopted", "remeasured"]),
    help="remeasured: nothing was changed on purpose, so report the drift.  [default: adopted]",
)


def scope_of(client: Client, plan: str | None, harness: str | None) -> Json:
    return lookup.plan_filter(client, plan) | {"harness": harness}


@command()
@click.argument("runs", nargs=-1, type=options.TEXT, metavar="RUN...")
@click.option("--runs", "more_runs", multiple=True, type=options.TEXT, hidden=True)
@reason_option
@options.run_scope
def baseline(runs: tuple[str, ...], more_runs: tuple[str, ...], reason: str | None, **where: Any) -> None:
    """Make one or more complete runs, given by id or label, the current baseline.

    With --plan and no run, show that plan's current baselines.
    """
    runs += more_runs
    if not runs and (reason or not where["plan"]):
        raise click.UsageError("Give the RUN that is to be the baseline.")
    client = connect()
    scope, names = scope_of(client, **where), lookup.Names(client)
    if runs:
        show(client.post("baselines/", runs=lookup.arm(client, runs, scope), reason=reason), show_baseline, names)
    else:
        show(client.get("baselines/", current=True, **scope), show_list, "baselines", names)


@command()
@click.argument("runs", nargs=-1, type=options.TEXT, metavar="RUN...")
@click.option(
    "--candidate", multiple=True, type=options.TEXT, metavar="RUN", help="A run of the candidate. Repeat to pool."
)
@judging
@options.run_scope
def compare(
    runs: tuple[str, ...],
    candidate: tuple[str, ...],
    baseline: tuple[str, ...],
    accept: list[str],
    plan: str | None,
    harness: str | None,
    **gating: Any,
) -> None:
    """Judge a candidate against the baseline.

    RUN is the candidate: an id or a label, or several with commas, which are pooled. The other side is the current
    baseline, or --baseline.
    """
    gate = Gate(**gating)
    if not runs + candidate:
        raise click.UsageError("Give the candidate's RUN.")
    if len(runs) > 1 and not baseline:  # most would mean one against the other, and get both against a third
        raise click.UsageError(
            "Two runs could be two sides or one. "
            "Write `compare NEW --baseline OLD` to set them against each other, or `compare A,B` to pool them."
        )
    client = connect()
    try:
        scope = scope_of(client, plan, harness)
        arms = {
            "candidate": lookup.arm(client, runs + candidate, scope),
            "baseline": lookup.arm(client, baseline, scope),
        }
        comparison = client.post("comparisons/", accept=accept, **arms)
    except (Refusal, Unreachable) as error:
        gate.explain(str(error))
        raise
    gate.judge(comparison, lookup.Names(client))


@command()
@options.subject("run")
@click.option("--reason", required=True, type=options.TEXT, help="Why it must not count. History keeps it.")
@options.run_scope
def void(run: str, reason: str, **where: Any) -> None:
    """Stop a run, and every baseline and comparison that holds it, from counting. It stays visible."""
    client = connect()
    found = lookup.run(client, run, scope_of(client, **where))
    show(client.post(f"runs/{found['id']}/void/", reason=reason), show_run, lookup.Names(client))
