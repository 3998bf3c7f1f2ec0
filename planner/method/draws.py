"""The ranking's hot loop: Pearson's r between full scores and one run drawn from each cell.

A draw needs only Σx, Σx² and Σx·y. A few cells together have few outcomes, so their sums are tabulated once,
and a draw then costs one random number and one look-up for each group of cells.
"""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from planner.method.common import TOLERANCE, Floats, Integers, Progress
from planner.method.complete import CompleteCells

TABLE_ROWS = 1024  # a table stays in the first-level cache
CHUNK = 10_000  # and the sums of this many draws in the second; changing either changes every seeded ranking
COLUMNS = 4  # the three sums and a spare: NumPy copies rows of 32 bytes three times as fast as rows of 24
CANCELLATION = 1e-12  # the share of Σx² that rounding can leave in the spread of a constant draw


def task_stream(seed: int, task: str) -> np.random.PCG64:
    """Depends on nothing else, so that neither the other tasks nor their order change a task's numbers."""
    return np.random.PCG64(int.from_bytes(hashlib.sha256(f"{seed}:{task}".encode()).digest()))


@dataclass(frozen=True, eq=False)
class Terms:
    """What each run of one task adds to the sums, scaled so that `r = Σ₂ / √(Σ₁ − Σ₀²)`."""

    cells: int
    constant: Floats  # the sums over the cells whose runs are all equal
    sizes: list[int]  # of the other cells, ascending
    varying: Floats  # a row for each of their runs

    def tables(self) -> list[Floats]:
        """Each has a row of sums for every outcome of a group of cells. A draw adds up one row of each."""
        if not self.sizes:
            return [self.constant[None]]
        terms = self.varying.copy()
        terms[: self.sizes[0]] += self.constant
        tables: list[Floats] = []
        for size, equal in groupby(self.sizes):
            runs = size * len(list(equal))
            tables.extend(_tabulate(terms[:runs].reshape(-1, size, COLUMNS)))
            terms = terms[runs:]
        return tables


def _tabulate(cells: Floats) -> Floats:
    """Cells of one size, dealt evenly into as few tables as will hold them."""
    count, size, _ = cells.shape
    groups = math.ceil(count / max(1, int(math.log(TABLE_ROWS + 0.5, size))))
    layers = np.zeros((math.ceil(count / groups), groups, size, COLUMNS))  # a spare place adds nothing to a sum
    layers.reshape(-1, size, COLUMNS)[:count] = cells
    tables = layers[0]
    for layer in layers[1:]:
        # Laid out so that NumPy adds long rows; broadcasting over rows of four is several times as slow.
        grown = layer.repeat(tables.shape[1], axis=1).reshape(groups, size, -1)
        grown += tables.reshape(groups, 1, -1)
        tables = grown.reshape(groups, -1, COLUMNS)
    return tables


def terms_by_task(cells: CompleteCells) -> Iterator[Terms]:
    y = cells.centred(cells.full)
    y_spread = cells.task_sums(y * y)
    y_spread[y_spread <= cells.count * TOLERANCE**2] = np.inf  # constant full scores give r = 0
    x = cells.scores - cells.task_means(cells.mean)[cells.task].repeat(cells.runs)
    terms = np.zeros((len(x), COLUMNS))
    terms[:, 0] = x / np.sqrt(cells.count)[cells.task].repeat(cells.runs)
    terms[:, 1] = x * x
    terms[:, 2] = x * (y / np.sqrt(y_spread)[cells.task]).repeat(cells.runs)

    varies = x[cells.start] != x[cells.start + cells.runs - 1]  # a cell's runs are sorted
    constant = np.column_stack([cells.task_sums(column * ~varies) for column in terms[cells.start].T])
    order = np.lexsort((cells.runs, cells.task))
    order = order[varies[order]]
    sizes = cells.runs[order]
    edges = np.concatenate(([0], sizes.cumsum()))
    varying = terms[(cells.start[order] - edges[:-1]).repeat(sizes) + np.arange(edges[-1])]
    bounds = np.searchsorted(cells.task[order], np.arange(len(cells.count) + 1)).tolist()
    for task, count in enumerate(cells.count.tolist()):
        first, last = bounds[task : task + 2]
        yield Terms(count, constant[task], sizes[first:last].tolist(), varying[edges[first] : edges[last]])


class Sampler:
    """Draws correlations for one task after another. Each answer is overwritten by the next."""

    def __init__(self, draws: int) -> None:
        self._correlations = np.empty(draws)
        self._sums, self._rows = np.empty((2, min(draws, CHUNK), COLUMNS))
        self._picks = np.empty(min(draws, CHUNK), np.int64)

    def correlations(self, terms: Terms, stream: np.random.PCG64, progress: Progress) -> Floats:
        first, *others = terms.tables()
        for start in range(0, len(self._correlations), CHUNK):
            r = self._correlations[start : start + CHUNK]
            sums, rows, picks = self._sums[: len(r)], self._rows[: len(r)], self._picks[: len(r)]
            # In its default mode, `take` would write to a buffer first.
            first.take(_pick(len(first), stream, picks), axis=0, out=sums, mode="clip")
            for table in others:
                sums += table.take(_pick(len(table), stream, picks), axis=0, out=rows, mode="clip")
            total, squares, product = sums.T[:3]
            spread = np.subtract(squares, np.square(total, out=r), out=r)
            spread[spread <= CANCELLATION * squares + terms.cells * TOLERANCE**2] = np.inf  # a constant draw: r = 0
            np.divide(product, np.sqrt(spread, out=r), out=r)
            progress((start + len(r)) / len(self._correlations))
        return self._correlations


def _pick(rows: int, stream: np.random.PCG64, out: Integers) -> Integers:
    """Random row numbers, several times as fast as `Generator.integers`."""
    if rows.bit_count() == 1 and rows <= 2**16:
        bits = stream.random_raw((len(out) + 3) // 4).view(np.uint16)
        bits &= rows - 1
        out[:] = bits[: len(out)]
    else:
        # Uniform to within rows / 2³².
        out[:] = stream.random_raw((len(out) + 1) // 2).view(np.uint32)[: len(out)]
        out *= rows
        out >>= 32
    return out
