import numpy as np
import pytest
from scipy import stats

from planner.method.compare.parametric import moderated_test, observed_test, transferred_test
from planner.method.compare.rounds import level_at
from planner.method.compare.samples import Samples
from planner.method.trials import Cell


@pytest.mark.parametrize("seed", range(10))
def test_observed_on_one_task_is_welch(seed):
    rng = np.random.default_rng(seed)
    before, after = rng.normal(0.4, 0.1, rng.integers(2, 9)), rng.normal(0.5, 0.3, rng.integers(2, 9))
    found = observed_test(Samples.equally_weighted([before], [after]))
    welch = stats.ttest_ind(after, before, equal_var=False)
    one_sided = stats.ttest_ind(after, before, equal_var=False, alternative="greater")
    assert (found.p_value, found.degrees_of_freedom) == pytest.approx((welch.pvalue, welch.df))
    assert found.interval == pytest.approx(tuple(welch.confidence_interval()))
    assert found.lower_bound == pytest.approx(one_sided.confidence_interval().low)


def test_transferred_is_welch_when_the_arms_are_the_published_runs():
    before, after = np.random.default_rng(0).random((2, 4))
    cells = [[Cell(4, runs.mean(), runs.var(ddof=1), None)] for runs in (before, after)]
    found = transferred_test(Samples.equally_weighted([0.1 + 0.6 * before], [0.1 + 0.6 * after]), [0.6], *cells)
    assert found.p_value == pytest.approx(stats.ttest_ind(after, before, equal_var=False).pvalue)


def test_moderated_follows_its_definition_on_ragged_arms():
    weights, priors = np.array([0.3, 0.7]), [0.02, 0.05]
    before, after = [[0.1, 0.4], [0.5]], [[0.6], [0.7, 0.9, 0.4]]
    variance = 0
    for weight, prior, b, a in zip(weights, priors, before, after, strict=True):
        count = len(b) + len(a)
        variance += (
            weight**2 * (2 * prior + (count - 1) * np.var(b + a, ddof=1)) / (count + 1) * (1 / len(b) + 1 / len(a))
        )
    samples = Samples.of(weights, before, after)
    found = moderated_test(samples, priors)
    assert found.p_value == pytest.approx(2 * stats.norm.sf(samples.difference / variance**0.5))
    assert found.interval == pytest.approx(stats.norm.interval(0.95, samples.difference, variance**0.5))


def test_at_a_look_the_bound_is_the_lower_end_of_a_wider_interval():
    samples = Samples.equally_weighted([[0.1]], [[0.3]])
    found = moderated_test(samples, [0.02], level_at(2))
    assert found.lower_bound == pytest.approx(0.2 - 2.863 * found.standard_error) == found.interval[0]


def test_rounding_noise_is_no_variance():
    samples = Samples.equally_weighted([[0.1] * 3], [[0.7] * 3])
    assert observed_test(samples) is None
    assert transferred_test(samples, [1], *[[Cell(4, 0.1, 2e-32, None)]] * 2) is None
    assert moderated_test(Samples.equally_weighted([[0.1] * 3], [[0.1] * 3]), [0]) is None
