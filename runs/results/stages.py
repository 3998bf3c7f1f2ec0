"""How far a run has come on a plan in stages, and which of its results count there."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evalsvc.contract.result import Result
from planner.method.compare.staging import covered_stage
from planner.method.measure import Measure
from runs.results.ledger import Ledger


@dataclass(frozen=True)
class Coverage:
    stage: int | None  # the last that the run covers wholly, or 0; None on a plan without stages
    missing: dict[str, int]  # the empty slots, up to the latest stage that the run has begun
    measure: Measure  # what gives its score: that of its stage, or of the first
    results: Sequence[Result]  # the ledger's, where those of a later stage have no score yet


def coverage_of(measure: Measure, ledger: Ledger) -> Coverage:
    if not (stages := measure.stages):
        return Coverage(None, ledger.missing, measure, ledger.results)
    counts = Counter(result.task for result in ledger.results if result.score is not None)
    begun = next(stage for stage in stages if counts <= Counter(stage.repetitions))
    covered = covered_stage(stages, counts)
    scored = max(1, covered)
    return Coverage(
        stage=covered,
        missing=dict(Counter(begun.repetitions) - counts),
        measure=measure.at_stage(scored),
        results=within(stages[scored - 1].repetitions, ledger.results),
    )


def within(repetitions: Mapping[str, int], results: Sequence[Result]) -> list[Result]:
    """One run's results in their places, where only each task's first attempts keep their score."""
    seen, kept = Counter[str](), []
    for result in results:
        seen[result.task] += result.score is not None
        kept.append(result if seen[result.task] <= repetitions.get(result.task, 0) else replace(result, score=None))
    return kept
