"""CPU time and memory of the largest comparisons, and of power."""

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from planner.method.compare import Noise, plan_power
from planner.method.compare.exact import exact_test
from planner.method.compare.samples import Samples
from planner.method.measure import Rules
from tests.benchmarks.resources import fastest_of_each
from tests.compatibility.source import released_code
from tests.planner.method.compare.builders import arm, compare, equal, name
from tests.shared_data import ROOT

pytestmark = pytest.mark.benchmark


def cpu_seconds(work, times=1):
    start = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - start) / times


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("tasks", "before", "after"),
    [(10_000, 1, 1), (2_500, 4, 4), (1_428, 7, 7), (1_250, 8, 8), (100, 100, 100), (100, 100, 1), (1, 10_000, 10_000)],
)
def test_the_largest_comparison_takes_seconds(tasks, before, after):
    rng = np.random.default_rng(0)
    arms = [
        arm(*rng.random((2, tasks, runs)).tolist(), rng.integers(2, size=(tasks, runs)).tolist())
        for runs in (before, after)
    ]
    measure = equal(tasks)
    seconds, megabytes = (gauge(lambda: compare(*arms, measure)) for gauge in (cpu_seconds, peak_megabytes))
    print(f"\ncompare {tasks:,} tasks, {before:,} against {after:,} results: {seconds:.2f} s, {megabytes:.0f} MB")
    assert seconds < 15
    assert megabytes < 150


def findings(answer):
    score, cost = answer["score"], answer["cost"]
    exact = score["tests"]["exact"]
    figures = [exact["p_value"], *exact["interval"], exact["lower_bound"], cost["p_value"], *cost["interval"]]
    return [answer["decision"], score["finding"], cost["finding"], *figures]


@pytest.mark.parametrize(("tasks", "repetitions", "runs"), [(500, 5, 1), (113, 1, 20)])
def test_a_comparison_takes_no_longer_than_in_0_2_0_with_the_same_answers(tasks, repetitions, runs, tmp_path):
    script = Path(__file__).with_name("timed_comparison.py").read_text()
    command = [sys.executable, "-c", script, *map(str, (tasks, repetitions, runs))]
    old, new = fastest_of_each(command, released_code(tmp_path, "0.2.0"), ROOT)

    print(f"\n{tasks} tasks × {repetitions}, {runs} a side: {new['seconds']:.2f} s, in 0.2.0 {old['seconds']:.2f} s")
    for before, after in zip(old["answers"], new["answers"], strict=True):
        assert findings(after) == pytest.approx(findings(before), abs=1e-12)
    assert new["seconds"] <= old["seconds"]


@pytest.mark.parametrize("tasks", [8, 16, 40])
def test_a_cap_on_deals_makes_a_small_exact_test_cheap(tasks):
    values = np.random.default_rng(0).random((2, tasks, 1))
    capped = cpu_seconds(lambda: exact_test(Samples.equally_weighted(*values), most_deals=2000), 300)
    whole = cpu_seconds(lambda: exact_test(Samples.equally_weighted(*values)), 30)
    print(f"\nexact test, {tasks} tasks: {1e3 * capped:.2f} ms with 2,000 deals at most, {1e3 * whole:.2f} ms without")
    assert capped < (0.002 if tasks == 8 else whole / 3)


@pytest.mark.parametrize("tasks", [8, 40, 113, 500, 10_000])
def test_power_is_quick(tasks):
    measure, rng = equal(tasks), np.random.default_rng(0)
    noise = Noise({name(task): rng.random(4) for task in range(tasks)})

    def power(simulate):
        return plan_power(measure, Rules(), noise, effect=0.05, run_cost_usd=1, simulate=simulate)

    preview, simulated = cpu_seconds(lambda: power(False), 10), cpu_seconds(lambda: power(True))
    megabytes = peak_megabytes(lambda: power(True))
    print(f"\npower, {tasks:,} tasks: {1e3 * preview:.1f} ms preview, {simulated:.2f} s and {megabytes:.0f} MB in full")
    assert preview < 0.002 + tasks * 5e-5
    assert simulated < 1
    assert megabytes < 150
