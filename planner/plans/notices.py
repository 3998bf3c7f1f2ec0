"""What a plan warns of before any money is spent."""

from collections.abc import Iterator

from evalsvc.contract.notice import Notice
from evalsvc.refusal import listing
from planner.formats.exports.al import SOURCE_URL, cannot_run
from planner.method.compare import can_be_significant
from planner.method.measure import is_saturated
from planner.method.select.advice import plan_advice
from planner.method.select.bank import TaskBank
from planner.models import Plan
from planner.plans.exporting import document_of
from planner.plans.sources import ChosenTasks
from planner.pricing import price_notices


def plan_notices(
    plan: Plan, choice: ChosenTasks, mean_raw_score: float | None, bank: TaskBank | None
) -> Iterator[Notice]:
    yield from choice.notices
    if reason := can_be_significant(plan.measure, plan.rules, choice.published.cells if choice.published else {}):
        yield Notice("never_significant", reason)
    if mean_raw_score is not None and plan.scale != "rank" and is_saturated(mean_raw_score):
        detail = (
            f"The plan is saturated: {plan.configuration} has a mean raw score of {mean_raw_score:.1%} on these "
            "tasks, which leaves a change little room to show. Use the targeted method, which takes the tasks that an "
            "agent of this level passes some of the time."
        )
        yield Notice("saturated", detail)
    yield from plan_advice(plan.measure, plan.rules, bank)
    by_rank = plan.method in ("correlation", "information")
    if (
        by_rank
        and choice.walk
        and plan.ranking
        and (weak := [task.task for task in choice.walk.chosen if not task.clears])
    ):
        way_out = (
            "The method information chose them for their precision per dollar; exclude any that you distrust."
            if plan.method == "information"
            else "Exclude them, or buy fewer tasks, so that the walk stops above them."
        )
        detail = (
            f"Below the ranking's threshold of {plan.ranking.threshold:.2f}, so one run tracks the full benchmark "
            f"less reliably: {listing(weak)}. {way_out}"
        )
        yield Notice("below_threshold", detail)
    yield from price_notices(choice.prices_from, plan.configuration, plan.repetitions)
    if _is_of_deepswe(plan) and (reason := cannot_run(document_of(plan))):
        yield Notice("al_cannot_run", reason)


def _is_of_deepswe(plan: Plan) -> bool:
    """`al` runs no other benchmark."""
    return plan.source_url == SOURCE_URL or bool(plan.snapshot and plan.snapshot.format == "deepswe")
