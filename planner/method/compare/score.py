"""The score's side of a verdict: every test that applies, and the finding of the one that decides."""

from typing import get_args

from evalsvc.contract.verdict import Evidence, Fills, ScoreVerdict, TestName
from evalsvc.refusal import listing
from planner.method.compare.aim import aim_of, full_score_factor, is_published_method
from planner.method.compare.arms import Pairing
from planner.method.compare.exact import exact_test
from planner.method.compare.findings import blind_spot, is_significant, score_finding, stretched, suspects_loss
from planner.method.compare.parametric import moderated_test, observed_test, priors_of, slopes_of, transferred_test
from planner.method.compare.reach import usable_cells, wrong_scale
from planner.method.compare.samples import Level, Samples
from planner.method.measure import Rules


def judge_score(
    pairing: Pairing, samples: Samples, rules: Rules, level: Level, exact: Evidence | None = None
) -> ScoreVerdict:
    """`exact` is the exact test's answer, if the caller has it already."""
    answers = {
        name: exact if exact and name == "exact" else _run_test(name, pairing, samples, level)
        for name in get_args(TestName)
    }
    tests = {name: None if isinstance(answer, str) else answer for name, answer in answers.items()}
    measure, evidence, is_published = pairing.compared, tests[rules.test], is_published_method(pairing.measure, rules)
    baseline, candidate = (float(samples.weights @ side.means) for side in (samples.baseline, samples.candidate))
    aim = aim_of(measure, baseline, pairing.baseline.runs)
    shown = float(aim.share_shown) if aim and not is_published else 1.0
    bound = stretched(evidence.lower_bound, shown) if evidence and evidence.lower_bound is not None else None
    blind = blind_spot(samples, measure.scale, pairing.baseline_raw_mean, rules.margin * shown)
    blind = "off_target" if aim and aim.off_target else blind
    finding = score_finding(is_significant(evidence, level), samples.difference, bound, rules.margin, blind)
    fills = None
    if pairing.left_out:
        filled = (finding_of(pairing.filled(1 - fill, fill), rules, level).finding for fill in (0.0, 1.0))
        fills = Fills(finding, *filled)
        finding = finding if fills.agree else "unresolved"
    # A fall from all passes to all failures has no variance, and must not get through a gate for that.
    hint = evidence or tests["exact"]
    return ScoreVerdict(
        finding=finding,
        suspected_loss=suspects_loss(finding, hint, stretched(samples.difference, shown), rules.margin),
        baseline=baseline,
        candidate=candidate,
        difference=samples.difference,
        test=rules.test,
        tests=tests,
        unavailable={name: answer for name, answer in answers.items() if isinstance(answer, str)},
        alpha=level.alpha,
        margin=rules.margin,
        varying_tasks=samples.varying_tasks,
        blind_spot=blind,
        fills=fills,
        baseline_predicted_full_score=measure.predicted_full_score(baseline),
        candidate_predicted_full_score=measure.predicted_full_score(candidate),
        sensitivity=float(aim.ability) if aim else None,
        breakage_sensitivity=float(aim.breakage) if aim else None,
        full_score_factor=1.0
        if is_published
        else full_score_factor(measure, baseline, candidate, pairing.baseline.runs),
        full_score_lower_bound=None if is_published else bound,
        full_score_margin=min(1.0, rules.margin / float(aim.share_shown)) if aim and is_published else None,
    )


def finding_of(pairing: Pairing, rules: Rules, level: Level) -> ScoreVerdict:
    """For another reading of the same arms."""
    return judge_score(pairing, pairing.samples(), rules, level)


def deciding_evidence(pairing: Pairing, samples: Samples, rules: Rules, level: Level) -> Evidence | None:
    answer = _run_test(rules.test, pairing, samples, level)
    return None if isinstance(answer, str) else answer


def _run_test(name: TestName, pairing: Pairing, samples: Samples, level: Level) -> Evidence | str:
    """The evidence, or why there is none."""
    if reason := wrong_scale(name, pairing.measure.scale):
        return reason
    match name:
        case "exact":
            return exact_test(samples, level)
        case "transferred":
            return _transferred(pairing, samples, level)
        case "observed":
            if min(samples.baseline.counts.min(), samples.candidate.counts.min()) < 2:
                return "The observed test needs two results of every task in each arm."
            return observed_test(samples, level) or "The observed test has no variance: no task varies within an arm."
        case "moderated":
            evidence = moderated_test(samples, priors_of(pairing.tasks), level)
            return evidence or "The moderated test has no variance: neither the published runs nor the arms vary."


def _transferred(pairing: Pairing, samples: Samples, level: Level) -> Evidence | str:
    cells = []
    for side, arm in (("baseline", pairing.baseline), ("candidate", pairing.candidate)):
        usable = usable_cells(pairing.tasks, arm.published)
        if lacking := [task.name for task in pairing.tasks if task.name not in usable]:
            which = f"there are fewer for {listing(lacking)}" if usable else "it has none"
            return f"The transferred test needs two published runs a task under the {side}'s configuration; {which}."
        cells.append(list(usable.values()))
    evidence = transferred_test(samples, slopes_of(pairing.tasks), cells[0], cells[1], level)
    return evidence or "The transferred test has no variance: the published runs of these tasks never vary."
