"""Finding what the team has."""

from collections.abc import Callable
from typing import Any

import click

from evalsvc.cli import options
from evalsvc.cli.command import command, connect, show
from evalsvc.cli.gate import Gate
from evalsvc.cli.names import Names
from evalsvc.cli.views import experiments, lists, plans, runs, screens, trials
from evalsvc.cli.views.figures import row_limit
from evalsvc.client.http import given
from evalsvc.contract.trials import Job

SHOWN = (
    "snapshot",
    "ranking",
    "search",
    "backtest",
    "experiment",
    "screen",
    "plan",
    "run",
    "baseline",
    "comparison",
    "schedule",
)


@command("list")
@click.argument("kind", type=options.Word(lists.ROWS))
@click.option("--plan", type=options.TEXT, help="NAME for all of its versions, or NAME@3.")
@click.option("--snapshot", type=options.TEXT, help="Only what belongs to this snapshot.")
@click.option("--harness", type=options.TEXT, help="Only what belongs to this harness.")
@options.configuration("Only what belongs to this configuration.")
@click.option("--name", type=options.TEXT, help="Of plans or snapshots.")
@click.option("--label", type=options.TEXT, help="Of runs.")
@click.option("--status", type=options.TEXT, help="Of runs or jobs, such as incomplete or failed.")
@click.option("--state", type=options.TEXT, help="Of re-baselines: due, claimed, done or missed.")
@click.option("--decision", type=options.TEXT, help="Of comparisons, such as reject.")
@options.run_filters
@click.option("--limit", "page_size", type=int, default=25, show_default=True, help="Rows to show.")
@options.every_row
def list_(kind: str, page_size: int, every_row: bool, **query: Any) -> None:
    """List the team's objects, newest first.

    KIND is plans, runs, baselines, comparisons, experiments, screens, snapshots, rankings, searches, backtests,
    schedules, rebaselines, rates, defects, harnesses or events; or the configurations or tasks of a snapshot.
    """
    client = connect()
    page = client.page(kind, limit=None if every_row else page_size, **query)
    show(page, lists.show_list, kind, Names(client))


@command("show")
@click.argument("kind", type=options.Word(SHOWN))
@click.argument("name", type=options.TEXT)
@click.option("--markdown", "as_markdown", is_flag=True, help="Print a comparison as a pull-request comment.")
@options.run_scope
@options.every_row
def show_(kind: str, name: str, plan: str | None, harness: str | None, as_markdown: bool, every_row: bool) -> None:
    """Show one snapshot, ranking, search, backtest, experiment, screen, plan, run, baseline, comparison or schedule.

    NAME is an id or a name. A plan's name gives its current baseline, its last verdict or its schedule, and a
    snapshot's name its newest ranking, search or backtest.
    """
    if as_markdown and kind != "comparison":
        raise click.UsageError("--markdown is for a comparison.")
    if (plan and kind not in ("run", "baseline")) or (harness and kind not in ("run", *SHOWN[-3:])):
        raise click.UsageError(f"{'--plan' if plan else '--harness'} does not narrow a {kind}.")
    gate, client = Gate((), as_markdown, every_row), connect()
    answer = getattr(client, f"get_{kind}")(name, **given({"plan": plan, "harness": harness}))
    names, most = Names(client), row_limit(every_row)
    if isinstance(answer, Job) and answer.status != "done":
        return show(answer, trials.show_job)
    if kind == "comparison":
        return gate.judge(answer, names)
    views: dict[str, tuple[Callable[..., None], *tuple[Any, ...]]] = {
        "snapshot": (trials.show_snapshot,),
        "ranking": (trials.show_ranking, names, most),
        "search": (trials.show_search,),
        "backtest": (trials.show_backtest, names, every_row),
        "experiment": (experiments.show_experiment, names),
        "screen": (
            lambda found: screens.show_screen(found, found.comparison and client.get_comparison(found.comparison)),
        ),
        "plan": (plans.show_plan, most),
        "run": (runs.show_results, names, most),
        "baseline": (runs.show_baseline, names),
        "schedule": (runs.show_schedule, names),
    }
    return show(answer, *views[kind])


@command()
@options.subject("job")
def cancel(job: str) -> None:
    """Stop an import, ranking, search or backtest, given by its id."""
    show(connect().cancel(job), trials.show_job)
