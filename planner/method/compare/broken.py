"""Tests that used to pass and now fail. The score does not count them, so they are watched apart."""

from evalsvc.contract.verdict import Broken, BrokenInArm, Decision
from planner.method.common import TOLERANCE
from planner.method.compare.arms import Arm, Pairing, mean
from planner.method.compare.exact import exact_test
from planner.method.compare.findings import is_significant
from planner.method.compare.samples import Samples
from planner.method.measure import MeasuredTask


def unless_broken(decision: Decision, broken: Broken | None) -> Decision:
    """A gain that breaks more tests is a tradeoff."""
    return "tradeoff" if decision == "adopt" and broken and broken.worse else decision


def judge_broken(pairing: Pairing) -> Broken | None:
    tasks = pairing.tasks + pairing.left_out
    arms = (pairing.baseline, pairing.candidate)
    baseline, candidate = (_totals(arm, tasks) for arm in arms)
    if baseline is None and candidate is None:
        return None
    # Only like against like, unless the baseline says nothing of a task in which the candidate breaks something.
    excess = sum(
        task.repetitions * (mean(after) - mean(_reported(pairing.baseline, task) or [0]))
        for task in tasks
        if (after := _reported(pairing.candidate, task))
    )
    shared = [task for task in tasks if all(_reported(arm, task) for arm in arms)]
    if not shared:
        return Broken(baseline, candidate, excess > TOLERANCE, None, False)
    broke_any = Samples.equally_weighted(
        *([[float(count > 0) for count in _reported(arm, task)] for task in shared] for arm in arms)
    )
    # A guard against harm keeps the ordinary level at every look.
    evidence = exact_test(broke_any)
    worse = is_significant(evidence) and broke_any.difference > 0
    return Broken(baseline, candidate, excess > TOLERANCE, evidence.p_value, worse)


def _reported(arm: Arm, task: MeasuredTask) -> list[int]:
    return [result.broken for result in arm.of(task) if result.broken is not None]


def _totals(arm: Arm, tasks: tuple[MeasuredTask, ...]) -> BrokenInArm | None:
    counts = [count for task in tasks for count in _reported(arm, task)]
    if not counts:
        return None
    return BrokenInArm(sum(counts), sum(counts) / arm.runs, len(counts), sum(count > 0 for count in counts))
