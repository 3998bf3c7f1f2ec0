"""How much a task's score moves when nothing changes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalsvc.contract.plans import FlakyTask
from evalsvc.contract.verdict import TestName, VarianceSource
from planner.method.common import Floats
from planner.method.compare.parametric import priors_of
from planner.method.compare.samples import Side
from planner.method.curves import Response
from planner.method.measure import Measure, MeasuredTask

Source: TypeAlias = VarianceSource
RawScores: TypeAlias = Mapping[str, Sequence[float] | Floats]


@dataclass(frozen=True)
class Noise:
    """Raw scores by task: the published runs of the plan's configuration, and the team's own repeats.

    Each member of `repeats` pools runs of one unchanged thing. Differences between members are real, and ignored.
    """

    published: RawScores = field(default_factory=dict)
    repeats: Sequence[RawScores] = ()


@dataclass(frozen=True, eq=False)
class Spread:
    """Each task's variance on the plan's scale, with its degrees of freedom: 0 where nothing is known."""

    source: Source
    variances: Floats
    freedom: Floats
    groups: Sequence[Sequence[Floats]] = ()  # per task, the sets of repeated values that the variance came from
    between_share: float = 0.0  # of each variance, which lies between two agents and so does not shrink with repeats
    steps: Floats | None = None  # per task, how coarse its values are: the gap from fail to pass, or 0 if smooth

    @classmethod
    def within(cls, source: Source, tasks: Sequence[MeasuredTask], repeats: Sequence[RawScores]) -> Self:
        groups = [
            [task.scale.apply(scores) for repeat in repeats if len(scores := repeat.get(task.name, ())) >= 2]
            for task in tasks
        ]
        owner = [at for at, rows in enumerate(groups) for _ in rows]
        if not owner:
            return cls(source, np.zeros(len(tasks)), np.zeros(len(tasks)))
        side = Side.of([row for rows in groups for row in rows])
        freedom = np.bincount(owner, side.counts - 1, len(tasks)).astype(np.float64)
        return cls(source, np.bincount(owner, side.squares, len(tasks)) / np.maximum(freedom, 1), freedom, groups)

    @classmethod
    def of_snapshot(cls, tasks: Sequence[MeasuredTask]) -> Self:
        """On the `rank` scale: the variance within a cell, averaged over every published configuration."""
        return cls("snapshot", priors_of(tasks), np.full(len(tasks), np.inf))

    @classmethod
    def of_curves(cls, tasks: Sequence[MeasuredTask], response: Response) -> Self:
        """What the tasks' curves expect of an agent at the plan's level. They need no repeated runs."""
        curves, names = response.curves, [task.name for task in tasks]
        # Passes and failures have a dispersion of 1, and partial credit has less.
        steps = (response.span * np.minimum(curves.dispersion, 1) ** 2)[[curves.places[name] for name in names]]
        return cls("curves", response.variances(names), np.full(len(tasks), np.inf), (), curves.between_share, steps)

    @property
    def known(self) -> NDArray[np.bool_]:
        return self.freedom > 0

    @property
    def is_usable(self) -> bool:
        """Runs that never varied do not show that there is no noise, only that it was not seen."""
        return bool(self.known.mean() >= 0.5 and self.variances.any())

    def completed(self) -> "Spread":
        """A task with no repeats of its own borrows the mean variance of the others."""
        known = self.known
        variances = np.where(known, self.variances, self.variances[known].mean())
        return replace(self, variances=variances, freedom=np.where(known, self.freedom, 1.0))


def published_spreads(measure: Measure, test: TestName, noise: Noise) -> Iterator[Spread]:
    """What stands in until the team has repeats of its own, in order of preference. Curves do where no repeats can."""
    spreads = []
    if measure.target_level is None:  # a targeted plan is for a level, and not for one published configuration
        if test != "moderated":
            spreads.append(Spread.within("published", measure.tasks, [noise.published]))
        if measure.scale == "rank":
            spreads.append(Spread.of_snapshot(measure.tasks))
    yield from spreads
    if measure.response and not first_usable(spreads):
        yield Spread.of_curves(measure.tasks, measure.response)


def first_usable(*spreads: Iterable[Spread]) -> Spread | None:
    return next((spread for spread in chain(*spreads) if spread.is_usable), None)


def flaky_tasks(tasks: Sequence[MeasuredTask], repeats: Sequence[RawScores], spread: Spread) -> tuple[FlakyTask, ...]:
    """The noisiest first."""
    parts = np.array([task.weight**2 / task.repetitions for task in tasks]) * spread.variances
    total = parts.sum()
    flaky = []
    for at in np.flatnonzero(parts).tolist():
        name = tasks[at].name
        rows = [scores for repeat in repeats if len(scores := repeat.get(name, ())) >= 2]
        swing = max(max(row) - min(row) for row in rows)
        flaky.append(FlakyTask(name, float(parts[at] / total), float(swing), sum(map(len, rows))))
    return tuple(sorted(flaky, key=lambda task: (-task.share_of_noise, task.task)))
