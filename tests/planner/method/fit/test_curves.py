import json

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from planner.method.curves import Response
from planner.method.fit.curve_fit import SnapshotCurves, fit_curves
from planner.method.measure import equal_measure
from planner.method.trials import Trials
from tests.planner.method.snapshots import curved_trials, ragged_trials, task_of, trials_of
from tests.shared_data import deepswe_trials

pytestmark = pytest.mark.filterwarnings("error")


def test_known_curves_are_recovered():
    trials, intercept, steepness = curved_trials(0, tasks=40, configurations=1500)

    curves = fit_curves(trials).standing

    # The standard error of either is about 0.1 with so many runs.
    assert np.sqrt(np.mean((curves.intercept - intercept) ** 2)) < 0.12
    assert np.sqrt(np.mean((curves.steepness - steepness) ** 2)) < 0.12
    assert np.corrcoef(curves.steepness, steepness)[0, 1] > 0.95
    assert curves.dispersion == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_the_fit_agrees_with_a_general_optimiser(seed):
    trials = ragged_trials(seed, tasks=4)
    z = logit(trials.full_scores) - logit(trials.full_scores).mean()

    def loss(parameters):
        intercepts, steepnesses = parameters.reshape(2, -1)
        total = (intercepts**2).sum() / (2 * 3**2) + ((steepnesses - steepnesses.mean()) ** 2).sum() / (2 * 0.7**2)
        for task, a, b in zip(trials.tasks, intercepts, steepnesses, strict=True):
            runs, mean, odds = task.cells.runs, task.cells.mean, a + b * z[task.cells.configuration]
            total -= runs / (1 + 0.4 * (runs - 1)) @ (mean * log_expit(odds) + (1 - mean) * log_expit(-odds))
        return total

    a, b = minimize(loss, np.zeros(8)).x.reshape(2, -1)
    curves = fit_curves(trials).raw

    assert curves.steepness == pytest.approx(b, abs=2e-3)
    assert curves.intercept == pytest.approx(a - b * logit(trials.full_scores).mean(), abs=2e-3)


def test_configurations_of_one_model_count_as_far_as_they_differ():
    trials = curved_trials(0, configurations=60)[0]
    alone = fit_curves(trials).raw

    def as_three_a_model(full_scores, tasks):
        names = tuple(f"model-{at // 3:04}::{at % 3}" for at in range(len(full_scores)))
        return fit_curves(Trials(names, full_scores, tuple(tasks))).raw

    tripled = [task_of(task.name, task.score.repeat(3)[:, None]) for task in trials.tasks]
    copies = as_three_a_model(trials.full_scores.repeat(3), tripled)
    unrelated = as_three_a_model(trials.full_scores, trials.tasks)

    assert (*copies.intercept, *copies.steepness) == pytest.approx((*alone.intercept, *alone.steepness), abs=1e-4)
    assert unrelated.steepness == pytest.approx(alone.steepness, abs=0.03)


def test_the_share_between_cells_is_that_of_theory():
    # A cell's chance is Beta(a, a), so its runs correlate by 1 / (2a + 1).
    rng = np.random.default_rng(0)
    cells = [rng.random((300, 4)) < rng.beta(2, 2, (300, 1)) for _ in range(30)]
    trials = trials_of(np.full(300, 0.5), *(task_of(f"t{at}", 1.0 * each) for at, each in enumerate(cells)))

    assert fit_curves(trials).standing.between_share == pytest.approx(0.2, abs=0.02)


def test_deepswe_has_a_quarter_of_its_variance_between_cells():
    assert fit_curves(deepswe_trials()).standing.between_share == pytest.approx(0.25, abs=0.01)


def test_the_slope_is_the_derivative_of_the_centre():
    curves = fit_curves(curved_trials(1)[0]).standing
    rise = (curves.at(0.6001).centre - curves.at(0.5999).centre) / 0.0002

    assert curves.at(0.6).slope == pytest.approx(rise, abs=1e-5)


def test_sensitivity_is_how_far_the_true_score_moves():
    trials, intercept, steepness = curved_trials(2, tasks=20, configurations=800)
    measure = fit_curves(trials).attach(equal_measure({task.name: 1 for task in trials.tasks[:8]}), 0.6)
    low, high = (expit(intercept + steepness * logit(level))[:8].mean() for level in (0.5, 0.7))

    assert measure.sensitivity == pytest.approx((high - low) / 0.2, rel=0.07)


def test_a_task_that_the_snapshot_lacks_leaves_a_plan_without_sensitivity():
    curves = fit_curves(curved_trials(1)[0])

    assert curves.attach(equal_measure({"t00000": 1, "other": 1}), 0.5).sensitivity is None


def test_scores_on_a_continuum_keep_a_small_reference():
    scores = np.random.default_rng(0).random((500, 2))
    curves = fit_curves(trials_of(np.linspace(0.1, 0.9, 500), task_of("a", scores)))
    reference, counts = curves.references[0]

    assert len(reference) == 200
    assert np.average(reference, weights=counts) == pytest.approx(scores.mean(), abs=0.002)


def test_curves_survive_json():
    fitted = fit_curves(ragged_trials(0))
    response = fitted.attach(equal_measure({"task-1": 1, "task-3": 2}), 0.4).response

    for kind, original in ((SnapshotCurves, fitted), (Response, response)):
        assert kind.from_stored(json.loads(json.dumps(original.stored()))).stored() == original.stored()
