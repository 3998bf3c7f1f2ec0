"""Plans, and what can be asked of them."""

from collections import Counter

from evalsvc.cli import terminal
from evalsvc.cli.terminal import Styled
from evalsvc.cli.views.figures import amount, chance, long_table, moment, money, number, price, share, short, span
from evalsvc.cli.views.trials import standing
from evalsvc.contract.plans import Capacity, Event, History, Plan, PlanCheck, Power, Preview, Version
from evalsvc.contract.scales import least_change, scale_note
from evalsvc.contract.wording import points
from evalsvc.refusal import listing


def show_plan(plan: Plan | Preview, most: int | None) -> None:
    """A frozen plan or a preview."""
    cost, preview = plan.estimated_cost_usd, plan if isinstance(plan, Preview) else None
    ranges = preview.ranges if preview else None
    terminal.heading(
        f"Plan {plan.title}" if isinstance(plan, Plan) else "Preview",
        f": {amount(plan.task_count, 'task')}, {amount(plan.results_per_run, 'result')} a run",
        "" if cost is None else f", about {money(cost)}",
        Styled(" (archived)" if isinstance(plan, Plan) and plan.archived else "", "yellow"),
    )
    rounds = f", {plan.rounds} rounds" if plan.rounds > 1 else ""
    skipped = Counter(step.reason.replace("_", " ") for step in (preview.skipped if preview else ()))
    terminal.facts(
        {
            "Method": f"{plan.method}, on the {plan.scale} scale",
            "Decides by": f"the {plan.test} test, with a margin of {100 * plan.margin:g} points{rounds}",
            "Its score": scale_note(plan.scale),
            "Configuration": plan.configuration,
            "Level": None if plan.level is None else f"a full score of {share(plan.level)}",
            "Size": plan.share_of_pass and f"{share(plan.share_of_pass)} of one pass",
            "Budget": plan.budget_usd and money(plan.budget_usd),
            "Full suite": plan.full_suite_usd and money(plan.full_suite_usd),
            "Published score": None if plan.published_score is None else share(plan.published_score),
            "Likely score": f"{span(ranges.score, share)} in nine runs of ten" if ranges else None,
            "Likely cost": span(ranges.cost_usd, money) if ranges and ranges.cost_usd else None,
            "Skipped": ", ".join(f"{count} {reason}" for reason, count in skipped.most_common()),
            "Not covered": plan.not_covered,
            "Fingerprint": plan.fingerprint[:16],
            "Id": plan.json.get("id"),
        }
    )
    rows = [
        [
            task.task,
            str(task.repetitions),
            share(task.weight),
            "" if cost is None else price(task.price_usd),
        ]
        for task in plan.tasks
    ]
    long_table(
        ["Task", ">Reps", ">Weight", ">Price"], rows, most, "`show plan --all`" if isinstance(plan, Plan) else "--json"
    )
    _show_stages(plan)
    if preview:
        _show_outlook(preview)
        _show_methods(preview)
        terminal.say(preview.power.summary)
    terminal.warn(plan.warnings)


def _show_stages(plan: Plan | Preview) -> None:
    rows = [
        [
            str(stage.stage),
            str(len(stage.tasks)),
            str(stage.results),
            money(stage.estimated_cost_usd),
            chance(stage.alpha),
        ]
        for stage in plan.stages
    ]
    terminal.table([">Stage", ">Tasks", ">Results", ">Cost so far", ">Stops at p ≤"], rows)


def _show_outlook(preview: Preview) -> None:
    rows = [
        [
            points(each.change),
            "the change is found" if each.change else "no_worse",
            f"{each.chance_of_answer:.0%}",
            f"{each.spend_share:.0%} of a pass" + (f", {money(each.spend_usd)}" if each.spend_usd else ""),
        ]
        for each in preview.outlook
    ]
    terminal.table([">True change", "The answer", ">Its chance", ">Likely spend"], rows)


def _show_methods(preview: Preview) -> None:
    if not preview.methods:
        return
    rows = [
        [
            each.method,
            "unavailable" if each.unavailable else least_change(each.full_score_effect),
            number(each.tasks, "d"),
            number(each.results, "d"),
        ]
        for each in preview.methods.options
    ]
    terminal.table(["For the same money", ">Sees a change of", ">Tasks", ">Results"], rows)
    terminal.say(preview.methods.reason)


def show_power(power: Power, plan: Plan) -> None:
    terminal.heading(f"Power of {plan.title}")
    terminal.facts(
        {
            **(_in_full_score(power) if power.full_score_power is not None else {}),
            "From": power.method and f"{power.test} test, {power.variance_source} variances, {power.method}",
        }
    )
    rows = [
        [task.task, share(task.share_of_noise), share(task.largest_swing), str(task.results)]
        for task in power.flaky_tasks
    ]
    terminal.table(["Flaky task", ">Share of noise", ">Largest swing", ">Results"], rows)
    terminal.say(power.summary)
    terminal.warn(notice for notice in power.warnings if notice.detail not in power.summary)


def _in_full_score(power: Power) -> dict[str, str | None]:
    effect, least, runs = points(power.effect), power.full_score_effect, power.full_score_runs
    return {
        "One run sees": f"{least_change(least)} of full score, four times in five" if least and least <= 1 else None,
        f"Chance at {effect}": f"{share(power.full_score_power)} with one run an arm",
        f"To see {effect}": f"{amount(runs, 'run')} an arm" if runs else None,
        "Which costs": f"{money(power.full_score_cost_usd)} for both arms" if power.full_score_cost_usd else None,
    }


def show_capacity(capacity: Capacity, plan: Plan) -> None:
    terminal.heading(f"Capacity of {plan.title}", f" at {money(capacity.monthly_budget_usd)} a month")
    ways = {
        "This plan, at your baseline's cost": (capacity.cost_per_run_usd, capacity.comparisons_per_month),
        "The full suite, likewise": (capacity.full_suite_cost_usd, capacity.full_suite_comparisons_per_month),
        "This plan, at its planned prices": (plan.estimated_cost_usd, capacity.estimated_comparisons_per_month),
    }
    rows = [[way, money(cost), number(count, ",d")] for way, (cost, count) in ways.items()]
    terminal.table(["", ">A run", ">Comparisons"], rows)
    terminal.say("One run a month is set aside for the re-baseline.", f" {capacity.reason or ''}".rstrip())


def show_check(check: PlanCheck, plan: Plan, most: int | None) -> None:
    counts = f"{check.cleared_count} of {amount(len(check.tasks), 'task')} clear, {check.gone_count} gone"
    terminal.heading(f"{plan.title} in the ranking {short(check.ranking)}", f": {counts}")
    rows = [
        [
            task.task,
            number(task.rank, "d"),
            number(task.p05, ".3f"),
            Styled("gone", "red") if task.gone else standing(task),
        ]
        for task in check.tasks
    ]
    long_table(["Task", ">Rank", ">p05", "Clears"], rows, most)
    terminal.warn(check.warnings)


def show_history(history: History) -> None:
    terminal.heading(f"History of {history.name}")
    versions = [
        [str(version.version), moment(version.created_at), version.created_by, _change_in(version)]
        for version in history.versions
    ]
    terminal.table([">Version", ">Frozen", "By", "Change"], versions)
    events = [
        [
            moment(event.created_at),
            event.created_by,
            short(event.subject),
            "" if event.holm_p_value is None else chance(event.holm_p_value),
            Styled(f"Void. {event.description}", "dim") if event.void else _happening(event, history.last_verdict),
        ]
        for event in history.results
    ]
    terminal.table([">When", "By", ">Id", ">Holm p", "What"], events, gap_above=False)
    if history.next:
        terminal.say(Styled("Earlier events are left out; --all shows them.", "dim"))


def _change_in(version: Version) -> str:
    changes = [
        f"{verb} {listing(getattr(version, verb), most=5)}" for verb in ("added", "removed") if getattr(version, verb)
    ]
    if version.version == 1:
        changes.append("the first")
    elif version.shares_runs_with_previous:
        changes.append("shares the runs of the one before")
    else:
        changes.append("needs its own baseline")
    return "; ".join([*changes, "archived"] if version.archived_at else changes)


def _happening(event: Event, last_verdict: str | None) -> terminal.Cell:
    if event.kind.endswith(".refused"):
        return Styled(f"Refused: {event.detail}", "yellow")
    return Styled(event.description, "bold" if event.subject == last_verdict else "")
