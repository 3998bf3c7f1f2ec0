"""What a run already has, so that only the rest of its plan is run."""

from collections import Counter

from planner.formats.plan import Done
from planner.models import Plan
from runs.models import Run
from runs.results import guards
from runs.results.replaying import ledger_of


def attempts_done(run: Run, plan: Plan) -> Done:
    guards.require_same_plan(run.plan, plan)
    guards.refuse_void([run])
    counted = [result for result in ledger_of(run).results if result.score is not None]
    numbered = sorted((result.repetition, result.task) for result in counted if result.repetition)
    return Done(Counter(result.task for result in counted), {task: number for number, task in numbered})
