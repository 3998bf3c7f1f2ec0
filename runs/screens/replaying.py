"""Reads a stored screen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from evalsvc.contract.plans import first_attempts
from evalsvc.contract.screen import Call
from evalsvc.refusal import Refusal, did_you_mean
from planner.formats.plan import Part, PlanDocument
from planner.method.screen.design import Pair
from planner.method.screen.progress import Progress
from planner.plans.exporting import document_of
from planner.plans.levels import measure_for
from runs.models import Screen


def progress_of(screen: Screen) -> Progress:
    progress = Progress(
        measure=measure_for(screen.plan, screen.configuration),
        names=screen.names,
        seed=screen.seed,
        pairs=[Pair(*each) for each in screen.design],
        effects=screen.effects if screen.status == Screen.Status.DONE else None,
        **screen.progress,
    )
    for submission in screen.submissions.all():
        for result in submission.results:
            progress.slot(result["pair"], submission.combination).take(result.get("score"), result.get("cost_usd"))
    return progress


def results_of(screen: Screen) -> Iterator[dict[str, Any]]:
    """As they are stored, each with the `changes` that were on."""
    for submission in screen.submissions.all():
        changes = names_in(screen.names, submission.combination)
        yield from ({"priced_by_rate": False, **each, "changes": changes} for each in submission.results)


def names_in(names: Sequence[str], combination: int) -> tuple[str, ...]:
    return tuple(name for at, name in enumerate(names) if combination >> at & 1)


def combination_of(screen: Screen, changes: Sequence[str]) -> int:
    names = screen.names
    if unknown := [name for name in changes if name not in names]:
        detail = f"The screen has no change {unknown[0]}.{did_you_mean(unknown[0], names)}"
        raise Refusal.impossible("unknown_change", detail, field="changes")
    return sum(1 << at for at, name in enumerate(names) if name in changes)


def calls_of(progress: Progress) -> list[Call]:
    return [
        Call(changes=names_in(progress.names, combination), attempts=dict(Counter(slot.task for slot in slots)))
        for combination, slots in progress.open_slots().items()
    ]


def remaining_in(progress: Progress) -> dict[str, int]:
    return dict(Counter(slot.task for slots in progress.open_slots(of_all_steps=True).values() for slot in slots))


def document_for(screen: Screen, changes: Sequence[str], most: int | None) -> PlanDocument:
    """The plan with only what that combination needs now. No two attempts of the screen share a number."""
    progress = progress_of(screen)
    attempts = dict(Counter(slot.task for slot in progress.open_slots().get(combination_of(screen, changes), ())))
    if not attempts:  # An empty job would run every task of its dataset.
        raise Refusal.conflict("nothing_to_run", "The screen needs no attempt of that combination now.")
    attempts, done = first_attempts(attempts, most) if most else attempts, Counter[str]()
    for slot in (slot for both in progress.slots for slot in both):
        done[slot.task] += slot.tries
    plan = document_of(screen.plan)
    tasks = tuple(
        replace(task, repetitions=attempts[task.name]) for task in plan.measure.tasks if task.name in attempts
    )
    return replace(plan, part=Part(None, tasks, {task: done[task] + 1 for task in attempts}), estimated_cost_usd=None)
