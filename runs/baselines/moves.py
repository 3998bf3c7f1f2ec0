"""A control that shows that the main line has moved becomes the baseline, with what is known of the cause."""

from collections.abc import Sequence
from dataclasses import replace

from django.conf import settings

from evalsvc.contract.control import Cause, Commit, Move
from evalsvc.contract.sentences import paragraph
from evalsvc.contract.wording import percent, points
from evalsvc.core.acting import Actor
from evalsvc.refusal import Refusal
from planner.method.compare import Context, compare_arms
from planner.method.compare.control import AtStage, cause_of_move
from planner.plans.levels import measure_for
from runs.comparing.conditions import is_same_commit
from runs.comparing.controls import check_control
from runs.models import Baseline, Comparison, Run
from runs.results import guards
from runs.results.pools import Pool


def move_shown_by(
    actor: Actor, comparison: Comparison | None, control: Pool, recheck: Sequence[Run], commits: Sequence[Commit]
) -> Move:
    """`recheck` holds fresh runs of the old baseline's commit, and `commits` those between that and the control's."""
    shown = comparison.verdict.control if comparison and not comparison.void else None
    if not (comparison and shown and shown.outcome == "moved" and shown.baseline and list(shown.runs) == control.ids):
        detail = "The reason `moved` needs the `comparison` in which these runs, as its control, showed the move."
        raise Refusal.conflict("no_move", detail)
    previous = actor.get(Baseline, shown.baseline)
    before = Pool.of(list(previous.runs.all()))
    stage = min(before.stage or 0, comparison.stage or 0) or None
    at = AtStage(measure_for(control.plan, control.configuration), stage)
    cause: Cause = "unknown"
    now = control.origin
    if is_same_commit(previous.commit, now["commit"]) or (previous.code and previous.code == now["code"]):
        cause = "environment"
    elif recheck:
        again = Pool.of(recheck)
        guards.check_pools([before, control, again])
        check_control(again, before, stage)
        cause = cause_of_move(at, shown, before.arm(), control.arm(), again.arm())
    pairing, rules = at.pair(before.arm(), control.arm()), replace(control.plan.rules, rounds=1)
    figures = compare_arms(pairing.measure, rules, pairing.baseline, pairing.candidate, Context(limits=settings.LIMITS))
    return Move(
        previous=str(previous.pk),
        comparison=str(comparison.pk),
        is_loss=shown.shows_a_loss,
        score_difference=figures.score.full_score_difference,
        cost_change=None if figures.cost.finding == "unknown" else figures.cost.change,
        cause=cause,
        recheck=tuple(str(run.pk) for run in recheck),
        commits=tuple(commits),
    )


def move_in_words(baseline: Baseline, move: Move) -> str:
    cost = "" if move.cost_change is None else f", and its cost by {percent(move.cost_change, '+')}"
    direction = "worse" if move.is_loss else "better"
    return paragraph(
        f"The main line of {baseline.plan} in {baseline.harness} has moved for the {direction}:",
        f"its score by {points(move.score_difference, '+')}{cost}.",
        move.explanation,
    )
