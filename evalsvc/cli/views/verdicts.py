"""Runs, baselines, comparisons and schedules."""

from collections.abc import Iterator

from evalsvc.cli import terminal
from evalsvc.cli.client import Json
from evalsvc.cli.lookup import Names
from evalsvc.cli.terminal import Styled
from evalsvc.cli.views.figures import (
    amount,
    chance,
    long_table,
    moment,
    money,
    number,
    price,
    row_limit,
    share,
    shift,
    short,
    span,
)

STYLES = {
    **dict.fromkeys(["adopt", "better", "no_worse", "cheaper", "complete", "done", "current"], "green"),
    **dict.fromkeys(["reject", "worse", "costlier", "void", "failed", "missed"], "red"),
    **dict.fromkeys(["tradeoff", "inconclusive", "continue", "incomplete", "due", "paused"], "yellow"),
}
FINDING_HEADERS = ["", ">Baseline", ">Candidate", ">Change", ">95% interval", ">p", "Finding"]
TASK_HEADERS = ["Task", ">Score\nbefore", ">Score\nafter", ">Points\nadded", ">Cost\nbefore", ">Cost\nafter"]


def marked(word: str) -> Styled:
    return Styled(word, STYLES.get(word, ""))


def setting_of(answer: Json, names: Names) -> str:
    configuration = f" with {answer['configuration']}" if answer["configuration"] else ""
    return f"{names.plan(answer['plan'])} in {answer['harness']}{configuration}"


def run_line(run: Json) -> list[terminal.Cell]:
    score = "no score" if run["score"] is None else f"score {share(run['score'])}"
    cost = ("over " if run["unpriced_count"] else "") + money(run["cost_usd"]) if run["cost_usd"] else "cost unknown"
    figures = f", {amount(run['result_count'], 'result')}, {score}, {cost}"
    return [Styled(f"Run {run['label'] or short(run['id'])}", "bold"), ": ", marked(run["status"]), figures]


def show_run(run: Json, names: Names) -> None:
    terminal.say(*run_line(run))
    terminal.facts(
        {
            "Of": setting_of(run, names),
            "Missing": run["missing"] and amount(sum(run["missing"].values()), "result"),
            "Voided": run["voided_at"] and f"by {run['voided_by']}: {run['void_reason']}",
            "Metadata": ", ".join(f"{key}={value}" for key, value in run["metadata"].items()),
            "Id": run["id"],
        }
    )
    terminal.warn(run["warnings"])


def show_results(run: Json, names: Names, most: int | None) -> None:
    show_run(run, names)
    rows = [
        [each["task"], share(each["score"]), price(each["cost_usd"]), each["error"] or ""] for each in run["results"]
    ]
    long_table(["Task", ">Score", ">Cost", "Error"], rows, most)


def show_baseline(baseline: Json, names: Names) -> None:
    state = "void" if baseline["void"] else "current" if baseline["current"] else "superseded"
    terminal.heading(f"Baseline of {setting_of(baseline, names)}", ": ", marked(state))
    score, cost = share(baseline["score"]), baseline["cost_usd"] and f"{money(baseline['cost_usd'])} a run"
    if baseline["harness_gap"] is not None:
        score += f", {shift(baseline['harness_gap'])} from the published {share(baseline['published_score'])}"
    if cost and baseline["cost_ratio"]:
        cost += f", {baseline['cost_ratio']:,.2f} times the published"
    predicted = baseline["predicted_full_score"]
    terminal.facts(
        {
            "Runs": f"{names.runs(baseline['runs'])} ({baseline['reason']})",
            "Score": score,
            "Full suite": None if predicted is None else f"{share(predicted)}, predicted",
            "Cost": cost or "unknown",
            "Id": baseline["id"],
        }
    )
    if drift := baseline["drift"]:
        rows = [row[:-1] for row in finding_rows(drift)]  # a finding speaks of a change that was meant
        terminal.table(["Drift", ">Before", ">Now", *FINDING_HEADERS[3:-1]], rows)
        terminal.say(Styled(drift["summary"], "bold red" if drift["significant"] else "bold"))
        terminal.warn(drift["warnings"])
    elif baseline["reason"] == "remeasured":
        terminal.say("There is no earlier baseline to measure drift against.")
    terminal.warn(baseline["warnings"])


def finding_rows(verdict: Json) -> list[list[str]]:
    score, cost = verdict["score"], verdict["cost"]
    evidence = score["tests"].get(score["test"]) or {}
    return [
        [
            "Score",
            share(score["baseline"]),
            share(score["candidate"]),
            shift(score["difference"], " pts"),
            span(evidence.get("interval"), lambda end: shift(end, "")),
            chance(evidence.get("p_value")),
            score["finding"] + (", suspected_loss" if score["suspected_loss"] else ""),
        ],
        [
            "Cost",
            money(cost["baseline_usd"]),
            money(cost["candidate_usd"]),
            share(cost["change"], "+"),
            span(cost["interval"], lambda ratio: number(ratio and ratio - 1, "+z.0%")),
            chance(cost["p_value"]),
            cost["finding"],
        ],
    ]


def task_rows(verdict: Json) -> list[list[str]]:
    """Those that moved the score most come first."""
    return [
        [
            task["task"],
            *(share(task[arm]["raw_score"]) for arm in ("baseline", "candidate")),
            "left out" if task["left_out"] else shift(task["contribution"], ""),
            *(price(task[arm]["cost_usd"]) for arm in ("baseline", "candidate")),
        ]
        for task in sorted(verdict["tasks"], key=lambda task: -abs(task["contribution"]))
    ]


def comparison_facts(comparison: Json, names: Names) -> dict[str, str]:
    score = comparison["score"]
    others = [
        f"{name} p {chance(test['p_value'])}" for name, test in score["tests"].items() if test and name != score["test"]
    ]
    return {
        "Of": setting_of(comparison, names),
        "Candidate": "; ".join([names.runs(comparison["candidate"]), *_mishaps(comparison, "candidate")]),
        "Baseline": "; ".join([names.runs(comparison["baseline"]), *_mishaps(comparison, "baseline")]),
        "Test": score["test"] + (f" (not deciding: {', '.join(others)})" if others else ""),
        "Id": comparison["id"],
    }


def _mishaps(comparison: Json, arm: str) -> Iterator[str]:
    if (errors := comparison["errors"][arm])["count"]:
        cost = f", costing {money(errors['cost_usd'])}" if errors["cost_usd"] else ""
        yield f"{amount(errors['count'], 'error')} ({', '.join(errors['types'])}){cost}"
    if broken := (comparison["broken"] or {}).get(arm):
        yield amount(broken["tests"], "broken test")


def scope_of(comparison: Json) -> str:
    """The summary after its headline."""
    return comparison["summary"].removeprefix(comparison["headline"]).strip()


def show_comparison(comparison: Json, names: Names, every_row: bool) -> None:
    decision = "void" if comparison["void"] else comparison["decision"]
    terminal.heading("Comparison", ": ", marked(decision))
    terminal.facts(comparison_facts(comparison, names))
    long_table(TASK_HEADERS, task_rows(comparison), row_limit(every_row))
    findings: list[list[terminal.Cell]] = [[*row[:-1], marked(row[-1])] for row in finding_rows(comparison)]
    terminal.table(FINDING_HEADERS, findings, gap_above=False)
    if comparison["void"]:
        terminal.say(Styled("One of its runs is void, so what follows no longer stands.", "bold red"))
    terminal.say(Styled(comparison["headline"], f"bold {STYLES[decision]}"))
    terminal.say(scope_of(comparison))
    terminal.warn(comparison["warnings"])


def timing_of(schedule: Json) -> str:
    return f"day {schedule['day_of_month']} at {schedule['time'][:5]} {schedule['timezone']}"


def show_schedule(schedule: Json, names: Names) -> None:
    terminal.heading(f"Re-baseline of {setting_of(schedule, names)}")
    terminal.facts(
        {
            "Each month": timing_of(schedule),
            "Next": f"{moment(schedule['next_due_at'])}, by this machine's clock"
            if schedule["active"]
            else marked("paused"),
            "Id": schedule["id"],
        }
    )
