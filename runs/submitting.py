"""The three things that happen to a run: it is submitted, filled and voided."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.refusal import Refusal, listing
from planner.method.common import Notice
from planner.method.compare.wording import counted as plural
from planner.models import Plan
from planner.snapshots.reading import require_configuration
from runs.formats.result import SCORED_ERRORS, Result, error_type, results_from_json
from runs.formats.upload import read_results
from runs.ledger import Addition, Ledger
from runs.models import Baseline, Comparison, Harness, Run, Submission
from runs.rebaselining.closing import reopen_rebaselines


@dataclass(frozen=True)
class Incoming:
    results: Sequence[Result]
    notes: Sequence[Notice] = ()


def read_incoming(
    *,
    results: object = None,
    file: Sequence[Any] = (),
    columns: Mapping[str, str] | None = None,
    scorer: str | None = None,
) -> Incoming:
    """From JSON or from uploaded files. The files are never stored: they embed prompts and keys."""
    if (results is None) == (not file):
        raise Refusal.malformed("invalid_request", "Give either `results`, or one or more `file`.")
    if file:
        sources = [(upload.name, upload.file) for upload in file]
        upload = read_results(sources, columns=columns, scorer=scorer, limits=settings.LIMITS)
        return Incoming(upload.results, [Notice(*note) for note in upload.notes])
    if columns or scorer:
        raise Refusal.malformed("invalid_request", "`columns` and `scorer` go with `file`, not with `results`.")
    return Incoming(results_from_json(results, limits=settings.LIMITS))


def submit_run(
    actor: Actor,
    *,
    plan: Plan,
    harness: str,
    label: str = "",
    configuration: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    errors_as_zero: Collection[str] = (),
    ignore_other_tasks: bool = False,
    **source: Any,
) -> tuple[Run, Ledger]:
    """`source` is as for `read_incoming`."""
    size = len(json.dumps(metadata, ensure_ascii=False, separators=(",", ":")).encode())
    settings.LIMITS.check("metadata_bytes", size, "bytes of metadata")
    run = Run(
        **actor.stamp,
        plan=plan,
        label=label,
        configuration=configuration_for(plan, configuration),
        metadata=metadata or {},
        errors_as_zero=_error_types(errors_as_zero),
        ignore_other_tasks=ignore_other_tasks,
    )
    ledger = Ledger(plan.repetitions)
    addition = _add(ledger, read_incoming(**source), run.errors_as_zero, ignore_other_tasks)
    _total(run, ledger, addition.notes)
    with actor.writing():
        run.harness = harness_named(actor, harness)
        run.save(force_insert=True)
        _store(actor, run, 0, addition)
        _record("run.submitted", actor, run, f"{run} was submitted to {plan}, {run.status}.")
    return run, ledger


def fill_run(
    actor: Actor, run: Run, *, errors_as_zero: Collection[str] = (), ignore_other_tasks: bool = False, **source: Any
) -> tuple[Run, Ledger]:
    """The run's own options hold for these results too."""
    incoming, plan = read_incoming(**source), run.plan
    with actor.writing():
        run = actor.all(Run).select_for_update(no_key=True).get(pk=run.pk)
        run.plan = plan
        if run.status == Run.Status.VOID:
            raise Refusal.conflict("run_void", f"{run} is void and takes no more results. Submit a new run.")
        earlier = list(run.submissions.all())
        ledger = ledger_of(run)
        zeros = {*run.errors_as_zero, *_error_types(errors_as_zero)}
        addition = _add(ledger, incoming, zeros, ignore_other_tasks or run.ignore_other_tasks)
        notes = [Notice(**note) for submission in earlier for note in submission.notes]
        _total(run, ledger, notes + addition.notes)
        if addition.results or addition.late_costs:
            run.save()
            _store(actor, run, len(earlier), addition)
            added = f"{plural(len(addition.results), 'result')} and {plural(len(addition.late_costs), 'late cost')}"
            _record("run.filled", actor, run, f"{run} got {added}, and is {run.status}.")
    return run, ledger


def void_run(actor: Actor, run: Run, *, reason: str) -> Run:
    with actor.writing(lock_team=True):
        marks = {"voided_at": timezone.now(), "voided_by": actor.name, "void_reason": reason}
        if not actor.all(Run).filter(pk=run.pk, voided_at=None).update(status=Run.Status.VOID, **marks):
            raise Refusal.conflict("run_void", f"{run} is already void.")
        Baseline.objects.filter(runs=run).update(void=True)
        Comparison.objects.filter(Q(pk__in=run.as_candidate.all()) | Q(pk__in=run.as_baseline.all())).update(void=True)
        run.refresh_from_db(fields=["status", *marks])
        _record("run.voided", actor, run, f"{run} was voided: {reason}")
        reopen_rebaselines(actor, run)
    return run


def ledger_of(run: Run) -> Ledger:
    ledger = Ledger(run.plan.repetitions)
    for submission in run.submissions.all():
        ledger.replay([Result(**result) for result in submission.results], submission.late_costs)
    return ledger


def harness_named(actor: Actor, name: str) -> Harness:
    if known := actor.one(Harness, "name", name):
        return known
    return Harness.objects.get_or_create(team_id=actor.team_id, name=name, defaults={"created_by": actor.name})[0]


def configuration_for(plan: Plan, given: str | None) -> str:
    """The plan's by default. With published trials at hand, it must be one of theirs."""
    if given and given != plan.configuration and plan.snapshot_id:
        require_configuration(plan.snapshot_id, given)
    return given or plan.configuration


def _error_types(names: Collection[str]) -> list[str]:
    """As a result would store them."""
    if unusable := [name for name in names if error_type(name) not in name.split(".")]:
        detail = (
            f"`errors_as_zero` could never match {listing(unusable)}: a message may hold a key, so an error is kept "
            "only by its type. Give results a type such as AgentCrashError or agent_crash, and list that."
        )
        raise Refusal.malformed("invalid_request", detail)
    return sorted(set(map(error_type, names)))


def _add(ledger: Ledger, incoming: Incoming, errors_as_zero: Collection[str], ignore_other_tasks: bool) -> Addition:
    addition = ledger.add(incoming.results, errors_as_zero=errors_as_zero, ignore_other_tasks=ignore_other_tasks)
    settings.LIMITS.check("upload_results", len(ledger.results), "results in one run, errors included")
    notes = [*incoming.notes, *addition.notes]
    scored = {result.error for result in addition.results if result.error and result.score is not None}
    if doubtful := sorted(scored - SCORED_ERRORS - set(errors_as_zero)):
        detail = (
            f"Results with the error {listing(doubtful)} have a score, and so they count. "
            "If the fault was not the agent's, void the run and submit them without a score."
        )
        notes.append(Notice("errors_scored", detail))
    return replace(addition, notes=notes)


def _total(run: Run, ledger: Ledger, notes: Sequence[Notice]) -> None:
    counted = [result for result in ledger.results if result.score is not None]
    costs = [result.cost_usd for result in counted if result.cost_usd]
    run.missing = ledger.missing
    run.status = Run.Status.INCOMPLETE if run.missing else Run.Status.COMPLETE
    run.score = run.plan.measure.partial_score(ledger.scores)
    run.cost_usd = math.fsum(costs) if costs else None
    run.result_count, run.unpriced_count = len(counted), len(counted) - len(costs)
    run.error_count = len(ledger.uncounted)
    run.warnings = [vars(notice) for notice in dict.fromkeys([*_notices(run, ledger), *notes])]


def _notices(run: Run, ledger: Ledger) -> Iterator[Notice]:
    if run.missing:
        detail = (
            f"Results are missing for {listing(run.missing)}, so the score covers only the rest. Add them to this run."
        )
        yield Notice("incomplete", detail)
    if run.error_count:
        types = listing(f"{error} ({count})" for error, count in Counter(r.error for r in ledger.uncounted).items())
        detail = f"Errors are kept but not counted: {types}. If the agent caused one, list its type in errors_as_zero."
        yield Notice("errors_not_counted", detail)
    if run.unpriced_count:
        detail = f"No cost is known for {plural(run.unpriced_count, 'result')}, so a comparison cannot judge cost."
        yield Notice("unpriced", f"{detail} Send them to this run again, with `cost_usd`.")
    if run.plan.scale != "equal" and run.plan.on_partial_scores and any(r.reward_only for r in ledger.results):
        detail = (
            "Some scores are a bare reward, but the plan was calibrated on the share of tests passed, so its score "
            "will be too low. Have the verifier report f2p_passed and f2p_total."
        )
        yield Notice("reward_only", detail)
    if run.plan.archived_at:
        yield Notice("plan_archived", f"{run.plan} is archived. Check that this is the plan that you meant to run.")


def _store(actor: Actor, run: Run, position: int, addition: Addition) -> None:
    Submission.objects.create(
        **actor.stamp,
        run=run,
        position=position,
        results=[result.as_json() for result in addition.results],
        late_costs=addition.late_costs,
        notes=[vars(note) for note in addition.notes],
    )


def _record(kind: str, actor: Actor, run: Run, detail: str) -> None:
    facts = {"version": run.plan.version, "status": run.status, "score": run.score, "cost_usd": run.cost_usd}
    record(kind, run, detail, by=actor, plan_name=run.plan.name, **facts)
