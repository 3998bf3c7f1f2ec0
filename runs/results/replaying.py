"""Reads a stored run's results."""

from evalsvc.contract.result import Result
from runs.models import Run
from runs.results.ledger import Ledger


def ledger_of(run: Run) -> Ledger:
    stages = run.plan.measure.stages if run.plan.stage_count else ()
    ledger = Ledger(run.plan.repetitions, [stage.repetitions for stage in stages])
    for submission in run.submissions.all():
        results = [Result(**result) for result in submission.results]
        ledger.replay(results, submission.late_costs, submission.rate_costs)
    return ledger
