import itertools

import numpy as np
import pytest
from scipy import stats

from planner.method.common import no_progress
from planner.method.fit import draws as module
from planner.method.fit.complete import CompleteCells
from planner.method.fit.draws import Sampler, terms_by_task
from tests.planner.method.snapshots import task_of


def correlations(cells, full, draws):
    (terms,) = terms_by_task(CompleteCells.of([task_of("task", cells)], np.array(full), 1))
    return Sampler(draws).correlations(terms, np.random.PCG64(0), no_progress)


def pearson(scores, full):
    return stats.pearsonr(scores, full).statistic if np.ptp(scores) > 0 else 0.0


@pytest.mark.parametrize(
    "sizes", [(2, 2, 2), (4, 4, 3, 1), (3, 5, 2, 2), (1, 1, 1), (33, 1, 3), (2, 1, 2, 2, 1, 2, 2)], ids=str
)
def test_draws_are_the_possible_outcomes_and_equally_likely(sizes):
    rng = np.random.default_rng(sum(sizes))
    cells, full = [rng.random(size) for size in sizes], rng.random(len(sizes))
    possible = np.array([pearson(scores, full) for scores in itertools.product(*cells)])

    gaps = np.abs(correlations(cells, full, 25_001)[:, None] - possible)

    assert gaps.min(axis=1).max() < 1e-10
    if len(possible) > 1:
        assert stats.chisquare(np.bincount(gaps.argmin(axis=1), minlength=len(possible))).pvalue > 0.001


@pytest.mark.parametrize("sizes", [(4,) * 23, (2, 3, 4, 5, 6) * 6, (1500, 70_000, 40, 40, 4)], ids=len)
def test_many_or_large_cells_follow_the_distribution_of_plain_draws(sizes):
    rng = np.random.default_rng(1)
    full = rng.random(len(sizes))
    cells = [rng.binomial(9, chance, size) / 9 for chance, size in zip(full, sizes, strict=True)]
    plain = stats.pearsonr(np.column_stack([rng.choice(cell, 20_000) for cell in cells]), full, axis=1).statistic

    drawn = correlations(cells, full, 20_000)

    assert stats.ks_2samp(drawn.round(9), plain.round(9)).pvalue > 0.001


def test_a_draw_of_equal_scores_has_no_correlation():
    drawn = correlations([[0.7], [0.7], [0.7, 0.9]], [0.1, 0.2, 0.6], 1000)

    assert set(drawn.round(9)) == {0.0, round(pearson([0.7, 0.7, 0.9], [0.1, 0.2, 0.6]), 9)}


@pytest.mark.parametrize(
    ("cells", "full"),
    [
        ([[0.3], [0.3, 0.1 + 0.2], [0.1 + 0.2]], [0.1, 0.5, 0.9]),
        ([[0.1], [0.5, 0.6], [0.9]], [0.3, 0.3, 0.1 + 0.2]),
        ([[1.0, 1.0]] * 5, [0.1, 0.2, 0.3, 0.4, 0.5]),
    ],
)
def test_rounding_noise_is_constant(cells, full):
    assert not correlations(cells, full, 100).any()


def test_one_test_in_ten_thousand_is_not_noise():
    drawn = correlations([[0.0, 0.9999], [1.0], [1.0]], [0.1, 0.5, 0.9], 100)

    assert drawn == pytest.approx(np.sqrt(0.75), abs=1e-6)


@pytest.mark.parametrize(
    ("cell", "cells", "kind"),
    [
        ([0, 0.3, 0.9, 1], 2000, np.float32),
        ([0, 0.3, 0.9, 1], 30, np.float32),
        ([0, 1, 1, 1], 14, np.float64),  # often constant
        ([0, 1, 1, 1], 36, np.float64),  # constant once in 30,000 draws, so part of the way through
        ([0, 0.9998, 0.9999, 1], 20, np.float64),  # often nearly constant
    ],
)
def test_single_precision_changes_no_draw_by_more_than_a_hundred_thousandth(cell, cells, kind, monkeypatch):
    full, draws = np.linspace(0, 1, cells), 3_600_000 // cells
    quick = correlations([cell] * cells, full, draws)
    monkeypatch.setattr(module, "SINGLE_PRECISION_CELLS", np.inf)

    assert np.abs(quick - correlations([cell] * cells, full, draws)).max() < 1e-5
    assert quick.dtype == kind
