"""How a task's expected score rises with the full score of the agent that runs it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from planner.method.common import Floats, Integers

# A team knows its level only roughly, so figures are averaged over three levels with a deviation of 7 points.
LEVEL_OFFSETS = 0.07 * np.array([-1.22, 0.0, 1.22])
LEVEL_LIMITS = (0.03, 0.97)
VARIANCE_FLOOR = 0.002  # so that a task that never varied cannot take most of the weight
LEVEL_GRID = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class AtLevel:
    """For each task: its expected score, how far that moves per unit of full score, and the variance of one attempt."""

    centre: Floats
    slope: Floats  # when the agent's ability changes
    breakage: Floats  # when a share of all attempts fails, whatever the task
    variance: Floats


@dataclass(frozen=True, eq=False)
class Curves:
    """A task's expected score at a full score `y` is `σ(intercept + steepness · logit y)`."""

    tasks: tuple[str, ...]
    intercept: Floats
    steepness: Floats
    dispersion: Floats  # the variance of an attempt, over p(1 − p)
    between_share: float  # of that variance, which lies between agents and so does not shrink with repetitions

    @cached_property
    def places(self) -> dict[str, int]:
        return {task: place for place, task in enumerate(self.tasks)}

    def of_tasks(self, tasks: Iterable[str]) -> Self:
        names = tuple(tasks)
        at = [self.places[name] for name in names]
        return replace(
            self,
            tasks=names,
            intercept=self.intercept[at],
            steepness=self.steepness[at],
            dispersion=self.dispersion[at],
        )

    def at(self, level: ArrayLike) -> AtLevel:
        """With several levels, each figure has a row for each."""
        y = np.clip(np.add.outer(LEVEL_OFFSETS, level), *LEVEL_LIMITS)[..., None]
        p = expit(self.intercept + self.steepness * logit(y))
        spread, centre = p * (1 - p), p.mean(axis=0)
        return AtLevel(
            centre=centre,
            breakage=centre / y.mean(axis=0),
            slope=self.steepness * (spread / (y * (1 - y))).mean(axis=0),
            variance=self.dispersion * spread.mean(axis=0) + VARIANCE_FLOOR,
        )

    def flat(self, level: float) -> Self:
        """What can be said without telling the tasks apart: each moves like the whole benchmark.

        Scores that lie nearer to 0 or 1 than the level, as partial credit does beside a pass rate, move less.
        """
        ones = np.ones(len(self.tasks))
        log_odds = logit(np.clip([self.at(level).centre.mean(), level], *LEVEL_LIMITS))
        intercept = log_odds[0] - log_odds[1] if abs(log_odds[0]) > abs(log_odds[1]) else 0.0
        return replace(self, intercept=intercept * ones, steepness=ones, dispersion=ones)

    def variance_left(self, attempts: Integers | int) -> Floats:
        """The variance of the mean of that many attempts, as a share of one attempt's."""
        return self.between_share + (1 - self.between_share) / np.asarray(attempts)

    def stored(self) -> dict[str, Any]:
        columns = {name: getattr(self, name).tolist() for name in ("intercept", "steepness", "dispersion")}
        return {"tasks": list(self.tasks), "between_share": self.between_share, **columns}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        intercept, steepness, dispersion = (np.array(stored[name]) for name in ("intercept", "steepness", "dispersion"))
        return cls(tuple(stored["tasks"]), intercept, steepness, dispersion, stored["between_share"])


@dataclass(frozen=True, eq=False)
class Response:
    """How a plan's score answers to the full score. On the plan's scale a task's value is `low + span · curve`.

    `weights` name the tasks that count, which may be a part of the plan, and need not sum to 1.
    """

    level: float
    targeted: bool  # the tasks were chosen for this level, and scaled to it
    curves: Curves
    low: Floats
    span: Floats
    thin: bool = False  # the curves rest on so few runs that they understate the noise

    def sensitivity(self, weights: Mapping[str, float], level: ArrayLike | None = None) -> Floats:
        """How far the plan's score moves for one point of full score; by default at the plan's level."""
        slope = self.curves.at(self.level if level is None else level).slope
        return slope @ (self.span * self._spread_out(weights))

    def sensitivities(self, weights: Mapping[str, float], level: ArrayLike) -> tuple[Floats, Floats]:
        """How far the plan's score moves for one point of ability, and for one point of breakage."""
        at, leverage = self.curves.at(level), self.span * self._spread_out(weights)
        return at.slope @ leverage, at.breakage @ leverage

    @cached_property
    def cautious(self) -> Self:
        """Without curves that rest on too few runs."""
        return replace(self, curves=self.curves.flat(self.level), thin=False) if self.thin else self

    def full_score(self, weights: Mapping[str, float], score: ArrayLike) -> Floats:
        """The level at which the curves give that score."""
        expected = self._expected_on_grid @ self._spread_out(weights)
        return np.asarray(np.interp(np.asarray(score), np.maximum.accumulate(expected), LEVEL_GRID))

    def variances(self, tasks: Iterable[str]) -> Floats:
        """Of one attempt of each, on the plan's scale and at its level."""
        return (self.span**2 * self.curves.at(self.level).variance)[[self.curves.places[task] for task in tasks]]

    @cached_property
    def _expected_on_grid(self) -> Floats:
        return self.low + self.span * self.curves.at(LEVEL_GRID).centre

    def _spread_out(self, weights: Mapping[str, float]) -> Floats:
        spread = np.array([weights.get(task, 0.0) for task in self.curves.tasks])
        return spread / spread.sum()

    def stored(self) -> dict[str, Any]:
        return {
            "level": self.level,
            "targeted": self.targeted,
            "curves": self.curves.stored(),
            "low": self.low.tolist(),
            "span": self.span.tolist(),
            "thin": self.thin,
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        curves, low, span = Curves.from_stored(stored["curves"]), np.array(stored["low"]), np.array(stored["span"])
        return cls(stored["level"], stored["targeted"], curves, low, span, stored["thin"])
