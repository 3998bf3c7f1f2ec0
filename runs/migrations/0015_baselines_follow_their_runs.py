"""A baseline whose runs grew kept the figures of its first stage. It gets those of the last stage that they cover.

The formulas stand here as they were on release, so that later changes to the method leave this migration alone.
"""

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from django.db import migrations
from scipy.special import expit, logit, stdtrit

PUBLISHED_RUN = np.dtype([("configuration", "<i4"), ("score", "<f8"), ("cost", "<f8")])
TOLERANCE = 1e-9


def refresh(apps: Any, schema_editor: Any) -> None:
    baselines = apps.get_model("runs", "Baseline").objects.using(schema_editor.connection.alias)
    for baseline in baselines.filter(void=False, stage__gt=0).select_related("plan").iterator(20):
        if (stage := min(run.stage or 0 for run in baseline.runs.all())) > baseline.stage:
            baselines.filter(pk=baseline.pk).update(**figures(baseline, stage))


def figures(baseline: Any, stage: int) -> dict[str, Any]:
    plan, slots = baseline.plan, baseline.plan.stages[stage - 1]["tasks"]
    scales = {task["task"]: task for task in plan.tasks}
    repetitions, weights = ({each["task"]: each[name] for each in slots} for name in ("repetitions", "weight"))
    scores, costs, stage_costs = defaultdict(list), defaultdict(list), defaultdict(list)
    for run in baseline.runs.all():
        seen = Counter[str]()
        for row in run.result_rows.filter(score__isnull=False).order_by("position"):
            seen[row.task] += 1
            costs[row.task].append(row.cost_usd)
            if seen[row.task] <= repetitions.get(row.task, 0):
                scores[row.task].append(row.score)
                stage_costs[row.task].append(row.cost_usd)

    def mean_costs(by_task: Any) -> dict[str, float]:
        return {task: math.fsum(own) / len(own) for task, own in by_task.items() if all(own)}

    def means(by_task: Any) -> Any:
        return np.array([scaled(scales[task], by_task[task]).mean() for task in weights])

    def price(by_task: Any) -> float | None:
        is_priced = repetitions.keys() <= by_task.keys()
        return math.fsum(by_task[task] * count for task, count in repetitions.items()) if is_priced else None

    shares = np.array(list(weights.values()))
    score, published = float(shares @ means(scores)), published_runs(baseline, list(weights))
    is_published = len(published) == len(weights)
    published_score = (
        float(shares @ means({t: runs["score"] for t, runs in published.items()})) if is_published else None
    )
    listed = {task: float(np.nanmean(runs["cost"])) for task, runs in published.items() if (runs["cost"] > 0).any()}
    paid, list_price = price(mean_costs(stage_costs)), price(listed)
    ends = shares @ np.sort([scaled(scales[task], [0.0, 1.0]) for task in weights])
    return {
        "stage": stage,
        "score": score,
        "score_interval": interval(means(scores), shares, *ends.tolist()),
        "predicted_full_score": full_score(plan.response, weights, score),
        "published_score": published_score,
        "harness_gap": None if published_score is None else score - published_score,
        "cost_usd": paid,
        "cost_ratio": paid / list_price if paid and list_price else None,
        "task_costs": mean_costs(costs),
    }


def published_runs(baseline: Any, tasks: list[str]) -> dict[str, Any]:
    snapshot = baseline.plan.snapshot
    if not (configuration := snapshot and snapshot.configurations.filter(name=baseline.configuration).first()):
        return {}
    every = {task.name: np.frombuffer(task.runs, PUBLISHED_RUN) for task in snapshot.tasks.all() if task.name in tasks}
    own = {task: runs[runs["configuration"] == configuration.position] for task, runs in every.items()}
    return {task: runs for task, runs in own.items() if len(runs)}


def scaled(task: dict[str, Any], scores: Any) -> Any:
    values = np.asarray(scores, np.float64)
    if "slope" in task:
        return task["intercept"] + task["slope"] * values
    cumulative = np.cumsum([0, *task["reference_counts"]])
    below = cumulative[np.searchsorted(task["reference_scores"], values - TOLERANCE, side="left")]
    up_to = cumulative[np.searchsorted(task["reference_scores"], values + TOLERANCE, side="right")]
    return ((below + up_to) / (2 * cumulative[-1]) - task["a"]) / task["b"]


def interval(means: Any, weights: Any, low: float, high: float) -> list[float] | None:
    score, tasks = float(weights @ means), 1 / float((weights**2).sum())
    if tasks < 2 - TOLERANCE or high - low <= TOLERANCE:
        return None
    share = min(1.0, max(0.0, (score - low) / (high - low)))
    variance = float(weights**2 @ (means - score) ** 2) * tasks / (tasks - 1) / (high - low) ** 2
    binomial, t = share * (1 - share), float(stdtrit(tasks - 1, 0.975))
    size = binomial / variance if variance > TOLERANCE**2 and binomial else tasks
    centre = (share + t**2 / (2 * size)) / (1 + t**2 / size)
    reach = t * math.sqrt(binomial / size + (t / (2 * size)) ** 2) / (1 + t**2 / size)
    start, end = (low + (high - low) * min(1.0, max(0.0, bound)) for bound in (centre - reach, centre + reach))
    return [min(start, score), max(end, score)]


def full_score(response: dict[str, Any] | None, weights: dict[str, float], score: float) -> float | None:
    if not (response and response["targeted"]):
        return None
    curves, grid = response["curves"], np.linspace(0, 1, 101)
    levels = np.clip(np.add.outer(0.07 * np.array([-1.22, 0.0, 1.22]), grid), 0.03, 0.97)[..., None]
    centres = expit(np.array(curves["intercept"]) + np.array(curves["steepness"]) * logit(levels)).mean(axis=0)
    values = np.array(response["low"]) + np.array(response["span"]) * centres
    expected = values @ np.array([weights.get(task, 0.0) for task in curves["tasks"]])
    return float(np.interp(score, np.maximum.accumulate(expected), grid))


class Migration(migrations.Migration):
    dependencies = [("runs", "0014_confirmations_and_looks"), ("planner", "0007_cache_writes_and_scales")]

    operations = [migrations.RunPython(refresh, migrations.RunPython.noop)]
