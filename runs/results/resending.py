"""Refuses results that are no fresh evidence, because another run has them or one arm has them twice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations

from django.db.models import QuerySet

from evalsvc.contract.result import Result
from evalsvc.readers.results import copies
from evalsvc.refusal import Refusal, listing
from runs.models import ResultRow, Run
from runs.results.ledger import Ledger
from runs.results.pools import Pool
from runs.results.replaying import ledger_of

RECENT_RUNS = 50  # of the plan, among which an earlier upload is sought
IF_FRESH = "If they are fresh attempts that always come out alike, give each its `finished_at`."


def refuse_copies(pools: Sequence[Pool]) -> None:
    """Within each arm, and between any two runs of the arms."""
    _refuse_shared_ids(pools)
    for pool in pools:
        _refuse_cached_runs(pool)
        if tasks := sorted({pool.results[at].task for at in copies.copies_in(pool.results)}):
            detail = (
                f"In {pool.name}, results of {listing(tasks)} repeat each other in score and in what they used. An "
                "attempt counts once: leave the copies out, or run them again without a cache."
            )
            raise Refusal.conflict("same_run", detail, tasks=tasks)
    runs = [(run, ledger) for pool in pools for run, ledger in zip(pool.runs, pool.ledgers, strict=True)]
    everything = [result for pool in pools for result in pool.results]
    uploads = {run: [each for each in uploads_of(run, ledger) if each] for run, ledger in runs}
    by_task = {run: ledger.counted for run, ledger in runs}
    for (run, _), (other, theirs) in permutations(reversed(runs), 2):
        for upload in uploads[run]:
            if _has_twin(upload[0], by_task[other].get(upload[0].task, ())):
                _refuse_if_sent_again(run, upload, other, theirs.results, everything)


def refuse_other_candidates_files(candidate: Pool, baseline: Pool) -> None:
    """A new run is stored without this search, which would slow every upload."""
    known, others = [*baseline.results, *candidate.results], Run.objects.exclude(pk__in=[*baseline.ids, *candidate.ids])
    for run, ledger in zip(candidate.runs, candidate.ledgers, strict=True):
        # Its later uploads were searched for as they came.
        refuse_upload_of_another(run, next(uploads_of(run, ledger)), others.filter(pk__lt=run.pk), known)


def refuse_upload_of_another(
    run: Run, upload: Sequence[Result], others: QuerySet[Run], known: Sequence[Result]
) -> None:
    """Looks among the newest of `others`. One with the same label and commit is the same change, sent again."""
    if not upload:
        return
    recent = others.filter(plan=run.plan_id, voided_at=None).order_by("-id").values_list("id", flat=True)
    if not (ids := list(recent[:RECENT_RUNS])):
        return
    rows = ResultRow.objects.filter(run__in=ids, task=upload[0].task, score__isnull=False)
    of_its_first_task = defaultdict(list)
    for id, score, cost, metrics in rows.values_list("run", "score", "cost_usd", "metrics"):
        of_its_first_task[id].append(Result(upload[0].task, score, cost_usd=cost, metrics=metrics))
    suspects = [id for id, results in of_its_first_task.items() if _has_twin(upload[0], results)]
    if not (suspects and copies.is_traceable(upload)):
        return
    known = [*known, *(result for results in of_its_first_task.values() for result in results)]
    for other in Run.objects.filter(pk__in=suspects).order_by("id"):
        other.plan = run.plan
        if not (run.label or run.commit) or (run.label, run.commit) != (other.label, other.commit):
            _refuse_if_sent_again(run, upload, other, ledger_of(other).results, known)


def uploads_of(run: Run, ledger: Ledger) -> Iterator[list[Result]]:
    """The counted results that each submission added."""
    start = 0
    for submission in run.submissions.all():
        end = start + len(submission.results)
        yield [result for result in ledger.results[start:end] if result.score is not None]
        start = end


def _has_twin(result: Result, others: Sequence[Result]) -> bool:
    """A quick test of one result, which spares most runs a closer look."""
    return copies.common_details([result], others) is not None


def _refuse_if_sent_again(
    run: Run, upload: Sequence[Result], other: Run, theirs: Sequence[Result], known: Sequence[Result]
) -> None:
    if copies.is_sent_again(upload, theirs, known):
        detail = (
            f"Results that were sent to {run} are those of {other} ({other.pk}), down to what they used: one file, "
            "sent twice. "
            f"Send the results of this run's own attempts, or void the run that holds the copy. {IF_FRESH}"
        )
        raise Refusal.conflict("same_run", detail, run=str(run.pk), source=str(other.pk))


def _refuse_shared_ids(pools: Sequence[Pool]) -> None:
    first_in: dict[str, Run] = {}
    for pool in pools:
        for run, ledger in zip(pool.runs, pool.ledgers, strict=True):
            for result in ledger.results:
                if result.id and (first := first_in.setdefault(result.id, run)) != run:
                    detail = (
                        f"The result {result.id} is in both {first} and {run}, as after a regrade, a retry or a "
                        "second upload. An attempt counts once: void one."
                    )
                    raise Refusal.conflict("same_run", detail, result=result.id)


def _refuse_cached_runs(pool: Pool) -> None:
    """A run that a cache answered adds nothing to the run that filled the cache."""
    if len(pool.runs) == 1 or not any(result.cached for result in pool.results):
        return
    holders = defaultdict(set)
    runs = list(zip(pool.runs, pool.ledgers, strict=True))
    for run, ledger in runs:
        for result in ledger.results:
            holders[result.task, result.score].add(run)
    for run, ledger in runs:
        cached = (result for result in ledger.results if result.cached and result.score is not None)
        if tasks := sorted({result.task for result in cached if holders[result.task, result.score] - {run}}):
            detail = (
                f"In {run}, a cache gave the answers to {listing(tasks)}, which repeat those of another run in the "
                "same arm. An attempt counts once: leave the run out, or run it again without the cache."
            )
            raise Refusal.conflict("same_run", detail, tasks=tasks)
