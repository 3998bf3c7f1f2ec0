"""The warnings that follow from the two arms alone."""

from collections.abc import Iterator

from evalsvc.contract import wording
from evalsvc.contract.notice import Notice
from evalsvc.contract.verdict import Broken, BrokenInArm, Look, ScoreVerdict
from evalsvc.refusal import listing
from planner.method.compare.arms import Pairing


def notices(
    pairing: Pairing, score: ScoreVerdict, as_zero: ScoreVerdict | None, broken: Broken | None, look: Look | None
) -> Iterator[Notice]:
    """`as_zero` is the score with errors as 0, if the candidate had significantly more."""
    baseline, candidate = pairing.baseline, pairing.candidate
    if baseline.configuration != candidate.configuration:
        yield Notice(
            "different_configurations",
            f"The baseline ran {baseline.configuration or 'an unnamed configuration'} and the candidate "
            f"{candidate.configuration or 'an unnamed one'}, so the verdict covers that change too. "
            "To judge another change alone, run both arms with one configuration.",
        )
    yield from _of_blind_spot(pairing, score)
    if as_zero:
        before, after = (
            sum(bool(result.lost_tries) for task in pairing.tasks for result in arm.of(task))
            for arm in (baseline, candidate)
        )
        yield Notice(
            "more_errors",
            f"{wording.counted(after, 'result')} of the candidate came only after an error or a skip, against {before} "
            f"of the baseline. With those as 0, the difference is {wording.points(as_zero.full_score_difference, '+')} "
            f"and the finding {as_zero.finding}. A good finding stands only if it holds both ways.",
        )
    if broken and (broken.candidate_has_more or broken.worse):
        yield Notice(
            "more_broken_tests",
            f"The candidate breaks more tests that used to pass: {_breakage(broken.candidate)} against "
            f"{_breakage(broken.baseline)} for the baseline. The score does not count them, so look at those results.",
        )
    if pairing.left_out:
        yield Notice(
            "tasks_left_out",
            f"Left out for a missing result, with the other weights scaled up: "
            f"{listing(task.name for task in pairing.left_out)}. Fill the runs to compare the whole plan.",
        )
    if score.fills and not score.fills.agree:
        yield Notice(
            "missing_results_matter",
            f"The score's finding is {score.fills.left_out} without the incomplete tasks, "
            f"{score.fills.against_candidate} if every missing result goes against the candidate, and "
            f"{score.fills.for_candidate} if every one goes its way. It stays unresolved until the runs are filled.",
        )
    if look and candidate.runs > baseline.runs:
        yield Notice(
            "baseline_behind",
            f"The candidate has {candidate.runs} runs and the baseline {baseline.runs}. A look counts the runs that "
            f"both arms have, so this is look {look.number}. Add baseline runs to reach a later one.",
        )


def stage_notices(judged: int, candidate_stage: int) -> Iterator[Notice]:
    if candidate_stage > judged:
        yield Notice(
            "baseline_behind",
            f"The candidate has reached stage {candidate_stage} and the baseline only stage {judged}, which is the one "
            "judged. Add the baseline's next stage to its runs, and compare again.",
        )


def unconfirmed(claim: str) -> Notice:
    return Notice(
        "not_confirmed", f"The fresh runs do not confirm that the candidate is {claim}, even at a one-sided 0.1."
    )


def _of_blind_spot(pairing: Pairing, score: ScoreVerdict) -> Iterator[Notice]:
    aimed_at, found_at = pairing.measure.target_level, score.baseline_predicted_full_score
    if score.blind_spot == "saturated_baseline":
        yield Notice(
            "saturated_baseline",
            f"The baseline's mean raw score is {wording.percent(pairing.baseline_raw_mean)}, so these tasks leave a "
            "change little room to show. Freeze a plan with the targeted method, which picks tasks with room to move.",
        )
    elif score.blind_spot == "off_target" and aimed_at is not None and found_at is not None:
        yield Notice(
            "off_target",
            f"The plan is aimed at a full score of {aimed_at:.0%}, but the baseline's results point to "
            f"{found_at:.0%}. So far from its level, it cannot rule out a loss. "
            f"Freeze its next version with a level of {found_at:.2f}.",
        )


def _breakage(arm: BrokenInArm | None) -> str:
    if arm is None:
        return "none reported"
    return f"{round(arm.tests_per_run, 1):g} a run (in {arm.results_breaking} of {arm.results_reporting} results)"
