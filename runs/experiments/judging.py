"""Works out an experiment's table, and stores nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import combinations

import msgspec
from django.conf import settings
from django.utils import timezone

from evalsvc.contract.conditions import caution, doubts_in
from evalsvc.contract.experiment import Candidate, Entrant, doubts_of, summary
from evalsvc.contract.notice import Notice
from evalsvc.contract.result import Result
from evalsvc.contract.sentences import paragraph
from evalsvc.core.acting import Actor, digest
from evalsvc.refusal import listing
from planner.defects import defect_notices
from planner.method.compare.arms import Arm
from planner.method.compare.experiment import Standings, adjusted_for_tries, frontier, score_and_cost, standings
from planner.method.compare.staging import shared_stage
from planner.method.measure import Measure
from planner.plans.levels import measure_for
from runs.comparing import conditions
from runs.comparing.comparisons import judge_comparison
from runs.comparing.confirming import withhold_if_doubtful
from runs.comparing.pricing import pricing_notices
from runs.comparing.scoring import on_one_scoring
from runs.models import Comparison, Experiment
from runs.results import guards
from runs.results.figures import figures_of
from runs.results.pools import Pool

# Comparing models is what an experiment is for, and it makes its own allowance for several candidates.
EXPECTED = frozenset({"model_differs", "different_configurations", "several_candidates"})


def judge(
    actor: Actor, experiment: Experiment, pools: Sequence[Pool], baseline: Pool | None, notices: Sequence[Notice]
) -> list[tuple[Comparison, Pool]]:
    """Sets the experiment's figures. Returns the comparisons with the baseline that are yet to be stored."""
    everyone = [*pools, *filter(None, [baseline])]
    results = sum(run.plan.results_per_run for pool in everyone for run in pool.runs)
    settings.LIMITS.check("experiment_results", results, "results in an experiment")
    for pool in everyone:
        guards.require_same_plan(everyone[-1].plan, pool.plan)
    notices = [*notices, *guards.check_pools(everyone, experiment.accept)]
    notices += guards.enforced((each for pool in pools for each in conditions.of_candidate(pool)), experiment.accept)
    notices += conditions.repeated_look(experiment.earlier_looks)
    alike, scoring_notices = _on_one_scoring(everyone)
    plan, arms = pools[0].plan, [pool.arm() for pool in alike]
    measure, looks = measure_for(plan, None), experiment.earlier_looks
    doubtful = [conditions.doubtful_tasks(pool, pools[0]) for pool in pools]
    found = standings(
        measure,
        plan.rules,
        arms[: len(pools)],
        every_pair=baseline is None,
        earlier_looks=looks,
        doubtful_tasks=doubtful,
    )
    entrants = _entrants(plan.measure, found.stage, alike, arms)
    candidates = [_against_best(entrants[at], found, at) for at in range(len(pools))]
    new = []
    if baseline:
        comparisons = _comparisons(actor, experiment, pools, baseline)
        new = [(each, pool) for each, pool in zip(comparisons, pools, strict=True) if each._state.adding]
        for each, pool in new:
            withhold_if_doubtful(actor, each, baseline, pool, comparisons)
        warnings = [_warnings_of(actor, each, baseline, pool) for each, pool in zip(comparisons, pools, strict=True)]
        shared = [notice for notice in warnings[0] if all(notice in others for others in warnings)]
        own = [[notice for notice in each if notice not in shared] for each in warnings]
        candidates = _against_baseline(candidates, comparisons, own)
        notices += [notice for notice in shared if notice.code not in {each.code for each in notices}]
    notices += [
        *scoring_notices,
        *defect_notices(plan),
        *_pricing_notices(found, pools),
    ]
    if baseline:
        notices += _lost_notices(candidates, comparisons)
        notices += _later_stage_notices(found.stage, candidates, comparisons)
    notices += _stage_notices(plan.measure, found, entrants, arms)

    leaders = [candidates[at] for at in found.leaders]
    cheapest = None if found.cheapest_leader is None else candidates[found.cheapest_leader]
    experiment.plan, experiment.harness = plan, pools[0].runs[-1].harness
    experiment.judged_at, experiment.stage, experiment.alpha = timezone.now(), found.stage, found.alpha
    experiment.baseline = msgspec.to_builtins(entrants[-1]) if baseline else None
    experiment.candidates = msgspec.to_builtins(candidates)
    experiment.winner = "" if found.winner is None else candidates[found.winner].label
    experiment.leaders = [each.label for each in leaders]
    experiment.cheapest_leader = cheapest.label if cheapest else ""
    experiment.summary = paragraph(summary(candidates, leaders, cheapest), caution(doubts_of(notices)))
    experiment.warnings = [asdict(notice) for notice in dict.fromkeys(notices)]
    return new


def _on_one_scoring(pools: Sequence[Pool]) -> tuple[list[Pool], list[Notice]]:
    """A task on which any two differ in scoring is judged on whether it was solved, for all of them."""
    tasks: set[str] = set()
    notices: list[Notice] = []
    for one, other in combinations(pools, 2):
        (one, _), found = on_one_scoring(one, other)
        tasks |= one.all_or_nothing
        notices = notices or found
    return [replace(pool, all_or_nothing=frozenset(tasks)) if tasks else pool for pool in pools], notices


def _entrants(measure: Measure, stage: int | None, pools: Sequence[Pool], arms: Sequence[Arm]) -> list[Entrant]:
    entrants = []
    for label, pool, arm in zip(_labels(pools), pools, arms, strict=True):
        score = interval = cost = None
        if not stage or shared_stage(measure.stages, arm) >= stage:
            judged = measure.at_stage(stage) if stage else measure
            arm = arm.up_to(measure.stages[stage - 1].repetitions) if stage else arm
            score, cost = score_and_cost(judged, arm)
            results = [Result(task, each.score) for task, of_task in arm.results.items() for each in of_task]
            interval = figures_of(judged, results).score_interval
        names = {"label": label, "configuration": pool.configuration or None, "runs": tuple(pool.ids)}
        entrants.append(Entrant(**names, score=score, score_interval=interval, cost_usd=cost, on_frontier=None))  # type: ignore[arg-type]
    marks = frontier([(each.score or 0.0, each.cost_usd) for each in entrants])
    return [replace(each, on_frontier=mark) for each, mark in zip(entrants, marks, strict=True)]


def _labels(pools: Sequence[Pool]) -> list[str]:
    """A run's label or else its configuration. Namesakes are told apart by their configurations, then their ids."""
    labels = [pool.runs[0].label or pool.configuration or str(pool.runs[0]) for pool in pools]
    for details in ([pool.configuration for pool in pools], [pool.ids[0][-8:] for pool in pools]):
        pairs = list(zip(labels, details, strict=True))
        variants = Counter(label for label, _ in set(pairs))
        labels = [f"{label} ({detail})" if detail and variants[label] > 1 else label for label, detail in pairs]
    return labels


def _against_best(entrant: Entrant, found: Standings, at: int) -> Candidate:
    candidate = Candidate(**vars(entrant), to_best=found.to_best[at], holm_p_value=found.holm_p_values[at])
    if gap := candidate.to_best:
        return replace(
            candidate,
            difference=gap.difference,
            interval=gap.interval,
            p_value=gap.p_value,
            full_score_factor=gap.full_score_factor,
        )
    return candidate


def _comparisons(actor: Actor, experiment: Experiment, pools: Sequence[Pool], baseline: Pool) -> list[Comparison]:
    """One that an earlier judging made from the same results is kept, so that the history does not fill with copies."""
    earlier = actor.all(Comparison).filter(pk__in=experiment.evidence.values(), void=False).defer("tasks")
    by_id = {str(comparison.pk): comparison for comparison in earlier}
    before, comparisons, accept = _results_digest(baseline), {}, [*experiment.accept, "model_differs"]
    for pool in pools:
        key = digest(before, _results_digest(pool))
        kept = by_id.get(experiment.evidence.get(key))
        comparisons[key] = kept or judge_comparison(actor, baseline, pool, accept, experiment.against, pools)
    experiment.evidence = {key: str(comparison.pk) for key, comparison in comparisons.items()}
    return list(comparisons.values())


def _results_digest(pool: Pool) -> str:
    return digest(pool.ids, [(result.task, result.score, result.cost_usd) for result in pool.results])


def _against_baseline(
    candidates: Sequence[Candidate], comparisons: Sequence[Comparison], warnings: Sequence[Sequence[Notice]]
) -> list[Candidate]:
    verdicts = [comparison.verdict for comparison in comparisons]
    return [
        replace(
            candidate,
            difference=verdict.score.difference,
            interval=verdict.score.evidence.interval if verdict.score.evidence else None,
            full_score_factor=verdict.score.full_score_factor,
            p_value=comparison.p_value,
            holm_p_value=adjusted.p_value,
            cost_change=None if verdict.cost.tasks_unpriced else verdict.cost.run_change,
            cost_ratio=verdict.cost.ratio,
            cost_interval=verdict.cost.interval,
            cost_holm_p_value=adjusted.cost_p_value,
            score_finding=adjusted.score,
            cost_finding=adjusted.cost,
            decision=adjusted.decision,
            doubts=doubts_in(notices),
            comparison=str(comparison.pk),
        )
        for candidate, comparison, verdict, adjusted, notices in zip(
            candidates, comparisons, verdicts, adjusted_for_tries(verdicts), warnings, strict=True
        )
    ]


def _warnings_of(actor: Actor, comparison: Comparison, baseline: Pool, pool: Pool) -> list[Notice]:
    """A kept comparison's baseline may have aged since."""
    fresh = []
    if not comparison._state.adding:
        fresh = [*conditions.of_baseline(actor, baseline, pool), *conditions.overdue(actor, baseline, pool)]
    earlier = [notice for notice in comparison.verdict.warnings if notice.code not in {each.code for each in fresh}]
    return [notice for notice in (*earlier, *fresh) if notice.code not in EXPECTED]


def _pricing_notices(found: Standings, pools: Sequence[Pool]) -> list[Notice]:
    """What could flatter the cheapest leader. It is told once."""
    if (cheapest := found.cheapest_leader) is None:
        return []
    return [notice for at in found.leaders for notice in pricing_notices(pools[at], pools[cheapest])][:1]


def _lost_notices(candidates: Sequence[Candidate], comparisons: Sequence[Comparison]) -> list[Notice]:
    pairs = zip(candidates, comparisons, strict=True)
    lost = [
        each.label
        for each, own in pairs
        if each.decision != own.decision or own.score.get("withheld_by") == "several_candidates"
    ]
    if not lost:
        return []
    detail = (
        f"Compared alone, these would get another decision, which among so many tries may be luck: {listing(lost)}."
    )
    return [Notice("several_candidates", detail)]


def _later_stage_notices(
    stage: int | None, candidates: Sequence[Candidate], comparisons: Sequence[Comparison]
) -> list[Notice]:
    pairs = zip(candidates, comparisons, strict=True)
    if not (later := [f"{each.label} (stage {own.stage})" for each, own in pairs if (own.stage or 0) > (stage or 0)]):
        return []
    detail = f"These meet the baseline past stage {stage}, so their differences are not those of the scores and costs"
    return [Notice("later_stage", f"{detail} shown: {listing(later)}.")]


def _stage_notices(
    measure: Measure, found: Standings, entrants: Sequence[Entrant], arms: Sequence[Arm]
) -> list[Notice]:
    if not found.stage:
        return []
    covered = [(each.label, shared_stage(measure.stages, arm)) for each, arm in zip(entrants, arms, strict=True)]
    notices = []
    if found.winner is None and found.stage < len(measure.stages) and len(found.scores) > 1:
        behind = listing(label for label, stage in covered[: len(found.scores)] if stage == found.stage)
        detail = f"This is stage {found.stage} of {len(measure.stages)}. To tell the leaders apart, run the next for"
        notices.append(Notice("more_stages", f"{detail} {behind}, and judge the experiment again."))
    if covered[-1][1] < found.stage:
        detail = f"The baseline covers only stage {covered[-1][1]}, so the differences from it are those of that stage."
        notices.append(Notice("baseline_behind", detail))
    return notices
