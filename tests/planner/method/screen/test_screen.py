from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.multitest import multipletests

from evalsvc.contract.screen import CostEffect, Effect
from evalsvc.refusal import Refusal
from planner.method.measure import LinearScale, Measure, MeasuredTask, equal_measure
from planner.method.screen.analysis import bundle_of, fit, least_effect
from planner.method.screen.design import attempts_of, deal, signs_of
from planner.method.screen.progress import Progress
from tests.planner.method.screen.playing import played


def equal(count, repetitions=1):
    return equal_measure({f"t{at}": repetitions for at in range(count)})


def bits(combination, count):
    return combination >> np.arange(count) & 1


@pytest.mark.parametrize("count", range(2, 17))
def test_each_block_is_orthogonal_and_a_step_has_few_calls(count):
    order = next(size for size in (2, 4, 8, 16) if size >= count)
    attempts = attempts_of(equal(37 + 4 * count, 2), count, 1, count)
    pairs = deal(attempts, range(count), seed=count)
    assert [pair.task for pair in pairs] == attempts
    assert all(pair.first ^ pair.second == 2**count - 1 for pair in pairs)
    signs = signs_of(pairs, range(count))
    for start in range(0, len(pairs) - order + 1, order):
        assert (signs[start : start + order].T @ signs[start : start + order] == order * np.eye(count)).all()
    assert len({each for pair in pairs for each in pair[1:3]}) <= 2 * order
    assert len(pairs) / 4 <= sum(pair.is_early for pair in pairs) < 32 + order + len(pairs) / 4
    assert pairs == deal(attempts, range(count), seed=count) != deal(attempts, range(count), seed=99)


@pytest.mark.parametrize("seed", range(5))
def test_estimates_and_errors_are_those_of_a_weighted_regression_with_hc2(seed):
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1.0, 1.0], (70, 2 + 3 * seed))
    weights, slopes, differences = rng.uniform(0.1, 2, 70), rng.uniform(0.2, 3, 70), rng.standard_t(3, 70)
    ours = fit(signs, differences, weights, slopes)
    theirs = sm.WLS(differences, signs * slopes[:, None], weights / slopes).fit(cov_type="HC2", use_t=True)
    assert ours.effects == pytest.approx(theirs.params)
    assert ours.errors == pytest.approx(theirs.bse)
    assert ours.p_values == pytest.approx(theirs.pvalues)
    assert ours.intervals == pytest.approx(theirs.conf_int())


def test_a_whole_screen_agrees_with_a_regression_that_has_a_term_for_each_pair():
    rng, rows = np.random.default_rng(0), []
    tasks = [MeasuredTask(f"t{at}", 1 + at % 3, rng.uniform(0.5, 2), LinearScale(0.1, 0.8)) for at in range(30)]

    def attempt(task, combination):
        on = bits(combination, 5)
        return rng.uniform(0.3, 0.5) + on @ [0.1, -0.05, 0, 0, 0], rng.lognormal(on @ [0, 0, -0.4, 0, 0], 0.2)

    progress = played(Measure("calibrated", tuple(tasks)), 5, attempt)
    weight = {task.name: task.weight / task.repetitions for task in tasks}
    for at, (pair, slots) in enumerate(zip(progress.pairs, progress.slots, strict=True)):
        for combination, slot in zip(pair[1:3], slots, strict=True):
            terms = [*bits(combination, 5), *np.eye(len(progress.pairs))[at]]
            rows.append((terms, 0.1 + 0.8 * slot.score, np.log(slot.cost_usd), weight[pair.task]))
    terms, scores, costs, weights = map(np.array, zip(*rows, strict=True))
    effects = progress.effects
    assert [each.difference for each in effects] == pytest.approx(sm.WLS(scores, terms, weights).fit().params[:5])
    assert [each.cost.difference for each in effects] == pytest.approx(np.expm1(sm.OLS(costs, terms).fit().params[:5]))
    holm = multipletests([each.p_value for each in effects], method="holm")[1]
    assert [each.holm_p_value for each in effects] == pytest.approx(holm)
    assert (effects[0].finding, effects[1].finding, effects[2].cost.finding) == ("better", "worse", "cheaper")


def test_difficulty_and_interactions_of_two_cancel_and_no_noise_makes_no_finding():
    def attempt(task, combination):
        on = bits(combination, 6) - 0.5
        together = sum(0.03 * on[a] * on[b] for a, b in combinations(range(6), 2))
        return 0.3 + int(task[1:]) / 100 + 0.1 * on[0] + together, 1.0

    first, *others = played(equal(40), 6, attempt).effects
    assert (first.difference, first.finding) == (pytest.approx(0.1), "better")
    assert {(each.finding, each.p_value, each.cost.finding) for each in others} == {("unresolved", 1, "unresolved")}


def test_too_few_pairs_are_refused_with_the_repeat_that_would_do():
    with pytest.raises(Refusal) as caught:
        attempts_of(equal(10), 8, 2, 0)
    assert caught.value.facts == {"repeat": 4}
    assert len(attempts_of(equal(10), 8, 4, 0)) == 40


@pytest.mark.parametrize("ruinous", [[0], [3], [1, 4]])
@pytest.mark.parametrize("outcome", [0.0, None], ids=["fails", "errs"])
def test_a_ruinous_change_is_dropped_and_never_run_again(ruinous, outcome):
    rng, ran = np.random.default_rng(0), []

    def attempt(task, combination):
        ran.append(on := bits(combination, 6))
        return outcome if on[ruinous].any() else float(rng.random() < 0.7 + 0.25 * on[2]), 1.0

    progress = played(equal(200), 6, attempt)
    assert [at for at, each in enumerate(progress.effects) if each.finding == "broken"] == ruinous
    assert (progress.effects[2].finding, len(progress.whole_pairs())) == ("better", 144)
    assert not np.array(ran[-2 * 144 :])[:, ruinous].any()
    assert progress.effects[2].interval[0] < 0.25 < progress.effects[2].interval[1]


def test_a_clear_loss_is_no_ruin():
    rng = np.random.default_rng(0)
    effects = played(equal(2000), 4, lambda _, on: (float(rng.random() < 0.7 - 0.2 * (on & 1)), None)).effects
    assert (effects[0].finding, effects[0].cost) == ("worse", None)


@pytest.mark.parametrize("count", [2, 3, 8])
def test_no_outage_breaks_a_change_wherever_it_begins_and_ends(count):
    for seed, (begin, end) in enumerate(combinations(range(20), 2)):
        progress, calls = Progress.begin(equal(200), list("abcdefgh")[:count], seed=seed), 0
        while calls < 40 and progress.is_early:
            for slots in progress.open_slots().values():
                for slot in slots:
                    slot.take(None if begin <= calls and (calls < end or end == 19) else 1.0, None)
                calls += 1
                progress.advance()
        assert progress.broken == []


@pytest.mark.parametrize(("ruinous", "outcome"), [(0b10, 0.0), (0b11, None)], ids=["one fails", "two crash"])
def test_a_small_screen_looks_on_while_a_change_has_never_scored(ruinous, outcome):
    def attempt(task, on):
        return outcome if on & ruinous else float(int(task[1:]) % 5 < 2), 1.0

    for seed in range(20):
        assert sum(1 << at for at in played(equal(40), 4, attempt, seed=seed).broken) == ruinous


def test_the_fewest_pairs_are_made_up_after_a_drop():
    progress = played(equal(32), 8, lambda _, on: (float(not on & 1), 1.0))
    assert (progress.broken, len(progress.whole_pairs())) == ([0], 28)


def test_the_cost_of_an_error_counts_and_many_missing_costs_give_no_figure():
    tries = Counter()

    def attempt(task, combination):
        tries[task, combination] += 1
        return None if combination & 1 and tries[task, combination] == 1 and int(task[1:]) % 2 else 0.5, 1.0

    assert played(equal(60), 2, attempt).effects[0].cost.finding == "costlier"
    assert played(equal(60), 2, lambda task, _: (0.5, None if task < "t2" else 1.0)).effects[0].cost is None


def test_the_bundle():
    def effect(finding, cost):
        return Effect(name=f"{finding} {cost}", finding=finding, cost=CostEffect(finding=cost))

    findings = ("better", "likely_better", "unresolved", "likely_worse", "worse")
    assert bundle_of([effect(finding, cost) for finding in findings for cost in ("cheaper", "unresolved")]) == [
        *("better cheaper", "better unresolved", "likely_better cheaper", "likely_better unresolved"),
        "unresolved cheaper",
    ]


def test_the_effect_that_a_preview_promises_is_found_four_times_in_five():
    rng, measure = np.random.default_rng(0), equal(100)
    effect = least_effect(measure, attempts_of(measure, 4, 1, 0))

    def attempt(_, on):
        return float(rng.random() < 0.5 + effect * ((on & 1) - 0.5)), None

    found = [played(measure, 4, attempt, seed=seed).effects[0].p_value or 0 for seed in range(300)]
    assert np.mean(np.array(found) <= 0.05) == pytest.approx(0.8, abs=0.07)
