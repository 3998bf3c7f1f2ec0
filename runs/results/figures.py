"""What a list of results says beyond its score and cost."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from evalsvc.contract.result import Result
from planner.method.common import TOLERANCE
from planner.method.measure import Measure
from planner.method.score_interval import score_interval


@dataclass(frozen=True)
class Figures:
    score_parts: dict[int, float]  # by a result's position; they add up to the score
    score_interval: tuple[float, float] | None
    solved_count: int
    solved_every_time: float | None  # a share of the tasks; None without repetitions
    metric_names: list[str]

    @property
    def run_fields(self) -> dict[str, object]:
        """Those that a run stores."""
        return {name: value for name, value in vars(self).items() if name != "score_parts"}


def is_solved(result: Result) -> bool:
    return result.score is not None and result.score >= 1 - TOLERANCE and not result.broken


def figures_of(measure: Measure, results: Sequence[Result]) -> Figures:
    """Over the tasks that have a counted result, with their weights renormalised as in `Measure.partial_score`."""
    positions: dict[str, list[int]] = defaultdict(list)
    for at, result in enumerate(results):
        if result.score is not None:
            positions[result.task].append(at)
    tasks = [task for task in measure.tasks if task.name in positions]
    covered = sum(task.weight for task in tasks) or 1.0
    weights = [task.weight / covered for task in tasks]
    parts, means, low, high = {}, [], 0.0, 0.0
    for task, weight in zip(tasks, weights, strict=True):
        own = positions[task.name]
        *scaled, of_none, of_all = task.scale.apply([*(results[at].score or 0.0 for at in own), 0.0, 1.0]).tolist()
        parts.update({at: weight * score / len(own) for at, score in zip(own, scaled, strict=True)})
        means.append(fmean(scaled))
        low += weight * min(of_none, of_all)
        high += weight * max(of_none, of_all)
    solved = [[is_solved(results[at]) for at in own] for own in positions.values()]
    is_repeated = any(len(attempts) > 1 for attempts in solved)
    return Figures(
        score_parts=parts,
        score_interval=score_interval(means, weights, (low, high)),
        solved_count=sum(map(sum, solved)),
        solved_every_time=fmean(map(all, solved)) if is_repeated else None,
        metric_names=sorted({name for result in results for name in result.metrics or ()}),
    )
