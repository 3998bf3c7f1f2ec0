import itertools

import numpy as np
import pytest

from planner.method.fit.published import mean_raw_score, published_score, resampled_ranges
from planner.method.measure import LinearScale, Measure, MeasuredTask, equal_measure
from planner.method.trials import TaskTrials

TASKS = {
    "a": TaskTrials.of("a", [0, 0, 0, 0, 1], [0.0, 0.2, 0.6, 1.0, 1.0], [1, 2, 3, 6, 9]),
    "b": TaskTrials.of("b", [0, 0, 0, 2], [0.5, 0.6, 1.0, 0.0], [2, 0, 4, 0]),
}
MEASURE = Measure(
    "calibrated", (MeasuredTask("a", 3, 0.25, LinearScale(0.1, 2)), MeasuredTask("b", 2, 0.75, LinearScale()))
)


def test_the_score_is_scaled_and_weighted_and_the_raw_mean_is_not():
    assert published_score(MEASURE, TASKS, 0) == pytest.approx(0.25 * (0.1 + 2 * 0.45) + 0.75 * 0.7)
    assert mean_raw_score(MEASURE, TASKS, 0) == pytest.approx((0.45 + 0.7) / 2)


@pytest.mark.parametrize("figure", [published_score, mean_raw_score, resampled_ranges])
def test_there_is_no_figure_when_a_task_has_no_published_run(figure):
    assert figure(MEASURE, TASKS, 1) is None
    assert figure(equal_measure({"a": 1, "own-task": 1}), TASKS, 0) is None


def test_ranges_agree_with_listing_every_run_of_the_plan():
    a, b = [(0.0, 1), (0.2, 2), (0.6, 3), (1.0, 6)], [(0.5, 2), (0.6, 3), (1.0, 4)]  # 3 stands in for no price
    runs = np.array(list(itertools.product(a, a, a, b, b)))
    scores = [MEASURE.score({"a": run[:3, 0], "b": run[3:, 0]}) for run in runs]

    ranges = resampled_ranges(MEASURE, TASKS, 0)

    assert ranges.score == pytest.approx(np.quantile(scores, [0.05, 0.95]), abs=0.025)
    assert ranges.cost_usd == pytest.approx(np.quantile(runs[:, :, 1].sum(axis=1), [0.05, 0.95]), abs=1)
    assert ranges == resampled_ranges(MEASURE, TASKS, 0)


def test_prices_move_the_cost_range_and_not_the_score():
    published = resampled_ranges(MEASURE, TASKS, 0)

    tenfold = resampled_ranges(MEASURE, TASKS, 0, prices={"a": 30, "b": 30})

    assert tenfold.score == published.score
    assert tenfold.cost_usd == pytest.approx(10 * np.array(published.cost_usd))


def test_an_unpriced_task_leaves_no_cost_range_unless_it_is_given_a_price():
    measure = equal_measure({"b": 2})

    assert resampled_ranges(measure, TASKS, 2).cost_usd is None
    assert resampled_ranges(measure, TASKS, 2, prices={"b": 1.5}).cost_usd == (3, 3)
