"""The ranking's hot loop: Pearson's r between full scores and one run drawn from each cell.

A draw needs only Σx, Σx² and Σx·y. A few cells together have few outcomes, so their sums are tabulated once,
and a draw then costs one random number and one look-up for each group of cells.
"""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from planner.method.common import TOLERANCE, Floats, Integers, Progress
from planner.method.fit.complete import CompleteCells

TABLE_ROWS = 1024  # a table stays in the first-level cache
CHUNK = 10_000  # and the sums of this many draws in the second; changing either changes every seeded ranking
COLUMNS = 4  # NumPy copies rows of four numbers three times as fast as rows of three
SINGLE_PRECISION_CELLS = 12  # that vary

# The least share of Σx² that a draw's spread must be: in double precision to be more than rounding,
# and in single precision to give r to five decimals.
LEAST_SPREAD = {np.float64: 1e-12, np.float32: 0.02}

Sums: TypeAlias = NDArray[np.floating]


def restart(stream: np.random.PCG64, seed: int, task: str) -> np.random.PCG64:
    """At a state that depends on nothing else, so that neither other tasks nor their order change a task's numbers."""
    digest = hashlib.sha256(f"{seed}:{task}".encode()).digest()
    state, increment = int.from_bytes(digest[:16]), int.from_bytes(digest[16:]) | 1
    stream.state = {
        "bit_generator": "PCG64",
        "state": {"state": state, "inc": increment},
        "has_uint32": 0,
        "uinteger": 0,
    }
    return stream


@dataclass(frozen=True, eq=False)
class Terms:
    """What each run of one task adds to the sums, scaled so that `r = Σ₂ / √(Σ₁ − Σ₀²)`."""

    cells: int
    constant: Floats  # the sums over the cells whose runs are all equal
    sizes: list[int]  # of the other cells, ascending
    varying: Floats  # a row for each of their runs

    def tables(self, kind: type[np.floating]) -> list[Sums]:
        """Each has a row of sums for every outcome of a group of cells. A draw adds up one row of each.

        The last column adds up to the floor under the draw's spread.
        """
        sizes = self.sizes or [1]
        terms = self.varying.astype(kind) if self.sizes else np.zeros((1, COLUMNS), kind)
        terms[: sizes[0]] += self.constant
        terms[:, 3] = LEAST_SPREAD[kind] * terms[:, 1] + TOLERANCE**2
        tables: list[Sums] = []
        for size, equal in groupby(sizes):
            runs = size * len(list(equal))
            tables.extend(_tabulate(terms[:runs].reshape(-1, size, COLUMNS)))
            terms = terms[runs:]
        return tables


def _tabulate(cells: Sums) -> Sums:
    """Cells of one size, dealt evenly into as few tables as will hold them."""
    count, size, _ = cells.shape
    groups = math.ceil(count / max(1, int(math.log(TABLE_ROWS + 0.5, max(size, 2)))))
    layers = np.zeros((math.ceil(count / groups), groups, size, COLUMNS), cells.dtype)  # a spare place adds 0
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
    """Draws correlations for one task after another.

    Where the sampling error dwarfs rounding, sums are in single precision, which halves the memory that is moved.
    That cannot tell a nearly constant draw from a constant one, so at the first of those it goes back to double.
    """

    def __init__(self, draws: int) -> None:
        self._draws = draws
        self._buffers = {kind: np.empty((2, min(draws, CHUNK), COLUMNS), kind) for kind in (np.float32, np.float64)}
        self._picks = np.empty(min(draws, CHUNK), np.int64)

    def correlations(self, terms: Terms, stream: np.random.PCG64, progress: Progress) -> Sums:
        tables = terms.tables(np.float32 if len(terms.sizes) >= SINGLE_PRECISION_CELLS else np.float64)
        r: Sums = np.empty(self._draws, tables[0].dtype)
        for start in range(0, self._draws, CHUNK):
            count, state = min(CHUNK, self._draws - start), stream.state
            product, spread, flat = self._draw(tables, stream, count)
            if r.dtype == np.float32 and flat.any():
                tables, stream.state = terms.tables(np.float64), state
                r = np.concatenate((r[:start], np.empty(self._draws - start)))
                product, spread, flat = self._draw(tables, stream, count)
            spread[flat] = np.inf  # a constant draw has r = 0
            np.divide(product, np.sqrt(spread, out=spread), out=r[start : start + count])
            progress((start + count) / self._draws)
        return r

    def _draw(self, tables: list[Sums], stream: np.random.PCG64, count: int) -> tuple[Sums, Sums, NDArray[np.bool_]]:
        """For each draw: the numerator of r, the square of its denominator, and whether that is too small to trust."""
        (sums, rows), picks = self._buffers[tables[0].dtype.type][:, :count], self._picks[:count]
        # In its default mode, `take` would write to a buffer first.
        tables[0].take(_pick(len(tables[0]), stream, picks), axis=0, out=sums, mode="clip")
        for table in tables[1:]:
            sums += table.take(_pick(len(table), stream, picks), axis=0, out=rows, mode="clip")
        total, squares, product, floor = sums.T
        spread = squares - total * total
        return product, spread, spread <= floor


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
