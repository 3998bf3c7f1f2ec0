"""Small snapshots, written out or drawn at random."""

import numpy as np
from scipy.special import expit, logit

from planner.method.fit.curve_fit import fit_curves
from planner.method.fit.ranking import rank_tasks
from planner.method.select.bank import TaskBank
from planner.method.trials import TaskTrials, Trials


def task_of(name, cells, cost=1.0):
    """`cells` has a list of scores for each configuration; `cost` is one price, or one for each configuration."""
    runs = [len(cell) for cell in cells]
    costs = np.broadcast_to(cost, len(cells)).repeat(runs)
    return TaskTrials.of(name, np.arange(len(cells)).repeat(runs), np.concatenate(cells), costs)


def trials_of(full_scores, *tasks):
    names = tuple(f"model-{number:04}::low" for number in range(len(full_scores)))
    return Trials(names, np.array(full_scores, float), tuple(sorted(tasks, key=lambda task: task.name)))


def ragged_trials(seed, *, tasks=8, configurations=9, sizes=(0, 1, 2, 3, 3, 3, 4, 7)):
    """Cells of mixed sizes, with ties, cells that never vary, and missing prices."""
    rng = np.random.default_rng(seed)
    full = rng.uniform(0.05, 0.95, configurations)
    drawn = []
    for number in range(tasks):
        tests = rng.choice([1, 3, 20])
        cells = [rng.binomial(tests, chance, rng.choice(sizes)) / tests for chance in full]
        costs = rng.lognormal(0, 0.5, configurations) * (rng.random(configurations) > 0.15)
        drawn.append(task_of(f"task-{number}", cells, costs))
    return trials_of(full, *drawn)


def complete_cells(trials, task, min_runs):
    """Each complete cell's scores, and its configuration's full score."""
    cells = [(task.score[task.configuration == at], full) for at, full in enumerate(trials.full_scores)]
    kept = [(scores, full) for scores, full in cells if len(scores) >= min_runs]
    return [scores for scores, _ in kept], np.array([full for _, full in kept])


def cells_of(trials, configuration):
    index = trials.configurations.index(configuration)
    return {task.name: cell for task in trials.tasks if (cell := task.cell(index))}


def by_name(trials):
    return {task.name: task for task in trials.tasks}


def curved_trials(seed, *, tasks=60, configurations=40, runs=1, priced=False):
    """Passes and failures from known curves, with each task's intercept and steepness."""
    rng = np.random.default_rng(seed)
    full, intercept = np.linspace(0.1, 0.8, configurations), rng.normal(0, 1.5, tasks)
    steepness = rng.uniform(0.8, 2.4, tasks)
    chances = expit(intercept[:, None] + steepness[:, None] * logit(full))
    scores = 1.0 * (rng.random((tasks, configurations, runs)) < chances[..., None])
    costs = rng.lognormal(0, 0.5, tasks) * priced
    return trials_of(full, *map(task_of, (f"t{at:05}" for at in range(tasks)), scores, costs)), intercept, steepness


def bank_of(trials, configuration=None):
    cells = None if configuration is None else cells_of(trials, trials.configurations[configuration])
    return TaskBank(
        ranking=rank_tasks(trials, draws=50),
        min_runs=trials.commonest_cell_size(),
        curves=fit_curves(trials),
        full_scores=trials.full_scores,
        load_tasks=lambda _: by_name(trials),
        cells=cells,
    )
