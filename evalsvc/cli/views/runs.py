"""Runs, baselines and schedules."""

from collections.abc import Collection

from evalsvc.cli import terminal
from evalsvc.cli.names import Names
from evalsvc.cli.terminal import Styled
from evalsvc.cli.views.figures import amount, long_table, moment, money, number, price, share, shift, short, span
from evalsvc.cli.views.verdicts import marked, show_drift
from evalsvc.contract.notice import Notice
from evalsvc.contract.runs import Baseline, InSetting, Run, Schedule
from evalsvc.contract.scales import scale_note


def setting_of(answer: InSetting, names: Names) -> str:
    configuration = f" with {answer.configuration}" if answer.configuration else ""
    return f"{names.plan(answer.plan)} in {answer.harness}{configuration}"


def run_line(run: Run) -> list[terminal.Cell]:
    score = "no score" if run.score is None else f"score {share(run.score)}"
    cost = ("over " if run.unpriced_count else "") + money(run.cost_usd) if run.cost_usd else "cost unknown"
    stage = f" at stage {run.stage}" if run.stage and run.status == "complete" else ""
    figures = f"{stage}, {amount(run.result_count, 'result')}, {score}, {cost}"
    return [Styled(f"Run {run.label or short(run.id)}", "bold"), ": ", marked(run.status), figures]


def show_run(run: Run, names: Names, already_shown: Collection[Notice] = ()) -> None:
    terminal.say(*run_line(run))
    explained = any(warning.code == "score_rescaled" for warning in run.warnings)
    terminal.facts(
        {
            "Of": setting_of(run, names),
            "Ran": moment(run.ran_at),
            "Score": run.score_interval and f"{span(run.score_interval, share)}, as a 95% interval",
            "Scale": None if explained else scale_note(names.scale_of(run.plan)),
            "Commit": run.commit,
            "Made on": run.base,
            "Read as": run.scale,
            "Solved": _solved(run) if run.result_count else None,
            "By rate": f"{amount(run.rate_priced_count, 'result')} priced" if run.rate_priced_count else None,
            "Missing": amount(sum(run.missing.values()), "result") if run.missing else None,
            "Voided": run.voided_by and f"by {run.voided_by}: {run.void_reason}",
            "Metadata": ", ".join(f"{key}={value}" for key, value in run.metadata.items()),
            "Id": run.id,
        }
    )
    terminal.warn(notice for notice in run.warnings if notice not in already_shown)


def _solved(run: Run) -> str:
    each = f", at {price(run.cost_per_solved_usd)} each" if run.cost_per_solved_usd else ""
    always = "" if run.solved_every_time is None else f"; {share(run.solved_every_time)} of the tasks every time"
    return f"{run.solved_count:,} of {amount(run.result_count, 'attempt')}{each}{always}"


def show_results(run: Run, names: Names, most: int | None) -> None:
    show_run(run, names)
    rows = [[each.task, share(each.score), price(each.cost_usd), each.error or ""] for each in run.results]
    headers = ["Task", ">Score", ">Cost", "Error"]
    for name in dict.fromkeys(name for each in run.results for name in each.metrics or ()):
        headers.append(f">{name}")
        for row, each in zip(rows, run.results, strict=True):
            row.append(number((each.metrics or {}).get(name), ",.10g"))
    long_table(headers, rows, most)


def show_baseline(baseline: Baseline, names: Names) -> None:
    state = "void" if baseline.void else "current" if baseline.current else "superseded"
    terminal.heading(f"Baseline of {setting_of(baseline, names)}", ": ", marked(state))
    score, cost = share(baseline.score), f"{money(baseline.cost_usd)} a run" if baseline.cost_usd else ""
    if baseline.harness_gap is not None:
        score += f", {shift(baseline.harness_gap)} from the published {share(baseline.published_score)}"
    if cost and baseline.cost_ratio:
        cost += f", {baseline.cost_ratio:,.2f} times the published"
    predicted = baseline.predicted_full_score
    terminal.facts(
        {
            "Runs": f"{names.runs(baseline.runs)} ({baseline.reason})",
            "Stage": baseline.stage and str(baseline.stage),
            "Ran": moment(baseline.ran_at),
            "Commit": baseline.commit,
            "Replaces": baseline.replaces,
            "Score": score,
            "Interval": baseline.score_interval and span(baseline.score_interval, share),
            "Scale": scale_note(names.scale_of(baseline.plan)),
            "Full suite": None if predicted is None else f"{share(predicted)}, predicted",
            "Cost": cost or "unknown",
            "Id": baseline.id,
        }
    )
    if baseline.move and not baseline.void:
        terminal.say(baseline.move.explanation)
    if baseline.drift:
        show_drift(baseline.drift)
    elif baseline.reason == "remeasured" and all(each.code != "runs_added" for each in baseline.warnings):
        terminal.say("There is no earlier baseline to measure drift against.")
    terminal.warn(baseline.warnings)


def timing_of(schedule: Schedule) -> str:
    return f"day {schedule.day_of_month} at {schedule.time[:5]} {schedule.timezone}"


def show_schedule(schedule: Schedule, names: Names) -> None:
    terminal.heading(f"Re-baseline of {setting_of(schedule, names)}")
    terminal.facts(
        {
            "Each month": timing_of(schedule),
            "Next": f"{moment(schedule.next_due_at)}, by this machine's clock" if schedule.active else marked("paused"),
            "Id": schedule.id,
        }
    )
