"""What a plan measures: its tasks, each with repetitions, a weight and a scale."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evalsvc.contract.plan_request import DEFAULT_MARGIN
from evalsvc.contract.verdict import TestName
from planner.method.common import TOLERANCE, Floats
from planner.method.curves import Response
from planner.method.stages import Stage

ScaleName: TypeAlias = Literal["calibrated", "rank", "equal"]

SATURATION_LIMITS = (0.1, 0.9)


@dataclass(frozen=True)
class LinearScale:
    """The `calibrated` scale; with its defaults, the `equal` one."""

    intercept: float = 0.0
    slope: float = 1.0

    def apply(self, scores: ArrayLike) -> Floats:
        return self.intercept + self.slope * np.asarray(scores, np.float64)

    @property
    def ends(self) -> tuple[float, float]:
        """What scores of 0 and 1 become."""
        return self.intercept, self.intercept + self.slope


@dataclass(frozen=True)
class RankScale:
    """`(u(x) − a) / b`, where `u` is the mid-rank of a score among the task's published runs."""

    reference_scores: tuple[float, ...]  # distinct, ascending
    reference_counts: tuple[int, ...]
    a: float
    b: float
    within_variance: float  # v̄

    def apply(self, scores: ArrayLike) -> Floats:
        return (mid_ranks(self.reference_scores, self.reference_counts, scores) - self.a) / self.b

    @property
    def ends(self) -> tuple[float, float]:
        """What scores of 0 and 1 become."""
        low, high = end_ranks(self.reference_scores, self.reference_counts)
        return (low - self.a) / self.b, (high - self.a) / self.b


def end_ranks(reference_scores: Sequence[float], reference_counts: Sequence[int]) -> tuple[float, float]:
    """The mid-ranks of 0 and 1."""
    zeros = reference_counts[0] if reference_scores[0] <= TOLERANCE else 0
    ones = reference_counts[-1] if reference_scores[-1] >= 1 - TOLERANCE else 0
    doubled = 2 * sum(reference_counts)
    return zeros / doubled, 1 - ones / doubled


def mid_ranks(reference_scores: ArrayLike, reference_counts: ArrayLike, scores: ArrayLike) -> Floats:
    """The share of the reference runs below each score, plus half the share equal to it."""
    reference, values = np.asarray(reference_scores), np.asarray(scores, np.float64)
    cumulative = np.concatenate(([0], np.cumsum(np.asarray(reference_counts))))
    # A score that went through a spreadsheet still ties with the fraction that it stands for.
    below = cumulative[np.searchsorted(reference, values - TOLERANCE, side="left")]
    up_to = cumulative[np.searchsorted(reference, values + TOLERANCE, side="right")]
    return (below + up_to) / (2 * cumulative[-1])


@dataclass(frozen=True)
class MeasuredTask:
    name: str
    repetitions: int
    weight: float
    scale: LinearScale | RankScale


@dataclass(frozen=True)
class Shrinkage:
    """Turns a score on the `rank` scale into a predicted full score."""

    mean_full_score: float
    gain: float

    def predict(self, score: float) -> float:
        return min(1.0, max(0.0, self.mean_full_score + self.gain * (score - self.mean_full_score)))


@dataclass(frozen=True)
class Measure:
    scale: ScaleName
    tasks: tuple[MeasuredTask, ...]  # weights sum to 1
    shrinkage: Shrinkage | None = None
    response: Response | None = field(default=None, compare=False)  # None when no curves cover the tasks
    stages: tuple[Stage, ...] = ()  # the last has the tasks above

    @property
    def weights(self) -> dict[str, float]:
        return {task.name: task.weight for task in self.tasks}

    @property
    def target_level(self) -> float | None:
        """The level that a `targeted` plan is aimed at; None for every other plan."""
        return self.response.level if self.response and self.response.targeted else None

    @property
    def sensitivity(self) -> float | None:
        """How far the score moves for one point of full score, at the plan's level."""
        return float(self.response.sensitivity(self.weights)) if self.response else None

    def predicted_full_score(self, score: float) -> float | None:
        """None unless the plan is on the `rank` scale."""
        if self.response and self.response.targeted:
            return float(self.response.full_score(self.weights, score))
        return self.shrinkage.predict(score) if self.shrinkage else None

    def at_stage(self, number: int) -> Self:
        """What a look at that stage measures, as a plan without stages. Stages count from 1."""
        scales = {task.name: task.scale for task in self.tasks}
        stage = self.stages[number - 1]
        tasks = tuple(MeasuredTask(each.task, each.repetitions, each.weight, scales[each.task]) for each in stage.tasks)
        return replace(self, tasks=tasks, stages=())

    def score(self, scores: Mapping[str, Sequence[float] | Floats]) -> float:
        """`Σ weight · mean(y)`, not clipped. Every task needs at least one raw score."""
        return float(sum(task.weight * task.scale.apply(scores[task.name]).mean() for task in self.tasks))

    def partial_score(self, scores: Mapping[str, Sequence[float]]) -> float | None:
        """Over the tasks that have a score, with their weights renormalised."""
        present = Measure(self.scale, tuple(task for task in self.tasks if scores.get(task.name)))
        if len(present.tasks) == len(self.tasks):
            return self.score(scores)
        return present.score(scores) / sum(task.weight for task in present.tasks) if present.tasks else None

    def fingerprint(self) -> str:
        """Equal fingerprints measure the same thing. Stored with every plan, so the recipe must never change."""
        tasks = [
            [
                task.name,
                task.repetitions,
                _rounded(task.weight),
                {k: _rounded(v) for k, v in vars(task.scale).items()},
            ]
            for task in sorted(self.tasks, key=lambda task: task.name)
        ]
        stages = [
            [
                _rounded((stage.information_share, stage.alpha, stage.cost_alpha)),
                sorted([each.task, each.repetitions, _rounded(each.weight)] for each in stage.tasks),
            ]
            for stage in self.stages
        ]
        return hashlib.sha256(json.dumps(tasks + stages, sort_keys=True).encode()).hexdigest()


def _rounded(value: Any) -> Any:
    # Adding 0.0 turns −0.0 into 0.0.
    return [f"{item + 0.0:.8e}" for item in value] if isinstance(value, tuple) else f"{value + 0.0:.8e}"


def equal_measure(repetitions: Mapping[str, int]) -> Measure:
    weight = 1 / len(repetitions)
    return Measure("equal", tuple(MeasuredTask(name, n, weight, LinearScale()) for name, n in repetitions.items()))


def is_saturated(mean_raw_score: float) -> bool:
    low, high = SATURATION_LIMITS
    return not low - TOLERANCE <= mean_raw_score <= high + TOLERANCE


@dataclass(frozen=True)
class Rules:
    """How a plan decides; frozen with it."""

    test: TestName = "exact"
    margin: float = DEFAULT_MARGIN
    rounds: int = 1
