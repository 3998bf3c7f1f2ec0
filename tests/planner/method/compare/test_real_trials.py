import csv
import functools
from collections import defaultdict
from dataclasses import asdict

import pytest

from planner.method.compare import Arm, Context, Result, compare_arms
from planner.method.fit.ranking import rank_tasks
from planner.method.measure import Rules
from planner.method.select.scales import measure_of
from planner.method.select.scan import scan
from tests.shared_data import data_path, deepswe_trials, expected


@functools.cache
def ranking():
    return rank_tasks(deepswe_trials(), draws=200_000)


def cells_of(configuration):
    trials = deepswe_trials()
    index = trials.configurations.index(configuration)
    return {task.name: cell for task in trials.tasks if (cell := task.cell(index))}


def plan(configuration, **request):
    trials = deepswe_trials()
    walk = scan(ranking(), cells_of(configuration), min_runs=4, **request)
    return measure_of(walk, {task.name: task for task in trials.tasks}, trials.full_scores, min_runs=4)


def arm(configuration, results):
    by_task = defaultdict(list)
    for row in results:
        by_task[row["task"]].append(Result(int(row["passed"]) / int(row["total"]), float(row["cost_usd"])))
    return Arm(1, by_task, configuration, cells_of(configuration))


def assert_holds(wanted, found, path=""):
    if isinstance(wanted, dict):
        for key, value in wanted.items():
            assert_holds(value, found[key], f"{path}.{key}")
    else:
        assert found == pytest.approx(wanted, abs=1e-6), path


def test_every_expected_comparison():
    cases = expected("comparisons")
    assert cases
    for case in cases:
        request = dict(case["plan"])
        rules = Rules(request.pop("test"))
        verdict = compare_arms(plan(**request), rules, arm(**case["baseline"]), arm(**case["candidate"]), Context())
        assert_holds(case["expected"], asdict(verdict), case["name"])
        assert {name for name, test in verdict.score.tests.items() if test} == set(case["expected"]["score"]["tests"])


def case_study(test):
    def read(file):
        return arm("gpt-5-6-luna::medium", csv.DictReader(data_path(f"case-study/{file}").read_text().splitlines()))

    measure = plan("gpt-5-6-luna::low", budget_usd=0.65)
    return compare_arms(measure, Rules(test), read("before.csv"), read("after.csv"), Context())


def test_the_case_study_is_adopted_on_a_transferred_variance():
    verdict = case_study("transferred")
    assert verdict.score.evidence.p_value == pytest.approx(0.326, abs=5e-4)
    assert (verdict.cost.baseline_usd, verdict.cost.candidate_usd) == pytest.approx((4.18, 1.75), abs=0.005)
    assert verdict.headline == (
        "Adopt: 58.1% cheaper (8 of 8 tasks, p = 0.008) and no worse (a loss above 4.1 points is ruled out). "
        "The score difference (+5.9 points, p = 0.33) is not established."
    )


def test_the_case_study_is_inconclusive_by_default():
    verdict = case_study("exact")
    assert verdict.score.evidence.p_value == pytest.approx(0.359, abs=5e-4)
    assert verdict.headline == (
        "Inconclusive: 58.1% cheaper (8 of 8 tasks, p = 0.008); only the saving is established. The score difference "
        "(+5.9 points, p = 0.36) is not established, and a loss of up to 6.2 points is not ruled out."
    )
    step = verdict.next_step
    assert (step.action, step.variance_source) == ("more_runs", "published")
    assert step.cost_usd == pytest.approx(step.candidate_runs * (4.18 + 1.75), rel=1e-3)
