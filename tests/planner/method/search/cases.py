"""Generated snapshots and requests, and a brute-force search that shares no code with the real one."""

import itertools
import statistics
from dataclasses import replace

import numpy as np
from scipy import stats

from planner.method.search import SearchRequest
from planner.method.trials import TaskTrials, Trials


def trials_of(tasks):
    """From `{task: (price, scores of a, scores of b, scores of c, …)}`."""
    width = max(len(cells) - 1 for cells in tasks.values())
    built = []
    for name, (price, *cells) in sorted(tasks.items()):
        runs = [(index, score, price) for index, scores in enumerate(cells) for score in scores]
        built.append(TaskTrials.of(name, *zip(*runs, strict=True)))
    return Trials(tuple("abcdefgh"[:width]), np.linspace(0.2, 0.8, width), tuple(built))


def benchmark(task_count, *, seed=0, tests=40, abilities=(0.0, 0.5, 1.0), runs=4, price_spread=0.7):
    """Configurations a, b, c… of those abilities, on tasks with 1 to `tests` tests each."""
    rng = np.random.default_rng(seed)
    tasks = {}
    for index in range(task_count):
        total = rng.integers(1, tests + 1)
        skill = np.array(abilities)[:, None] + rng.normal(0, 1.2) + rng.normal(0, 1, (len(abilities), runs))
        tasks[f"task-{index:05}"] = (
            rng.lognormal(0, price_spread),
            *rng.binomial(total, 1 / (1 + np.exp(-skill))) / total,
        )
    return trials_of(tasks)


def subset_sum(task_count):
    """Equal variances, and differences in proportion to price: bounds tell almost no plans apart."""
    differences = np.random.default_rng(0).uniform(0.3, 0.4, task_count)
    tasks = {f"t{at:05}": (d, [0.2, 0.3, 0.4], [0.2 + d, 0.3 + d, 0.4 + d]) for at, d in enumerate(differences)}
    size = task_count // 2
    return trials_of(tasks), SearchRequest("a", "b", 0.7 * size, min_tasks=size, max_repetitions=2, chance_checks=0)


def small_case(seed):
    """A case that brute force can settle, rich in ties, twins, constant cells and tight budgets."""
    rng = np.random.default_rng(seed)
    max_repetitions = int(rng.choice([2, 3, 4, 4, 5, 8]))
    most_tasks = {2: 13, 3: 9, 4: 7, 5: 6, 8: 5}[max_repetitions]
    total = rng.choice([1, 2, 5, 1000])
    prices = [[1.0], [0.1, 0.2, 0.3], rng.lognormal(0, 1, 50)][rng.integers(3)]
    tasks = {}
    for index in range(rng.integers(most_tasks - 2, most_tasks + 1)):
        cells = [
            rng.binomial(total, rng.random(), rng.choice([1, 2, 3, 4, 6], p=[0.02, 0.2, 0.2, 0.48, 0.1])) / total
            for _ in range(3)
        ]
        if rng.random() < 0.15:
            cells[:2] = [np.full(3, cell[0]) for cell in cells[:2]]
        elif rng.random() < 0.1:
            cells = [0.5 + (cell - 0.5) * 1e-4 for cell in cells]
        elif tasks and rng.random() < 0.3:
            cells = list(tasks.values())[rng.integers(index)][1:]
        tasks[f"t{index:02}"] = (float(rng.choice(prices)), *cells)
    names = [str(name) for name in rng.permutation(list(tasks))]
    whole = sum(price for price, *_ in tasks.values())
    request = SearchRequest(
        "a",
        "b",
        budget_usd=round(whole * rng.uniform(0.5, max_repetitions), int(rng.choice([0, 1, 6]))),
        min_tasks=int(rng.integers(1, most_tasks // 2 + 2)),
        max_repetitions=max_repetitions,
        headroom=float(rng.choice([0, 0, 0.1])),
        require=tuple(names[: rng.choice([0, 0, 1, 2])]),
        exclude=tuple(names[-1:] if rng.random() < 0.2 else ()),
        uniform_repetitions=bool(rng.random() < 0.25),
        chance_checks=0,
    )
    return tasks, request


def eligible_terms(tasks, request):
    """`{task: (d, v, q, price)}`, straight from the definitions."""
    terms = {}
    for name, (price, *cells) in tasks.items():
        reference, contrast, *others = ([float(score) for score in cell] for cell in cells)
        if name in request.exclude or min(len(reference), len(contrast)) < 2:
            continue
        mean = statistics.mean(reference)
        if name not in request.require and not request.headroom - 1e-9 <= mean <= 1 - request.headroom + 1e-9:
            continue
        v = statistics.variance(reference) + statistics.variance(contrast)
        q = sum(statistics.variance(cell) ** 2 / (len(cell) - 1) for cell in (reference, contrast))
        others = [cell for cell in others if len(cell) >= 2]
        if v == 0 and others:
            degrees = sum(len(cell) - 1 for cell in others)
            v = 2 * sum((len(cell) - 1) * statistics.variance(cell) for cell in others) / degrees
            q = v**2 / degrees
        if v > 0:
            terms[name] = (statistics.mean(contrast) - mean, v, q, price)
    return terms


def score_plans(terms, plans):
    """Detectability and cost of each row of repetitions."""
    d, v, q, price = np.array(list(terms.values())).T
    share = (plans > 0) / np.maximum(plans, 1)
    variance = share @ v
    t = stats.t.ppf(0.975, variance**2 / (share**2 @ q))
    return np.abs((plans > 0) @ d) / (t * np.sqrt(variance)), plans @ price


def allowed(terms, request, plans):
    required = [name in request.require for name in terms]
    keep = (plans[:, required] > 0).all(axis=1) & ((plans > 0).sum(axis=1) >= request.min_tasks)
    keep &= plans @ [price for *_, price in terms.values()] <= request.budget_usd + 1e-9
    if request.uniform_repetitions:
        keep &= ((plans == 0) | (plans == plans.max(axis=1, keepdims=True))).all(axis=1)
    return keep


def brute_force(tasks, request):
    """The best detectability, or None if no plan meets the request."""
    terms = eligible_terms(tasks, request)
    if not terms or not set(request.require) <= set(terms):
        return None
    plans = np.array(list(itertools.product([0, *range(2, request.max_repetitions + 1)], repeat=len(terms))))
    plans = plans[allowed(terms, request, plans)]
    return score_plans(terms, plans)[0].max() if len(plans) else None


def split_in_two(trials, configuration, rng):
    """Configurations a and b share out one configuration's runs; all the others stay, for pooling."""
    tasks = []
    for task in trials.tasks:
        labels, runs = task.configuration + 2, task.runs_of(configuration)
        labels[runs] = rng.permutation(runs.stop - runs.start) % 2
        tasks.append(TaskTrials.of(task.name, labels, task.score, task.cost))
    names, full_scores = ("a", "b", *trials.configurations), np.append([0.5, 0.5], trials.full_scores)
    return replace(trials, configurations=names, full_scores=full_scores, tasks=tuple(tasks))
