"""Snapshots, and what is computed from them."""

from collections import Counter

from evalsvc.cli import terminal
from evalsvc.cli.names import Names
from evalsvc.cli.terminal import Styled
from evalsvc.cli.views.figures import amount, long_table, money, number, price, share, shift
from evalsvc.contract.findings import MISSING
from evalsvc.contract.plans import CheckedTask
from evalsvc.contract.trials import (
    Backtest,
    BacktestRow,
    Estimate,
    Evidence,
    Job,
    RankedTask,
    Ranking,
    Search,
    Snapshot,
    StagedBacktestRow,
)
from evalsvc.refusal import listing

RATE_HEADERS = [">Power", ">False\npositives", ">False\nno_worse", ">Wrong\nsigns"]


def show_job(job: Job) -> None:
    """One that has no result."""
    done = f", {share(job.progress)} done" if job.status == "running" else ""
    terminal.heading(f"Job {job.id}", f" is {job.status}{done}.")
    if job.error:
        terminal.say(job.error["detail"])


def show_snapshot(snapshot: Snapshot) -> None:
    counts = [amount(getattr(snapshot, f"{noun}_count"), noun) for noun in ("trial", "task", "configuration", "model")]
    terminal.heading(f"Snapshot {snapshot.name}", f": {', '.join(counts)}")
    excluded = ", ".join(f"{count:,} {reason}" for reason, count in snapshot.excluded.items() if count)
    terminal.facts(
        {
            "Left out": excluded,
            "Priced": snapshot.trials_priced_by_rate
            and f"{amount(snapshot.trials_priced_by_rate, 'trial')} from your rates",
            "Repeats": f"most configurations have {amount(snapshot.min_runs, 'run')} of a task",
            "Source": f"{amount(len(snapshot.runs), 'run')} of your own, which cannot also judge its plans"
            if snapshot.runs
            else snapshot.source_url or snapshot.file_name,
            "SHA-256": snapshot.sha256,
            "Id": snapshot.id,
        }
    )
    terminal.warn(snapshot.notes, "Note")


def standing(task: RankedTask | CheckedTask) -> terminal.Cell:
    """Of a ranked task."""
    if task.unranked:
        return Styled(task.unranked, "dim")
    if task.borderline:
        return Styled("barely" if task.clears else "nearly", "yellow")
    return Styled("yes", "green") if task.clears else Styled("no", "dim")


def show_ranking(ranking: Ranking, names: Names, most: int | None) -> None:
    tasks = ranking.tasks or ()
    terminal.heading(
        f"Ranking of {names.snapshot(ranking.snapshot)}",
        f": {ranking.cleared_count} of {amount(len(tasks), 'task')} clear {ranking.threshold:g}",
        f", {ranking.borderline_count} borderline" if ranking.borderline_count else "",
    )
    terminal.facts(
        {
            "Measure": "how one run of a task correlates with the full score; a task clears by its 5th percentile",
            "Draws": f"{ranking.draws:,}, seed {ranking.seed}, in {number(ranking.seconds, '.1f')} s",
            "Id": ranking.id,
        }
    )
    rows = [
        [
            number(task.rank, "d"),
            task.task,
            *(number(getattr(task, name), ".3f") for name in ("p05", "median", "p95")),
            standing(task),
        ]
        for task in tasks
    ]
    long_table([">#", "Task", ">p05", ">Median", ">p95", "Clears"], rows, most)


def show_search(search: Search) -> None:
    terminal.heading(
        f"Search of {search.reference} against {search.contrast}",
        f": {amount(len(search.tasks or ()), 'task')} for {money(search.cost_usd)} of {money(search.budget_usd)}",
    )
    proof = "proven best" if search.optimal else f"at most {share(search.gap)} below the best"
    chance, replicated = search.chance_detectability, search.replicated_difference
    terminal.facts(
        {
            "Detectability": f"{search.detectability:.2f}, {proof}",
            "By chance": f"{chance['median']:.2f}, and {chance['p95']:.2f} one time in twenty" if chance else None,
            "Difference": f"{shift(search.difference)}, against a threshold of {100 * (search.threshold or 0):.1f}",
            "On fresh runs": replicated is not None
            and f"{shift(replicated['measured'])}, where half of the runs promised {shift(replicated['planned'])}",
            "Searched": f"{amount(search.eligible_count, 'eligible task')}, {amount(search.states, 'state')}, "
            f"{search.seconds:.2f} s",
            "Id": search.id,
        }
    )
    rows = [
        [
            task.task,
            str(task.repetitions),
            price(task.price_usd),
            shift(task.difference, ""),
            "pooled" if task.pooled_variance else "",
        ]
        for task in search.tasks or ()
    ]
    terminal.table(["Task", ">Reps", ">Price", ">Points", "Variance"], rows)
    terminal.warn(search.warnings or ())


def show_evidence(evidence: Evidence, most: int | None) -> None:
    tasks = sorted(evidence.tasks, key=lambda task: (bool(task.ineligible), -abs(task.difference or 0)))
    terminal.heading(f"{evidence.eligible_count} of {amount(len(tasks), 'task')} are eligible for a search")
    rows = [
        [
            task.task,
            *(share(cell["mean"] if cell else None) for cell in (task.reference, task.contrast)),
            shift(task.difference, ""),
            number(task.variance and 100 * task.variance**0.5, ".1f"),
            price(task.price_usd),
            task.ineligible.code if task.ineligible else "",
        ]
        for task in tasks
    ]
    reasons = Counter((why.code, why.detail) for task in tasks if (why := task.ineligible))
    terminal.facts({f"{count} {code}": detail for (code, detail), count in reasons.most_common()})
    long_table(["Task", ">Reference", ">Contrast", ">Points", ">Noise", ">Price", "Ineligible"], rows, most)


def show_backtest(backtest: Backtest, names: Names, every_row: bool) -> None:
    how = "together" if backtest.held_out_models else "in turn"
    terminal.heading(
        f"Backtest of {names.snapshot(backtest.snapshot)}",
        f": {amount(backtest.models, 'model')} held out {how}, {amount(backtest.pairs, 'pair')} that differ",
    )
    terminal.facts(
        {
            "Held out": listing(backtest.held_out_models or ()),
            "Figures": "error in points and the rest in percent, with 95% intervals over the models",
            "Tests": None if every_row else "each method's default; --all shows the others",
            "Id": backtest.id,
        }
    )
    tests = ["Test"] if every_row else []
    by_budget = sorted(backtest.rows or (), key=lambda row: row.budget_share)
    shown = [row for row in by_budget if row.default_test]
    rows = [
        [
            f"{100 * row.budget_share:g}%",
            row.method,
            *([row.test] if every_row else []),
            _estimate(row.error, interval=False),
            *_rates(row),
        ]
        for row in (by_budget if every_row else shown)
    ]
    terminal.table([">Budget", "Method", *tests, ">Error", *RATE_HEADERS], rows)
    staged = [
        [f"{100 * row.budget_share:g}%", row.method, _estimate(row.spend, interval=False), *_rates(row)]
        for row in backtest.staged_rows or ()
    ]
    terminal.table([">Cap", "In stages", ">Spend", *RATE_HEADERS], staged)
    breakages = [
        [f"{100 * row.budget_share:g}%{manner}", row.method, *map(_estimate, figures)]
        for manner, rows in (("", shown), (" in stages", backtest.staged_rows or ()))
        for row in rows
        if all(figures := (row.breakage_power, row.breakage_no_worse, row.breakage_ratio))
    ]
    terminal.table([">A breakage of 8 points", "Method", ">Found", ">Called no_worse", ">Seen ÷ true"], breakages)
    terminal.warn(backtest.notes or (), "Note")


def _rates(row: BacktestRow | StagedBacktestRow) -> list[str]:
    rates = [_estimate(each) for each in (row.power, row.false_positives, row.false_no_worse)]
    return [*rates, _estimate(row.wrong_signs, interval=False)]


def _estimate(estimate: Estimate | None, *, interval: bool = True) -> str:
    if estimate is None:
        return MISSING
    ends = "–".join(f"{100 * end:.0f}" for end in estimate.interval or ())
    return f"{100 * estimate.value:.1f}" + (f" ({ends})" if ends and interval else "")
