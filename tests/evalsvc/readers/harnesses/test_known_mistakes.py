"""Inputs that other tools have got wrong."""

from statistics import mean

import pytest

from tests.evalsvc.readers.harness_files import harbor_job, harbor_trial, inspect_log, inspect_sample, results
from tests.evalsvc.readers.tables.packing import tar_gz_of, zip_of

PASS, FAIL = {"reward": 1}, {"reward": 0}


def outcomes(*trials):
    found = results(zip_of(harbor_job(trials)))
    return [r.score for r in found if r.score is not None], [r.error for r in found if r.score is None]


@pytest.mark.parametrize("rewards", [None, FAIL])
def test_an_image_that_failed_to_pull_is_not_a_zero(rewards):
    failed = harbor_trial(2, rewards=rewards, error="RuntimeError")
    assert outcomes(harbor_trial(1, rewards=PASS), failed) == ([1], ["RuntimeError"])


def test_nor_is_it_a_zero_in_a_table_that_calls_it_unresolved():
    rows = "a,1,TRUE,\na,,FALSE,DockerPullError\na,,FALSE,AgentTimeoutError\n"
    assert [result.score for result in results("task,score,resolved,error\n" + rows)] == [1, None, 0]


def test_scored_timeouts_count():
    timeouts = [harbor_trial(number, rewards=FAIL, error="AgentTimeoutError") for number in (2, 3)]
    scores, errors = outcomes(harbor_trial(1, rewards=PASS), *timeouts)
    assert (mean(scores), errors) == (1 / 3, [])


def test_a_reward_of_minus_one_is_a_crashed_verifier():
    crashed = harbor_trial(2, rewards={"reward": -1, "f2p_passed": 0, "f2p_total": 4})
    assert outcomes(harbor_trial(1, rewards=PASS), crashed) == ([1], ["VerifierCrashError"])
    assert [(r.score, r.error) for r in results("task,reward\na,1\na,-1\n")] == [
        (1, None),
        (None, "VerifierCrashError"),
    ]


def test_an_error_and_its_retry_give_one_counted_result():
    assert outcomes(harbor_trial(1, error="OSError"), harbor_trial(2, rewards=PASS)) == ([1], ["OSError"])
    assert [r.score for r in results("task,repetition,score,error\na,1,,OSError\na,1,1,\n")] == [None, 1]


@pytest.mark.parametrize("pack", [zip_of, tar_gz_of])
def test_a_leftover_copy_of_the_job_adds_nothing(pack):
    trials = [harbor_trial(number, rewards=PASS) for number in (1, 2)]
    job = harbor_job(trials)
    found = results(pack({**job, **harbor_job(trials[:1], "job/old"), "job.zip": zip_of(job)}))
    assert sorted(result.id for result in found) == [trial["id"] for trial in trials]


def test_tokens_at_no_cost_are_unpriced_not_free():
    sample = inspect_sample(model_usage={"large": {"total_tokens": 9, "total_cost": 0}})
    for content in (harbor_trial(rewards=PASS, cost=0), inspect_log([sample]), "task,score,cost\na,1,$0.00\n"):
        assert [result.cost_usd for result in results(content)] == [None]
