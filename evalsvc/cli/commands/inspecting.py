from collections import Counter, defaultdict
from collections.abc import Sequence
from math import fsum
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, wants_json
from evalsvc.cli.views.figures import amount, long_table, money, price, share
from evalsvc.contract.answer import Json
from evalsvc.contract.notice import Notice
from evalsvc.limits import local_limits
from evalsvc.refusal import listing

if TYPE_CHECKING:
    from evalsvc.readers.upload import Upload

ROWS_SHOWN = 20


@command("inspect")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True), metavar="PATH...")
@options.reading
@options.where
@options.metrics
@click.option("--all", "every_row", is_flag=True, help=f"List every result, not only the first {ROWS_SHOWN}.")
def inspect_(paths: Sequence[str], every_row: bool, **reading: Any) -> None:
    """Show what `submit` would send from these files. It needs no service, and sends nothing.

    The score gives each task the same weight. A plan may weigh them otherwise.
    """
    # The readers are loaded late, because their libraries change the settings of `csv` and `mimetypes`.
    from evalsvc.readers.upload import read_paths

    with terminal.progress("Reading"):
        summary = _summary(read_paths(paths, **reading, limits=local_limits()))
    if wants_json():
        terminal.write_json(summary)
    else:
        _show(summary, None if every_row else ROWS_SHOWN)


def _summary(upload: "Upload") -> Json:
    scores = defaultdict(list)
    for result in upload.results:
        if result.score is not None:
            scores[result.task].append(result.score)
    counted = [result for result in upload.results if result.score is not None]
    errors = Counter(result.error for result in upload.results if result.score is None)
    costs = [result.cost_usd for result in counted if result.cost_usd]
    return {
        "formats": list(upload.formats),
        "task_count": len({result.task for result in upload.results}),
        "result_count": len(counted),
        "error_count": errors.total(),
        "errors": dict(errors.most_common()),
        "score": fmean(map(fmean, scores.values())) if scores else None,
        "cost_usd": fsum(costs) if costs else None,
        "unpriced_count": len(counted) - len(costs),
        "ran_at": max(filter(None, (result.finished_at for result in upload.results)), default=None),
        "scale": upload.results[0].scale,
        "notes": [{"code": code, "detail": detail} for code, detail in upload.notes],
        "results": [result.as_json() for result in upload.results],
    }


def _show(summary: Json, most: int | None) -> None:
    results, cost, unpriced = summary["results"], summary["cost_usd"], summary["unpriced_count"]
    errors = listing(f"{error} ({count})" for error, count in summary["errors"].items())
    without_cost = f", and {amount(unpriced, 'result')} with no cost" if unpriced else ""
    terminal.heading(f"{amount(summary['result_count'], 'result')} of {amount(summary['task_count'], 'task')}")
    terminal.facts(
        {
            "Format": ", ".join(summary["formats"]),
            "Errors": f"{summary['error_count']:,}, not counted: {errors}" if errors else "none",
            "Score": "none" if summary["score"] is None else share(summary["score"]),
            "Scale": summary["scale"],
            "Cost": money(cost) + without_cost if cost else "unknown",
            "Ran": summary["ran_at"],
            "Agent": listing(sorted({result["agent"] for result in results if "agent" in result})),
            "Model": listing(sorted({result["model"] for result in results if "model" in result})),
            "Metrics": listing(dict.fromkeys(name for result in results for name in result.get("metrics", ()))),
        }
    )
    long_table(["Task", ">Score", ">Broken tests", ">Cost", "Error"], list(map(_row, results)), most)
    terminal.warn((Notice(**note) for note in summary["notes"]), "Note")


def _row(result: Json) -> list[str]:
    get = result.get
    return [result["task"], share(get("score")), str(get("broken") or ""), price(get("cost_usd")), get("error", "")]
