from collections import Counter

import numpy as np
import pytest
from scipy import stats

from planner.method.backtest.arms import Arms, HeldOut
from tests.planner.method.snapshots import task_of, trials_of

CELLS = [[0.1, 0.2, 0.4, 0.8], [0.0, 0.15, 0.3, 0.5, 0.7, 0.9]]
HELD_OUT = HeldOut.of(trials_of([0.5], task_of("a", CELLS[:1]), task_of("b", CELLS[1:])), 0)


def test_a_configuration_against_itself_gets_disjoint_runs_in_every_order_alike():
    arms = Arms.draw(HELD_OUT, HELD_OUT, 2, 8000, np.random.default_rng(0))

    for task, (cell, orders) in enumerate(zip(CELLS, (24, 360), strict=True)):
        counts = Counter(map(tuple, np.hstack((arms.baseline[:, task], arms.candidate[:, task])).tolist()))
        assert all(len(set(runs) & set(cell)) == 4 for runs in counts)
        assert len(counts) == orders
        assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_the_stand_in_for_a_published_variance_uses_neither_arms_run():
    arms = Arms.draw(HELD_OUT, HELD_OUT, 1, 20, np.random.default_rng(0))

    assert arms.baseline_spare_runs.tolist() == [2, 4]
    for at, task in np.ndindex(20, 2):
        rest = set(CELLS[task]) - {arms.baseline[at, task, 0], arms.candidate[at, task, 0]}
        assert arms.baseline_variance[at, task] == pytest.approx(np.var(list(rest), ddof=1))
