"""The looks of a plan in stages: which stage is judged, by what rule, and what the next one costs."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from scipy.special import ndtri

from evalsvc.contract.verdict import Action, NextStep, Progress, ScoreVerdict, StageEstimate
from planner.method.compare.arms import Arm, Context, mean, pair
from planner.method.compare.looks import LookRule, interim_level, two_sided_tail
from planner.method.compare.score import deciding_evidence
from planner.method.measure import Measure, Rules
from planner.method.stages import Stage

FUTILE_CHANCE = 0.1


def covered_stage(stages: Sequence[Stage], counts: Mapping[str, int]) -> int:
    """The last stage that a run with so many counted attempts of each task covers wholly, or 0."""
    return sum(all(counts.get(each.task, 0) >= each.repetitions for each in stage.tasks) for stage in stages)


def shared_stage(stages: Sequence[Stage], *arms: Arm) -> int:
    """The last stage that every run covers. Before any is covered it is the first, with empty slots."""
    return max(1, min(covered_stage(stages, counts) for arm in arms for counts in arm.counts_by_run()))


def stage_rule(stages: Sequence[Stage], number: int) -> LookRule:
    """A look is futile when the chance of passing the last threshold is under `FUTILE_CHANCE`."""
    stage, last_threshold = stages[number - 1], -float(ndtri(stages[-1].alpha / 2))
    share, futile_above = stage.information_share, None
    if number < len(stages):
        futile_z = last_threshold * math.sqrt(share) + float(ndtri(FUTILE_CHANCE)) * math.sqrt(1 - share)
        futile_above = two_sided_tail(futile_z) if futile_z > 0 else None
    return LookRule(number, len(stages), interim_level(stage.alpha), interim_level(stage.cost_alpha), futile_above)


def step_to(stage: Stage, action: Action, baseline: Arm, candidate: Arm, context: Context) -> NextStep:
    """The attempts that each arm lacks for that stage. Those of a half-filled stage are not asked for again."""
    needed = [_lacking(arm, stage) for arm in (baseline, candidate)]
    before, after = _price(needed[0], baseline, candidate, context), _price(needed[1], candidate, baseline, context)
    return NextStep(
        action,
        stage=stage.number,
        baseline_attempts=needed[0].total(),
        candidate_attempts=needed[1].total(),
        baseline_cost_usd=before,
        candidate_cost_usd=after,
        cost_usd=None if before is None or after is None else before + after,
        full_suite_usd=context.full_suite_usd,
    )


def progress_of(
    measure: Measure, rules: Rules, baseline: Arm, candidate: Arm, context: Context, number: int, score: ScoreVerdict
) -> Progress:
    """`score` is the verdict at stage `number`. The earlier stages are judged again from the same attempts."""
    estimates = []
    for stage in measure.stages[:number]:
        arms = baseline.up_to(stage.repetitions), candidate.up_to(stage.repetitions)
        level = interim_level(stage.alpha).halved(context.earlier_looks)
        difference, evidence = score.difference, score.evidence
        if stage.number < number:
            pairing = pair(measure.at_stage(stage.number), *arms)
            samples = pairing.samples()
            difference = samples.difference
            evidence = deciding_evidence(pairing, samples, rules, level)
        costs = _costs(arms[1])
        estimates.append(
            StageEstimate(
                stage=stage.number,
                attempts=stage.results,
                difference=difference,
                interval=evidence.interval if evidence else None,
                p_value=evidence.p_value if evidence else None,
                alpha=level.alpha,
                candidate_usd=math.fsum(costs) if all(costs) else None,
            )
        )
    costs = _costs(candidate) + [cost or 0.0 for cost in candidate.error_costs]
    remaining = _price(_lacking(candidate, measure.stages[-1]), candidate, baseline, context)
    return Progress(tuple(estimates), math.fsum(costs) or None, costs.count(0.0), remaining)


def _costs(arm: Arm) -> list[float]:
    """An unpriced result has 0."""
    return [result.cost_usd or 0.0 for results in arm.results.values() for result in results]


def _lacking(arm: Arm, stage: Stage) -> Counter[str]:
    return sum((Counter(stage.repetitions) - counts for counts in arm.counts_by_run()), Counter[str]())


def _price(attempts: Counter[str], arm: Arm, other: Arm, context: Context) -> float | None:
    """At the arm's own costs. A task that it has not run is priced from the other arm, or else from the plan.

    Early stages hold the cheap tasks, so the arm's mean cost is only the last resort.
    """
    if not attempts:
        return 0.0
    own = _mean_costs(arm)
    prices = dict(own)
    for reference in (_mean_costs(other), {task: price for task, price in context.prices.items() if price}):
        shared = own.keys() & reference.keys()
        ratio = math.fsum(own[task] for task in shared) / math.fsum(reference[task] for task in shared) if shared else 1
        prices = {task: ratio * price for task, price in reference.items()} | prices
    if not prices:
        return None
    typical = mean(list(prices.values()))
    return math.fsum(count * prices.get(task, typical) for task, count in attempts.items())


def _mean_costs(arm: Arm) -> dict[str, float]:
    costs = {task: [each.cost_usd for each in results if each.cost_usd] for task, results in arm.results.items()}
    return {task: mean(known) for task, known in costs.items() if known}
