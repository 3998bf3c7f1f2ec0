"""Tests the conditions that depend on the team's history, or on more of a result than its score and cost.

`evalsvc.contract.conditions` says what each one does to a verdict.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from uuid import UUID

from django.db.models import Q

from evalsvc.contract.control import SHORT_COMMIT
from evalsvc.contract.notice import Notice
from evalsvc.contract.wording import counted
from evalsvc.core.acting import Actor
from evalsvc.refusal import listing
from planner.defects import flagged_tasks
from runs.models import Baseline, Comparison
from runs.models.standing import open_rebaselines
from runs.results.notices import doubtfully_scored
from runs.results.pools import Pool


def of_candidate(candidate: Pool) -> Iterator[Notice]:
    """Those that need no baseline."""
    yield from _mixed_labels("candidate", candidate)
    if cached := sum(bool(result.cached) and result.score is not None for result in candidate.results):
        detail = f"A cache gave {counted(cached, 'result')} of {candidate.name}, so the change may never have run."
        yield Notice("cached_repetitions", detail)
    yield from scored_errors(candidate)


def of_baseline(actor: Actor, baseline: Pool, candidate: Pool) -> Iterator[Notice]:
    """Whether the arm is one agent, and still the one to compare with, however it was chosen."""
    source = actor.all(Baseline).filter(runs__in=baseline.runs).order_by("void", "-effective_at", "-id").first()
    mixed = list(_mixed_labels("baseline", baseline))
    if mixed and not (source and set(baseline.runs) <= set(source.runs.all())):  # Those were pooled on purpose.
        yield from mixed
    if source:
        yield from _outdated(source)
        yield from _newer_baseline(actor, source, candidate)


def scored_errors(pool: Pool) -> Iterator[Notice]:
    for run in pool.runs:
        scored = (warning for warning in run.warnings if warning["code"] == "errors_scored")
        yield from (Notice("errors_scored", f"{run}: {warning['detail']}") for warning in scored)


def doubtful_tasks(baseline: Pool, candidate: Pool) -> dict[str, Collection[str]]:
    """Those that could flatter a candidate: defective ones, and those on which an outage may have cost the baseline."""
    runs = zip(baseline.runs, baseline.ledgers, strict=True)
    erring = {each.task for run, ledger in runs for each in doubtfully_scored(ledger.results, run.errors_as_zero)}
    return {"defective_tasks": set(flagged_tasks(candidate.plan)), "errors_scored": erring}


def different_models(baseline: Pool, candidate: Pool) -> Iterator[Notice]:
    """A change of model that the configurations do not declare may be the provider's."""
    stage = min(baseline.stage or 0, candidate.stage or 0)
    before, after = (_models(pool, stage) for pool in (baseline, candidate))
    if before and after and before != after and baseline.configuration == candidate.configuration:
        detail = (
            f"The model differs: {listing(before)} in the baseline, {listing(after)} in the candidate. "
            "The difference includes the change of model."
        )
        yield Notice("model_differs", detail)


def _models(pool: Pool, stage: int) -> list[str]:
    """Of the results that are judged."""
    results = pool.results_within(pool.plan.repetitions_at(stage)) if stage else pool.results
    models = {result.model for result in results if result.score is not None}
    return sorted({model.rpartition("/")[2] for model in models if model})


def other_base(baseline: Pool, candidate: Pool) -> Iterator[Notice]:
    """It matters only where there is a finding."""
    commit, base = baseline.origin["commit"], candidate.runs[-1].base
    if commit and base and not is_same_commit(commit, base):
        detail = (
            f"The change was made on {base[:SHORT_COMMIT]}, and the baseline is of {commit[:SHORT_COMMIT]}. So the "
            "change may not be the cause of the finding: that may be the commits between, or the provider."
        )
        yield Notice("other_base", detail)


def is_same_commit(one: str, other: str) -> bool:
    """People shorten them."""
    return bool(one and other) and (one.startswith(other) or other.startswith(one))


def overdue(actor: Actor, baseline: Pool, candidate: Pool) -> Iterator[Notice]:
    begun = min(min(run.ran_at, run.created_at) for run in baseline.runs)
    due = open_rebaselines(actor, **baseline.target) | open_rebaselines(actor, **candidate.target)
    if rebaseline := due.filter(due_at__gt=begun).order_by("due_at").first():
        detail = (
            f"The baseline is overdue: a re-baseline has been due since {rebaseline.due_at:%Y-%m-%d}. The model or "
            "the harness may have drifted, which would pass for the candidate's doing. Measure it again."
        )
        yield Notice("baseline_overdue", detail)


def of_earlier_comparisons(actor: Actor, baseline: Pool, candidate: Pool) -> Iterator[Notice]:
    plan, earlier = candidate.plan, actor.all(Comparison)
    if earlier.filter(Q(decision="adopt") | Q(score__finding="better"), candidate__in=baseline.runs).exists():
        detail = (
            "The baseline was adopted from the comparison that it won, and a winner's runs tend to be lucky ones, "
            "which counts against later candidates. Measure it afresh."
        )
        yield Notice("baseline_won_comparison", detail)
    other_rules = earlier.filter(plan__fingerprint=plan.fingerprint).exclude(plan__protocol=plan.protocol)
    if other := other_rules.select_related("plan").only("plan").first():
        detail = (
            f"The team has already compared these tasks under other rules ({other.plan}: test {other.plan.test}, "
            f"margin {other.plan.margin:g}, rounds {other.plan.rounds}). Rules chosen after seeing results make "
            "a p-value meaningless: keep to those frozen first."
        )
        yield Notice("other_rules", detail)


def earlier_looks(actor: Actor, baseline: Pool, candidate: Pool) -> int:
    """How many other sets of runs of these two arms were compared before this one. Rounds allow for theirs."""
    if candidate.plan.rounds > 1:
        return 0
    overlapping = actor.all(Comparison).filter(candidate__in=candidate.runs, baseline__in=baseline.runs)
    runs_of: dict[UUID, set[UUID]] = defaultdict(set)
    for arm in (Comparison.candidate, Comparison.baseline):
        for comparison, run in arm.through.objects.filter(comparison__in=overlapping).values_list("comparison", "run"):
            runs_of[comparison].add(run)
    this = frozenset(run.pk for run in (*baseline.runs, *candidate.runs))
    return list(dict.fromkeys([*(frozenset(runs_of[id]) for id in sorted(runs_of)), this])).index(this)


def repeated_look(earlier: int) -> Iterator[Notice]:
    if earlier:
        detail = (
            f"This is look {earlier + 1}, with other runs than before. Each further look has half the level of the "
            "one before, so that looking until it passes gains little. A plan in stages pays for its looks in advance."
        )
        yield Notice("repeated_look", detail)


def _mixed_labels(side: str, pool: Pool) -> Iterator[Notice]:
    if len(labels := [f"“{label}”" for label in dict.fromkeys(run.label for run in pool.runs) if label]) > 1:
        detail = (
            f"The {side} pools runs with different labels: {listing(labels)}. If they are different changes, a "
            "verdict holds for none of them."
        )
        yield Notice("mixed_labels", detail)


def _outdated(source: Baseline) -> Iterator[Notice]:
    if newer := source.successors().filter(void=False).order_by("-effective_at", "-id").first():
        detail = (
            f"The baseline arm is that of an older baseline: a newer one was set on {newer.created_at:%Y-%m-%d} "
            f"({newer.pk}). To judge the candidate against that one, compare without naming a baseline."
        )
        yield Notice("baseline_superseded", detail)
    elif source.successors().filter(reason=Baseline.Reason.ADOPTED).exists():
        detail = (
            "A baseline that was adopted later is void, so the one before it stands in. If that change is still in "
            "your agent, it would pass for the candidate's doing."
        )
        yield Notice("newer_baseline_void", detail)
    if upgrade := source.upgrades().filter(void=False).first():
        detail = (
            f"The team has upgraded to {upgrade.configuration}, so this compares with a baseline that was replaced. "
            "Run the candidate with the new configuration to judge it as it would be used."
        )
        yield Notice("baseline_replaced", detail)


def _newer_baseline(actor: Actor, source: Baseline, candidate: Pool) -> Iterator[Notice]:
    """A run that names no configuration took the default one of the day on which it was stored."""
    if all(run.configuration_given for run in candidate.runs):
        return
    adopted = actor.all(Baseline).filter(void=False, reason=Baseline.Reason.ADOPTED, harness=source.harness_id)
    latest = adopted.filter(plan__protocol=candidate.plan.protocol).order_by("-effective_at", "-id").first()
    if latest and latest.configuration != source.configuration:
        used, newer = (each.configuration or "no configuration" for each in (source, latest))
        detail = (
            f"The candidate names no configuration, and meets the baseline of {used}. A newer one was adopted for "
            f"{newer} on {latest.created_at:%Y-%m-%d} ({latest.pk})."
        )
        yield Notice("newer_baseline", detail)
