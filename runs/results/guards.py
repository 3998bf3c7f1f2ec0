"""What may be pooled and compared."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

from django.db import transaction

from evalsvc.contract.conditions import CONDITIONS
from evalsvc.contract.notice import Notice
from evalsvc.contract.wording import counted
from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.readers.results.result import NO_TOKENS
from evalsvc.refusal import Refusal, listing
from planner.models import Plan
from runs.models import Run
from runs.results.notices import NEVER_RAN_CAUSE
from runs.results.planning_runs import planning_conflicts
from runs.results.pools import Pool
from runs.results.resending import refuse_copies

NOT_AGENTS = ("oracle", "nop")  # one passes everything, the other nothing


@contextmanager
def recording_conflicts(actor: Actor, kind: str, runs: Sequence[Run]) -> Iterator[None]:
    """Writes a conflict into the history of each plan concerned, once the act has rolled back."""
    try:
        yield
    except Refusal as refusal:
        if refusal.status == 409:
            facts = {**refusal.facts, "code": refusal.code, "runs": [str(run.pk) for run in runs]}
            with transaction.atomic():
                for plan in {run.plan.name: run.plan for run in runs}.values():
                    record(kind, plan, refusal.detail, by=actor, plan_name=plan.name, **facts)
        raise


def check_pools(pools: Sequence[Pool], accept: Collection[str] | None = None) -> list[Notice]:
    """One arm, or the baseline and then the candidate. `accept` is None where nothing can be accepted."""
    for pool in pools:
        for earlier, later in pairwise(sorted({run.plan for run in pool.runs}, key=lambda plan: plan.pk)):
            require_same_plan(earlier, later)
    require_same_plan(pools[0].plan, pools[-1].plan)
    runs = [run for pool in pools for run in pool.runs]
    refuse_void(runs)
    _refuse_repeated_runs(runs)
    for pool in pools:
        _refuse_idle_agents(pool)
    notices: list[Notice] = []
    doubts = list(planning_conflicts(pools))
    if accept is None:  # Equal scores may be chance, so a baseline is only warned. Its comparisons will ask.
        notices, doubts = [Notice(doubt.code, doubt.detail) for doubt in doubts], []
    notices += enforced([*doubts, *_acceptable_conflicts(pools, runs)], accept)
    for pool in pools:
        _refuse_mixed(pool)
    refuse_copies(pools)
    return notices


def enforced(found: Iterable[Notice | Refusal], accept: Collection[str] | None) -> list[Notice]:
    """The warnings for these conditions, unless one of them refuses and was not accepted."""
    notices = []
    for each in found:
        condition = CONDITIONS[each.code]
        if condition.effect == "refuses" and each.code not in (accept or ()):
            way_out = condition.way_out + ("." if accept is None else f", or list {each.code} in `accept`.")
            facts = each.facts if isinstance(each, Refusal) else {}
            raise Refusal.conflict(each.code, f"{each.detail} {way_out}", **facts)
        notices.append(Notice(each.code, f"Accepted: {each.detail}" if condition.effect == "refuses" else each.detail))
    return notices


def require_same_plan(earlier: Plan, later: Plan) -> None:
    if earlier.protocol == later.protocol:
        return
    way_out = (
        f"Their results cannot be pooled or compared: measure a baseline on {later}, or use one plan for all runs."
    )
    plans = [str(earlier.pk), str(later.pk)]
    added, removed = later.task_changes_since(earlier)
    if added or removed:
        changes = [f"{verb} {listing(tasks)}" for verb, tasks in (("adds", added), ("drops", removed)) if tasks]
        detail = f"The task set changed: against {earlier}, {later} {' and '.join(changes)}. {way_out}"
        raise Refusal.conflict("task_set_changed", detail, added=added, removed=removed, plans=plans)
    if edited := sorted({task for task, _ in earlier.own_checksums.items() ^ later.own_checksums.items()}):
        detail = f"The task set changed: {earlier} and {later} differ in the content of {listing(edited)}. {way_out}"
        raise Refusal.conflict("task_set_changed", detail, added=[], removed=[], changed=edited, plans=plans)
    changed = [
        name
        for name in ("repetitions", "scale", "test", "margin", "rounds")
        if getattr(earlier, name) != getattr(later, name)
    ]
    if earlier.stage_count != later.stage_count:
        changed.append("stages")
    if earlier.fingerprint != later.fingerprint and not {"repetitions", "scale", "stages"} & set(changed):
        changed.append("weights")
    detail = f"{earlier} and {later} have the same tasks, but differ in {listing(changed)}. {way_out}"
    raise Refusal.conflict("plan_changed", detail, changed=changed, plans=plans)


def refuse_void(runs: Iterable[Run]) -> None:
    if void := [run for run in runs if run.status == Run.Status.VOID]:
        detail = f"A void run counts for nothing: {listing(map(str, void))}. Leave it out."
        raise Refusal.conflict("run_void", detail, void=[str(run.pk) for run in void])


def refuse_newly_void(*pools: Pool) -> None:
    """For inside the act's transaction: a run may have been voided while the figures were computed."""
    refuse_void(Run.objects.filter(pk__in=[id for pool in pools for id in pool.ids], status=Run.Status.VOID))


def refuse_non_agents(baseline: Pool) -> None:
    if agents := sorted(
        {result.agent for result in baseline.results if result.agent and result.agent.lower() in NOT_AGENTS}
    ):
        detail = (
            f"Results of the agent {listing(agents)} cannot be a baseline: it never tries a task. Run your own agent."
        )
        raise Refusal.impossible("invalid_baseline", detail)


def _acceptable_conflicts(pools: Sequence[Pool], runs: Sequence[Run]) -> Iterator[Refusal]:
    if len(harnesses := sorted({run.harness.name for run in runs})) > 1:
        detail = f"The runs come from different harnesses ({listing(harnesses)}), which alone can move the score."
        yield Refusal.conflict("harness_mismatch", detail, harnesses=harnesses)
    if missing := sum((pool.missing for pool in pools), Counter[str]()):
        uncounted = (result for pool in pools for ledger in pool.ledgers for result in ledger.uncounted)
        idle = sum(result.error == NO_TOKENS and result.task in missing for result in uncounted)
        cause = f" The agent never ran in {counted(idle, 'attempt')}, which used no tokens." if idle else ""
        detail = f"Results are missing for {listing(missing)}.{cause}"
        yield Refusal.conflict("run_incomplete", detail, missing=dict(missing))
    checksums = defaultdict(set)
    for result in (result for pool in pools for result in pool.results):
        if result.checksum and result.score is not None:
            checksums[result.task].add(result.checksum)
    if changed := sorted(task for task, seen in checksums.items() if len(seen) > 1):
        detail = f"The content of {listing(changed)} changed between the results, as its checksums show."
        yield Refusal.conflict("task_content_changed", detail, tasks=changed)


def _refuse_repeated_runs(runs: Sequence[Run]) -> None:
    if twice := [run for run, count in Counter(runs).items() if count > 1]:
        detail = f"{listing(map(str, twice))} is used twice, in one arm or in both. A run counts once: use another."
        raise Refusal.conflict("same_run", detail)


def _refuse_idle_agents(pool: Pool) -> None:
    for run, ledger in zip(pool.runs, pool.ledgers, strict=True):
        if not run.result_count and any(result.error == NO_TOKENS for result in ledger.results):
            detail = f"The agent never ran in {run}: its attempts used no tokens. {NEVER_RAN_CAUSE}"
            raise Refusal.conflict("agent_never_ran", detail, run=str(run.pk))


def _refuse_mixed(pool: Pool) -> None:
    if len(names := sorted({run.configuration or "none" for run in pool.runs})) > 1:
        detail = f"One arm holds several configurations: {listing(names)}. Pool the runs of one only."
        raise Refusal.conflict("mixed_arm", detail, configurations=names)
    if len({run.code for run in pool.runs} - {""}) > 1:
        raise Refusal.conflict("mixed_arm", f"One arm holds runs of different code: {pool.name}. Pool one change only.")
