"""Works out the dates, figures and result rows of what release 0.1.0 stored.

Each batch commits by itself, and a run that is done has a `solved_count`, so a second start goes on from there.
The formulas stand here as they were on release, so that later changes to the method leave this migration alone.
"""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

import numpy as np
from django.db import connection, migrations, transaction
from django.db.models import F
from scipy.special import stdtrit

RUNS_AT_ONCE, RESULTS_AT_ONCE = 500, 20_000
SECONDS_BETWEEN_REPORTS = 2
TOLERANCE = 1e-9
COLUMNS = (
    *("run_id", "position", "score_part", "priced_by_rate", "task", "repetition", "score", "passed", "total"),
    *("broken", "cost_usd", "result_id", "error", "agent", "model", "url"),
)

Json = dict[str, Any]


def derive(apps: Any, schema_editor: Any) -> None:
    @lru_cache(maxsize=8)
    def tasks_of(plan_id: Any) -> list[Json]:
        return apps.get_model("planner", "Plan").objects.values_list("tasks", flat=True).get(pk=plan_id)

    _derive_runs(apps, tasks_of)
    _derive_baselines(apps, tasks_of)
    schedules = apps.get_model("runs", "Schedule").objects
    schedules.filter(configuration=F("plan__configuration")).update(follows_upgrades=True)
    if connection.vendor == "postgresql":
        connection.check_constraints()  # A restore is one transaction, where pending checks would block later changes.


def _derive_runs(apps: Any, tasks_of: Callable[[Any], list[Json]]) -> None:
    runs = apps.get_model("runs", "Run").objects
    waiting = runs.filter(solved_count=None)
    total, reported_at = runs.count(), None
    done = total - waiting.count()
    for batch in _batches(waiting):
        with transaction.atomic():
            results = _results(apps, [id for id, _ in batch])
            for id, plan_id in batch:
                parts, interval = _score(tasks_of(plan_id), results[id])
                if waiting.filter(pk=id).update(
                    ran_at=F("created_at"), score_interval=interval, **_solved(results[id])
                ):
                    _insert_rows(id, results[id], parts)
        done += len(batch)
        if reported_at is None or done == total or time.monotonic() - reported_at >= SECONDS_BETWEEN_REPORTS:
            sys.stderr.write(f"Upgrading stored runs: {done:,} of {total:,}. It is safe to stop and start again.\n")
            reported_at = time.monotonic()


def _batches(runs: Any) -> Iterator[list[tuple[Any, Any]]]:
    """Pairs of a run's id and its plan's. A run can hold many results, so they bound a batch too."""
    rest = runs = runs.order_by("id").values_list("id", "plan_id", F("result_count") + F("error_count"))
    while found := list(rest[:RUNS_AT_ONCE]):
        batch, results = [], 0
        for id, plan_id, size in found:
            batch.append((id, plan_id))
            if (results := results + size) >= RESULTS_AT_ONCE:
                break
        yield batch
        rest = runs.filter(id__gt=batch[-1][0])


def _results(apps: Any, run_ids: Sequence[Any]) -> dict[Any, list[Json]]:
    results: dict[Any, list[Json]] = {id: [] for id in run_ids}
    submissions = apps.get_model("runs", "Submission").objects.filter(run__in=run_ids).order_by("position")
    for run_id, added, late_costs in submissions.values_list("run_id", "results", "late_costs"):
        results[run_id] += added
        for at, cost in late_costs:
            results[run_id][at]["cost_usd"] = cost
    return results


def _solved(results: Sequence[Json]) -> Json:
    by_task = defaultdict(list)
    for result in results:
        if "score" in result:
            by_task[result["task"]].append(result["score"] >= 1 - TOLERANCE and not result.get("broken"))
    solved = by_task.values()
    is_repeated = any(len(attempts) > 1 for attempts in solved)
    return {
        "solved_count": sum(map(sum, solved)),
        "solved_every_time": fmean(map(all, solved)) if is_repeated else None,
    }


def _score(tasks: Sequence[Json], results: Sequence[Json]) -> tuple[dict[int, float], list[float] | None]:
    """Each counted result's part of the score, by its position, and the score's interval."""
    positions = defaultdict(list)
    for at, result in enumerate(results):
        if "score" in result:
            positions[result["task"]].append(at)
    tasks = [task for task in tasks if task["task"] in positions]
    weights = np.array([task["weight"] for task in tasks]) / (sum(task["weight"] for task in tasks) or 1.0)
    parts, means, low, high = {}, [], 0.0, 0.0
    for task, weight in zip(tasks, weights.tolist(), strict=True):
        own = positions[task["task"]]
        *scaled, of_none, of_all = _scaled(task, np.array([*(results[at]["score"] for at in own), 0.0, 1.0])).tolist()
        parts.update({at: weight * score / len(own) for at, score in zip(own, scaled, strict=True)})
        means.append(fmean(scaled))
        low, high = low + weight * min(of_none, of_all), high + weight * max(of_none, of_all)
    return parts, _interval(np.array(means), weights, low, high)


def _scaled(task: Json, scores: Any) -> Any:
    if "slope" in task:
        return task["intercept"] + task["slope"] * scores
    cumulative = np.cumsum([0, *task["reference_counts"]])
    below = cumulative[np.searchsorted(task["reference_scores"], scores - TOLERANCE, side="left")]
    up_to = cumulative[np.searchsorted(task["reference_scores"], scores + TOLERANCE, side="right")]
    return ((below + up_to) / (2 * cumulative[-1]) - task["a"]) / task["b"]


def _interval(means: Any, weights: Any, low: float, high: float) -> list[float] | None:
    """Wilson's interval at the effective sample size."""
    if len(means) < 2 or high - low <= TOLERANCE or (tasks := 1 / float(weights @ weights)) < 2 - TOLERANCE:
        return None
    score = float(weights @ means)
    share = min(1.0, max(0.0, (score - low) / (high - low)))
    variance = float(weights**2 @ (means - score) ** 2) * tasks / (tasks - 1) / (high - low) ** 2
    binomial = share * (1 - share)
    size = binomial / variance if variance > TOLERANCE**2 and binomial else tasks
    t = float(stdtrit(tasks - 1, 0.975))
    centre = (share + t**2 / (2 * size)) / (1 + t**2 / size)
    reach = t * math.sqrt(binomial / size + (t / (2 * size)) ** 2) / (1 + t**2 / size)
    start, end = (low + (high - low) * min(1.0, max(0.0, bound)) for bound in (centre - reach, centre + reach))
    return [min(start, score), max(end, score)]


def _insert_rows(run_id: Any, results: Sequence[Json], parts: dict[int, float]) -> None:
    rows = [
        (
            *(run_id.hex, at, parts.get(at), False),
            *map(result.get, ("task", "repetition", "score", "passed", "total", "broken", "cost_usd")),
            *(result.get(name, "") for name in ("id", "error", "agent", "model", "url")),
        )
        for at, result in enumerate(results)
    ]
    with connection.cursor() as cursor:
        slots = ", ".join(["%s"] * len(COLUMNS))
        cursor.executemany(f"INSERT INTO runs_resultrow ({', '.join(COLUMNS)}) VALUES ({slots})", rows)


def _derive_baselines(apps: Any, tasks_of: Callable[[Any], list[Json]]) -> None:
    baselines = apps.get_model("runs", "Baseline").objects
    for id, plan_id in list(baselines.exclude(effective_at=F("created_at")).values_list("id", "plan_id")):
        ran_at = dict(apps.get_model("runs", "Run").objects.filter(baselines=id).values_list("id", "ran_at"))
        results = [result for own in _results(apps, list(ran_at)).values() for result in own]
        baselines.filter(pk=id).update(
            effective_at=F("created_at"),
            ran_at=max(ran_at.values(), default=F("created_at")),
            score_interval=_score(tasks_of(plan_id), results)[1],
        )


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("runs", "0002_dates_figures_and_result_rows")]
    operations = [migrations.RunPython(derive)]
