import pytest

from tests.evalsvc.readers.harness_files import SECRET, note_codes, refusal, results, upload
from tests.evalsvc.readers.more_harness_files import tau2_run, tau2_simulation, tau_trial
from tests.evalsvc.readers.tables.packing import zip_of


def test_an_exception_in_tau_bench_is_no_zero():
    crashed = tau_trial(1, reward=0.0, error=f"Bad key {SECRET}", traceback=f"Traceback:\nx.RateLimitError: {SECRET}\n")
    found = results([tau_trial(), tau_trial(trial=1, reward=0.0), crashed])
    assert [(r.task, r.trial, r.score, r.error, r.cost_usd) for r in found] == [
        ("0", "0", 1, None, None),
        ("0", "1", 0, None, None),
        ("1", "0", None, "RateLimitError", None),
    ]
    assert found[0].metrics == {"steps": 2}


def test_a_cost_that_was_added_to_tau_bench_is_read():
    assert results([tau_trial(spent=0.25)], columns={"cost_usd": "info.spent"})[0].cost_usd == 0.25


def test_tau2_gives_the_agents_figures_without_the_users():
    [result] = results(tau2_run([tau2_simulation()]))
    assert (result.cost_usd, result.model, result.finished_at) == (0.25, "large", "2026-03-01T10:20:30Z")
    assert result.metrics == {"input_tokens": 200, "output_tokens": 14, "duration_s": 12.5, "steps": 2}


@pytest.mark.parametrize(
    ("ending", "reward", "outcome"),
    [
        ("agent_stop", 0, (0, None)),
        ("max_steps", 0, (0, "max_steps")),
        ("timeout", 0, (0, "AgentTimeoutError")),
        ("infrastructure_error", 0, (None, "infrastructure_error")),
        ("user_stop", None, (None, "Unscored")),
        ("user_stop", float("nan"), (None, "Unscored")),
    ],
)
def test_how_a_simulation_ended(ending, reward, outcome):
    [result] = results(tau2_run([tau2_simulation(reward=reward, ending=ending)]))
    assert (result.score, result.error) == outcome


def test_a_listed_task_without_a_simulation_is_an_error():
    found = results(tau2_run([tau2_simulation()], tasks=["alpha", "beta"]))
    assert [(result.task, result.error) for result in found] == [("alpha", None), ("beta", "NoResult")]


def test_two_domains_share_their_task_numbers():
    runs = tau2_run([tau2_simulation()]), tau2_run([tau2_simulation(2)], domain="retail")
    assert refusal(*runs).facts == {"column": "domain", "values": ["airline", "retail"]}
    assert [result.id for result in results(*runs, where={"domain": "retail"})] == ["simulation-2"]


def test_simulations_in_files_of_their_own_are_held_to_the_index():
    files = {"run/results.json": tau2_run([]) | {"simulation_index": [{}]}, "run/simulations/1.json": tau2_simulation()}
    assert [result.model for result in results(zip_of(files))] == ["large"]
    assert refusal(zip_of(files | {"run/simulations/2.json": tau2_simulation(2)})).code == "summary_mismatch"


def test_a_time_that_cannot_be_read_is_noted():
    found = upload(tau2_run([tau2_simulation() | {"end_time": "last Monday", "duration": "12.5"}]))
    assert (note_codes(found), found.results[0].metrics["duration_s"]) == (["time_not_read"], 12.5)


def test_a_message_of_an_unknown_role_leaves_the_tokens_unknown():
    simulation = tau2_simulation()
    simulation["messages"][0]["role"] = "helper"
    [result] = results(tau2_run([simulation]))
    assert (result.score, result.metrics) == (1, {"duration_s": 12.5})


def test_keys_that_were_added_hide_neither_an_error_nor_the_run():
    [result] = results([{**tau_trial(reward=0.0), "error": "RateLimitError"}])
    assert (result.score, result.error) == (None, "RateLimitError")
    found = results({**tau2_run([tau2_simulation()], tasks=["alpha", "beta"]), "notes": "nightly"})
    assert [(result.model, result.error) for result in found] == [("large", None), ("large", "NoResult")]
