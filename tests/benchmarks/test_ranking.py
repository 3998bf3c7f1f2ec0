import functools
import time

import numpy as np
import pytest

from evalsvc.ops.demo.benchmark import generate_benchmark
from planner.method.fit.published import resampled_ranges
from planner.method.fit.ranking import rank_tasks
from planner.method.select.scales import measure_of
from planner.method.select.scan import scan
from tests.benchmarks.resources import in_new_process, least_cpu_seconds
from tests.planner.method.snapshots import by_name, cells_of
from tests.shared_data import deepswe_trials

pytestmark = pytest.mark.benchmark


@functools.cache
def generated(tasks=113, models=10, runs=4):
    return generate_benchmark(tasks=tasks, models=models, efforts=5, runs=runs).trials()


def plain_percentiles(trials, lean=False, draws=10_000):
    """All of a task's draws in one array, and none of the ranking's fits. `lean` tunes its layout and integers."""
    rng, percentiles = np.random.default_rng(0), {}
    for task in trials.tasks:
        complete = task.cells.runs == 4
        start, y = task.cells.start[complete], trials.full_scores[task.cells.configuration[complete]]
        y = y - y.mean()
        if lean:
            x = task.score[start[:, None] + rng.integers(4, size=(len(y), draws), dtype=np.uint8)].T
        else:
            x = task.score[start + rng.integers(4, size=(draws, len(y)))]
        x -= x.mean(axis=1, keepdims=True)
        norm = np.sqrt(np.einsum("ij,ij->i", x, x) * (y @ y))
        r = np.divide(x @ y, norm, out=np.zeros(draws), where=norm > 1e-9)
        percentiles[task.name] = np.quantile(r, [0.05, 0.5, 0.95])
    return percentiles


@pytest.mark.parametrize("load", [deepswe_trials, generated], ids=["deepswe", "generated"])
def test_ranking_takes_an_eighth_of_plain_numpy(load):
    trials = load()
    plain = plain_percentiles(trials)
    gaps = [np.abs(plain[task.task] - (task.p05, task.median, task.p95)).max() for task in rank_tasks(trials)]
    assert np.mean(gaps) < 0.005

    ours, usual, lean = least_cpu_seconds(
        lambda: rank_tasks(trials, min_runs=4),
        lambda: plain_percentiles(trials),
        lambda: plain_percentiles(trials, lean=True),
        rounds=5,
    )

    print(
        f"\n113 tasks × 50 configurations × 10,000 draws, {load.__name__}: {ours * 1000:.0f} ms; plain NumPy "
        f"{usual * 1000:.0f} ms ({usual / ours:.1f}×), and tuned {lean * 1000:.0f} ms ({lean / ours:.1f}×)"
    )
    assert ours <= usual / 8


def rank_generated(tasks, draws, models=10, runs=4):
    """The longest wait for progress."""
    trials = generated(tasks, models, runs)
    times = [time.process_time()]
    rank_tasks(trials, draws=draws, progress=lambda _: times.append(time.process_time()))
    return np.diff(times).max()


@pytest.mark.parametrize(("tasks", "draws"), [(1130, 10_000), (113, 100_000)])
def test_ten_times_the_work_takes_at_most_twelve_times_as_long(tasks, draws):
    base, larger = generated(), generated(tasks)

    # Ten of the small one, since the best of several short times is luckier than the best of long ones.
    tenfold, once = least_cpu_seconds(
        lambda: rank_tasks(larger, draws=draws), lambda: [rank_tasks(base) for _ in range(10)], rounds=5
    )
    _, _, megabytes = in_new_process(rank_generated, tasks, draws)

    print(f"\n{tasks:,} tasks × {draws:,} draws: {tenfold:.2f} s, {10 * tenfold / once:.1f}×, {megabytes:.0f} MB")
    assert tenfold <= 12 * once / 10
    assert megabytes < 300


@pytest.mark.parametrize(
    ("tasks", "draws", "models", "runs"), [(2, 1_000_000, 400, 4), (2, 100_000, 400, 32), (2, 1_000_000, 1, 100_000)]
)
def test_the_largest_tasks_stay_in_bounded_memory_and_report_progress(tasks, draws, models, runs):
    wait, seconds, megabytes = in_new_process(rank_generated, tasks, draws, models, runs)

    print(
        f"\n{tasks} tasks × {5 * models:,} configurations × {runs:,} runs × {draws:,} draws: {seconds:.1f} s, "
        f"{megabytes:.0f} MB, progress at least every {wait * 1000:.0f} ms"
    )
    assert megabytes < 300
    assert wait < 2


@pytest.mark.parametrize("method", ["correlation", "information"])
def test_moving_the_budget_takes_a_few_milliseconds(method):
    trials = generated()
    ranking, tasks, cells = rank_tasks(trials), by_name(trials), cells_of(trials, trials.configurations[0])
    budget = 0.15 * sum(cell.mean_cost for cell in cells.values())

    def preview():
        walk = scan(ranking, cells, min_runs=4, method=method, budget_usd=budget)
        return resampled_ranges(measure_of(walk, tasks, trials.full_scores, min_runs=4), tasks, 0)

    (seconds,) = least_cpu_seconds(preview, rounds=20)

    print(f"\nScan, scale and ranges at 15% of a pass, {method}: {seconds * 1000:.1f} ms")
    assert seconds < 0.02
