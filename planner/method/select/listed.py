"""Stages for a list of tasks, about which nothing is known but their names and groups."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from planner.method.measure import Measure
from planner.method.stages import STAGES, StageTask, stages_of


def seeded_place(task: str, seed: int) -> bytes:
    """It depends on the seed and the name alone, so leaving one task out moves no other."""
    return hashlib.sha256(f"{seed}:{task}".encode()).digest()


def spread_over_groups(tasks: Iterable[str], groups: Mapping[str, Sequence[str]], seed: int) -> list[str]:
    """A seeded order, of which every beginning has about the same share of each group."""
    members = defaultdict(list)
    for task in sorted(tasks, key=lambda task: seeded_place(task, seed)):
        members[frozenset(groups.get(task, ()))].append(task)
    places = {task: (at + 0.5) / len(each) for each in members.values() for at, task in enumerate(each)}
    return sorted(places, key=places.__getitem__)


def in_stages(
    measure: Measure, prices: Mapping[str, float | None], groups: Mapping[str, Sequence[str]], seed: int
) -> Measure:
    """Each stage doubles the attempts, with equal weights. No task is repeated until all have been run."""
    repetitions = {task.name: task.repetitions for task in measure.tasks}
    order = spread_over_groups(repetitions, groups, seed)
    attempts = [task for done in range(max(repetitions.values())) for task in order if repetitions[task] > done]
    sizes = sorted({math.ceil(len(attempts) / 2**halvings) for halvings in range(STAGES)})
    counts = [Counter(attempts[:size]) for size in sizes]
    tasks = [tuple(StageTask(task, count, 1 / len(each)) for task, count in each.items()) for each in counts]
    precisions = [len(each) ** 2 / math.fsum(1 / count for count in each.values()) for each in counts]
    return replace(measure, stages=stages_of(tasks, precisions, prices))
