"""Each change's effect, from the differences within the pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, ndtri, stdtr, stdtrit

from evalsvc.contract.screen import CostEffect, Effect, Finding
from evalsvc.contract.verdict import ALPHA
from planner.method.common import TOLERANCE, Floats
from planner.method.compare.holm import holm
from planner.method.compare.sensitivity import TARGET_POWER
from planner.method.measure import Measure
from planner.method.screen.design import PAIRS_PER_CHANGE

LEAST_PRICED_SHARE = 0.9  # Missing costs are mostly those of timeouts, so the rest would mislead.
RUIN_ALPHA = 0.001
# A ruin leaves at most this share of the score. Errors come a whole call at a time, so by them it must be near total.
RUIN_LEAVES, RUIN_BY_ERRORS_LEAVES = 0.5, 0.1
SUSPICIOUS_LOSSES = 3
COIN_TOSS_VARIANCE = 0.25


@dataclass(frozen=True)
class Fit:
    effects: Floats
    errors: Floats
    freedom: int

    @property
    def z(self) -> Floats:
        """An agent without noise leaves only rounding in the errors, which must not make a finding of no effect."""
        return np.where(np.abs(self.effects) > TOLERANCE, self.effects, 0) / np.maximum(self.errors, TOLERANCE)

    @property
    def p_values(self) -> list[float]:
        return (2 * stdtr(self.freedom, -np.abs(self.z))).tolist()

    @property
    def intervals(self) -> Floats:
        return self.effects[:, None] + np.outer(self.errors, [-1, 1]) * stdtrit(self.freedom, 1 - ALPHA / 2)


def fit(signs: Floats, differences: Floats, weights: Floats, slopes: Floats) -> Fit | None:
    """A pair's difference is its slope times its signed effects. The errors are HC2. None if pairs are too few."""
    count, changes = signs.shape
    if count < PAIRS_PER_CHANGE * changes or np.linalg.matrix_rank(signs) < changes:
        return None
    regressors, instruments = signs * slopes[:, None], signs * weights[:, None]
    influence = np.linalg.solve(instruments.T @ regressors, instruments.T)
    effects = influence @ differences
    leverage = np.einsum("ik,ki->i", regressors, influence)
    variances = (differences - regressors @ effects) ** 2 / np.maximum(1 - leverage, TOLERANCE)
    return Fit(effects, np.sqrt(influence**2 @ variances), count - changes)


def weights_and_slopes(measure: Measure, tasks: Sequence[str]) -> tuple[Floats, Floats]:
    """Of one attempt at each. A slope is how far it moves for one point of full score, and 1 without curves."""
    weights, slopes = {task.name: task.weight / task.repetitions for task in measure.tasks}, {}
    if response := measure.response:
        slopes = dict(zip(response.curves.tasks, response.span * response.curves.at(response.level).slope, strict=True))
    return np.array([weights[task] for task in tasks]), np.array([slopes.get(task, 1.0) for task in tasks])


def effects_of(
    measure: Measure, names: Sequence[str], tasks: Sequence[str], signs: Floats, scores: Floats, costs: Floats
) -> list[Effect] | None:
    """`scores` are raw. They and `costs` have a column for each run of a pair, and a missing cost is NaN."""
    scales = {task.name: task.scale for task in measure.tasks}
    scaled = np.array([scales[task].apply(both) for task, both in zip(tasks, scores, strict=True)]).reshape(-1, 2)
    if not (score := fit(signs, scaled[:, 0] - scaled[:, 1], *weights_and_slopes(measure, tasks))):
        return None
    columns = (score.effects.tolist(), score.intervals.tolist(), score.p_values, holm(score.p_values), score.z)
    return [
        Effect(
            name=name,
            difference=difference,
            interval=(low, high),
            p_value=p_value,
            holm_p_value=adjusted,
            finding=_finding(z, adjusted),
            cost=cost,
        )
        for name, cost, difference, (low, high), p_value, adjusted, z in zip(
            names, _cost_effects(signs, costs), *columns, strict=True
        )
    ]


def _cost_effects(signs: Floats, costs: Floats) -> Sequence[CostEffect | None]:
    differences = np.log(costs[:, 0] / costs[:, 1])
    priced = ~np.isnan(differences)
    ones = np.ones(priced.sum())
    if priced.mean() < LEAST_PRICED_SHARE or not (cost := fit(signs[priced], differences[priced], ones, ones)):
        return [None] * signs.shape[1]
    columns = (np.expm1(cost.effects).tolist(), np.expm1(cost.intervals).tolist(), cost.p_values, holm(cost.p_values))
    return [
        CostEffect(
            difference=change,
            interval=(low, high),
            p_value=p_value,
            holm_p_value=adjusted,
            finding=("cheaper" if change < 0 else "costlier") if _is_significant(adjusted) else "unresolved",
        )
        for change, (low, high), p_value, adjusted in zip(*columns, strict=True)
    ]


def _is_significant(p_value: float | None) -> bool:
    return p_value is not None and p_value <= ALPHA


def _finding(z: float, holm_p_value: float | None) -> Finding:
    if _is_significant(holm_p_value):
        return "better" if z > 0 else "worse"
    return "likely_better" if z > 1 else "likely_worse" if z < -1 else "unresolved"


def bundle_of(effects: Sequence[Effect]) -> list[str]:
    """A lean is enough, since a fresh comparison has the last word."""
    return [
        each.name
        for each in effects
        if each.finding in ("better", "likely_better")
        or (each.finding == "unresolved" and each.cost and each.cost.finding == "cheaper")
    ]


def is_ruinous(signs: Floats, scores: Floats) -> bool:
    """For one change's signs, on the pairs that are whole. An attempt that ended in an error has the score NaN."""
    on, off = _sides(signs, scores)
    whole = ~np.isnan(on - off)
    return _is_plainly_lower(on[whole], off[whole], RUIN_LEAVES)


def is_ruinous_by_errors(signs: Floats, scores: Floats, tries: Floats, rows: Sequence[int]) -> bool:
    """No single outage makes a call fail again after its opposite, which runs beside it, has scored, in two rows."""
    (on, off), (tries_on, tries_off) = _sides(signs, scores), _sides(signs, tries)
    if len(set(np.compress(np.isnan(on) & ~np.isnan(off) & (tries_on > tries_off), rows))) < 2:
        return False
    if np.isnan(on).all():
        return _is_plainly_lower(np.zeros(len(on)), 1.0 * ~np.isnan(off), 0)
    return _is_plainly_lower(np.nan_to_num(on), np.nan_to_num(off), RUIN_BY_ERRORS_LEAVES)


def may_be_ruinous(signs: Floats, scores: Floats) -> bool:
    """It has never scored, but too few pairs tell."""
    on, off = np.nan_to_num(_sides(signs, scores))
    return bool(not on.any() and np.count_nonzero(off) >= SUSPICIOUS_LOSSES)


def _sides(signs: Floats, scores: Floats) -> Floats:
    """The scores with the change on, and those with it off."""
    return np.where(signs > 0, scores.T, scores.T[::-1])


def _is_plainly_lower(on: Floats, off: Floats, leaves: float) -> bool:
    losses, gains = int((on < off - TOLERANCE).sum()), int((on > off + TOLERANCE).sum())
    return bool(losses and bdtrc(losses - 1, losses + gains, 0.5) <= RUIN_ALPHA and on.sum() <= leaves * off.sum())


def least_effect(measure: Measure, tasks: Sequence[str]) -> float:
    """That one change's own test sees four times in five. Without curves, each attempt is taken for a coin toss."""
    weights, slopes = weights_and_slopes(measure, tasks)
    spans = {task.name: task.scale.ends[1] - task.scale.ends[0] for task in measure.tasks}
    tosses = COIN_TOSS_VARIANCE * np.array([spans[task] for task in tasks]) ** 2
    variances = measure.response.variances(tasks) if measure.response else tosses
    error = math.sqrt(2 * weights**2 @ variances) / (weights @ slopes)
    return float((ndtri(1 - ALPHA / 2) + ndtri(TARGET_POWER)) * error)
