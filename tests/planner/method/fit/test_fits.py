import numpy as np
import pytest
from scipy import stats

from planner.method.fit import fits
from planner.method.fit.ranking import rank_tasks
from tests.planner.method.snapshots import complete_cells, ragged_trials, task_of, trials_of


@pytest.mark.parametrize("seed", range(6))
def test_both_fits_agree_with_scipy(seed):
    trials = ragged_trials(seed, configurations=14)
    records = {record.task: record for record in rank_tasks(trials, draws=1, min_runs=2)}
    for task in trials.tasks:
        record, (cells, full) = records[task.name], complete_cells(trials, task, 2)
        means, sizes = np.array([cell.mean() for cell in cells]), [len(cell) for cell in cells]
        line = stats.linregress(means, full)
        residual = ((full - line.intercept - line.slope * means) ** 2).sum() / (len(cells) - 2)
        assert (record.intercept, record.slope) == pytest.approx((line.intercept, line.slope))
        assert record.residual_variance == pytest.approx(residual)

        ranks = (stats.rankdata(np.concatenate(cells)) - 0.5) / sum(sizes)
        by_cell = np.split(ranks, np.cumsum(sizes)[:-1])
        line = stats.linregress(full, [cell.mean() for cell in by_cell])
        variance = np.mean((ranks - line.intercept - line.slope * full.repeat(sizes)) ** 2) + 0.005
        assert (record.a, record.b, record.run_variance) == pytest.approx((line.intercept, line.slope, variance))
        assert record.within_variance == pytest.approx(np.mean([cell.var(ddof=1) for cell in by_cell]))
        assert record.precision == (pytest.approx(line.slope**2 / variance) if line.slope > 0 else None)


@pytest.mark.parametrize(
    ("cells", "full", "problem"),
    [
        ([[0, 0.2], [0.5, 0.6], [1]], [0.1, 0.5, 0.9], fits.FEW_CELLS),
        ([[0], [1], [1]], [0.1, 0.5, 0.9], fits.FEW_CELLS),
        ([[0, 1], [0, 1], [0, 1]], [0.1, 0.5, 0.9], fits.EQUAL_MEANS),
        ([[0.3, 0.3], [0.3, 0.1 + 0.2], [0.3, 0.3]], [0.1, 0.5, 0.9], fits.EQUAL_MEANS),
        ([[0, 0.2], [0.5, 0.6], [1, 1]], [0.3, 0.3, 0.1 + 0.2], fits.EQUAL_FULL_SCORES),
        ([[1, 0.9], [0.5, 0.6], [0, 0.4]], [0.1, 0.5, 0.9], fits.NOT_RISING),
        ([[0, 0], [1, 1], [0, 0]], [0.1, 0.5, 0.9], fits.NOT_RISING),
        ([[0, 0], [0.5, 0.5], [1, 1]], [0.1, 0.5, 0.9], fits.NO_RESIDUAL),
    ],
)
def test_a_task_that_cannot_be_chosen_says_why(cells, full, problem):
    (record,) = rank_tasks(trials_of(full, task_of("task", cells)), draws=10, min_runs=2)

    assert (record.calibrated_problem, record.rank_problem, record.precision) == (problem, problem, None)


def test_single_runs_calibrate_but_have_no_rank_scale():
    (record,) = rank_tasks(trials_of([0.1, 0.4, 0.9], task_of("task", [[0], [0.6], [1]])), draws=10)

    assert (record.calibrated_problem, record.rank_problem) == (None, fits.SINGLE_RUNS)


def test_cost_shares_ignore_price_levels_and_fill_in_an_unpriced_task():
    cells = [[0.5], [0.5]]
    trials = trials_of(
        [0.2, 0.8], task_of("a", cells, [1, 100]), task_of("b", cells, [3, 100]), task_of("unpriced", cells, 0)
    )

    # Against each configuration's mean, a costs 0.5 and 1, and b costs 1.5 and 1.
    assert fits.cost_shares(trials) == pytest.approx(np.array([0.75, 1.25, 1]) / 3)


def test_without_any_price_the_shares_are_equal():
    trials = trials_of([0.5], task_of("a", [[1]], 0), task_of("b", [[1]], 0))

    assert fits.cost_shares(trials).tolist() == [0.5, 0.5]
