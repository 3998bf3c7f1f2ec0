"""A plan's trend."""

from evalsvc.cli import terminal
from evalsvc.cli.views.figures import long_table, money, row_limit, share, short, span
from evalsvc.cli.views.verdicts import marked
from evalsvc.contract.trend import Change, Measured, Trend, TrendPoint


def show_trend(trend: Trend, every_row: bool) -> None:
    most = row_limit(every_row)
    terminal.heading(f"Changes tried on {trend.name}")
    if trend.changes:
        headers = ["Ran", "Change", "Commit", ">Score", ">Cost", "Decision", "Adopted"]
        long_table(headers, list(map(_change_row, trend.changes)), most)
    else:
        terminal.say("It has no complete run yet.")
    for line in trend.lines:
        terminal.say()
        terminal.heading(f"Baselines of {trend.name}@{line.version} in {line.harness}")
        headers = ["Ran", "Took in", "Commit", ">Score", "95% interval", ">Cost"]
        long_table(headers, [_point_row(point) for point in reversed(line.points)], most)
        for point in line.points:
            if point.move:
                terminal.say(f"Moved on {point.ran_at:%Y-%m-%d}. {point.move.explanation}")
    if trend.controls:
        terminal.say()
        terminal.heading("Controls")
        rows = [
            [f"{each.ran_at:%Y-%m-%d}", each.commit[:12], share(each.score), _cost(each)] for each in trend.controls
        ]
        long_table(["Ran", "Commit", ">Score", ">Cost"], rows, most)
    if trend.is_cut:
        terminal.say("Only the newest are shown. `evalsvc results` writes them all.")


def _cost(measured: Measured) -> str:
    return money(measured.cost_usd) + (f" to stage {measured.stage}" if measured.stage else "")


def _change_row(change: Change) -> list[terminal.Cell]:
    return [
        f"{change.ran_at:%Y-%m-%d}",
        change.label or short(change.runs[0]),
        change.commit[:12],
        share(change.score),
        _cost(change),
        f"{change.decision}, see warnings" if change.doubts else marked(change.decision or ""),
        "yes" if change.adopted else "",
    ]


def _point_row(point: TrendPoint) -> list[terminal.Cell]:
    figures = [share(point.score), span(point.score_interval, share), _cost(point)]
    return [f"{point.ran_at:%Y-%m-%d}", point.title, point.commit[:12], *figures]
