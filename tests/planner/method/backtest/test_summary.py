import numpy as np
import pytest
from scipy import stats

from planner.method.backtest.summary import PValues, Ratio, model_weights, power_at_true_level


def p_values_of(*samples):
    collected = PValues()
    for model, sample in enumerate(samples):
        collected.add(model, np.asarray(sample, float))
    return collected


def test_the_mean_is_over_configurations_and_the_interval_is_over_models():
    values, ratio = np.random.default_rng(0).normal(size=30), Ratio()
    for model, value in enumerate(values):
        for _ in range(5):  # five configurations that agree are no more evidence than one
            ratio.add(model, value)

    estimate = ratio.estimate(model_weights(30, seed=0))

    bootstrap = stats.bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    assert estimate.value == pytest.approx(values.mean())
    assert estimate.interval == pytest.approx(tuple(bootstrap), abs=0.04)


def test_two_models_give_no_interval_and_none_gives_no_figure():
    weights = model_weights(5, seed=0)

    estimate = p_values_of([0.05, 0.5], [0.01, 0.06, 0.9, np.inf]).significant(weights)

    assert (estimate.value, estimate.interval) == ((1 / 2 + 1 / 4) / 2, None)
    assert PValues().significant(weights) is Ratio().estimate(weights) is None


@pytest.mark.parametrize("overconfidence", [0.5, 1, 2])
def test_power_at_a_true_level_undoes_a_wrong_standard_error(overconfidence):
    z = stats.norm.ppf(np.linspace(0, 1, 4002)[1:-1])
    null, shifted = (p_values_of(*[2 * stats.norm.sf(overconfidence * abs(z + shift))] * 3) for shift in (0, 2))

    power = power_at_true_level(null, shifted, model_weights(3, seed=0))

    assert power.value == pytest.approx(stats.norm.sf(1.96 - 2), abs=0.005)


def test_ties_at_the_cut_off_count_in_proportion():
    null, pairs = p_values_of([0.25] * 2 + [1] * 8), p_values_of([0.25] * 6 + [1] * 4)

    assert power_at_true_level(null, pairs, model_weights(1, seed=0)).value == pytest.approx(0.6 * 0.05 / 0.2)
