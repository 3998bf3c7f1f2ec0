"""How precisely one set of results fixes a plan's score."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from evalsvc.contract.verdict import ALPHA
from planner.method.common import TOLERANCE


def score_interval(means: ArrayLike, weights: ArrayLike, ends: tuple[float, float]) -> tuple[float, float] | None:
    """A 95% interval for the weighted mean of the tasks' `means`, or None for fewer than two tasks.

    `weights` sum to 1, and `ends` are the lowest and the highest score possible. The tasks are the sampling units, so
    repetitions are not mistaken for independent evidence. It is Wilson's interval at the effective sample size, which
    stays within the ends, and keeps a width when all tasks agree.
    """
    means, weights = np.asarray(means), np.asarray(weights)
    low, high = ends
    if len(means) < 2 or high - low <= TOLERANCE:
        return None
    score, squares = float(weights @ means), weights**2
    tasks = 1 / float(squares.sum())
    if tasks < 2 - TOLERANCE:
        return None
    share = min(1.0, max(0.0, (score - low) / (high - low)))
    variance = float(squares @ (means - score) ** 2) * tasks / (tasks - 1) / (high - low) ** 2
    binomial = share * (1 - share)
    size = binomial / variance if variance > TOLERANCE**2 and binomial else tasks
    t = float(stdtrit(tasks - 1, 1 - ALPHA / 2))
    centre = (share + t**2 / (2 * size)) / (1 + t**2 / size)
    reach = t * math.sqrt(binomial / size + (t / (2 * size)) ** 2) / (1 + t**2 / size)
    start, end = (low + (high - low) * min(1.0, max(0.0, bound)) for bound in (centre - reach, centre + reach))
    return min(start, score), max(end, score)
