"""Harnesses' files that differ from the plainest ones in a setting, an added key or an omission."""

import pytest

from tests.evalsvc.readers import harness_files as files
from tests.evalsvc.readers import more_harness_files as more
from tests.evalsvc.readers.harness_files import SECRET, note_codes, refusal, results, upload
from tests.evalsvc.readers.tables.packing import zip_of


def scores(found):
    return {result.task: result.score for result in found.results}


@pytest.mark.parametrize(
    ("config", "column"),
    [
        ({"timeout_multiplier": 2.0}, "timeout_multiplier"),
        ({"agent_timeout_multiplier": 2}, "agent_timeout_multiplier"),
        ({"environment": {"override_cpus": 2}}, "environment.override_cpus"),
    ],
)
def test_harbor_trials_with_other_allowances_are_no_repetitions(config, column):
    configs = [{}, {"timeout_multiplier": 1.0}, config]
    trials = [files.harbor_trial(n, rewards={"reward": 1}, config=each) for n, each in enumerate(configs)]
    assert len(results(*trials[:2])) == 2
    assert refusal(*trials).facts["column"] == column
    assert len(results(*trials, where={column: "2"})) == 1


@pytest.mark.parametrize("limit", ["message_limit", "token_limit", "time_limit"])
def test_inspect_logs_with_other_limits_are_no_repetitions(limit):
    logs = [files.inspect_log([files.inspect_sample()], run=f"run-{n}") for n in (10, 50)]
    for log, amount in zip(logs, (10, 50), strict=True):
        log["eval"]["config"] = {limit: amount}
    assert refusal(*logs).facts == {"column": limit, "values": ["10", "50"]}
    assert len(results(*logs, where={limit: "50"})) == 1


@pytest.mark.parametrize(
    ("error", "score", "note"),
    [(f"RateLimitError: {SECRET}", None, "failures_not_counted"), (f"no answer in {SECRET}", 0, "failures_counted")],
)
def test_an_error_key_beside_a_zero(error, score, note):
    sample = files.inspect_sample(scores={"match": {"value": "I", "metadata": {"error": error}}})
    report = {"alpha": {"resolved": False, "patch_successfully_applied": False, "error": error}}
    for found in (upload(files.inspect_log([sample])), upload(report)):
        assert (scores(found), note in note_codes(found), SECRET in repr(found)) == ({"alpha": score}, True, False)


def test_swebench_lists_beside_a_model():
    summaries = [{"resolved_ids": ["a"], "unresolved_ids": ["b"], "model": model} for model in ("small", "large")]
    assert scores(upload(summaries[0])) == {"a": 1, "b": 0}
    assert refusal(*summaries).facts["column"] == "model"


def test_a_leaderboard_file_counts_only_where_its_failures_are_known():
    entry = {"resolved": ["a"], "no_generation": ["b"], "no_logs": ["c"]}
    expected = {"a": 1, "b": 0, "c": None, "d": 0}
    assert scores(upload(entry | {"generated": ["a", "c", "d"]})) == expected
    reports = {"logs/a/report.json": files.swebench_report("a"), "logs/d/report.json": files.swebench_report("d", 0, 1)}
    found = upload(zip_of({"results/results.json": entry, **reports}))
    assert (scores(found), len(found.results)) == (expected, 4)
    assert "not resolved" in refusal(entry).detail


def test_tau2_is_held_to_its_number_of_trials():
    run = more.tau2_run([more.tau2_simulation(0), more.tau2_simulation(2)], tasks=["alpha"])
    run["info"]["num_trials"] = 3
    assert [(result.repetition, result.error) for result in results(run)] == [(0, None), (2, None), (1, "NoResult")]
    run["info"]["num_trials"] = 1
    assert refusal(run).code == "summary_mismatch"


@pytest.mark.parametrize(
    ("ending", "is_noted"), [("user_error", True), ("unexpected_error", True), ("max_steps", False)]
)
def test_a_tau2_ending_that_is_not_the_agents_is_noted(ending, is_noted):
    found = upload(more.tau2_run([more.tau2_simulation(reward=0, ending=ending)]))
    assert (scores(found), note_codes(found)) == ({"alpha": 0}, ["ambiguous_failures"] * is_noted)


def test_junit_cases_of_one_name_in_two_files_are_two_tasks():
    cases = '<testcase name="t" file="a.py"/>', '<testcase name="t" file="b.py"><failure/></testcase>'
    assert scores(upload(more.junit_report(*cases, tests=2))) == {"a.py::t": 1, "b.py::t": 0}
    assert refusal(*map(more.junit_report, cases)).facts["column"] == "file"


def test_an_expected_failure_is_a_zero():
    report = more.junit_report(more.junit_case(inside='<skipped type="pytest.xfail"/>'), tests=1, failures=0, skipped=1)
    assert scores(upload(report)) == {"pkg.alpha": 0}


def test_a_junit_suite_may_omit_the_skipped_cases_that_it_counts():
    found = upload(more.junit_report(more.junit_case(), tests=3, skipped=2))
    assert (scores(found), note_codes(found)) == ({"pkg.alpha": 1}, ["trials_missing"])
    assert refusal(more.junit_report(more.junit_case(), tests=4, skipped=2)).code == "summary_mismatch"


def test_promptfoo_rows_without_numbers_are_known_by_their_content():
    rows = [more.promptfoo_row(), more.promptfoo_row(1, "beta", False), more.promptfoo_row(2, description="Be brief")]
    for row in rows:
        del row["testIdx"], row["promptIdx"]
    found = scores(upload(more.promptfoo_output(rows)))
    assert (sorted(found.values()), found["Be brief"]) == ([0, 1, 1], 1)
    assert scores(upload(more.promptfoo_output(rows[::-1]))) == found
    prompts = [rows[0] | {"id": label, "prompt": {"label": label}} for label in ("terse", "chatty")]
    assert refusal(more.promptfoo_output(prompts)).code == "several_conditions"
