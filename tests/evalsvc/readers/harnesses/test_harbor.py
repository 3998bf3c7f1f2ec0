import json

import pytest

from tests.evalsvc.readers.harness_files import SECRET, harbor_job, harbor_trial, note_codes, refusal, results, upload
from tests.evalsvc.readers.tables.packing import zip_of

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


def test_two_models_are_refused_on_one_task_and_noted_on_two():
    first, small = harbor_trial(rewards=PASS), {"name": "coder", "model_info": {"name": "small"}}
    assert refusal(first, harbor_trial(2, rewards=PASS, agent_info=small)).facts["values"] == ["large", "small"]
    other = harbor_trial(2, "beta", rewards=PASS, agent_info=small)
    assert "large, small" in dict(upload(first, other).notes)["several_models"]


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


def ruled(error, is_valid):
    return {"exception_type": error, "policy": {"has_valid_reward": is_valid}}


@pytest.mark.parametrize(
    ("marks", "outcome"),
    [
        ({"exception_info": ruled("OddError", True)}, (1, "OddError", None)),
        ({"exception_info": ruled("AgentTimeoutError", False)}, (None, "AgentTimeoutError", None)),
        ({"exception_info": {"exception_type": "OddError"}}, (None, "OddError", 1)),
        ({"step_results": [{"exception_info": {"exception_type": "OddError"}}]}, (None, "OddError", 1)),
        (
            {"step_results": [{"exception_info": ruled(e, e == "OddError")} for e in ("OddError", "ApiError")]},
            (None, "ApiError", None),
        ),
        ({"reward_valid": False}, (None, "InvalidReward", None)),
    ],
)
def test_harbors_own_ruling_decides_and_without_one_the_grade_is_withheld(marks, outcome):
    [result] = results(harbor_trial(rewards=PASS, **marks))
    assert (result.score, result.error, result.withheld_score) == outcome


def test_a_missing_reward_does_not_make_another_key_the_score():
    [result] = results(harbor_trial(rewards={"reward": float("nan"), "partial": 0.9}))
    assert (result.score, result.error) == (None, "Unscored")


def test_reward_keys_that_differ_between_trials_are_not_passed_over():
    first, other = harbor_trial(rewards={"accuracy": 1}), harbor_trial(2, "beta", rewards={"penalty": 0})
    assert "accuracy, penalty" in refusal(first, other).detail
    assert [result.score for result in results(first, other, scorer="accuracy")] == [1, None]
    assert note_codes(upload(harbor_trial(rewards=PASS), harbor_trial(2, rewards={"f2p": 0.5}))) == ["several_scorings"]


@pytest.mark.parametrize(("agent", "score"), [("coder", None), ("oracle", 0), ("nop", 0)])
def test_only_a_scripted_agent_runs_without_tokens(agent, score):
    idle = {"n_input_tokens": 0, "n_output_tokens": 0}
    assert results(harbor_trial(rewards={"reward": 0}, agent_result=idle, agent_info={"name": agent}))[0].score == score


def test_details_are_read_and_an_odd_one_refuses_nothing():
    span = {"started_at": "2026-03-01T10:00:00Z", "finished_at": "2026-03-01T10:00:30Z"}
    usage = {"n_input_tokens": 5, "n_cache_tokens": 20, "n_output_tokens": "many", "n_agent_steps": 4}
    link = "https://example.org/trial"
    [result] = results(harbor_trial(rewards=PASS, agent_result=usage, agent_execution=span, trial_uri=link, **span))
    assert result.metrics == {"input_tokens": 25, "cached_tokens": 20, "duration_s": 30, "steps": 4}
    assert (result.url, result.finished_at) == (link, span["finished_at"])
    assert results(harbor_trial(rewards=PASS, trial_uri="file:///home", finished_at="soon"))[0].url is None


def test_a_setting_that_may_be_secret_is_told_apart_by_a_digest():
    trials = [harbor_trial(at, rewards=PASS, config={"agent": {"kwargs": {"key": SECRET * at}}}) for at in (1, 2)]
    facts = refusal(*trials).facts
    assert len(results(*trials, where={facts["column"]: facts["values"][0]})) == 1


def test_a_regrade_of_a_regrade_is_the_first_trial():
    trials = [harbor_trial(1, rewards=PASS, finished_at="2026-03-01T00:00:00Z")]
    for at in (2, 3):
        trials.append(
            harbor_trial(
                at, rewards=PASS, config=trials[0]["config"] | {"source_trial": {"trial_id": trials[-1]["id"]}}
            )
        )
    [result] = results(*reversed(trials))
    assert (result.id, result.finished_at) == (trials[0]["id"], trials[0]["finished_at"])


def job_stating(announced=1, **stats):
    job = {"n_total_trials": announced, "stats": {"evals": {"coder__large__adhoc": stats}}}
    return zip_of(harbor_job([harbor_trial(rewards=PASS)]) | {"job/result.json": job})


@pytest.mark.parametrize(
    "stated",
    [
        {"announced": 0},
        {"n_trials": 2},
        {"metrics": [{"mean": 0.5}]},
        {"reward_stats": {"reward": {"0": ["alpha__1"]}}},
    ],
)
def test_the_jobs_own_figures_must_agree(stated):
    assert refusal(job_stating(**stated)).code == "summary_mismatch"


def test_a_trial_that_only_the_job_lists_is_an_error():
    found = results(job_stating(2, exception_stats={"OSError": ["beta__2"]}))
    assert [(result.task, result.error) for result in found] == [("suite/alpha", None), ("suite/beta", "NoResult")]


def test_variables_tell_agents_apart_only_within_a_job():
    trials = [harbor_trial(at, rewards=PASS, config={"agent": {"env": {"KEY": str(at)}}}) for at in (1, 2)]
    assert refusal(zip_of(harbor_job(trials))).facts["column"] == "env"
    assert len(results(zip_of(harbor_job(trials[:1]) | harbor_job(trials[1:], "rerun")))) == 2
