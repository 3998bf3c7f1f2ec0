"""The score's difference within groups of tasks, with an allowance for their number."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from evalsvc.contract.explanation import GroupChange, GroupSource
from planner.method.compare.arms import Pairing
from planner.method.compare.exact import exact_test
from planner.method.compare.holm import holm
from planner.method.compare.permutations import count_permutations
from planner.method.compare.samples import Level, Samples

FEWEST_PERMUTATIONS = 10_000
PERMUTATIONS_IN_A_TAIL = 5


@dataclass(frozen=True)
class Group:
    name: str
    source: GroupSource
    tasks: Collection[str]


def compare_groups(pairing: Pairing, groups: Sequence[Group], alpha: float) -> list[GroupChange]:
    """Runs the exact test on each group, which may overlap others. If none differs, one is marked at most `alpha`.

    A group with too few permutations ever to reach `alpha` is no member of the family. That depends on the plan
    alone, so it costs no error. Holm's method has no intervals of its own, so these are Bonferroni's.
    """
    found = [(group, samples) for group in groups if (samples := _samples_of(pairing, group))]
    testable = [_can_reach(samples, alpha) for _, samples in found]
    share = alpha / max(1, sum(testable))
    permutations = max(FEWEST_PERMUTATIONS, math.ceil(2 * PERMUTATIONS_IN_A_TAIL / share))
    tests = [
        exact_test(samples, Level(share, share), most_deals=permutations) if is_testable else None
        for (_, samples), is_testable in zip(found, testable, strict=True)
    ]
    adjusted = holm([test.p_value if test else None for test in tests])
    return [
        GroupChange(
            name=group.name,
            source=group.source,
            tasks=len(samples.weights),
            baseline=float(samples.weights @ samples.baseline.means),
            candidate=float(samples.weights @ samples.candidate.means),
            difference=samples.difference,
            interval=test.interval if test else None,
            p_value=test.p_value if test else None,
            holm_p_value=holm_p_value,
            differs=holm_p_value is not None and holm_p_value <= alpha,
        )
        for (group, samples), test, holm_p_value in zip(found, tests, adjusted, strict=True)
    ]


def _samples_of(pairing: Pairing, group: Group) -> Samples | None:
    tasks = tuple(task for task in pairing.tasks if task.name in group.tasks and task.weight > 0)
    return replace(pairing, tasks=tasks).samples() if tasks else None


def _can_reach(samples: Samples, alpha: float) -> bool:
    shapes = zip(samples.baseline.counts.tolist(), samples.candidate.counts.tolist(), strict=True)
    return count_permutations(shapes, 2 / alpha) >= 2 / alpha
