"""The columns of each kind of list."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from evalsvc.cli import terminal
from evalsvc.cli.client import Json
from evalsvc.cli.lookup import Names
from evalsvc.cli.terminal import Cell, Styled
from evalsvc.cli.views.figures import moment, money, number, share, shift, short
from evalsvc.cli.views.plans import title_of
from evalsvc.cli.views.verdicts import marked, timing_of

Columns: TypeAlias = dict[str, Cell]


def _snapshot(each: Json, names: Names) -> Columns:
    counts = {f">{noun.title()}s": number(each[f"{noun}_count"], ",d") for noun in ("trial", "task", "configuration")}
    return {"Name": each["name"], "Status": marked(each["status"]), **counts}


def _configuration(each: Json, names: Names) -> Columns:
    return {
        "Configuration": each["name"],
        ">Full score": share(each["full_score"]),
        ">Trials": number(each["trial_count"], ",d"),
        ">Full suite": money(each["full_suite_usd"]),
    }


def _task(each: Json, names: Names) -> Columns:
    return {"Task": each["task"], ">Mean score": share(each["mean_score"]), "Language": each["language"] or ""}


def _analysis(each: Json, names: Names) -> Columns:
    return {"Snapshot": names.snapshot(each["snapshot"]), "Status": marked(each["status"])}


def _ranking(each: Json, names: Names) -> Columns:
    return _analysis(each, names) | {">Draws": f"{each['draws']:,}", ">Clear": number(each["cleared_count"], "d")}


def _search(each: Json, names: Names) -> Columns:
    return _analysis(each, names) | {
        "Pair": f"{each['reference']} {each['contrast']}",
        ">Budget": money(each["budget_usd"]),
        ">Detect.": number(each["detectability"], ".2f"),
    }


def _plan(each: Json, names: Names) -> Columns:
    return {
        "Plan": title_of(each),
        "Method": each["method"],
        "Test": each["test"],
        ">Tasks": f"{each['task_count']:,}",
        ">A run": money(each["estimated_cost_usd"]),
        "State": "archived" if each["archived"] else Styled("has defects" if each["defective_tasks"] else "", "red"),
    }


def _setting(each: Json, names: Names) -> Columns:
    return {"Plan": names.plan(each["plan"]), "Harness": each["harness"]}


def _measured(each: Json, names: Names) -> Columns:
    return _setting(each, names) | {">Score": share(each["score"]), ">Cost": money(each["cost_usd"])}


def _run(each: Json, names: Names) -> Columns:
    return {"Label": each["label"], **_measured(each, names), "Status": marked(each["status"])}


def _baseline(each: Json, names: Names) -> Columns:
    state = "void" if each["void"] else "current" if each["current"] else ""
    return _measured(each, names) | {"Configuration": each["configuration"] or "", "State": marked(state)}


def _comparison(each: Json, names: Names) -> Columns:
    score, cost = each["score"], each["cost"]
    return _setting(each, names) | {
        "Decision": marked("void" if each["void"] else each["decision"]),
        "Score": f"{score['finding']} ({shift(score['difference'], '')})",
        "Cost": f"{cost['finding']} ({share(cost['change'], '+')})",
    }


def _schedule(each: Json, names: Names) -> Columns:
    due = moment(each["next_due_at"]) if each["active"] else marked("paused")
    return _setting(each, names) | {"Each month": timing_of(each), "Next": due}


def _rebaseline(each: Json, names: Names) -> Columns:
    holder = each["claimed_by"] if each["state"] == "claimed" else ""
    return _setting(each, names) | {"Month": each["month"][:7], "State": marked(each["state"]), "Held by": holder}


def _fields(*fields: str) -> Callable[[Json, Names], Columns]:
    return lambda each, names: {field.title(): each[field] for field in fields}


ROWS: dict[str, Callable[[Json, Names], Columns]] = {
    "plans": _plan,
    "runs": _run,
    "baselines": _baseline,
    "comparisons": _comparison,
    "snapshots": _snapshot,
    "configurations": _configuration,
    "tasks": _task,
    "rankings": _ranking,
    "searches": _search,
    "backtests": _analysis,
    "schedules": _schedule,
    "rebaselines": _rebaseline,
    "defects": _fields("task", "kind", "status", "evidence"),
    "harnesses": _fields("name"),
    "events": _fields("detail"),
}


def _stamp(each: Json) -> Columns:
    return {"Id": short(each["id"]), "Made": moment(each["created_at"])} if "id" in each else {}


def show_objects(objects: Sequence[Json], kind: str, names: Names) -> None:
    rows = [_stamp(each) | ROWS[kind](each, names) for each in objects]
    terminal.table(list(rows[0]), [list(row.values()) for row in rows], gap_above=False)


def show_list(page: Json, kind: str, names: Names) -> None:
    if not page["results"]:
        terminal.say(f"No {kind}.")
        return
    show_objects(page["results"], kind, names)
    if page["next"]:
        terminal.say(Styled("There are more; --all shows them.", "dim"))
