import csv
import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from evalsvc.ops.demo.benchmark import generate_benchmark
from evalsvc.refusal import Refusal
from planner.method.fit import complete
from planner.method.fit.ranking import RankedTask, rank_tasks
from planner.method.trials import TaskTrials
from tests.planner.method.snapshots import ragged_trials, task_of, trials_of
from tests.shared_data import data_path, deepswe_trials


@pytest.mark.parametrize("seed", range(3))
def test_deepswe_matches_the_reference_ranking(seed):
    with data_path("expected/ranking.csv").open(newline="") as file:
        expected = {row["task"]: row for row in csv.DictReader(file)}

    ranking = rank_tasks(deepswe_trials(), seed=seed)

    assert len(ranking) == len(expected) == 113
    assert 21 <= sum(record.clears for record in ranking) <= 23
    for record in ranking:
        row = expected[record.task]
        assert record.complete_cells == int(row["configurations"])
        for name in ("p05", "median", "p95"):
            assert getattr(record, name) == pytest.approx(float(row[name]), abs=0.015)
        for name in ("intercept", "slope", "residual_variance"):
            assert getattr(record, name) == pytest.approx(float(row[name]), abs=1e-9)


def test_p05_error_covers_the_limit_about_95_times_in_100():
    trials = generate_benchmark(tasks=5, seed=3).trials()
    limit = {record.task: record.p05 for record in rank_tasks(trials, draws=400_000, seed=999)}

    records = [record for seed in range(80) for record in rank_tasks(trials, draws=2000, seed=seed) if record.p05_error]

    assert 0.91 < np.mean([abs(record.p05 - limit[record.task]) <= record.p05_error for record in records]) < 0.985


def test_clears_and_borderline_follow_the_threshold():
    trials = generate_benchmark(tasks=1, seed=2).trials()
    (record,) = rank_tasks(trials, draws=500)

    def flags(errors_above_p05):
        (again,) = rank_tasks(trials, draws=500, threshold=record.p05 + errors_above_p05 * record.p05_error)
        return again.clears, again.borderline

    assert [flags(at) for at in (-2, 0, 0.5, 2)] == [(True, False), (True, True), (False, True), (False, False)]


def test_order_is_p05_then_median_then_name_and_unranked_last():
    sure, never = [[0, 0], [0.6, 0.6], [1, 1]], [[1, 1]] * 3
    mostly = [[0, 1, 0, 0], [1, 1], [1, 1]]  # a quarter of its draws are constant
    tasks = {"a-short": [[1], [0, 1], [1, 1]], "b-never": never, "c-mostly": mostly, "e-sure": sure, "d-sure": sure}

    ranking = rank_tasks(trials_of([0.1, 0.5, 0.9], *(task_of(*task) for task in tasks.items())), draws=400)

    assert [(record.task, record.rank) for record in ranking] == [
        ("d-sure", 1),
        ("e-sure", 2),
        ("c-mostly", 3),
        ("b-never", 4),
        ("a-short", None),
    ]
    assert ranking[-1].unranked == "Ranking needs 3 configurations with 2 or more runs of a task, and this one has 2."
    assert (ranking[-1].p05, ranking[-1].clears) == (None, False)


def figures(ranking):
    return {record.task: replace(record, rank=None, cost_share=0) for record in ranking}


def test_a_task_depends_on_the_seed_and_on_no_other_task_price_or_row_order(monkeypatch):
    trials = ragged_trials(1, tasks=12, configurations=20)
    whole = figures(rank_tasks(trials, draws=300, min_runs=2))
    backwards = [TaskTrials.of(t.name, t.configuration[::-1], t.score[::-1], t.score + 5) for t in trials.tasks[3::2]]
    monkeypatch.setattr(complete, "BATCH_RUNS", 70)

    part = figures(rank_tasks(replace(trials, tasks=tuple(backwards)), draws=300, min_runs=2))

    assert part == {task.name: whole[task.name] for task in backwards}
    assert figures(rank_tasks(trials, draws=300, min_runs=2, seed=1)) != whole


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("min_runs", [None, 1, 4, 99])
@pytest.mark.parametrize("seed", range(8))
def test_any_snapshot_gives_records_that_survive_json(seed, min_runs):
    ranking = rank_tasks(ragged_trials(seed, configurations=3 + seed), draws=1 + 7 * seed, min_runs=min_runs)

    stored = json.dumps([asdict(record) for record in ranking], allow_nan=False)

    assert tuple(RankedTask(**fields) for fields in json.loads(stored)) == ranking
    assert all(-1 <= record.p05 <= record.median <= record.p95 <= 1 for record in ranking if not record.unranked)


def test_progress_rises_to_one_and_is_reported_within_a_task():
    seen = []

    rank_tasks(generate_benchmark(tasks=2).trials(), draws=50_000, progress=seen.append)

    assert seen == sorted(seen)
    assert seen[0] < 0.2
    assert seen[-1] == 1


@pytest.mark.parametrize("options", [{"draws": 0}, {"min_runs": 0}])
def test_nonsense_is_refused(options):
    with pytest.raises(Refusal, match="at least 1"):
        rank_tasks(ragged_trials(0), **options)
