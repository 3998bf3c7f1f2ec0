"""Weights and buying that see both kinds of loss, and stages for a list."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize

from planner.method.measure import equal_measure
from planner.method.select.bank import Request
from planner.method.select.listed import in_stages
from planner.method.select.selection import select
from planner.method.select.weights import least_variance_weights
from tests.planner.method.select.test_advice import MARKET, drawn, replayed


@pytest.mark.parametrize("seed", range(20))
def test_the_weights_are_those_that_scipy_finds(seed):
    rng = np.random.default_rng(seed)
    slope, breakage, variance = rng.uniform(0.1, 3, 12), rng.uniform(0, 1.3, 12), rng.uniform(0.02, 0.25, 12)
    weights = least_variance_weights(slope, breakage, variance)
    limits = [{"type": "eq", "fun": lambda w: w @ slope - 1}]
    if (breakage / slope).max() > 0.85:
        limits.append({"type": "ineq", "fun": lambda w: w @ breakage - 0.85})
    best = minimize(lambda w: w**2 @ variance, np.ones(12), bounds=[(0, None)] * 12, constraints=limits, tol=1e-14)
    assert weights == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize("level", [0.3, 0.6, 0.8])
def test_every_stage_shows_both_kinds_of_loss_at_nearly_their_size(level):
    measure = select(MARKET, Request(method="targeted", level=level, budget_share=1, stages=4)).measure
    broken = drawn((level, level), 400).broken(0.08 / level, np.random.default_rng(0))
    weaker = drawn((level + 0.04, level - 0.04), 400)

    for stage in measure.stages:
        sizes = [-replayed(measure.at_stage(stage.number), arms).difference.mean() / 0.08 for arms in (broken, weaker)]
        assert min(sizes) > 0.75
    assert all(one.information_share < next.information_share for one, next in pairwise(measure.stages))


@pytest.mark.parametrize("seed", range(10))
def test_the_stages_of_a_list_grow_evenly_over_its_groups_to_every_task(seed):
    rng = np.random.default_rng(seed)
    repetitions = {f"t{at}": int(rng.integers(1, 3)) for at in range(rng.integers(1, 120))}
    groups = {task: [rng.choice(["a", "b", "c"], p=[0.7, 0.2, 0.1])] for task in repetitions}
    sizes = Counter(group for (group,) in groups.values())

    stages = in_stages(equal_measure(repetitions), {}, groups, seed).stages

    assert stages[-1].repetitions == repetitions
    assert all(Counter(one.repetitions) < Counter(next.repetitions) for one, next in pairwise(stages))
    for stage in stages:
        assert {each.weight for each in stage.tasks} == {1 / len(stage.tasks)}
        found = Counter(groups[task][0] for task in stage.repetitions)
        assert all(abs(found[group] - size * len(stage.tasks) / len(groups)) < 1.5 for group, size in sizes.items())


def test_the_order_of_a_list_follows_the_seed_and_not_the_listing():
    tasks = [f"t{at}" for at in range(40)]

    def first_stage(names, seed):
        return in_stages(equal_measure(dict.fromkeys(names, 1)), {}, {}, seed).stages[0].repetitions

    assert first_stage(tasks, 0) == first_stage(tasks[::-1], 0) != first_stage(tasks, 1)
