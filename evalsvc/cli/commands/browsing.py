"""Finding what the team has."""

from collections.abc import Callable
from typing import Any

import click

from evalsvc.cli import jobs, lookup, options
from evalsvc.cli.client import Client, Json
from evalsvc.cli.command import command, connect, show
from evalsvc.cli.gate import Gate
from evalsvc.cli.views import lists, plans, trials, verdicts
from evalsvc.cli.views.figures import row_limit

SINGULARS = {
    "snapshot": "snapshots",
    "ranking": "rankings",
    "search": "searches",
    "backtest": "backtests",
    "plan": "plans",
    "run": "runs",
    "baseline": "baselines",
    "comparison": "comparisons",
    "schedule": "schedules",
}
OF_SNAPSHOT = ("configurations", "tasks")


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
@click.option("--limit", "page_size", type=int, default=25, show_default=True, help="Rows to show.")
@options.every_row
def list_(kind: str, plan: str | None, snapshot: str | None, page_size: int, every_row: bool, **query: Any) -> None:
    """List the team's objects, newest first.

    KIND is plans, runs, baselines, comparisons, snapshots, rankings, searches, backtests, schedules, rebaselines,
    defects, harnesses or events; or the configurations or tasks of a snapshot.
    """
    client = connect()
    route = f"{kind}/"
    if kind in OF_SNAPSHOT:
        route, every_row = f"snapshots/{lookup.snapshot(client, snapshot)['id']}/{route}", True
    elif snapshot:
        query["snapshot"] = lookup.snapshot(client, snapshot)["id"]
    query |= lookup.plan_filter(client, plan)
    if every_row:
        page = {"results": list(client.each(route, page_size=200, **query)), "next": None}
    else:
        page = client.get(route, page_size=page_size, **query)
    show(page, lists.show_list, kind, lookup.Names(client))


@command("show")
@click.argument("kind", type=options.Word(SINGULARS))
@click.argument("name", type=options.TEXT)
@click.option("--markdown", "as_markdown", is_flag=True, help="Print a comparison as a pull-request comment.")
@options.every_row
def show_(kind: str, name: str, as_markdown: bool, every_row: bool) -> None:
    """Show one snapshot, ranking, search, backtest, plan, run, baseline, comparison or schedule.

    NAME is an id or a name. A plan's name gives its current baseline, its last verdict or its schedule, and a
    snapshot's name its newest ranking, search or backtest.
    """
    if as_markdown and kind != "comparison":
        raise click.UsageError("--markdown is for a comparison.")
    gate, client, kinds = Gate((), as_markdown, every_row), connect(), SINGULARS[kind]
    answer = client.get(f"{kinds}/{_find(client, kind, name)['id']}/")
    names, most = lookup.Names(client), row_limit(every_row)
    if kinds in jobs.DOING and answer["status"] != "done":
        return show(answer, trials.show_job)
    if kind == "comparison":
        return gate.judge(answer, names)
    views: dict[str, tuple[Callable[..., None], *tuple[Any, ...]]] = {
        "snapshot": (trials.show_snapshot,),
        "ranking": (trials.show_ranking, names, most),
        "search": (trials.show_search,),
        "backtest": (trials.show_backtest, names, every_row),
        "plan": (plans.show_plan, most),
        "run": (verdicts.show_results, names, most),
        "baseline": (verdicts.show_baseline, names),
        "schedule": (verdicts.show_schedule, names),
    }
    return show(answer, *views[kind])


def _find(client: Client, kind: str, name: str) -> Json:
    kinds = SINGULARS[kind]
    match kind:
        case "plan":
            return lookup.plan(client, name)
        case "run":
            return lookup.run(client, name, {})
        case "baseline":
            return lookup.baseline(client, name)
        case "snapshot":
            return lookup.by_any_id(client, kinds, name) or lookup.snapshot(client, name)
        case "ranking" | "search" | "backtest":
            return lookup.analysis(client, kinds, name)
    standing = {"void": False} if kind == "comparison" else {}
    found = lookup.by_any_id(client, kinds, name)
    if found := found or client.first(f"{kinds}/", **lookup.plan_filter(client, name), **standing):
        return found
    raise lookup.not_found(f"{kind} of", name, kinds)


@command()
@options.subject("job")
def cancel(job: str) -> None:
    """Stop an import, ranking, search or backtest, given by its id."""
    client = connect()
    for kind in jobs.DOING:
        if found := lookup.by_any_id(client, kind, job):
            return show(client.post(f"{kind}/{found['id']}/cancel/"), trials.show_job)
    raise lookup.not_found("job", job, "|".join(jobs.DOING))
