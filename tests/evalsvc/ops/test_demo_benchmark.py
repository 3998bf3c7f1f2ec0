import csv
import io
import json

import numpy as np
import pytest

from evalsvc.ops.demo.benchmark import generate_benchmark
from planner.method.fit.ranking import rank_tasks

BENCHMARK = generate_benchmark()


def csv_of(benchmark):
    file = io.StringIO(newline="")
    benchmark.write_csv(file)
    return file.getvalue()


def test_the_seed_decides_everything():
    assert csv_of(generate_benchmark()) == csv_of(BENCHMARK) != csv_of(generate_benchmark(seed=1))


def test_the_table_is_labelled_as_generated_and_holds_the_trials():
    rows, trials = list(csv.DictReader(io.StringIO(csv_of(BENCHMARK)))), BENCHMARK.trials()
    written = [
        (
            row["task"],
            f"{row['model']}::{row['effort']}",
            int(row["passed"]) / int(row["total"]),
            float(row["cost_usd"]),
        )
        for row in rows
    ]
    held = [
        (task.name, trials.configurations[at], score, cost)
        for task in trials.tasks
        for at, score, cost in zip(task.configuration, task.score, task.cost, strict=True)
    ]

    assert sorted(written) == held
    assert len({row["trial"] for row in rows}) == 60 * 24 * 4
    assert all(row["model"].startswith("generated-") for row in rows)


def test_names_stay_distinct_at_any_size():
    trials = generate_benchmark(tasks=600, models=13, efforts=2, runs=1).trials()

    assert (len({task.name for task in trials.tasks}), len(set(trials.configurations))) == (600, 26)


def test_some_tasks_track_the_full_score_and_some_do_not():
    ranking = rank_tasks(BENCHMARK.trials(), draws=1000)

    assert 6 <= sum(record.clears for record in ranking) <= 30
    assert any(record.calibrated_problem for record in ranking)


def test_results_follow_ability_and_cost_factor():
    tasks = {task.name: 30 for task in BENCHMARK.tasks}
    configuration = BENCHMARK.configuration("generated-heron::low")

    before = BENCHMARK.draw_results(tasks, ability=configuration.ability)
    after = BENCHMARK.draw_results(tasks, ability=configuration.ability + 1, cost_factor=0.5, seed=1)

    solved = [np.mean([result["passed"] == result["total"] for result in run]) for run in (before, after)]
    cost = [sum(result["cost_usd"] for result in run) for run in (before, after)]
    assert solved[0] == pytest.approx(BENCHMARK.full_scores[BENCHMARK.configurations.index(configuration)], abs=0.07)
    assert solved[1] - solved[0] == pytest.approx(0.2, abs=0.06)
    assert cost[1] / cost[0] == pytest.approx(0.5, rel=0.05)
    assert json.loads(json.dumps(before)) == before
