"""The cost's side of a verdict: the exact test on the logarithm of cost, with equal weights."""

import math
from dataclasses import dataclass

import numpy as np

from planner.method.common import TOLERANCE
from planner.method.compare.arms import Arm, Pairing, mean
from planner.method.compare.exact import exact_test
from planner.method.compare.findings import CostFinding, is_significant
from planner.method.compare.samples import Level, Samples
from planner.method.measure import MeasuredTask


@dataclass(frozen=True)
class CostVerdict:
    """The figures cover the tasks priced throughout, and are None when there is none."""

    finding: CostFinding
    tasks_priced: int
    tasks_unpriced: int
    unpriced_results: int
    baseline_usd: float | None = None  # for one run
    candidate_usd: float | None = None
    change: float | None = None  # of the sum of the tasks' mean costs
    ratio: float | None = None  # geometric mean over tasks
    interval: tuple[float, float] | None = None  # of the ratio
    p_value: float | None = None
    deals: int | None = None
    tasks_cheaper: int = 0
    tasks_costlier: int = 0


def judge_cost(pairing: Pairing, level: Level) -> CostVerdict:
    arms = (pairing.baseline, pairing.candidate)
    unpriced = [sum(len(arm.of(task)) - len(known_costs(arm, task)) for arm in arms) for task in pairing.tasks]
    tasks = [task for task, lacking in zip(pairing.tasks, unpriced, strict=True) if not lacking]
    if not tasks:
        return CostVerdict("unknown", 0, len(pairing.tasks), sum(unpriced))

    costs = [[known_costs(arm, task) for task in tasks] for arm in arms]
    logarithms = Samples.equally_weighted(*([np.log(row) for row in rows] for rows in costs))
    evidence = exact_test(logarithms, level)
    before, after = (np.array([mean(row) for row in rows]) for rows in costs)
    change = float(after.sum() / before.sum()) - 1
    finding: CostFinding = "unresolved"
    if any(unpriced):
        finding = "unknown"
    elif is_significant(evidence, level) and change * logarithms.difference > 0:
        finding = "cheaper" if change < 0 else "costlier"
    repetitions = np.array([task.repetitions for task in tasks])
    return CostVerdict(
        finding=finding,
        tasks_priced=len(tasks),
        tasks_unpriced=len(pairing.tasks) - len(tasks),
        unpriced_results=sum(unpriced),
        baseline_usd=float(repetitions @ before),
        candidate_usd=float(repetitions @ after),
        change=change,
        ratio=math.exp(logarithms.difference),
        interval=(math.exp(evidence.interval[0]), math.exp(evidence.interval[1])) if evidence.interval else None,
        p_value=evidence.p_value,
        deals=evidence.deals,
        tasks_cheaper=int(np.count_nonzero(after < before - TOLERANCE)),
        tasks_costlier=int(np.count_nonzero(after > before + TOLERANCE)),
    )


def known_costs(arm: Arm, task: MeasuredTask) -> list[float]:
    return [result.cost_usd for result in arm.of(task) if result.cost_usd and result.cost_usd > TOLERANCE]
