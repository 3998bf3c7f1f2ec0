"""How a plan fares on one configuration's published runs.

`tasks` needs the plan's tasks only, and `configuration` is an index into the snapshot's configurations.
Each answer is None when the configuration has no published run of some task of the plan.
"""

from collections.abc import Mapping

import numpy as np

from evalsvc.contract.plans import Ranges
from planner.method.common import Floats
from planner.method.fit.draws import restart
from planner.method.measure import Measure
from planner.method.trials import TaskTrials

RESAMPLES = 2_000


def published_score(measure: Measure, tasks: Mapping[str, TaskTrials], configuration: int) -> float | None:
    scores = _published_scores(measure, tasks, configuration)
    return None if scores is None else measure.score(scores)


def mean_raw_score(measure: Measure, tasks: Mapping[str, TaskTrials], configuration: int) -> float | None:
    """Unweighted and unscaled, as `is_saturated` wants it."""
    scores = _published_scores(measure, tasks, configuration)
    return None if scores is None else float(np.mean([runs.mean() for runs in scores.values()]))


def resampled_ranges(
    measure: Measure,
    tasks: Mapping[str, TaskTrials],
    configuration: int,
    *,
    seed: int = 0,
    prices: Mapping[str, float | None] | None = None,
) -> Ranges | None:
    """Draws each task's repetitions from its published runs, with replacement.

    With `prices`, a task's costs keep their published spread but are scaled to average its price.
    """
    scores = _published_scores(measure, tasks, configuration)
    if scores is None:
        return None
    stream = np.random.PCG64(0)
    score, cost = np.zeros(RESAMPLES), np.zeros(RESAMPLES)
    for task in measure.tasks:
        trials = tasks[task.name]
        costs = _run_costs(trials.cost[trials.runs_of(configuration)], (prices or {}).get(task.name))
        picks = np.random.Generator(restart(stream, seed, task.name)).integers(
            len(costs), size=(task.repetitions, RESAMPLES)
        )
        score += (task.scale.apply(scores[task.name]) * (task.weight / task.repetitions))[picks].sum(axis=0)
        cost += costs[picks].sum(axis=0)
    return Ranges(_middle_90(score), None if np.isnan(cost[0]) else _middle_90(cost))


def _published_scores(
    measure: Measure, tasks: Mapping[str, TaskTrials], configuration: int
) -> dict[str, Floats] | None:
    scores = {}
    for task in measure.tasks:
        trials = tasks.get(task.name)
        if trials is None or not len(runs := trials.score[trials.runs_of(configuration)]):
            return None
        scores[task.name] = runs
    return scores


def _run_costs(costs: Floats, price: float | None) -> Floats:
    """An unpriced run counts at the mean of the others. All NaN when there is no price at all."""
    unpriced = np.isnan(costs)
    if unpriced.all():
        return np.full(len(costs), np.nan if price is None else price)
    mean = costs[~unpriced].mean()
    return np.where(unpriced, mean, costs) * (1.0 if price is None else price / mean)


def _middle_90(values: Floats) -> tuple[float, float]:
    low, high = np.quantile(values, [0.05, 0.95]).tolist()
    return low, high
