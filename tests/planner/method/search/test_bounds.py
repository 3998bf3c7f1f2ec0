import itertools

import numpy as np
from scipy import stats

from planner.method.search import bounds
from planner.method.search.feasibility import feasible_pair
from planner.method.search.problem import DIFFERENCE, VARIANCE, Problem, noise
from planner.method.search.request import SearchRequest
from tests.planner.method.search import cases


def test_the_table_lies_just_under_the_critical_t():
    inverse_degrees = np.linspace(0, 1, 8 * bounds.KNOTS + 1)[1:]
    ratio = bounds.least_t(inverse_degrees) / stats.t.ppf(0.975, 1 / inverse_degrees)
    assert ratio.min() > 1 - 2 * bounds.TABLE_MARGIN and ratio.max() < 1 - bounds.TABLE_MARGIN / 2


def test_the_table_is_convex_and_rising():
    slopes = bounds.t_table()[2]
    assert slopes[0] > 0 and (np.diff(slopes) > 0).all()


def test_regions_hold_every_plan_and_any_weights_bound_them():
    rng = np.random.default_rng(0)
    for seed in range(8):
        trials = cases.benchmark(5, seed=seed, runs=2 + seed % 3)
        request = SearchRequest("a", "b", 15, min_tasks=2, headroom=0)
        problem = Problem.of(feasible_pair(trials, request, None), request)
        tasks = np.arange(len(problem.price))
        options = np.array(list(itertools.product(range(4), repeat=len(tasks))))
        sums = problem.terms[tasks, options].sum(axis=1)
        options, sums = options[problem.admits(sums)], sums[problem.admits(sums)]
        held = np.zeros(len(sums), bool)
        for region in bounds.first_regions(problem):
            sign, z = region.weights[DIFFERENCE], rng.lognormal()
            inside = (region.low <= sums[:, VARIANCE]) & (sums[:, VARIANCE] <= region.high)
            held |= inside & (sign * sums[:, DIFFERENCE] >= 0)
            assert bounds.possible_options(problem, [region])[0][tasks, options[inside]].all()
            weights = rng.lognormal(-1, 3, (200, 5)) * [0, -1, -1, -0.01, 0.01]
            weights[:, DIFFERENCE] = sign
            weights[:50, 1:3] *= rng.choice([-1, 1], (50, 2))
            bound = sums[inside] @ weights.T + bounds.allowance(problem, weights, region.edges, z)[0]
            assert (sign * sums[inside, DIFFERENCE] - z * noise(sums[inside]) <= bound.T).all()
        assert held.all()
