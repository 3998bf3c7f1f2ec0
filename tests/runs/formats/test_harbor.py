import json

import pytest

from tests.evalsvc.tables.packing import zip_of
from tests.runs.formats.harness_files import harbor_job, harbor_trial, note_codes, refusal, results, upload

PASS = {"reward": 1}
SCORED_ERRORS = [
    "AgentTimeoutError",
    "ContextWindowExceededError",
    "ContextLengthExceededError",
    "OutputTokenExceededError",
    "OutputLengthExceededError",
    "AgentSafetyRefusalError",
    "ContentPolicyViolationError",
]


@pytest.mark.parametrize(
    ("rewards", "score", "reward_only"),
    [
        ({"f2p_passed": 1, "f2p_total": 4, "f2p": 0.5, "reward": 0, "partial": 0.98}, 0.25, False),
        ({"f2p_passed": None, "f2p_total": 4, "f2p": 0.5, "reward": 0}, 0.5, False),
        ({"f2p_passed": 0, "f2p_total": 0, "f2p": None, "reward": 1}, 1, True),
        ({"accuracy": 0.5}, 0.5, True),
    ],
)
def test_the_score(rewards, score, reward_only):
    [result] = results(harbor_trial(rewards=rewards))
    assert (result.score, result.reward_only) == (score, reward_only)


@pytest.mark.parametrize("verifier", [None, {"rewards": None}, {"rewards": {"reward": None}}])
def test_no_reward_is_an_error(verifier):
    [result] = results(harbor_trial(verifier_result=verifier))
    assert (result.score, result.error, result.cost_usd) == (None, "Unscored", 0.25)


@pytest.mark.parametrize("error", [*SCORED_ERRORS, "VerifierTimeoutError"])
def test_the_reward_stands_only_when_the_agent_ran_out_or_declined(error):
    [result] = results(harbor_trial(rewards=PASS, error=error))
    assert (result.score, result.error) == (None if error == "VerifierTimeoutError" else 1, error)


def test_a_scorer_chooses_among_other_rewards():
    trial = harbor_trial(rewards={"style": 0.25, "logic": 0.5})
    assert "has style, logic. Name one" in refusal(trial).detail
    assert results(trial, scorer="logic")[0].score == 0.5
    assert refusal(harbor_trial(rewards=PASS), scorer="logic").facts["field"] == "rewards"


def test_a_scorer_does_not_hide_a_crashed_verifier():
    [result] = results(harbor_trial(rewards={"reward": -1, "logic": 0}), scorer="logic")
    assert (result.score, result.error) == (None, "VerifierCrashError")


def test_a_job_of_two_models_is_noted():
    other = harbor_trial(2, rewards=PASS, agent_info={"model_info": {"name": "small"}})
    assert "large, small" in dict(upload(harbor_trial(rewards=PASS), other).notes)["several_models"]


def test_broken_tests():
    assert results(harbor_trial(rewards={"reward": 0, "p2p_passed": 7, "p2p_total": 9}))[0].broken == 2


@pytest.mark.parametrize(
    ("last", "cost"),
    [
        ({"n_output_tokens": 5, "cost_usd": 2}, 3),
        ({"n_output_tokens": 5}, None),
        ({"n_output_tokens": 0}, 1),
        (None, 1),
    ],
)
def test_steps_are_summed_unless_one_is_unpriced(last, cost):
    steps = [{"agent_result": {"n_input_tokens": 5, "cost_usd": 1}}, {"agent_result": last}]
    assert results(harbor_trial(rewards=PASS, step_results=steps))[0].cost_usd == cost


def test_megabytes_of_token_ids_do_not_hide_the_cost():
    usage = {"rollout_details": [{"ids": [12345] * 300_000}], "cost_usd": 2}
    assert results(json.dumps(harbor_trial(rewards=PASS, agent_result=usage)))[0].cost_usd == 2


def test_trials_may_be_joined_or_lie_in_the_job_file():
    trials = [harbor_trial(number, rewards=PASS) for number in (1, 2)]
    job = {"n_total_trials": 2, "stats": {}, "trial_results": trials}
    assert results("".join(map(json.dumps, trials))) == results(trials) == results(job) == results(*trials)


def test_an_unfinished_job_is_noted_and_its_half_written_logs_are_passed_over():
    files = harbor_job([harbor_trial(number, rewards=PASS) for number in (1, 2)])
    del files["job/alpha__2/result.json"]
    files["job/alpha__2/agent/trajectory.json"] = '{"steps": ['
    found = upload(zip_of(files))
    assert (len(found.results), note_codes(found)) == (1, ["trials_missing"])


def test_a_job_file_alone_is_refused():
    refused = refusal(harbor_job([harbor_trial()])["job/result.json"])
    assert (refused.status, refused.code) == (422, "job_summary_only")
    assert "whole job folder" in refused.detail


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (harbor_trial(2, rewards={"f2p_passed": 5, "f2p_total": 4}), "invalid_result"),
        (harbor_trial(2, rewards={"reward": 7}), "invalid_result"),
        (harbor_trial(2, rewards=PASS, cost=-1), "invalid_result"),
        (json.dumps(harbor_trial(2, rewards=PASS))[:-40], "malformed_file"),
        ("", "empty_file"),
        (b"\0" * 300, "unknown_format"),
    ],
)
def test_one_bad_trial_refuses_the_job_by_name(content, code):
    files = harbor_job([harbor_trial(number, rewards=PASS) for number in (1, 2)])
    refused = refusal(zip_of({**files, "job/alpha__2/result.json": content}))
    assert (refused.code, refused.facts["member"]) == (code, "upload/job/alpha__2/result.json")
