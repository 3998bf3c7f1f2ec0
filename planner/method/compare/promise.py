"""The change of full score that a plan can be relied on to see, whatever its kind and its direction."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from planner.method.common import TOLERANCE, Floats, Integers
from planner.method.compare.noise import RawScores, Spread
from planner.method.compare.reach import Published, alpha_after
from planner.method.compare.sensitivity import TARGET_POWER, Sensitivity, StudentCurve
from planner.method.curves import Response
from planner.method.measure import Measure, MeasuredTask, Rules

CHANGES = np.arange(1, 1000) / 1000


@dataclass(frozen=True, eq=False)
class Agent:
    """Each task's mean and the variance of one attempt, on the plan's scale."""

    means: Floats
    variances: Floats

    def mixed_with(self, outcomes: Floats, share: float) -> "Agent":
        """With that share of its attempts ending in `outcomes` instead, whatever the task."""
        gaps = outcomes - self.means
        return Agent(self.means + share * gaps, (1 - share) * (self.variances + share * gaps**2))


# Given a change of full score, the agent after each kind of change that is possible at that size.
Changed: TypeAlias = Callable[[float], Iterator[Agent]]


@dataclass(frozen=True, eq=False)
class DetectableChange:
    sensitivity: Sensitivity
    baseline: Agent
    changed: Changed
    steps: Floats  # for each task, the usual gap between two results that differ
    noise_ratio: float = 1.0  # by which the team's own runs scatter more than these agents

    def kinds(self, change: float, runs: int) -> Iterator[tuple[float, StudentCurve | None]]:
        """For each kind of change, how far it moves the plan's score, and the test's power under its noise."""
        sensitivity = self.sensitivity
        for agent in self.changed(change):
            variances = self.noise_ratio * (self.baseline.variances + agent.variances) / 2
            shift = abs(float(sensitivity.weights @ (agent.means - self.baseline.means)))
            spread = replace(sensitivity.spread, variances=variances)
            yield shift, sensitivity.curve(runs, spread) if self._enough_differ(agent, runs) else None

    def _enough_differ(self, agent: Agent, runs: int) -> bool:
        """The exact test needs six results that differ, at 5%. In replays it lags until twice as many are expected."""
        sensitivity = self.sensitivity
        if sensitivity.rules.test != "exact":
            return True
        gaps = self.baseline.variances + agent.variances + (agent.means - self.baseline.means) ** 2
        chances = gaps / np.maximum(self.steps**2, gaps + TOLERANCE)
        needed = math.ceil(math.log2(2 / alpha_after(sensitivity.measure, sensitivity.rules, runs)))
        return bool(runs * sensitivity.repetitions @ chances >= 2 * needed)

    def powers(self, change: float, runs: int) -> Iterator[float]:
        return (curve.power(shift) if curve else 0.0 for shift, curve in self.kinds(change, runs))

    def power(self, change: float, runs: int = 1) -> float:
        return min(self.powers(change, runs), default=0.0)

    def least_change(self) -> float | None:
        """That one run per arm sees four times in five."""

        def is_seen(change: float) -> bool:
            return all(power >= TARGET_POWER for power in self.powers(change, 1))

        at = bisect_left(CHANGES.tolist(), True, key=is_seen)
        return float(CHANGES[at]) if at < len(CHANGES) and self.power(CHANGES[at]) else None

    def fewest_runs(self, change: float, choices: range) -> int | None:
        at = bisect_left(choices, True, key=lambda runs: self.power(change, runs) >= TARGET_POWER)
        return choices[at] if at < len(choices) else None


def promise_of(
    measure: Measure, rules: Rules, cells: Published, repeats: Sequence[RawScores] = ()
) -> DetectableChange | None:
    """By the curves, or where they are missing or thin, by the team's own repeats. None without either.

    The few published runs of one configuration are never enough: they say nothing of the noise after a change.
    """
    own, response = Spread.within("repeated_runs", measure.tasks, repeats), measure.response
    if own.is_usable and (response is None or response.thin):
        sensitivity = Sensitivity(measure, rules, own, cells)
        agent = Agent(np.array([_mean_of(task, repeats) for task in measure.tasks]), sensitivity.spread.variances)
        lows, highs = np.array([task.scale.ends for task in measure.tasks]).T
        level = float(sensitivity.weights @ (agent.means - lows) / (sensitivity.weights @ (highs - lows)))
        level = response.level if response and measure.scale != "equal" else level
        return DetectableChange(sensitivity, agent, partial(_broken_or_mended, agent, lows, highs, level), highs - lows)
    if response is None:
        return None
    response = response.cautious
    spread = Spread.of_curves(measure.tasks, response)
    assert spread.steps is not None
    sensitivity = Sensitivity(measure, rules, spread, cells)
    places = np.array([response.curves.places[task.name] for task in measure.tasks])
    agent, squares = _at(response, places, response.level), sensitivity.weights**2
    ratio = float(squares @ own.completed().variances / (squares @ agent.variances)) if own.is_usable else 1.0
    return DetectableChange(
        sensitivity, agent, partial(_along_curves, response, places, agent), spread.steps, max(1.0, ratio)
    )


def _at(response: Response, places: Integers, level: float) -> Agent:
    at = response.curves.at(level)
    return Agent((response.low + response.span * at.centre)[places], (response.span**2 * at.variance)[places])


def _along_curves(response: Response, places: Integers, agent: Agent, change: float) -> Iterator[Agent]:
    if change < response.level:
        yield agent.mixed_with(response.low[places], change / response.level)
        yield _at(response, places, response.level - change)
    if response.level + change < 1:
        yield _at(response, places, response.level + change)


def _broken_or_mended(agent: Agent, lows: Floats, highs: Floats, level: float, change: float) -> Iterator[Agent]:
    """Without curves, a change can only be imagined as attempts that turn into failures, or into passes."""
    if change < level:
        yield agent.mixed_with(lows, change / level)
    if level + change < 1:
        yield agent.mixed_with(highs, change / (1 - level))


def _mean_of(task: MeasuredTask, repeats: Sequence[RawScores]) -> float:
    scores = [score for repeat in repeats for score in repeat.get(task.name, ())]
    return float(task.scale.apply(scores or [0.5]).mean())
