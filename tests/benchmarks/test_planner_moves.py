"""The server's CPU time for a move of the planner's budget or level, on the largest benchmark at hand."""

import sys
from pathlib import Path

import pytest

from tests.benchmarks.resources import fastest_of_each
from tests.compatibility.source import released_code
from tests.shared_data import ROOT, data_path

pytestmark = pytest.mark.benchmark


def test_a_move_on_500_tasks_takes_at_most_twice_as_long_as_in_0_2_0(tmp_path):
    script, trials = Path(__file__).with_name("timed_moves.py"), data_path("benchmarks/swe-bench-verified.csv")
    command = [sys.executable, "-c", script.read_text(), str(trials.absolute())]

    old, new = (each["medians"] for each in fastest_of_each(command, released_code(tmp_path, "0.2.0"), ROOT, rounds=2))

    for kind, seconds in new.items():
        print(f"\n{kind}: median {1e3 * seconds:.0f} ms, in 0.2.0 {1e3 * old[kind]:.0f} ms")
    assert max(seconds / old[kind] for kind, seconds in new.items()) <= 2
