"""The ranking's hot loop: Pearson's r between full scores and one run drawn from each cell.

A draw needs only Σx, Σx² and Σx·y. A few cells together have few outcomes, so their sums are tabulated once,
and a draw then costs one random number and one look-up for each group of cells.
"""

import hashlib
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from planner.method.common import TOLERANCE, Floats, Integers, Progress, no_progress

TABLE_ROWS = 1024  # small enough to stay in the first-level cache
CHUNK = 16_384  # draws looked up at once; even, so that chunks use the stream exactly as one pass would
COLUMNS = 4  # the three sums and a spare: NumPy copies rows of 32 bytes much faster than rows of 24
CANCELLATION = 1e-12  # the share of Σx² that rounding can leave in the spread of a constant draw


def task_stream(seed: int, task: str) -> np.random.PCG64:
    """Depends on nothing else, so that neither the other tasks nor their order change a task's numbers."""
    return np.random.PCG64(int.from_bytes(hashlib.sha256(f"{seed}:{task}".encode()).digest()))


class Sampler:
    """Draws correlations for one task after another, in buffers that it reuses."""

    def __init__(self, draws: int) -> None:
        self._sums = np.empty((draws, COLUMNS))
        self._rows = np.empty((min(draws, CHUNK), COLUMNS))
        self._picks = np.empty(min(draws, CHUNK), np.int64)

    def correlations(
        self, scores: Floats, runs: Integers, full: Floats, stream: np.random.PCG64, progress: Progress = no_progress
    ) -> Floats:
        """`scores` holds the cells one after another, each sorted; cell `i` has `runs[i]` runs and score `full[i]`."""
        cells = len(runs)
        y = full - full.sum() / cells
        y_spread = y @ y
        if y_spread <= cells * TOLERANCE**2:
            return np.zeros(len(self._sums))
        x = scores - scores.sum() / len(scores)
        terms = np.zeros((len(x), COLUMNS))
        terms[:, 0], terms[:, 1], terms[:, 2] = x / np.sqrt(cells), x * x, x * (y / np.sqrt(y_spread)).repeat(runs)

        for number, (table, done) in enumerate(_tables(terms, runs)):
            self._add_draws(table, stream, first=number == 0)
            progress(done)

        total, squares, product = self._sums.T[:3]
        spread = squares - total * total
        spread[spread <= CANCELLATION * squares + cells * TOLERANCE**2] = np.inf  # a constant draw has r = 0
        return np.divide(product, np.sqrt(spread, out=spread), out=spread)

    def _add_draws(self, table: Floats, stream: np.random.PCG64, *, first: bool) -> None:
        for start in range(0, len(self._sums), CHUNK):
            sums = self._sums[start : start + CHUNK]
            picks, rows = self._picks[: len(sums)], self._rows[: len(sums)]
            # Scaling 32 random bits is uniform to within rows / 2³², and several times as fast as `integers`.
            picks[:] = stream.random_raw((len(sums) + 1) // 2).view(np.uint32)[: len(sums)]
            picks *= len(table)
            picks >>= 32
            table.take(picks, axis=0, out=sums if first else rows, mode="wrap")  # the default mode buffers `out`
            if not first:
                sums += rows


def _tables(terms: Floats, runs: Integers) -> Iterator[tuple[Floats, float]]:
    """For each group of cells, a row of sums for every equally likely outcome, and the share of cells covered."""
    starts = runs.cumsum() - runs
    varies = terms[starts, 0] != terms[starts + runs - 1, 0]
    fixed: Floats | None = terms[starts[~varies]].sum(axis=0)
    done = len(runs) - int(varies.sum())
    for size in sorted(set(runs[varies].tolist())):
        cells = terms[starts[varies & (runs == size)][:, None] + np.arange(size)]
        together = max(1, int(np.log(TABLE_ROWS + 0.5) / np.log(size)))
        for start in range(0, len(cells), together):
            group = cells[start : start + together]
            table = group[0] if len(group) == 1 else _outcomes(size, len(group)) @ group.reshape(-1, COLUMNS)
            if fixed is not None:
                table, fixed = table + fixed, None
            done += len(group)
            yield table, done / len(runs)
    if fixed is not None:
        yield fixed[None], 1.0


@lru_cache(maxsize=64)
def _outcomes(size: int, cells: int) -> Floats:
    """Every way to pick one of `size` runs from each of `cells` cells, as rows of zeros and ones."""
    picks = np.indices((size,) * cells).reshape(cells, -1).T
    return np.eye(size)[picks].reshape(len(picks), -1)
