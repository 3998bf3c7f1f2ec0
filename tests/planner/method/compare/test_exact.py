import itertools
import math

import numpy as np
import pytest
from scipy import stats

from planner.method.compare.exact import exact_test
from planner.method.compare.rounds import level_at
from planner.method.compare.samples import Samples


def brute_force(weights, baseline, candidate):
    """Every deal, one at a time, from the definition."""

    def deals_of(before, after):
        values, origin = np.array([*before, *after]), np.array([0] * len(before) + [1] * len(after))
        for hand in itertools.combinations(range(len(values)), len(after)):
            held = np.isin(range(len(values)), hand)
            yield values[held].mean() - values[~held].mean(), origin[held].mean() - origin[~held].mean()

    observed = sum(w * (np.mean(c) - np.mean(b)) for w, b, c in zip(weights, baseline, candidate, strict=True))
    every = itertools.product(*map(deals_of, baseline, candidate))
    dealt, indicator = np.array([weights @ np.array(deal) for deal in every]).T
    p_value = min(1, 2 * min(np.mean(dealt >= observed - 1e-12), np.mean(dealt <= observed + 1e-12)))
    other = indicator < 1 - 1e-9
    ties = np.sort((observed - dealt[other]) / (1 - indicator[other]))
    end, bound = len(dealt) // 40, len(dealt) // 20
    return p_value, (ties[end - 1], ties[-end]) if end else None, ties[bound - 1] if bound else None, len(dealt)


@pytest.mark.parametrize("seed", range(25))
def test_agrees_with_brute_force_on_ragged_arms_with_ties(seed):
    rng = np.random.default_rng(seed)
    tasks = rng.integers(1, 5)
    weights = rng.dirichlet(np.ones(tasks))
    baseline, candidate = ([rng.integers(6, size=rng.integers(1, 4)) / 5 for _ in range(tasks)] for _ in "bc")
    found = exact_test(Samples.of(weights, baseline, candidate))
    p_value, interval, lower_bound, deals = brute_force(weights, baseline, candidate)
    assert (found.p_value, found.deals) == (pytest.approx(p_value), deals)
    assert found.interval == pytest.approx(interval)
    assert found.lower_bound == pytest.approx(lower_bound)


def test_one_task_agrees_with_scipy():
    before, after = np.random.default_rng(0).random((2, 7))
    expected = stats.permutation_test((after, before), lambda a, b: a.mean() - b.mean(), n_resamples=np.inf)
    assert exact_test(Samples.equally_weighted([before], [after])).p_value == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("shapes", [[(1, 1)] * 16, [(9, 10)], [(1, 400), (2, 1), (4, 4)], [(8, 8), (1, 1), (1, 2)]])
def test_drawn_deals_come_close_to_all_of_them(shapes):
    rng = np.random.default_rng(1)
    samples = Samples.equally_weighted(
        [rng.normal(0, 0.2, b) for b, _ in shapes], [rng.normal(0.05, 0.2, c) for _, c in shapes]
    )
    every, drawn = exact_test(samples), exact_test(samples, most_deals=30_000)
    assert (every.deals, drawn.deals) == (math.prod(math.comb(b + c, c) for b, c in shapes), 30_000)
    assert drawn.p_value == pytest.approx(every.p_value, abs=0.02)
    assert drawn.interval == pytest.approx(every.interval, abs=0.015)
    assert drawn.lower_bound == pytest.approx(every.lower_bound, abs=0.015)


def test_a_large_pass_or_fail_task_follows_the_hypergeometric_law():
    found = exact_test(Samples.equally_weighted([[1.0] * 20 + [0.0] * 40], [[1.0] * 21 + [0.0] * 19]))
    assert found.p_value == pytest.approx(2 * stats.hypergeom.sf(20, 100, 41, 40), abs=0.005)


@pytest.mark.parametrize(("tasks", "deals"), [(16, 65_536), (17, 100_000), (2_500, 40_000), (10_000, 10_000)])
def test_the_number_of_deals_falls_as_the_arms_grow(tasks, deals):
    found = exact_test(Samples.equally_weighted(np.zeros((tasks, 1)), np.ones((tasks, 1))))
    assert found.deals == deals
    assert found.p_value <= 8 / deals


def test_a_first_look_can_be_significant_against_a_large_baseline():
    level = level_at(1)
    assert exact_test(Samples.equally_weighted(np.zeros((2_500, 4)), np.ones((2_500, 1))), level).p_value <= level.alpha


def test_six_tasks_must_differ_for_significance():
    def p_value(differing):
        return exact_test(Samples.equally_weighted(np.zeros((8, 1)), 1.0 * (np.arange(8)[:, None] < differing))).p_value

    assert (p_value(0), p_value(5), p_value(6)) == (1, 2 / 32, 2 / 64)


def test_draws_of_the_observed_deal_widen_the_interval_to_nothing():
    # Only two tasks carry weight, so a quarter of the draws move nothing.
    values = np.random.default_rng(0).random((2, 20, 1))
    found = exact_test(Samples.of([1, 1] + [0] * 18, *values))
    assert (found.interval, found.lower_bound) == (None, None)


@pytest.mark.parametrize(("tasks", "before", "after"), [(8, 1, 1), (4, 2, 3), (30, 1, 1)])
def test_level_and_coverage_on_skewed_noise(tasks, before, after):
    rng, comparisons, shift = np.random.default_rng(tasks), 1500, 0.07
    weights, spread = rng.dirichlet(np.full(tasks, 5)), rng.uniform(0.02, 0.3, (tasks, 1))
    significant = covered = bounded = 0
    for _ in range(comparisons):
        baseline, candidate = (spread * rng.exponential(size=(tasks, count)) for count in (before, after))
        significant += exact_test(Samples.of(weights, baseline, candidate), most_deals=1000).p_value <= 0.05
        shifted = exact_test(Samples.of(weights, baseline, candidate + shift), most_deals=1000)
        covered += shifted.interval[0] <= shift <= shifted.interval[1]
        bounded += shifted.lower_bound <= shift
    error = 2.5 * math.sqrt(0.05 * 0.95 / comparisons)
    assert 0.025 < significant / comparisons <= 0.05 + error
    assert 0.95 - error <= covered / comparisons < 0.975
    assert 0.95 - error <= bounded / comparisons < 0.975
