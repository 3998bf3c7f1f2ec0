"""Weights under which a `targeted` plan shows both kinds of loss: less ability, and attempts that simply break."""

import numpy as np

from planner.method.common import TOLERANCE, Floats

BREAKAGE_FLOOR = 0.85  # A plan shows at least this share of a breakage.


def least_variance_weights(slope: Floats, breakage: Floats, variance: Floats) -> Floats:
    """Minimises `Σ w²·variance`, with `Σ w·slope = 1`, `Σ w·breakage ≥ BREAKAGE_FLOOR` and `w ≥ 0`.

    `slope` and `breakage` are how far each task moves for one point of full score of that kind. If no weights reach
    the floor, it is left aside.
    """
    plain = slope / variance / (slope**2 / variance).sum()
    if plain @ breakage >= BREAKAGE_FLOOR or (breakage / slope).max() <= BREAKAGE_FLOOR + TOLERANCE:
        return plain
    moves, kept = np.array([slope, breakage]), np.ones(len(slope), bool)
    while True:
        scaled = moves * kept / variance
        weights = np.linalg.solve(scaled @ moves.T, [1, BREAKAGE_FLOOR]) @ scaled
        if (weights >= 0).all():
            return weights
        kept &= weights > 0
