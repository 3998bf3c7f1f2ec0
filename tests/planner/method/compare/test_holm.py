import numpy as np
import pytest

from planner.method.compare import holm


def test_keeps_the_order_and_leaves_none_out_of_the_family():
    assert holm([0.04, None, 0.01, 0.03, 0.6]) == pytest.approx([0.09, None, 0.04, 0.09, 0.6])
    assert (holm([]), holm([None]), holm([0.7, 0.7])) == ([], [None], [1, 1])


@pytest.mark.parametrize("seed", range(10))
def test_rejects_what_the_step_down_procedure_rejects(seed):
    p_values = np.random.default_rng(seed).uniform(0, 0.03, 6).round(3).tolist()
    rejected = 0
    while rejected < 6 and sorted(p_values)[rejected] <= 0.05 / (6 - rejected):
        rejected += 1
    assert sum(adjusted <= 0.05 for adjusted in holm(p_values)) == rejected
