"""Plans, and what can be asked of them."""

from collections import Counter

from evalsvc.cli import terminal
from evalsvc.cli.client import Json
from evalsvc.cli.terminal import Styled
from evalsvc.cli.views.figures import amount, chance, long_table, moment, money, number, price, share, short, span
from evalsvc.cli.views.trials import standing
from evalsvc.refusal import listing


def title_of(plan: Json) -> str:
    return f"{plan['name']}@{plan['version']}"


def show_plan(plan: Json, most: int | None) -> None:
    """A frozen plan or a preview."""
    cost, ranges = plan["estimated_cost_usd"], plan.get("ranges") or {}
    terminal.heading(
        f"Plan {title_of(plan)}" if "id" in plan else "Preview",
        f": {amount(plan['task_count'], 'task')}, {amount(plan['results_per_run'], 'result')} a run",
        "" if cost is None else f", about {money(cost)}",
        Styled(" (archived)" if plan.get("archived") else "", "yellow"),
    )
    rounds = f", {plan['rounds']} rounds" if plan["rounds"] > 1 else ""
    skipped = Counter(step["reason"].replace("_", " ") for step in plan.get("skipped", ()))
    terminal.facts(
        {
            "Method": f"{plan['method']}, on the {plan['scale']} scale",
            "Decides by": f"the {plan['test']} test, with a margin of {100 * plan['margin']:g} points{rounds}",
            "Configuration": plan["configuration"],
            "Budget": plan["budget_usd"] and money(plan["budget_usd"]),
            "Full suite": plan["full_suite_usd"] and money(plan["full_suite_usd"]),
            "Published score": None if plan["published_score"] is None else share(plan["published_score"]),
            "Likely score": ranges.get("score") and f"{span(ranges['score'], share)} in nine runs of ten",
            "Likely cost": ranges.get("cost_usd") and span(ranges["cost_usd"], money),
            "Skipped": ", ".join(f"{count} {reason}" for reason, count in skipped.most_common()),
            "Not covered": plan["not_covered"],
            "Fingerprint": plan["fingerprint"][:16],
            "Id": plan.get("id"),
        }
    )
    rows = [
        [
            task["task"],
            str(task["repetitions"]),
            share(task["weight"]),
            "" if cost is None else price(task["price_usd"]),
        ]
        for task in plan["tasks"]
    ]
    long_table(["Task", ">Reps", ">Weight", ">Price"], rows, most, "`show plan --all`" if "id" in plan else "--json")
    if "power" in plan:
        terminal.say(plan["power"]["summary"])
    terminal.warn(plan["warnings"])


def show_power(power: Json, plan: Json) -> None:
    terminal.heading(f"Power of {title_of(plan)}")
    effect, least = f"{100 * power['effect']:g} points", power["least_detectable_effect"]
    terminal.facts(
        {
            "One run sees": least and f"{100 * least:.1f} points, four times in five",
            f"Chance at {effect}": None if power["power"] is None else f"{share(power['power'])} with one run an arm",
            f"To see {effect}": power["runs"] and f"{amount(power['runs'], 'run')} an arm",
            "Which costs": power["cost_usd"]
            and f"{money(power['cost_usd'])}, of which the candidate's are {money(power['candidate_cost_usd'])}",
            "From": power["method"]
            and f"{power['test']} test, {power['variance_source']} variances, {power['method']}",
        }
    )
    rows = [
        [task["task"], share(task["share_of_noise"]), share(task["largest_swing"]), str(task["results"])]
        for task in power["flaky_tasks"]
    ]
    terminal.table(["Flaky task", ">Share of noise", ">Largest swing", ">Results"], rows)
    terminal.say(power["summary"])
    terminal.warn(notice for notice in power["warnings"] if notice["detail"] not in power["summary"])


def show_capacity(capacity: Json, plan: Json) -> None:
    terminal.heading(f"Capacity of {title_of(plan)}", f" at {money(capacity['monthly_budget_usd'])} a month")
    ways = {
        "This plan, at your baseline's cost": (capacity["cost_per_run_usd"], capacity["comparisons_per_month"]),
        "The full suite, likewise": (capacity["full_suite_cost_usd"], capacity["full_suite_comparisons_per_month"]),
        "This plan, at its planned prices": (plan["estimated_cost_usd"], capacity["estimated_comparisons_per_month"]),
    }
    rows = [[way, money(cost), number(count, ",d")] for way, (cost, count) in ways.items()]
    terminal.table(["", ">A run", ">Comparisons"], rows)
    terminal.say("One run a month is set aside for the re-baseline.", f" {capacity['reason'] or ''}".rstrip())


def show_check(check: Json, plan: Json, most: int | None) -> None:
    counts = f"{check['cleared_count']} of {amount(len(check['tasks']), 'task')} clear, {check['gone_count']} gone"
    terminal.heading(f"{title_of(plan)} in the ranking {short(check['ranking'])}", f": {counts}")
    rows = [
        [
            task["task"],
            number(task["rank"], "d"),
            number(task["p05"], ".3f"),
            Styled("gone", "red") if task["gone"] else standing(task),
        ]
        for task in check["tasks"]
    ]
    long_table(["Task", ">Rank", ">p05", "Clears"], rows, most)


def show_history(history: Json) -> None:
    terminal.heading(f"History of {history['name']}")
    versions = [
        [str(version["version"]), moment(version["created_at"]), version["created_by"], _change_in(version)]
        for version in history["versions"]
    ]
    terminal.table([">Version", ">Frozen", "By", "Change"], versions)
    events = [
        [
            moment(event["created_at"]),
            event["created_by"],
            short(event["subject"]),
            "" if event["holm_p_value"] is None else chance(event["holm_p_value"]),
            Styled(f"Void. {event['detail']}", "dim") if event["void"] else _happening(event, history["last_verdict"]),
        ]
        for event in history["results"]
    ]
    terminal.table([">When", "By", ">Id", ">Holm p", "What"], events, gap_above=False)
    if history["next"]:
        terminal.say(Styled("Earlier events are left out; --all shows them.", "dim"))


def _change_in(version: Json) -> str:
    changes = [f"{verb} {listing(version[verb], most=5)}" for verb in ("added", "removed") if version[verb]]
    if version["version"] == 1:
        changes.append("the first")
    elif version["shares_runs_with_previous"]:
        changes.append("shares the runs of the one before")
    else:
        changes.append("needs its own baseline")
    return "; ".join([*changes, "archived"] if version["archived_at"] else changes)


def _happening(event: Json, last_verdict: str | None) -> terminal.Cell:
    if event["kind"].endswith(".refused"):
        return Styled(f"Refused: {event['detail']}", "yellow")
    return Styled(event["detail"], "bold") if event["subject"] == last_verdict else event["detail"]
