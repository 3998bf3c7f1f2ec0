"""Baselines: a plan as measured in the team's own harness."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from django.db.models import Max, Q
from django.utils import timezone

from evalsvc.contract.conditions import caution, doubts_in
from evalsvc.contract.control import Commit
from evalsvc.contract.notice import Notice
from evalsvc.contract.runs import NO_BASELINE
from evalsvc.contract.sentences import paragraph
from evalsvc.contract.verdict import Drift
from evalsvc.contract.wording import counted, percent
from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.core.models import Role
from evalsvc.refusal import Refusal, listing
from planner.method.select.prices import RealPrices
from planner.pricing import BaselinePrices
from runs.baselines.drift import measure_drift
from runs.baselines.moves import move_in_words, move_shown_by
from runs.baselines.rebaselines import close_rebaselines
from runs.baselines.withdrawal import withdraw_drift
from runs.comparing.conditions import is_same_commit, scored_errors
from runs.models import Baseline, Comparison, Run
from runs.models.standing import current_baseline, standing_baselines
from runs.results import guards
from runs.results.configurations import retarget_schedules
from runs.results.costs import cost_figures, task_costs
from runs.results.dates import checked_ran_at
from runs.results.figures import figures_of
from runs.results.ledger import scores_by_task
from runs.results.pools import Pool

SAME_BASELINE = Notice("same_baseline", "These runs were the baseline already, for the same reason.")


def set_baseline(
    actor: Actor,
    *,
    runs: Sequence[Run],
    reason: str = Baseline.Reason.ADOPTED,
    replaces: Baseline | None = None,
    ran_at: datetime | None = None,
    if_current: str | None = None,
    comparison: Comparison | None = None,
    recheck: Sequence[Run] = (),
    commits: Sequence[Commit] = (),
) -> Baseline:
    """`replaces` makes it an upgrade from a baseline of another configuration.

    If `ran_at` was given, here or to its runs, and is earlier than the current baseline's, it only joins the history.
    With `if_current`, it is set only while that baseline is current. The later parameters go with `moved`.
    """
    actor.require(Role.MEMBER)
    pool = Pool.of(runs)
    is_dated = ran_at is not None or all(run.ran_at_given for run in runs)
    ran_at = checked_ran_at(ran_at) if ran_at else max(run.ran_at for run in runs)
    remeasured = reason == Baseline.Reason.REMEASURED
    if reason != Baseline.Reason.MOVED and (comparison or recheck or commits):
        raise Refusal.malformed("invalid_request", "`comparison`, `recheck` and `commits` go with the reason `moved`.")
    with guards.recording_conflicts(actor, "baseline.refused", runs):
        notices = guards.check_pools([pool])
        guards.refuse_non_agents(pool)
        if replaces:
            _check_upgrade(replaces, pool, remeasured=remeasured, ran_at=ran_at if is_dated else None)
        notices += [*scored_errors(pool), *_notices(pool)]
        figures = _figures(pool) | pool.origin | {"reason": reason, "replaces": replaces, "ran_at": ran_at}
        if reason == Baseline.Reason.MOVED:
            move = move_shown_by(actor, comparison, pool, recheck, commits)
            figures["move"], if_current, is_dated = asdict(move), move.previous, False
        while True:
            place = _place(actor, pool, ran_at if is_dated else None, remeasured=remeasured)
            if if_current and if_current != (str(place.previous.pk) if place.previous else NO_BASELINE):
                detail = "Another baseline was set meanwhile, and it stays. These runs are stored, but are no baseline."
                raise Refusal.conflict("baseline_changed", detail)
            is_fresh = remeasured and not place.is_extension
            drift, remarks = _drift(actor, place, pool) if is_fresh else (None, [])
            repeated = _with_the_same_runs(place.previous, pool)
            if repeated and repeated.reason == reason:
                remarks.append(SAME_BASELINE)
            if remeasured and place.previous and (pool.stage or 0) < (had := place.previous.stage or 0):
                detail = (
                    f"It covers {counted(pool.stage or 0, 'stage')}, and the baseline before it {had}. No candidate is "
                    "judged past the baseline's stage: add the other stages to its runs."
                )
                remarks.append(Notice("fewer_stages", detail))
            if place.is_extension:
                remarks.append(Notice("runs_added", "It only adds runs to the baseline before it, so it has no drift."))
            if place.is_past:
                remarks.append(Notice("past_baseline", "It ran before the current baseline, which stays current."))
            try:
                with actor.writing(lock_team=True):
                    if _place(actor, pool, ran_at if is_dated else None, remeasured=remeasured) != place:
                        raise _Overtaken
                    guards.refuse_newly_void(pool)
                    if drift and actor.get(Baseline, drift.previous).void:
                        raise _Overtaken
                    baseline = Baseline.objects.create(
                        **actor.stamp,
                        **pool.target,
                        **figures,
                        effective_at=place.effective_at or timezone.now(),
                        is_extension=place.is_extension,
                        drift=drift and asdict(drift),
                        warnings=[asdict(notice) for notice in (*notices, *remarks)],
                    )
                    baseline.runs.set(pool.runs)
                    _record(actor, baseline, pool, drift, is_past=place.is_past)
                    if repeated and repeated.drift and not remeasured:
                        withdraw_drift(actor, [repeated], "The same runs were adopted since, so this was no drift.")
                    retarget_schedules(actor, pool.plan)
                    if is_fresh and not place.is_past:
                        close_rebaselines(actor, baseline, ran_at if is_dated or repeated else None)
                return baseline
            except _Overtaken:
                continue


@dataclass(frozen=True)
class _Place:
    """Where a new baseline goes among those of its plan, harness and configuration."""

    previous: Baseline | None
    effective_at: datetime | None = None  # None for the moment at which it is set
    is_past: bool = False
    is_extension: bool = False


def _place(actor: Actor, pool: Pool, given_date: datetime | None, *, remeasured: bool) -> _Place:
    current = current_baseline(actor, **pool.target)
    if remeasured and current and _extends(pool, current):
        # It comes right after that baseline, so whatever outdated that one outdates it too.
        return _Place(current, current.effective_at, is_extension=True)
    if given_date is None:
        return _Place(current)
    setting = {"plan__protocol": pool.plan.protocol, "harness": pool.target["harness"]}
    own = Q(configuration=pool.configuration)
    if current and given_date < current.ran_at:
        earlier = standing_baselines(actor).filter(own, **setting, ran_at__lte=given_date)
        return _Place(earlier.order_by("-ran_at", "-id").first(), given_date, is_past=True)
    # It must follow all that ran before it, even those that were set later than it ran.
    before = actor.all(Baseline).filter(own | Q(ran_at__lte=given_date), **setting)
    return _Place(current, max(given_date, before.aggregate(last=Max("effective_at", default=given_date))["last"]))


def _extends(pool: Pool, baseline: Baseline) -> bool:
    had, has = set(baseline.runs.only("id")), set(pool.runs)
    return had < has or (had == has and baseline.is_extension)


def _with_the_same_runs(baseline: Baseline | None, pool: Pool) -> Baseline | None:
    return baseline if baseline and set(baseline.runs.only("id")) == set(pool.runs) else None


def _drift(actor: Actor, place: _Place, pool: Pool) -> tuple[Drift | None, list[Notice]]:
    def unmeasured(cause: str) -> tuple[None, list[Notice]]:
        return None, [Notice("drift_not_measured", f"Drift could not be measured. {cause}")]

    previous = place.previous
    if previous and previous.reason == Baseline.Reason.ADOPTED and _with_the_same_runs(previous, pool):
        # This corrects its reason, so the baseline to check against is the one before it.
        setting = {"plan__protocol": pool.plan.protocol, "harness": previous.harness_id}
        earlier = standing_baselines(actor).filter(**setting, configuration=pool.configuration)
        earlier = earlier.filter(effective_at__lte=previous.effective_at).exclude(runs__in=pool.runs)
        previous = earlier.first() or previous
    if previous is None:
        where = f" with {pool.configuration}" if pool.configuration else ""
        return unmeasured(f"{pool.plan} has no earlier baseline in {pool.target['harness']}{where}.")
    if _is_other_agent(previous, pool):
        return unmeasured("These runs have other code or another command than the baseline before, which is no drift.")
    lost = previous.successors().filter(void=True, reason=Baseline.Reason.ADOPTED)
    if (lost.filter(effective_at__lte=place.effective_at) if place.is_past else lost).exists():
        return unmeasured("A change was adopted since the last baseline that stands, and it would pass for drift.")
    try:
        return measure_drift(previous, pool), []
    except Refusal as refusal:
        if refusal.code != "scored_differently":
            raise
        return unmeasured(refusal.detail)


def _is_other_agent(baseline: Baseline, pool: Pool) -> bool:
    """One commit has another `code` once other paths count, so the commit is asked first."""
    origin = pool.origin
    code, commit, command = origin["code"], origin["commit"], origin["command"]
    if command and baseline.command not in ("", command):
        return True
    if is_same_commit(commit, baseline.commit):
        return False
    return bool(code and baseline.code) and code != baseline.code


def _check_upgrade(replaced: Baseline, pool: Pool, *, remeasured: bool, ran_at: datetime | None) -> None:
    guards.require_same_plan(replaced.plan, pool.plan)
    if replaced.void:
        raise Refusal.conflict("run_void", "The baseline in `replaces` has a void run. Name one that stands.")
    if replaced.harness != (harness := pool.target["harness"]):
        detail = f"The baseline in `replaces` is of {replaced.harness}, not {harness}. An upgrade keeps its harness."
        raise Refusal.conflict("harness_mismatch", detail, harnesses=sorted([replaced.harness.name, harness.name]))
    if replaced.configuration == pool.configuration:
        problem = "is of the same configuration. Submit the runs with their new `configuration`, or leave it out"
    elif remeasured:
        problem = "is of another configuration, which is a change on purpose. Give the reason `adopted`"
    elif ran_at and ran_at < replaced.ran_at:
        problem = f"ran on {replaced.ran_at:%Y-%m-%d}, after this one. Check `ran_at`"
    else:
        return
    raise Refusal.impossible("invalid_upgrade", f"The baseline in `replaces` {problem}.")


class _Overtaken(Exception):
    """Another baseline was set meanwhile, so this one's place and drift must be worked out again."""


def update_figures(run: Run) -> None:
    """Call inside the transaction that fills the run. Its baselines take its further stages and its late costs."""
    for baseline in run.baselines.filter(void=False).select_for_update(no_key=True, of=["self"]):
        pool = Pool.of(list(baseline.runs.all()))
        others = [warning for warning in baseline.warnings if warning["code"] != "unpriced"]
        Baseline.objects.filter(pk=baseline.pk).update(
            **_figures(pool), warnings=[*others, *map(asdict, _notices(pool))]
        )


def prices_of(baseline: Baseline) -> BaselinePrices:
    if baseline.void:
        raise Refusal.conflict("run_void", "That baseline has a void run. Take prices from another.")
    if not baseline.task_costs:
        detail = "That baseline's results had no costs. Send its runs their costs."
        raise Refusal.impossible("unpriced_baseline", detail)
    return BaselinePrices(baseline.pk, baseline.configuration, RealPrices(baseline.task_costs, baseline.cost_ratio))


def _figures(pool: Pool) -> dict[str, object]:
    """On a plan in stages, at the last that its runs cover."""
    stage = pool.stage
    measure = pool.plan.measure.at_stage(stage) if stage else pool.plan.measure
    repetitions = pool.plan.repetitions_at(stage)
    results = pool.results_within(repetitions)
    score = measure.score(scores_by_task(results))
    published_runs = pool.published.scores(repetitions) if pool.published else {}
    published = measure.score(published_runs) if len(published_runs) == len(repetitions) else None
    return {
        "stage": stage,
        "score": score,
        "score_interval": figures_of(measure, results).score_interval,
        "predicted_full_score": measure.predicted_full_score(score),
        "published_score": published,
        "harness_gap": None if published is None else score - published,
        **cost_figures(pool, stage),
    }


def _notices(pool: Pool) -> Iterator[Notice]:
    if len(task_costs(pool)) < len(pool.counted):
        yield Notice("unpriced", "Some results have no cost, so comparisons with this baseline may not judge cost.")


def adoption_of(reason: str, labels: Iterable[str]) -> str:
    """The sentence that names the change which a baseline took in, by the labels of its runs; or nothing."""
    named = listing((f"“{label}”" for label in dict.fromkeys(labels) if label), most=3)
    return f"It takes in {named}." if named and reason == Baseline.Reason.ADOPTED else ""


def _record(actor: Actor, baseline: Baseline, pool: Pool, drift: Drift | None, *, is_past: bool) -> None:
    plan = pool.plan
    facts: dict[str, Any] = {
        "version": plan.version,
        "harness": baseline.harness.name,
        "score": baseline.score,
        "runs": pool.ids,
    }
    what = "given more runs" if baseline.is_extension else baseline.reason
    detail = f"The baseline of {plan} in {baseline.harness} was {what}, at {percent(baseline.score)}."
    if taken_in := adoption_of(baseline.reason, [run.label for run in pool.runs]):
        detail += f" {taken_in}"
    if replaced := baseline.replaces:
        facts["replaces"] = str(replaced.pk)
        detail += f" It is an upgrade from {replaced.configuration or 'an unnamed configuration'}."
    if is_past:
        detail = f"A past baseline of {plan} in {baseline.harness} was brought in, at {percent(baseline.score)}."
    record("baseline.set", baseline, detail, by=actor, plan_name=plan.name, reason=baseline.reason, **facts)
    if move := baseline.move_shown:
        facts |= asdict(move)
        record("baseline.moved", baseline, move_in_words(baseline, move), by=actor, plan_name=plan.name, **facts)
    if drift and drift.significant and not is_past:
        facts |= {"score_drifted": drift.score_drifted, "cost_drifted": drift.cost_drifted, "previous": drift.previous}
        lead = f"{plan} in {baseline.harness}, with nothing changed on purpose:"
        detail = paragraph(lead, drift.summary, caution(doubts_in(drift.warnings)))
        record("baseline.drifted", baseline, detail, by=actor, plan_name=plan.name, **facts)
