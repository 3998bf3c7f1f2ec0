"""A comparison from start to end."""

from dataclasses import dataclass

from planner.method.common import Notice
from planner.method.compare.arms import Arm, Context, Pairing, mean, pair
from planner.method.compare.broken import Broken, judge_broken
from planner.method.compare.cost import CostVerdict, judge_cost, known_costs
from planner.method.compare.findings import DECISIONS, Decision, is_significant
from planner.method.compare.next_step import NextStep, next_step
from planner.method.compare.notices import notices
from planner.method.compare.rounds import Look, decide_at, is_futile, level_at, look_number
from planner.method.compare.samples import Samples
from planner.method.compare.score import ScoreVerdict, judge_score
from planner.method.compare.summary import headline, summary
from planner.method.measure import Measure, MeasuredTask, Rules


@dataclass(frozen=True)
class TaskInArm:
    """Means over the counted results; the cost is None unless all of them are priced."""

    results: int
    empty_slots: int
    raw_score: float | None
    score: float | None
    cost_usd: float | None


@dataclass(frozen=True)
class TaskVerdict:
    """The contributions add up to the score's difference. A task that is left out has no weight."""

    task: str
    weight: float
    baseline: TaskInArm
    candidate: TaskInArm
    contribution: float
    left_out: bool


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    headline: str  # the start of the summary: what may be believed
    summary: str
    warnings: tuple[Notice, ...]
    tasks: tuple[TaskVerdict, ...]  # in the plan's order
    score: ScoreVerdict
    cost: CostVerdict
    broken: Broken | None
    look: Look | None
    next_step: NextStep | None


def compare_arms(measure: Measure, rules: Rules, baseline: Arm, candidate: Arm, context: Context) -> Verdict:
    """Tasks with an empty slot are left out, so the caller refuses incomplete runs unless they were accepted."""
    number = look_number(rules, baseline.runs, candidate.runs)
    level = level_at(number)
    pairing = pair(measure, baseline, candidate)
    samples = pairing.samples()
    score = judge_score(pairing, samples, rules, level)
    cost = judge_cost(pairing, level)
    broken = judge_broken(pairing)

    decision, look = DECISIONS[score.finding][cost.finding], None
    if number is not None:
        evidence = None if score.hangs_on_empty_slots else score.evidence
        look = Look(number, rules.rounds, is_futile(number, evidence.p_value if evidence else None, cost.finding))
        decision = decide_at(look, decision, is_significant(evidence, level))
    if decision == "adopt" and broken and broken.worse:
        decision = "tradeoff"

    step = next_step(pairing, rules, context, decision, score, cost, look)
    lead = headline(decision, score, cost, broken, look)
    return Verdict(
        decision=decision,
        headline=lead,
        summary=summary(lead, pairing, context, step, look),
        warnings=tuple(notices(pairing, score, broken, look)),
        tasks=_tasks(pairing, samples),
        score=score,
        cost=cost,
        broken=broken,
        look=look,
        next_step=step,
    )


def _tasks(pairing: Pairing, samples: Samples) -> tuple[TaskVerdict, ...]:
    position = {task.name: at for at, task in enumerate(pairing.tasks)}
    contributions = samples.weights * (samples.candidate.means - samples.baseline.means)
    return tuple(
        TaskVerdict(
            task=task.name,
            weight=0.0 if (at := position.get(task.name)) is None else float(samples.weights[at]),
            baseline=_in_arm(pairing.baseline, task),
            candidate=_in_arm(pairing.candidate, task),
            contribution=0.0 if at is None else float(contributions[at]),
            left_out=at is None,
        )
        for task in pairing.measure.tasks
    )


def _in_arm(arm: Arm, task: MeasuredTask) -> TaskInArm:
    scores, costs = arm.scores(task), known_costs(arm, task)
    if not scores:
        return TaskInArm(0, arm.empty_slots(task), None, None, None)
    cost = mean(costs) if len(costs) == len(scores) else None
    return TaskInArm(len(scores), arm.empty_slots(task), mean(scores), mean(task.scale.apply(scores).tolist()), cost)
