"""Predicted power and the rounds' error rate on DeepSWE, each model judged by plans fitted without it."""

import functools
from collections import defaultdict

import numpy as np
import pytest

from evalsvc.contract.verdict import Look
from planner.method.backtest.folds import fit_fold, models_of
from planner.method.compare import Noise, plan_power
from planner.method.compare.exact import exact_test
from planner.method.compare.findings import DECISIONS, blind_spot, is_significant, score_finding
from planner.method.compare.looks import decide_at
from planner.method.compare.parametric import moderated_test, observed_test, priors_of, slopes_of, transferred_test
from planner.method.compare.rounds import is_futile, level_at
from planner.method.compare.samples import SINGLE_LOOK, Samples
from planner.method.measure import Rules
from planner.method.select.scales import measure_of
from planner.method.select.scan import scan
from planner.method.trials import Cell
from tests.shared_data import deepswe_trials

pytestmark = pytest.mark.benchmark

EFFECTS = (0.05, 0.1, 0.2)
MOST_DEALS = 2000


@functools.cache
def folds():
    trials = deepswe_trials()
    return [(held_out, fit_fold(trials, held_out, seed=0)) for held_out in models_of(trials).values()]


def held_out_plans(method, repetitions=1, share=0.15):
    """Each configuration's plan for that share of a pass, with its four scores and costs of each task."""
    trials = deepswe_trials()
    tasks = {task.name: task for task in trials.tasks}
    for held_out, fold in folds():
        for index in held_out:
            cells = {task.name: cell for task in trials.tasks if (cell := task.cell(index))}
            budget = share * sum(cell.mean_cost or 0 for cell in cells.values())
            walk = scan(fold.ranking, cells, min_runs=4, method=method, budget_usd=budget, repetitions=repetitions)
            measure = measure_of(walk, {t.name: t for t in fold.training.tasks}, fold.training.full_scores, min_runs=4)
            chosen = [tasks[task.name] for task in measure.tasks]
            scores = np.array([task.score[task.runs_of(index)] for task in chosen])
            costs = np.array([task.cost[task.runs_of(index)] for task in chosen])
            yield measure, scores, np.where(np.isnan(costs), np.nanmean(costs, axis=1, keepdims=True), costs)


def scaled(measure, scores):
    return np.array([task.scale.apply(row) for task, row in zip(measure.tasks, scores, strict=True)])


def run_test(test, measure, before, after, published=None, level=SINGLE_LOOK):
    samples = Samples.of([task.weight for task in measure.tasks], before, after)
    if test == "transferred":
        variances = published.var(axis=1, ddof=1).tolist()
        cells = [Cell(published.shape[1], 0.0, variance, None) for variance in variances]
        return samples, transferred_test(samples, slopes_of(measure.tasks), cells, cells, level)
    if test == "moderated":
        return samples, moderated_test(samples, priors_of(measure.tasks), level)
    return samples, observed_test(samples, level) if test == "observed" else exact_test(
        samples, level, most_deals=MOST_DEALS
    )


@pytest.mark.parametrize(
    ("method", "test", "simulate"),
    [
        ("correlation", "exact", True),
        ("correlation", "exact", False),
        ("correlation", "transferred", False),
        ("correlation", "observed", True),
        ("correlation", "observed", False),
        ("information", "exact", True),
        ("information", "exact", False),
        ("information", "moderated", False),
    ],
)
def test_predicted_power_is_the_power_found(method, test, simulate):
    """The prediction sees only the two runs of each cell that neither arm holds.

    The observed test needs all four for its arms, so there the prediction sees the same runs.
    """
    rng, repetitions = np.random.default_rng(0), 2 if test == "observed" else 1
    predicted, found = defaultdict(list), defaultdict(list)
    for configuration, (measure, scores, _) in enumerate(held_out_plans(method, repetitions)):
        for split in range(100):
            runs = rng.permuted(scores, axis=1)
            published = runs if test == "observed" else runs[:, 2:]
            values = scaled(measure, runs)
            before, after = values[:, :repetitions], values[:, repetitions : 2 * repetitions]
            noise = Noise({task.name: row for task, row in zip(measure.tasks, published, strict=True)})
            for effect in EFFECTS:
                samples, evidence = run_test(test, measure, before, after + effect, published)
                found[configuration, effect].append(is_significant(evidence) and samples.difference > 0)
                if split < (2 if simulate else 20):
                    power = plan_power(measure, Rules(test), noise, effect=effect, run_cost_usd=None, simulate=simulate)
                    if power.power is not None:
                        predicted[configuration, effect].append(power.power)
    gaps = []
    for effect in EFFECTS:
        pairs = np.array([(np.mean(predicted[key]), np.mean(found[key])) for key in predicted if key[1] == effect])
        said, seen = pairs.mean(axis=0)
        gaps.append(abs(said - seen))
        print(
            f"\n{method} {test} {'simulated' if simulate else 'formula'}, {effect:.0%}: predicted {said:.1%}, found "
            f"{seen:.1%}; mean gap of one of {len(pairs)} configurations {np.abs(np.diff(pairs)).mean():.1%}",
            end="",
        )
    assert max(gaps) <= 0.1


def play_rounds(test, measure, raw_mean, values, log_costs):
    """Whether the score was significant when the comparison stopped, and at which look."""
    for number in range(1, 5):
        level = level_at(number)
        samples, evidence = run_test(test, measure, *values[:, :, :number], level=level)
        blind = blind_spot(samples, measure.scale, raw_mean, 0.05)
        score = score_finding(evidence, samples.difference, 0.05, blind, level)
        costs = Samples.equally_weighted(*log_costs[:, :, :number])
        cost = "unresolved"
        if is_significant(exact_test(costs, level, most_deals=MOST_DEALS), level):
            cost = "cheaper" if costs.difference < 0 else "costlier"
        look = Look(number, 4, is_futile(number, evidence.p_value if evidence else None, cost))
        if decide_at(look, DECISIONS[score][cost], is_significant(evidence, level)) != "continue":
            return is_significant(evidence, level), number
    raise AssertionError("The last look must decide.")


@pytest.mark.parametrize(("method", "test"), [("correlation", "exact"), ("information", "moderated")])
def test_rounds_hold_their_level_and_save_runs(method, test):
    """Eight runs are resampled from a cell's four, and spread out again to the cell's variance."""
    rng, outcomes = np.random.default_rng(0), {0.0: [], 0.05: []}
    for measure, scores, costs in held_out_plans(method):
        values = scaled(measure, scores)
        deviations = (values - values.mean(axis=1, keepdims=True)) * np.sqrt(4 / 3)
        rows = np.arange(len(values))[:, None]
        for shift, comparisons in ((0.0, 200), (0.05, 20)):
            for picks in rng.integers(4, size=(comparisons, 2, len(values), 4)):
                arms = deviations[rows, picks] + np.array([0, shift])[:, None, None]
                outcomes[shift].append(play_rounds(test, measure, scores.mean(), arms, np.log(costs)[rows, picks]))
    (false_positives, runs), (power, runs_with_shift) = (np.mean(played, axis=0) for played in outcomes.values())
    print(
        f"\n{method} {test}: {false_positives:.2%} false positives in {len(outcomes[0.0]):,}, {runs:.2f} runs per arm "
        f"({1 - runs / 4:.0%} saved); a 5-point shift: {power:.0%} power, {runs_with_shift:.2f} runs"
    )
    assert false_positives <= 0.055
    assert runs <= 4 * 0.8
