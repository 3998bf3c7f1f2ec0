import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import stats

from evalsvc.refusal import Refusal
from planner.method.compare import Noise, can_be_significant, plan_power
from planner.method.compare.exact import exact_test
from planner.method.compare.parametric import moderated_test, observed_test, priors_of
from planner.method.compare.samples import Samples
from planner.method.measure import Rules
from planner.method.trials import Cell
from tests.planner.method.compare.builders import calibrated, codes, equal, name, ranked


def normal_runs(tasks, deviation=0.1, runs=200, centre=0.5):
    quantiles = stats.norm.ppf((np.arange(runs) + 0.5) / runs)
    return {name(task): centre + deviation * quantiles / quantiles.std(ddof=1) for task in range(tasks)}


def power(measure, noise, effect=0.05, simulate=False, run_cost_usd=2.0, **rules):
    return plan_power(measure, Rules(**rules), noise, effect=effect, run_cost_usd=run_cost_usd, simulate=simulate)


def test_a_known_variance_gives_the_textbook_figures():
    found = power(calibrated(8, slope=0.5), Noise(normal_runs(8, 0.2)), test="transferred")
    error = 0.5 * 0.2 * np.sqrt(2 / 8)
    assert found.power == pytest.approx(stats.norm.cdf(0.05 / error - 1.96), abs=0.002)
    assert found.least_detectable_effect == pytest.approx(2.802 * error, rel=0.002)
    assert (found.runs, found.cost_usd, found.candidate_cost_usd) == (8, 32, 16)


@pytest.mark.parametrize(
    ("test", "measure", "simulate"),
    [
        ("exact", equal(8), True),
        ("exact", equal(8), False),
        ("exact", equal(3, 2), True),
        ("exact", equal(20), True),
        ("observed", equal(6, 2), False),
        ("observed", equal(6, 2), True),
        ("moderated", ranked(10, within_variance=0.0064), False),
    ],
)
def test_the_least_detectable_effect_is_seen_four_times_in_five(test, measure, simulate):
    tasks, repetitions = len(measure.tasks), measure.tasks[0].repetitions
    noise = Noise(normal_runs(tasks))
    least = power(measure, noise, simulate=simulate, test=test).least_detectable_effect
    assert power(measure, noise, least, simulate, test=test).power == pytest.approx(0.8, abs=0.003)
    run_test = {
        "exact": lambda samples: exact_test(samples, most_deals=1000),
        "observed": observed_test,
        "moderated": lambda samples: moderated_test(samples, priors_of(measure.tasks)),
    }[test]
    arms = np.random.default_rng(0).normal(0, 0.1, (1000, 2, tasks, repetitions))
    seen = np.mean(
        [run_test(Samples.equally_weighted(before, after + least)).p_value <= 0.05 for before, after in arms]
    )
    assert seen == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("simulate", [False, True])
def test_the_runs_are_the_fewest_that_reach_80_percent(simulate):
    noise = Noise(normal_runs(8))
    runs = power(equal(8), noise, simulate=simulate).runs
    fewer, enough = (power(equal(8, n), noise, simulate=simulate).power for n in (runs - 1, runs))
    assert fewer < 0.8 <= enough


def test_repeats_replace_published_noise_and_a_real_change_is_not_noise():
    repeats = [normal_runs(8, 0.05, centre=0.3), normal_runs(8, 0.05, centre=0.7), {name(0): [0.0]}]
    own = power(equal(8), Noise(normal_runs(8, 0.2), repeats))
    assert own.variance_source == "repeated_runs"
    assert own.power == pytest.approx(power(equal(8), Noise(normal_runs(8, 0.05))).power)


def test_the_transferred_test_keeps_its_published_threshold_however_quiet_the_team_is():
    found = power(equal(8), Noise(normal_runs(8, 0.2), [normal_runs(8, 0.001)]), test="transferred")
    assert found.least_detectable_effect == pytest.approx(1.96 * 0.2 * np.sqrt(2 / 8), rel=0.01)


def test_flaky_tasks_are_those_that_move_between_repeats():
    steady = {name(task): [0.1] * 3 for task in range(8)}
    found = power(equal(8), Noise(repeats=[steady | {name(5): [0, 1, 1], name(2): [0.5, 0.5, 0.0]}]))
    assert [asdict(task) for task in found.flaky_tasks] == [
        {"task": name(5), "share_of_noise": pytest.approx(0.8), "largest_swing": 1, "results": 3},
        {"task": name(2), "share_of_noise": pytest.approx(0.2), "largest_swing": 0.5, "results": 3},
    ]


@pytest.mark.parametrize(
    ("noise", "cause"),
    [
        (Noise(), "Too few of these tasks have repeated results"),
        (Noise({name(task): [0.5] for task in range(8)}), "Too few of these tasks have repeated results"),
        (Noise({name(task): [1.0] * 4 for task in range(8)}), "never differ"),
    ],
)
def test_unknown_noise_gives_no_figures(noise, cause):
    found = power(equal(8), noise, simulate=True)
    assert (found.power, found.least_detectable_effect, found.runs, found.cost_usd) == (None,) * 4
    assert cause in found.reason
    assert cause in found.summary


def test_a_task_without_repeats_borrows_and_says_so():
    found = power(equal(8), Noise(normal_runs(7)))
    assert codes(found) == ["variance_borrowed"]
    assert found.power == pytest.approx(power(equal(8), Noise(normal_runs(8))).power)


def test_one_configurations_published_runs_alone_promise_nothing():
    found = power(calibrated(8), Noise(normal_runs(8, 0.005, centre=0.98)))
    assert (found.full_score_effect, "unknown" in found.summary) == (None, True)


def test_repeats_that_hardly_vary_still_need_six_tasks_to_break():
    """Of 100 tasks that are always passed, the exact test sees a breakage once six fail."""
    repeats = {name(task): [1.0, 1.0] for task in range(100)} | {name(0): [1.0, 0.9]}
    found = power(equal(100), Noise(repeats=[repeats]))
    assert found.least_detectable_effect < 0.01
    assert 0.8 <= stats.binom.sf(5, 100, found.full_score_effect) <= 0.99


@pytest.mark.parametrize(("tasks", "rules"), [(5, {}), (8, {"test": "observed"}), (8, {"rounds": 4})])
def test_a_test_that_one_run_cannot_fire_has_no_power_but_a_number_of_runs(tasks, rules):
    found = power(equal(tasks), Noise(normal_runs(tasks)), 0.5, simulate=True, **rules)
    assert (found.power, found.least_detectable_effect, found.runs) == (0, None, 2)
    assert found.reason == can_be_significant(equal(tasks), Rules(**rules), {})


def test_an_effect_out_of_reach_names_the_limit():
    found = power(equal(8), Noise(repeats=[normal_runs(8)]), 0.001, simulate=True)
    assert (found.runs, found.cost_usd) == (None, None)
    assert "more than the 100 runs per arm" in found.summary


@pytest.mark.parametrize("effect", [0, -0.05, 5, float("nan")])
def test_an_effect_that_is_no_fraction_is_refused(effect):
    with pytest.raises(Refusal, match="for 5 points"):
        power(equal(8), Noise(), effect)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_any_answer_is_plain_json_and_ignores_order(seed):
    rng = np.random.default_rng(seed)
    tasks = int(rng.choice([1, 3, 8]))
    measure = (equal, calibrated, ranked)[rng.integers(3)](tasks)

    def scores():
        return {name(task): rng.integers(3, size=rng.integers(5)) / 2 for task in range(tasks)}

    def backwards(rows):
        return {task: row[::-1] for task, row in rows.items()}

    noise = Noise(scores(), [scores() for _ in range(rng.integers(3))])
    options = {"test": ["exact", "transferred", "observed", "moderated"][seed % 4], "rounds": [1, 4][rng.integers(2)]}
    found = power(measure, noise, 0.3, True, **options)
    assert "np." not in repr(found)
    json.dumps(asdict(found), allow_nan=False)
    other = Noise(backwards(noise.published), [backwards(rows) for rows in noise.repeats[::-1]])
    again = power(replace(measure, tasks=measure.tasks[::-1]), other, 0.3, True, **options)
    assert (again.power, again.summary) == (pytest.approx(found.power), found.summary)


@pytest.mark.parametrize(
    ("measure", "rules", "cause"),
    [
        (equal(5), Rules(), "only 32 permutations"),
        (equal(6), Rules(), None),
        (equal(2, 2), Rules(), "only 36 permutations"),
        (equal(1, 4), Rules(), None),
        (equal(15), Rules(rounds=4), "look 1 of 4"),
        (equal(16), Rules(rounds=4), None),
        (equal(8), Rules("observed"), "two results"),
        (equal(1, 2), Rules("observed"), None),
        (equal(9), Rules("transferred"), "fewer for t00008"),
        (equal(8), Rules("transferred"), None),
        (equal(1), Rules("transferred"), "never vary"),
        (ranked(8), Rules("transferred"), "rank scale"),
        (equal(8), Rules("moderated"), "rank scale only"),
        (ranked(1), Rules("moderated"), "too few results"),
        (ranked(2), Rules("moderated"), None),
        (ranked(5), Rules("moderated", rounds=4), "look 1 of 4"),
        (ranked(6), Rules("moderated", rounds=4), None),
    ],
)
def test_says_why_a_test_can_never_be_significant(measure, rules, cause):
    reason = can_be_significant(measure, rules, {name(task): Cell(4, 0.5, 0.01 * task, None) for task in range(8)})
    assert cause in reason if cause else reason is None
