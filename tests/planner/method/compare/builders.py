"""Small plans and arms for the tests of a comparison."""

from dataclasses import replace

import numpy as np

from planner.method.compare import Arm, Context, Result, compare_arms
from planner.method.measure import LinearScale, Measure, MeasuredTask, RankScale, Rules, Shrinkage, equal_measure
from planner.method.spending import nominal_alphas
from planner.method.stages import Stage, StageTask

MIDDLING = np.array([0.3, 0.5, 0.7, 0.4, 0.6, 0.35, 0.55, 0.65])
JITTER = np.array([0.01, -0.012, 0.014, -0.016, 0.018, -0.011, 0.013, -0.015])
PRICES = np.linspace(0.6, 1.4, 8)  # $8 a run


def name(task):
    return f"t{task:05}"


def equal(tasks, repetitions=1):
    return equal_measure({name(task): repetitions for task in range(tasks)})


def staged(tasks, repetitions=None):
    """Equal weights, with so many tasks and repetitions at each stage."""
    repetitions = repetitions or [1] * len(tasks)
    shares = np.multiply(tasks, repetitions) / (tasks[-1] * repetitions[-1])
    stages = tuple(
        Stage(at + 1, tuple(StageTask(name(t), n, 1 / size) for t in range(size)), size * n, None, share, alpha, alpha)
        for at, (size, n, share, alpha) in enumerate(
            zip(tasks, repetitions, shares.tolist(), nominal_alphas(shares), strict=True)
        )
    )
    return replace(equal(tasks[-1], repetitions[-1]), stages=stages)


def calibrated(tasks, slope=0.5):
    return Measure(
        "calibrated", tuple(MeasuredTask(name(t), 1, 1 / tasks, LinearScale(0.1, slope)) for t in range(tasks))
    )


def ranked(tasks, within_variance=0.02):
    scale = RankScale(tuple(np.linspace(0, 1, 101).tolist()), (1,) * 101, 0.1, 0.8, within_variance)
    return Measure("rank", tuple(MeasuredTask(name(t), 1, 1 / tasks, scale) for t in range(tasks)), Shrinkage(0.4, 0.5))


def arm(scores, costs=None, broken=None, *, runs=None, **fields):
    """Each argument has one entry a task: a value, or a list of them."""

    def rows(values):
        return [list(row) if np.ndim(row) else [row] for row in values]

    scores = rows(scores)
    costs, broken = ([[None] * len(row) for row in scores] if v is None else rows(v) for v in (costs, broken))
    results = {
        name(task): [Result(*result) for result in zip(*columns, strict=True)]
        for task, columns in enumerate(zip(scores, costs, broken, strict=True))
    }
    return Arm(runs or max(map(len, scores)), results, **fields)


def compare(baseline, candidate, measure=None, context=None, **rules):
    return compare_arms(
        measure or equal(len(baseline.results)), Rules(**rules), baseline, candidate, context or Context()
    )


def codes(answer):
    return [notice.code for notice in answer.warnings]
