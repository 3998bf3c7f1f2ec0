"""Months of ten pull requests: a baseline that stays, beside one that is set anew at each merge."""

import copy
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from tests.benchmarks.months import Team, World
from tests.benchmarks.published_sets import TRIALS

pytestmark = pytest.mark.benchmark

MONTHS = int(os.environ.get("EVALSVC_TEST_MONTHS", 200))
LEVELS = {"Terminal-Bench": 0.5, "Verified": 0.65}
SMALL_LOSS, LARGE_LOSS, SLIP = -0.026, -0.10, -0.15
TARGETS = {
    "creep goes unnoticed": 0.12,
    "an idle change is blamed for a slip": 0.06,
    "a quiet month has a false move": 0.07,
}


@pytest.fixture(autouse=True)
def fewer_permutations(monkeypatch):
    """The exact test keeps its level with any number."""
    monkeypatch.setattr("planner.method.compare.exact._resample_count", lambda *_: 4000)


@cache
def world_of(name):
    return World(TRIALS[name](), LEVELS[name])


def month(name, stays, seed):
    world = world_of(name)
    quiet, creeping = (Team(world, [seed, kind], stays=stays) for kind in range(2))
    gates = [quiet.passes_gate() for _ in range(4)]
    losing, slipping = (copy.deepcopy(quiet, {id(world): world}) for _ in range(2))
    gates += [quiet.passes_gate() for _ in range(6)]
    if not stays:
        slipping.cover(slipping.baseline, 4)  # It was measured at the merge, before the slip.
    slipping.provider = SLIP
    small = [creeping.passes_gate(change) or not change for change in [SMALL_LOSS, 0] * 5]
    return {
        "creep goes unnoticed": all(small) and True not in creeping.moves,
        "an idle change fails the gate after a slip": not slipping.passes_gate(),
        "an idle change is blamed for a slip": slipping.has_blamed,
        "a large loss is stopped": not losing.passes_gate(LARGE_LOSS),
        "a quiet month has a false move": bool(quiet.moves),
        "an idle change fails the gate": 1 - np.mean(gates),
        "passes in a quiet month": quiet.passes,
    }


@pytest.mark.parametrize("name", LEVELS)
def test_a_baseline_that_stays_notices_creep_and_spares_the_innocent(name):
    print(f"\n{name}: a side's standard error is {100 * world_of(name).error:.1f} points. Over {MONTHS} months:")
    with ProcessPoolExecutor() as pool:
        played = [
            list(pool.map(month, *zip(*product([name], [stays], range(MONTHS)), strict=True))) for stays in (0, 1)
        ]
    resets, stays = ({key: np.mean([each[key] for each in months]) for key in months[0]} for months in played)
    for key in stays:
        print(f"  {key}: {resets[key]:.3f} with a new baseline at each merge, {stays[key]:.3f} with one that stays")
    print("  Over their targets:", [key for key, most in TARGETS.items() if stays[key] > most])
    # A rate of so few months is noisy, so only a miss beyond chance fails.
    assert [key for key, most in TARGETS.items() if stays[key] * MONTHS > binom.ppf(0.975, MONTHS, most)] == []
    assert stays["a large loss is stopped"] >= resets["a large loss is stopped"] - 0.08
    assert stays["passes in a quiet month"] <= 0.7 * resets["passes in a quiet month"]
