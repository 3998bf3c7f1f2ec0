"""The runs that chose a plan's tasks cannot also judge them.

Tasks are chosen partly for how those runs happened to go, so an unchanged agent would seem to differ from them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalsvc.contract.result import Result
from evalsvc.readers.results import copies
from evalsvc.refusal import Refusal
from runs.models import Run
from runs.results.ledger import Ledger
from runs.results.pools import Pool
from runs.results.resending import uploads_of

# A few results added to a run can agree with an earlier run by chance, so smaller additions are not judged by score.
FEWEST_TELLING_SCORES = 8
WHY = "The runs that chose the tasks cannot also judge them, since an unchanged agent would seem to differ from them."


def planning_conflicts(pools: Sequence[Pool]) -> Iterator[Refusal]:
    """Refuses results that went into a plan's snapshot. Yields a conflict where only their scores suggest it."""
    plans = {run.plan for pool in pools for run in pool.runs if run.plan.method != "all"}
    if not (ids := {id for plan in plans if plan.snapshot for id in plan.snapshot.runs}):
        return
    sources = Pool(list(Run.objects.filter(pk__in=ids).select_related("plan")))
    doubts = []
    for run, ledger in (pair for pool in pools for pair in zip(pool.runs, pool.ledgers, strict=True)):
        mine, batches = ledger.results, list(_batches(run, ledger))
        for source, theirs in zip(sources.runs, (each.results for each in sources.ledgers), strict=True):
            if (
                run == source
                or _ids(mine) & _ids(theirs)
                or any(copies.is_sent_again(each, theirs) for each in batches)
            ):
                detail = f"{run} holds results that went into the plan's snapshot. {WHY} Run the plan afresh."
                raise Refusal.conflict("used_for_planning", detail, run=str(run.pk), source=str(source.pk))
            large = (batch for at, batch in enumerate(batches) if not at or len(batch) >= FEWEST_TELLING_SCORES)
            if any(_could_lie_within(batch, theirs) for batch in large) and not (_ids(mine) and _ids(theirs)):
                doubts.append(f"{run} repeats the scores of {source}, which went into the plan's snapshot.")
    if doubts:
        yield Refusal.conflict("same_scores_as_planning", f"{doubts[0]} {WHY}")


def _ids(results: Sequence[Result]) -> set[str]:
    return {result.id for result in results if result.id}


def _batches(run: Run, ledger: Ledger) -> Iterator[list[Result]]:
    """The whole run, and what each upload added, since an old file may have been topped up with fresh attempts."""
    if counted := [result for result in ledger.results if result.score is not None]:
        yield from (counted, *uploads_of(run, ledger))


def _could_lie_within(batch: Sequence[Result], source: Sequence[Result]) -> bool:
    """Whether the source has all its scores, and nothing shows that they are other attempts."""
    mine, theirs = (Counter((each.task, each.score) for each in results) for results in (batch, source))
    return mine <= theirs and copies.common_details(batch, source) is not None
