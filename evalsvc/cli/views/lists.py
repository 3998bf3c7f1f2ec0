"""The columns of each kind of list."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from evalsvc.cli import terminal
from evalsvc.cli.names import Names
from evalsvc.cli.terminal import Cell, Styled
from evalsvc.cli.views.figures import moment, money, number, share, short
from evalsvc.cli.views.runs import timing_of
from evalsvc.cli.views.verdicts import decision_of, in_brief, marked
from evalsvc.contract.answer import Answer, Page, Stored
from evalsvc.contract.comparison import Comparison
from evalsvc.contract.experiment import Experiment, doubts_of
from evalsvc.contract.plans import Plan
from evalsvc.contract.presentation import Presentation
from evalsvc.contract.rates import Rate
from evalsvc.contract.runs import Baseline, InSetting, Rebaseline, Run, Schedule
from evalsvc.contract.screen import Screen
from evalsvc.contract.trials import Analysis, Configuration, PublishedTask, Ranking, Search, Snapshot

Columns: TypeAlias = dict[str, Cell]


def _snapshot(each: Snapshot, names: Names) -> Columns:
    counts = {
        f">{noun.title()}s": number(getattr(each, f"{noun}_count"), ",d") for noun in ("trial", "task", "configuration")
    }
    return {"Name": each.name, "Status": marked(each.status), **counts}


def _configuration(each: Configuration, names: Names) -> Columns:
    return {
        "Configuration": each.name,
        ">Full score": share(each.full_score),
        ">Trials": number(each.trial_count, ",d"),
        ">Full suite": money(each.full_suite_usd),
    }


def _task(each: PublishedTask, names: Names) -> Columns:
    return {"Task": each.task, ">Mean score": share(each.mean_score), "Language": each.language or ""}


def _analysis(each: Analysis, names: Names) -> Columns:
    return {"Snapshot": names.snapshot(each.snapshot), "Status": marked(each.status)}


def _ranking(each: Ranking, names: Names) -> Columns:
    return _analysis(each, names) | {">Draws": f"{each.draws:,}", ">Clear": number(each.cleared_count, "d")}


def _search(each: Search, names: Names) -> Columns:
    return _analysis(each, names) | {
        "Pair": f"{each.reference} {each.contrast}",
        ">Budget": money(each.budget_usd),
        ">Detect.": number(each.detectability, ".2f"),
    }


def _plan(each: Plan, names: Names) -> Columns:
    return {
        "Plan": each.title,
        "Method": each.method,
        "Test": each.test,
        ">Tasks": f"{each.task_count:,}",
        ">A run": money(each.estimated_cost_usd),
        "State": "archived" if each.archived else Styled("has defects" if each.defective_tasks else "", "red"),
    }


def _setting(each: InSetting, names: Names) -> Columns:
    return {"Plan": names.plan(each.plan), "Harness": each.harness}


def _measured(each: Run | Baseline, names: Names) -> Columns:
    return _setting(each, names) | {">Score": share(each.score), ">Cost": money(each.cost_usd)}


def _run(each: Run, names: Names) -> Columns:
    return {"Label": each.label, **_measured(each, names), "Status": marked(each.status)}


def _baseline(each: Baseline, names: Names) -> Columns:
    state = "void" if each.void else "current" if each.current else ""
    return _measured(each, names) | {"Configuration": each.configuration or "", "State": marked(state)}


def _comparison(each: Comparison, names: Names) -> Columns:
    told = Presentation(each)
    return _setting(each, names) | {
        "Candidate": each.candidate_name,
        "Decision": decision_of(told),
        "Score": in_brief(told.findings.score_reading, told.findings.score_in_brief),
        "Cost": in_brief(told.findings.cost_reading, told.findings.cost_in_brief),
        "Doubts": Styled(told.doubts_in_brief, "yellow"),
    }


def _screen(each: Screen, names: Names) -> Columns:
    bundle = marked(each.decision) if each.decision else "unfinished" if each.status == "running" else ""
    setting = {"Plan": names.plan(each.plan), "Harness": each.harness}
    return {
        "Name": each.name,
        **setting,
        ">Changes": str(len(each.changes)),
        ">In the bundle": str(len(each.bundle)),
        "Verdict": bundle,
    }


def _experiment(each: Experiment, names: Names) -> Columns:
    outcome = marked("void") if each.void else each.winner or "none"
    setting = {"Plan": names.plan(each.plan), "Harness": each.harness}
    doubts = Styled("" if each.void else "; ".join(doubts_of(each.warnings)), "yellow")
    return {"Name": each.name, **setting, ">Candidates": str(len(each.candidates)), "Winner": outcome, "Doubts": doubts}


def _schedule(each: Schedule, names: Names) -> Columns:
    due = moment(each.next_due_at) if each.active else marked("paused")
    return _setting(each, names) | {"Each month": timing_of(each), "Next": due}


def _rebaseline(each: Rebaseline, names: Names) -> Columns:
    holder = each.claimed_by if each.state == "claimed" else ""
    return _setting(each, names) | {
        "Month": f"{each.month:%Y-%m}",
        "State": marked(each.state),
        "Held by": holder or "",
    }


def _rate(each: Rate, names: Names) -> Columns:
    prices = {f">{kind.title()}": f"${getattr(each, kind):g}" for kind in ("input", "cached", "output")}
    prices[">Cache write"] = "" if each.cache_write is None else f"${each.cache_write:g}"
    return {"Model": each.model, **prices, "Per": "million tokens"}


def _fields(*fields: str) -> Callable[[Any, Names], Columns]:
    return lambda each, names: {field.title(): getattr(each, field) for field in fields}


ROWS: dict[str, Callable[[Any, Names], Columns]] = {
    "plans": _plan,
    "runs": _run,
    "baselines": _baseline,
    "comparisons": _comparison,
    "experiments": _experiment,
    "screens": _screen,
    "snapshots": _snapshot,
    "configurations": _configuration,
    "tasks": _task,
    "rankings": _ranking,
    "searches": _search,
    "backtests": _analysis,
    "schedules": _schedule,
    "rebaselines": _rebaseline,
    "defects": _fields("task", "kind", "status", "evidence"),
    "rates": _rate,
    "harnesses": _fields("name"),
    "events": _fields("detail"),
}


def _stamp(each: Answer) -> Columns:
    if isinstance(each, Run | Baseline):
        return {"Id": short(each.id), "Ran": moment(each.ran_at)}
    return {"Id": short(each.id), "Made": moment(each.created_at)} if isinstance(each, Stored) else {}


def show_objects(objects: Sequence[Answer], kind: str, names: Names) -> None:
    rows = [_stamp(each) | ROWS[kind](each, names) for each in objects]
    terminal.table(list(rows[0]), [list(row.values()) for row in rows], gap_above=False)


def show_list(page: Page[Any], kind: str, names: Names) -> None:
    if not page.results:
        terminal.say(f"No {kind}.")
        return
    show_objects(page.results, kind, names)
    if page.next:
        terminal.say(Styled("There are more; --all shows them.", "dim"))
