"""Many candidates at once: which leads, which cannot be told from it, and what holds once all tries are allowed for."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from evalsvc.contract.experiment import Contrast
from evalsvc.contract.verdict import CostFinding, Decision, ScoreFinding, Verdict
from planner.method.common import TOLERANCE
from planner.method.compare.arms import Arm, mean, pair
from planner.method.compare.corrections import errs_more, with_errors_as_zero, with_lost_costs, without_doubtful_tasks
from planner.method.compare.cost import known_costs
from planner.method.compare.findings import DECISIONS, score_finding
from planner.method.compare.holm import holm
from planner.method.compare.looks import decide_at
from planner.method.compare.rounds import level_at, look_number
from planner.method.compare.samples import Level
from planner.method.compare.score import finding_of
from planner.method.compare.staging import shared_stage, stage_rule
from planner.method.measure import Measure, Rules


@dataclass(frozen=True)
class Standings:
    """Each sequence is in the order of the arms. Positions stand for arms."""

    stage: int | None
    alpha: float
    scores: list[float]
    costs: list[float | None]  # of one run; None unless every result is priced
    costs_with_errors: list[float | None]
    best: int  # the highest score
    to_best: list[Contrast | None]  # None for the best itself
    holm_p_values: list[float | None]  # of `to_best`, over every pair of arms; None unless those were tested

    @property
    def leaders(self) -> list[int]:
        """The best, and those that are not significantly behind it, from the highest score down."""
        close = (at for at, gap in enumerate(self.to_best) if not (gap and gap.significant and gap.difference < 0))
        return sorted(close, key=lambda at: -self.scores[at])

    @property
    def winner(self) -> int | None:
        return self.best if len(self.leaders) == 1 < len(self.scores) else None

    @property
    def cheapest_leader(self) -> int | None:
        """Only one that is cheapest both with the cost of the errors and without."""
        if len(self.leaders) < 2 or not all(self.costs[at] for at in self.leaders):
            return None
        readings = (self.costs, self.costs_with_errors)
        cheapest = {min((costs[at], at) for at in self.leaders)[1] for costs in readings}
        return cheapest.pop() if len(cheapest) == 1 else None


def standings(
    measure: Measure,
    rules: Rules,
    arms: Sequence[Arm],
    *,
    every_pair: bool = False,
    earlier_looks: int = 0,
    doubtful_tasks: Sequence[Mapping[str, Collection[str]]] = (),
) -> Standings:
    """At the last stage or round that all arms share.

    Any two could have come first and last by luck, so that look's level is shared out among all pairs.
    `doubtful_tasks` gives, for each arm, those on which its rivals may look better than they are.
    """
    stage = shared_stage(measure.stages, *arms) if measure.stages else None
    if stage:
        level = stage_rule(measure.stages, stage).score
        arms = [arm.up_to(measure.stages[stage - 1].repetitions) for arm in arms]
        measure = measure.at_stage(stage)
    else:
        level = level_at(look_number(rules, min(arm.runs for arm in arms), max(arm.runs for arm in arms)))
    level, tests = level.halved(earlier_looks), max(1, math.comb(len(arms), 2))
    level = Level(level.alpha / tests, level.bound_alpha / tests)
    figures = [score_and_cost(measure, arm) for arm in arms]
    scores, costs = [score for score, _ in figures], [cost for _, cost in figures]
    best = scores.index(max(scores))
    others = [at for at in range(len(arms)) if at != best]
    pairs = [*((best, at) for at in others), *(combinations(others, 2) if every_pair else ())]
    doubtful = doubtful_tasks or [{}] * len(arms)
    contrasts = {
        (one, other): _contrast(measure, rules, level, arms[one], arms[other], doubtful[other]) for one, other in pairs
    }
    adjusted = dict(zip(contrasts, holm([each.p_value for each in contrasts.values()]), strict=True))
    to_best = [contrasts.get((best, at)) for at in range(len(arms))]
    holm_p_values = [adjusted.get((best, at)) if every_pair else None for at in range(len(arms))]
    paid = [score_and_cost(measure, arm.mapped(with_lost_costs))[1] for arm in arms]
    return Standings(stage, level.alpha, scores, costs, paid, best, to_best, holm_p_values)


def score_and_cost(measure: Measure, arm: Arm) -> tuple[float, float | None]:
    """The cost is that of one run, and is None unless every task has results and all of them are priced."""
    score = measure.partial_score({task.name: arm.scores(task) for task in measure.tasks}) or 0.0
    costs = [(task, known_costs(arm, task)) for task in measure.tasks]
    if not all(known and len(known) == len(arm.of(task)) for task, known in costs):
        return score, None
    return score, sum(task.repetitions * mean(known) for task, known in costs)


def _contrast(
    measure: Measure, rules: Rules, level: Level, reference: Arm, other: Arm, doubtful: Mapping[str, Collection[str]]
) -> Contrast:
    score = finding_of(pair(measure, reference, other), rules, level)
    evidence = score.evidence
    p_value, interval = (evidence.p_value, evidence.interval) if evidence else (None, None)
    significant = score.is_significant
    if significant and score.difference < 0:
        lead = pair(measure, other, reference)
        if errs_more(lead):
            significant = with_errors_as_zero(lead, rules, level).finding == "better"
        if significant and any(doubtful.values()):
            rest = without_doubtful_tasks(finding_of(lead, rules, level), lead, rules, level, doubtful)
            significant = rest.finding == "better"
    return Contrast(score.difference, interval, p_value, significant, score.full_score_factor)


def frontier(points: Sequence[tuple[float, float | None]]) -> list[bool | None]:
    """For each score and cost, whether no other is as good on both and better on one. None without a cost."""
    priced = [(score, cost) for score, cost in points if cost]

    def is_beaten(score: float, cost: float) -> bool:
        gains = ((other_score - score, cost - other_cost) for other_score, other_cost in priced)
        return any(min(gain) > -TOLERANCE and max(gain) > TOLERANCE for gain in gains)

    return [not is_beaten(score, cost) if cost else None for score, cost in points]


@dataclass(frozen=True)
class Adjusted:
    """A verdict against the baseline, once the other candidates' tries are allowed for."""

    p_value: float | None
    cost_p_value: float | None
    score: ScoreFinding
    cost: CostFinding
    decision: Decision


def adjusted_for_tries(verdicts: Sequence[Verdict]) -> list[Adjusted]:
    """Holm's method, on score and cost apart. A difference that does not survive it is unresolved."""
    score_p_values = holm([each.score.evidence.p_value if each.score.evidence else None for each in verdicts])
    cost_p_values = holm([each.cost.p_value for each in verdicts])
    return list(map(_adjusted, verdicts, score_p_values, cost_p_values))


def _adjusted(verdict: Verdict, p_value: float | None, cost_p_value: float | None) -> Adjusted:
    score, cost, decision = verdict.score, verdict.cost, verdict.decision
    of_score, of_cost = score.finding, cost.finding
    is_lost = score.is_significant and p_value is not None and p_value > score.alpha
    if is_lost:
        bound = None if score.withheld_by else score.lower_bound
        of_score = score_finding(False, score.difference, bound, score.margin, score.blind_spot)
    if of_cost in ("cheaper", "costlier") and (cost_p_value or 0) > (cost.alpha or score.alpha):
        of_cost = "unresolved"
    if is_lost or of_cost != cost.finding:
        decision = DECISIONS[of_score][of_cost]
        if verdict.look:
            decision = decide_at(verdict.look, decision, score.is_significant and not is_lost)
        # Doubt about a drawback is no reason to adopt what a comparison by itself would not.
        if decision == "adopt" and verdict.decision != "adopt":
            decision = verdict.decision
    return Adjusted(p_value, cost_p_value, of_score, of_cost, decision)
