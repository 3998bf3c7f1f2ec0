"""The exact test for many simulated comparisons of one plan at once, with one or two attempts of each task."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from planner.method.common import Floats
from planner.method.compare.exact import tail_size
from planner.method.compare.samples import TIE

PERMUTATIONS = 4_096  # all of them up to 12 single attempts; beyond that, a p-value near 0.05 is good to about 0.005

# The permutations of two attempts an arm, the observed one first: which of the candidate's two it swaps, and for which.
SWAPS = np.array([[0, 0, 0, 0], [1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0], [0, 1, 0, 1], [1, 1, 1, 1]], np.float64)


@dataclass(frozen=True, eq=False)
class Permuted:
    """A column for each permutation, the observed one first. The parts are those of `planner.method.compare.exact`."""

    drop: Floats  # a row for each comparison: what the permutation takes off the difference
    moved: Floats  # what it would take off for each unit of a true shift

    @classmethod
    def of(cls, weights: Floats, twice: NDArray[np.bool_], baseline: Floats, candidate: Floats) -> Self:
        """Values are by comparison, task and attempt. Only the tasks marked `twice` use their second attempt."""
        singles, doubles = _deals(int(np.count_nonzero(~twice)), int(np.count_nonzero(twice)))
        differences = (candidate - baseline)[:, ~twice, 0]
        permuted = (2 * weights[~twice] * np.vstack((differences, np.ones(len(singles))))) @ singles
        if twice.any():
            values = np.concatenate((candidate[:, twice], -baseline[:, twice]), axis=2)
            values = np.vstack((values, np.full((1, *values.shape[1:]), 0.5))) * weights[twice, None]
            permuted += values.reshape(len(values), -1) @ doubles
        return cls(permuted[:-1], permuted[-1])

    def p_values(self) -> Floats:
        fewer = np.minimum(np.count_nonzero(self.drop <= TIE, axis=1), np.count_nonzero(self.drop >= -TIE, axis=1))
        return np.minimum(1.0, 2 * fewer / len(self.moved))

    def rules_out_loss(self, margin: Floats, bound_alpha: float) -> NDArray[np.bool_]:
        """Whether each comparison's lower bound lies above its own `−margin`."""
        beyond = np.count_nonzero(self.drop[:, 1:] + margin[:, None] * self.moved[1:] <= 0, axis=1)
        return beyond < tail_size(len(self.moved), bound_alpha)


def _deals(singles: int, doubles: int) -> tuple[Floats, Floats]:
    """For each permutation, 1 for each single task that it swaps, and each value that it swaps of the others."""
    if 2**singles * 6**doubles <= PERMUTATIONS:
        return _every_permutation(singles, doubles)
    # Fewer for plans of over a thousand values, to bound memory.
    count = min(PERMUTATIONS, max(400, 2**22 >> (singles + 4 * doubles).bit_length()))
    return (
        _drawn_singles(1 << singles.bit_length(), count)[:singles],
        _drawn_doubles(1 << doubles.bit_length(), count)[: 4 * doubles],
    )


@lru_cache(maxsize=64)
def _every_permutation(singles: int, doubles: int) -> tuple[Floats, Floats]:
    choices = np.indices([2] * singles + [6] * doubles).reshape(singles + doubles, -1)
    return choices[:singles].astype(np.float64), _swaps(choices[singles:])


@lru_cache(maxsize=12)
def _drawn_singles(tasks: int, count: int) -> Floats:
    swaps = np.random.default_rng(0).integers(2, size=(tasks, count), dtype=np.int8).astype(np.float64)
    swaps[:, 0] = 0
    return swaps


@lru_cache(maxsize=12)
def _drawn_doubles(tasks: int, count: int) -> Floats:
    choices = np.random.default_rng(1).integers(len(SWAPS), size=(tasks, count))
    choices[:, 0] = 0
    return _swaps(choices)


def _swaps(choices: NDArray[np.integer]) -> Floats:
    return SWAPS[choices].transpose(0, 2, 1).reshape(-1, choices.shape[1])


def forget_deals() -> None:
    """Frees the cached tables, which an idle worker would otherwise keep."""
    for cached in (_every_permutation, _drawn_singles, _drawn_doubles):
        cached.cache_clear()
