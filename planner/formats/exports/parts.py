"""The part of a plan that is still to be run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalsvc.contract.plans import first_attempts
from evalsvc.contract.wording import counted
from evalsvc.refusal import Refusal
from planner.formats.plan import Done, Part, PlanDocument
from planner.method.measure import MeasuredTask


def part_of(plan: PlanDocument, stage: int | None, done: Done | None, most: int | None = None) -> PlanDocument:
    """The attempts up to `stage`, or of the whole plan, beyond those `done`. By default the stage before is done."""
    stages = plan.measure.stages
    if stage is not None and not 1 <= stage <= len(stages):
        has = f"has {counted(len(stages), 'stage')}" if stages else "has no stages, so leave `stage` out"
        raise Refusal.impossible("no_such_stage", f"The plan {plan.name}@{plan.version} {has}.", field="stage")
    if done is None:
        done = Done(stages[stage - 2].repetitions if stage and stage > 1 else {})
    goal = plan.measure.at_stage(stage) if stage else plan.measure
    lacking = (replace(task, repetitions=task.repetitions - done.attempts.get(task.name, 0)) for task in goal.tasks)
    if not (tasks := tuple(task for task in lacking if task.repetitions > 0)):
        # An empty job would run every task of its dataset.
        whole = f"stage {stage}" if stage else "the plan"
        raise Refusal.conflict("nothing_to_run", f"The run already has every attempt of {whole}.")
    tasks = tasks if most is None else tuple(_first(tasks, most))
    part = Part(stage, tasks, {task.name: done.next_repetition(task.name) for task in tasks})
    prices = [(plan.prices.get(task.name), task.repetitions) for task in tasks]
    cost = sum((price or 0.0) * count for price, count in prices) if all(price for price, _ in prices) else None
    return replace(plan, part=part, estimated_cost_usd=cost)


def _first(tasks: Sequence[MeasuredTask], attempts: int) -> Iterator[MeasuredTask]:
    counts = first_attempts({task.name: task.repetitions for task in tasks}, attempts)
    return (replace(task, repetitions=counts[task.name]) for task in tasks if task.name in counts)
