import pytest

from tests.evalsvc.readers.harness_files import note_codes, refusal, results, upload
from tests.evalsvc.readers.more_harness_files import terminal_results, terminal_run, terminal_trial
from tests.evalsvc.readers.tables.packing import zip_of


def test_each_attempt_is_a_result_and_not_the_best_of_its_task():
    found = upload(terminal_results([terminal_trial(at, resolved=at == 0) for at in range(3)]))
    assert (found.formats, [result.score for result in found.results]) == (("terminal-bench",), [1, 0, 0])
    assert found.results[0].metrics == {"input_tokens": 900, "output_tokens": 40, "duration_s": 90}
    assert found.results[0].finished_at == "2026-03-01T10:02:00Z"


@pytest.mark.parametrize(
    ("failure", "resolved", "outcome"),
    [
        ("none", False, (0, None, None)),
        ("unset", None, (None, "Unscored", None)),
        ("agent_timeout", True, (1, "AgentTimeoutError", None)),
        ("context_length_exceeded", False, (0, "ContextLengthExceededError", None)),
        ("agent_installation_failed", False, (None, "agent_installation_failed", 0)),
        ("unknown_agent_error", False, (0, "unknown_agent_error", None)),
        ("agent_installation_failed", True, (None, "agent_installation_failed", 1)),
        ("test_timeout", None, (None, "test_timeout", None)),
        ("parse_error", None, (None, "parse_error", None)),
    ],
)
def test_failure_modes(failure, resolved, outcome):
    [result] = results(terminal_results([terminal_trial(resolved=resolved, failure=failure)]))
    assert (result.score, result.error, result.withheld_score) == outcome


@pytest.mark.parametrize(("key", "stated", "found"), [("n_resolved", 2, 1), ("accuracy", 0.75, 0.5)])
def test_the_files_own_figures_must_agree(key, stated, found):
    run = terminal_results([terminal_trial(), terminal_trial(2, resolved=False)])
    refused = refusal(run | {key: stated})
    assert (refused.code, refused.facts["stated"], refused.facts["read"]) == ("summary_mismatch", stated, found)


def test_a_rounded_score_agrees():
    run = terminal_results([terminal_trial(at, resolved=at == 0) for at in range(3)])
    assert len(results(run | {"accuracy": 0.333})) == 3


def test_a_runs_folder_counts_each_trial_once_and_names_the_tasks_that_it_lacks():
    found = upload(zip_of(terminal_run([terminal_trial(), terminal_trial(2)], task_ids=["alpha", "beta"])))
    outcomes = [(result.task, result.score, result.error, result.agent) for result in found.results]
    assert outcomes == [("alpha", 1, None, "coder")] * 2 + [("beta", None, "NoResult", "coder")]
    assert note_codes(found) == ["results_absent"]


def test_two_agents_runs_are_no_repetitions():
    both = zip_of(terminal_run([terminal_trial()]) | terminal_run([terminal_trial(2, resolved=False)], "next", "rival"))
    assert refusal(both).facts == {"column": "agent", "values": ["coder", "rival"]}
    assert [result.score for result in results(both, where={"agent": "rival"})] == [0]


def test_a_table_with_a_score_of_its_own_is_not_claimed():
    [result] = results([{"task_id": "a", "trial_name": "x", "is_resolved": False, "score": 0.5, "cost": 0.2}])
    assert (result.score, result.cost_usd) == (0.5, 0.2)
