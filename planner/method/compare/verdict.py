"""A comparison from start to end."""

from dataclasses import replace

from evalsvc.contract.sentences import headline, outlook, paragraph
from evalsvc.contract.verdict import Action, ScoreVerdict, TaskInArm, TaskVerdict, Verdict
from planner.method.compare.arms import Arm, Context, Pairing, mean, pair, pair_at
from planner.method.compare.broken import judge_broken, unless_broken
from planner.method.compare.confirming import AnyVerdict, claim_of, levels_to_confirm, withheld
from planner.method.compare.corrections import (
    allowing_for_errors,
    errs_more,
    saving_that_holds,
    with_errors_as_zero,
    without_doubtful_tasks,
)
from planner.method.compare.cost import Costs, judge_costs, known_costs
from planner.method.compare.exact import exact_tests
from planner.method.compare.findings import DECISIONS
from planner.method.compare.looks import LookRule
from planner.method.compare.next_step import next_step
from planner.method.compare.notices import notices, stage_notices, unconfirmed
from planner.method.compare.rounds import look_number, round_rule
from planner.method.compare.samples import SINGLE_LOOK, Level, Samples
from planner.method.compare.score import judge_score
from planner.method.compare.staging import progress_of, shared_stage, stage_rule, step_to
from planner.method.measure import Measure, MeasuredTask, Rules


def compare_arms(measure: Measure, rules: Rules, baseline: Arm, candidate: Arm, context: Context) -> Verdict:
    """Tasks with an empty slot are left out, so the caller refuses incomplete runs unless they were accepted.

    A measure in stages is judged at the last stage that both arms cover, on that stage's attempts alone.
    """
    if measure.stages:
        return worded(_judge_stage(measure, rules, baseline, candidate, context))
    number = look_number(rules, baseline.runs, candidate.runs)
    rule = round_rule(number) if number else None
    level = rule.score if rule else SINGLE_LOOK.halved(context.earlier_looks)
    return worded(_judge(pair(measure, baseline, candidate), rules, context, level, level, rule))


def confirm_arms(
    measure: Measure, rules: Rules, baseline: Arm, candidate: Arm, context: Context, first: Verdict
) -> Verdict:
    """Puts the `adopt` that was withheld from `first` to fresh arms, which cover its stage. This look is final."""
    if first.stage:
        slots = measure.stages[first.stage - 1].repetitions
        measure, baseline, candidate = measure.at_stage(first.stage), baseline.up_to(slots), candidate.up_to(slots)
    pairing, rules, claim = pair(measure, baseline, candidate), replace(rules, rounds=1), claim_of(first)
    verdict = _judge(pairing, rules, context, *levels_to_confirm(claim))
    if claim not in (verdict.score.finding, verdict.cost.finding):
        # The laxer level could only turn chance into a finding against the candidate.
        verdict = _judge(pairing, rules, context, SINGLE_LOOK, SINGLE_LOOK)
        verdict = withheld(verdict, "not_confirmed", can_be_confirmed=False)
        verdict = replace(verdict, warnings=(*verdict.warnings, unconfirmed(claim)))
    return worded(replace(verdict, stage=first.stage, next_step=None))


def worded(verdict: AnyVerdict) -> AnyVerdict:
    lead = headline(verdict.decision, verdict.score, verdict.cost, verdict.broken, verdict.look, bool(verdict.stage))
    return replace(verdict, headline=lead, summary=paragraph(lead, outlook(verdict)))


def _judge_stage(measure: Measure, rules: Rules, baseline: Arm, candidate: Arm, context: Context) -> Verdict:
    stages = measure.stages
    number = shared_stage(stages, baseline, candidate)
    rule = stage_rule(stages, number).halved(context.earlier_looks)
    pairing = pair_at(measure, number, baseline, candidate)
    verdict = _judge(pairing, rules, context, rule.score, rule.cost, rule)
    step = verdict.next_step
    if step and step.action in ("next_round", "other_plan") and number < len(stages):
        action: Action = "next_stage" if verdict.decision == "continue" else "other_plan"
        step = step_to(stages[number], action, baseline, candidate, context)
    return replace(
        verdict,
        stage=number,
        next_step=step,
        warnings=(*verdict.warnings, *stage_notices(number, shared_stage(stages, candidate))),
        progress=progress_of(measure, rules, baseline, candidate, context, number, verdict.score),
    )


def _judge(
    pairing: Pairing,
    rules: Rules,
    context: Context,
    score_level: Level,
    cost_level: Level,
    rule: LookRule | None = None,
) -> Verdict:
    """The figures and the decision, not yet worded."""
    samples, costs = pairing.samples(), Costs.of(pairing)
    cost_test = [(costs.priced.logarithms, cost_level)] if costs.priced.tasks else []
    of_score, *of_cost = exact_tests([(samples, score_level), *cost_test])
    score = judge_score(pairing, samples, rules, score_level, of_score)
    score = without_doubtful_tasks(score, pairing, rules, score_level, context.doubtful_tasks)
    as_zero = with_errors_as_zero(pairing, rules, score_level) if errs_more(pairing) else None
    score = allowing_for_errors(score, as_zero) if as_zero else score
    cost = judge_costs(costs, cost_level, *of_cost)
    cost = saving_that_holds(cost, pairing, cost_level, priced_differently=context.priced_differently)
    broken = judge_broken(pairing)

    decision, look = DECISIONS[score.finding][cost.finding], None
    if rule:
        decision, look = rule.decide(decision, _p_value_to_stop_on(score, as_zero), cost.finding)
    decision = unless_broken(decision, broken)

    return Verdict(
        decision=decision,
        headline="",
        summary="",
        warnings=tuple(notices(pairing, score, as_zero, broken, look if rules.rounds > 1 else None)),
        tasks=_tasks(pairing, samples),
        score=score,
        cost=cost,
        broken=broken,
        look=look,
        next_step=next_step(pairing, rules, context, decision, score, cost, look),
        scope=pairing.scope(context),
        baseline_age_days=context.baseline_age_days,
    )


def _p_value_to_stop_on(score: ScoreVerdict, as_zero: ScoreVerdict | None) -> float | None:
    """None where the test's answer was set aside, so that the look is neither decisive nor futile."""
    if as_zero and as_zero.finding == "worse":
        score = as_zero
    elif as_zero and not score.is_significant:  # The errors may yet show a loss.
        return None
    if not score.evidence or score.hangs_on_empty_slots:
        return None
    return score.evidence.p_value if score.is_significant or score.evidence.p_value > score.alpha else None


def _tasks(pairing: Pairing, samples: Samples) -> tuple[TaskVerdict, ...]:
    position = {task.name: at for at, task in enumerate(pairing.tasks)}
    weights = samples.weights.tolist()
    contributions = (samples.weights * (samples.candidate.means - samples.baseline.means)).tolist()
    before, after = samples.baseline.means.tolist(), samples.candidate.means.tolist()

    def row(task: MeasuredTask) -> TaskVerdict:
        if (at := position.get(task.name)) is None:
            return TaskVerdict(
                task.name, 0.0, _in_arm(pairing.baseline, task), _in_arm(pairing.candidate, task), 0.0, True
            )
        arms = _in_arm(pairing.baseline, task, before[at]), _in_arm(pairing.candidate, task, after[at])
        return TaskVerdict(task.name, weights[at], *arms, contributions[at], left_out=False)

    return tuple(map(row, pairing.measure.tasks))


def _in_arm(arm: Arm, task: MeasuredTask, scaled: float | None = None) -> TaskInArm:
    """`scaled` is the mean on the plan's scale, which the samples hold for every task that is not left out."""
    scores, costs = arm.scores(task), known_costs(arm, task)
    if not scores:
        return TaskInArm(0, arm.empty_slots(task), None, None, None)
    scaled = mean(task.scale.apply(scores).tolist()) if scaled is None else scaled
    cost = mean(costs) if len(costs) == len(scores) else None
    return TaskInArm(len(scores), arm.empty_slots(task), mean(scores), scaled, cost)
