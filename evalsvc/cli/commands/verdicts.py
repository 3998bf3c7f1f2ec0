from typing import Any

import click

from evalsvc.cli import options
from evalsvc.cli.command import command, connect, show, suggest
from evalsvc.cli.gate import Gate, judging
from evalsvc.cli.names import Names
from evalsvc.cli.views.figures import short
from evalsvc.cli.views.lists import show_list
from evalsvc.cli.views.runs import show_baseline, show_run
from evalsvc.client import Refusal

reason_option = click.option(
    "--reason",
    type=click.Choice(["adopted", "remeasured"]),
    help="remeasured: nothing was changed on purpose, so report the drift.  [default: adopted]",
)
replaces_option = click.option(
    "--replaces",
    type=options.TEXT,
    metavar="BASELINE",
    help="For an upgrade, the old configuration's baseline: its id, its configuration, its plan or its run.",
)


@command()
@click.argument("runs", nargs=-1, type=options.TEXT, metavar="RUN...")
@click.option("--runs", "more_runs", multiple=True, type=options.TEXT, hidden=True)
@reason_option
@replaces_option
@click.option(
    "--moved",
    type=options.TEXT,
    metavar="COMPARISON",
    help="The runs are its control, which showed that the main line moved.",
)
@click.option(
    "--ran-at", type=options.TEXT, metavar="DATE", help="If before the current baseline's, it joins the history."
)
@options.run_scope
def baseline(
    runs: tuple[str, ...],
    more_runs: tuple[str, ...],
    reason: str | None,
    replaces: str | None,
    ran_at: str | None,
    moved: str | None,
    **where: Any,
) -> None:
    """Make one or more complete runs, given by id or label, the current baseline.

    With --plan and no run, show that plan's current baselines.
    """
    runs += more_runs
    if not runs and (reason or replaces or ran_at or moved or not where["plan"]):
        raise click.UsageError("Give the RUN that is to be the baseline.")
    client = connect()
    names = Names(client)
    if runs:
        fields: dict[str, Any] = {"reason": "moved", "comparison": moved} if moved else {"reason": reason}
        show(client.set_baseline(runs, replaces=replaces, ran_at=ran_at, **fields, **where), show_baseline, names)
    else:
        show(client.page("baselines", current=True, **where), show_list, "baselines", names)


@command()
@click.argument("runs", nargs=-1, type=options.TEXT, metavar="RUN...")
@click.option(
    "--candidate", multiple=True, type=options.TEXT, metavar="RUN", help="A run of the candidate. Repeat to pool."
)
@click.option(
    "--confirms", type=options.TEXT, metavar="COMPARISON", help="Test its finding on these fresh runs of both sides."
)
@click.option("--control", multiple=True, type=options.TEXT, metavar="RUN", help="A fresh run of the candidate's base.")
@judging
@options.run_scope
def compare(
    runs: tuple[str, ...],
    candidate: tuple[str, ...],
    baseline: tuple[str, ...],
    accept: list[str],
    confirms: str | None,
    control: tuple[str, ...],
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
        comparison = client.compare(
            runs + candidate,
            baseline=baseline,
            accept=accept,
            confirms=confirms,
            control=control,
            plan=plan,
            harness=harness,
        )
    except Refusal as error:
        gate.explain(str(error))
        raise
    if (shown := comparison.control) and shown.outcome == "moved" and shown.baseline:
        suggest(
            "To make the control the baseline",
            f"evalsvc baseline {short(shown.runs[0])} --moved {short(comparison.id)}",
        )
    gate.judge(comparison, Names(client))


@command()
@options.subject("run")
@click.option("--reason", required=True, type=options.TEXT, help="Why it must not count. History keeps it.")
@options.run_scope
def void(run: str, reason: str, **where: Any) -> None:
    """Stop a run, and every baseline and comparison that holds it, from counting. It stays visible."""
    client = connect()
    show(client.void(run, reason=reason, **where), show_run, Names(client))
