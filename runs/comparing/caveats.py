"""A comparison's warnings that depend on the team's history, or on more of a result than its score and cost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.db.models import Q

from evalsvc.core.acting import Actor
from evalsvc.refusal import listing
from planner.defects import defect_notices
from planner.method.common import Notice
from planner.method.compare.wording import counted, dollars
from runs.comparing.pools import Pool
from runs.models import Baseline, Comparison
from runs.rebaselining.closing import open_rebaselines

# The warnings that can make a verdict wrong. The summary names them, since it is often read alone.
DOUBTS = {
    "cached_repetitions": "some results look like copies",
    "possible_copies": "some runs look like copies",
    "errors_scored": "attempts that ended in an error were scored",
    "more_errors": "the candidate has more errors, and its score and cost leave them out",
    "scored_differently": "the arms were scored in different ways",
    "newer_baseline_void": "a newer baseline is void, so an older one stands in",
}


def doubts(notices: Iterable[Notice]) -> list[str]:
    """No sentence, or one."""
    found = dict.fromkeys(DOUBTS[notice.code] for notice in notices if notice.code in DOUBTS)
    return [f"See the warnings before relying on this: {'; '.join(found)}."] if found else []


def carried_notices(*pools: Pool) -> Iterator[Notice]:
    """Those of the runs' own warnings that cast doubt on what is made of them."""
    for run in (run for pool in pools for run in pool.runs):
        for warning in run.warnings:
            if warning["code"] in DOUBTS:
                yield Notice(warning["code"], f"{run}: {warning['detail']}")


def fallback_notices(default: Baseline | None) -> Iterator[Notice]:
    if default and default.successors().filter(reason=Baseline.Reason.ADOPTED).exists():
        detail = (
            "A baseline that was adopted later is void, so this compares with the one before it. If that change is "
            "still in your agent, it passes for the candidate's doing: measure a new baseline."
        )
        yield Notice("newer_baseline_void", detail)


def history_notices(actor: Actor, baseline: Pool, candidate: Pool) -> Iterator[Notice]:
    plan, earlier = candidate.plan, actor.all(Comparison)
    overdue = open_rebaselines(actor, **baseline.target) | open_rebaselines(actor, **candidate.target)
    if rebaseline := overdue.order_by("due_at").first():
        detail = (
            f"The baseline is overdue: a re-baseline has been due since {rebaseline.due_at:%Y-%m-%d}. The model or "
            "the harness may have drifted, which would pass for the candidate's doing. Measure it again."
        )
        yield Notice("baseline_overdue", detail)
    if earlier.filter(Q(decision="adopt") | Q(score__finding="better"), candidate__in=baseline.runs).exists():
        detail = (
            "The baseline was adopted from the comparison that it won, and a winner's runs tend to be lucky ones, "
            "which counts against later candidates. Measure it afresh."
        )
        yield Notice("baseline_won_comparison", detail)
    if plan.rounds == 1 and (looks := _earlier_looks(actor, baseline, candidate)):
        detail = (
            f"This is look {looks + 1} at this candidate, on a plan frozen for one. Looking again after adding runs "
            "makes false positives likelier than the p-value says. Freeze a plan with rounds: 4 to look safely."
        )
        yield Notice("repeated_look", detail)
    other_rules = earlier.filter(plan__fingerprint=plan.fingerprint).exclude(plan__protocol=plan.protocol)
    if other := other_rules.select_related("plan").only("plan").first():
        detail = (
            f"The team has already compared these tasks under other rules ({other.plan}: test {other.plan.test}, "
            f"margin {other.plan.margin:g}, rounds {other.plan.rounds}). Rules chosen after seeing results make "
            "a p-value meaningless: keep to those frozen first."
        )
        yield Notice("other_rules", detail)
    yield from defect_notices(plan)


def _earlier_looks(actor: Actor, baseline: Pool, candidate: Pool) -> int:
    overlapping = actor.all(Comparison).filter(candidate__in=candidate.runs, baseline__in=baseline.runs)
    runs_of: dict[object, set[object]] = defaultdict(set)
    for arm in (Comparison.candidate, Comparison.baseline):
        for comparison, run in arm.through.objects.filter(comparison__in=overlapping).values_list("comparison", "run"):
            runs_of[comparison].add(run)
    this = frozenset(run.pk for run in (*baseline.runs, *candidate.runs))
    return len(set(map(frozenset, runs_of.values())) - {this})


def result_notices(baseline: Pool, candidate: Pool) -> Iterator[Notice]:
    before, after = (
        sorted({result.model for result in pool.results if result.model}) for pool in (baseline, candidate)
    )
    if before and after and before != after:
        detail = (
            f"The model differs: {listing(before)} in the baseline, {listing(after)} in the candidate. "
            "The difference includes the change of model."
        )
        yield Notice("model_differs", detail)
    elif mixed := next((models for models in (before, after) if len(models) > 1), None):
        yield Notice("model_differs", f"One arm holds results of several models: {listing(mixed)}. Pool those of one.")
    base, new = baseline.errors(), candidate.errors()
    if new["not_counted"] / len(candidate.runs) > base["not_counted"] / len(baseline.runs):
        cost = f" Its errors cost {dollars(new['cost_usd'])}." if new["cost_usd"] else ""
        detail = (
            f"The candidate had {counted(new['not_counted'], 'error')} left out of its score and cost, against "
            f"{base['not_counted']} in the baseline.{cost} Running a crashing candidate until it passes flatters it: "
            "if it caused them, submit it with errors_as_zero."
        )
        yield Notice("more_errors", detail)
    rewards = [any(result.reward_only for result in pool.results) for pool in (baseline, candidate)]
    counts = [any(result.total for result in pool.results) for pool in (baseline, candidate)]
    if (rewards[0] and counts[1] and not rewards[1]) or (rewards[1] and counts[0] and not rewards[0]):
        detail = (
            "One arm is scored by a bare reward and the other by the share of tests passed, which alone makes a "
            "difference. Score both arms in one way."
        )
        yield Notice("scored_differently", detail)
