import numpy as np
import pytest
from scipy.stats import multivariate_normal

from planner.method.spending import nominal_alphas, thresholds

# As printed by the R package gsDesign 3.9.0, for
# gsDesign(timing = times, test.type = 2, alpha = 0.025, sfu = sfPower, sfupar = 2).
GSDESIGN = {
    (0.25, 0.5, 0.75, 1): [2.9552, 2.5594, 2.3009, 2.0920],
    (0.2, 0.4, 0.6, 0.8, 1): [3.0902, 2.7141, 2.4728, 2.2799, 2.1140],
    (0.21, 0.41, 0.66, 1): [3.0611, 2.7000, 2.3884, 2.0640],
}


@pytest.mark.parametrize("times", GSDESIGN)
def test_the_thresholds_are_those_of_the_standard_package(times):
    assert thresholds(times) == pytest.approx(GSDESIGN[times], abs=1.1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_each_look_spends_its_share_by_the_multivariate_normal(seed):
    times = np.append(np.sort(np.random.default_rng(seed).uniform(0.1, 0.99, 3)), 1)
    found = np.array(thresholds(times))
    correlation = np.sqrt(np.minimum.outer(times, times) / np.maximum.outer(times, times))
    for looks in (2, 3, 4):
        normal = multivariate_normal(cov=correlation[:looks, :looks], seed=seed)
        crossed = 1 - normal.cdf(found[:looks], lower_limit=-found[:looks])
        assert crossed == pytest.approx(0.05 * times[looks - 1] ** 2, abs=1e-4)


def test_one_look_is_the_ordinary_test():
    assert nominal_alphas([1]) == pytest.approx([0.05], abs=1e-5)


@pytest.mark.parametrize("times", [[], [0.5], [0.5, 0.5, 1], [0, 1]])
def test_information_must_rise_to_one(times):
    with pytest.raises(ValueError, match="rise strictly"):
        thresholds(times)
