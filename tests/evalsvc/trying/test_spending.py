"""A cap is a cap, old rows are no attempts, and a full disk is named."""

import shutil
from pathlib import Path

import httpx
import pytest

from tests.evalsvc.trying.conftest import TASKS
from tests.evalsvc.trying.repository import COMMAND, GATE

DEAREST = 1.1  # of an attempt, as a multiple of the agent's price


@pytest.fixture
def branch(repo):
    repo.branch("change", 0.01)


def test_a_cap_of_zero_spends_nothing(tried, repo, plan, branch):
    assert (tried("--max-usd", 0, exits=6)["code"], repo.attempts()) == ("over_budget", [])


def test_until_the_harness_has_shown_its_prices_a_call_holds_three_attempts(tried, repo, plan, branch):
    for _ in range(2):
        tried("--max-usd", 10, exits=6)
        assert len(repo.attempts()) == 3
    assert tried("--max-usd", 30)["errors"]["baseline"]["count"] == 0
    assert len(repo.attempts()) == 2 * len(TASKS)


def test_a_first_call_that_passes_the_cap_is_stopped(tried, repo, plan):
    repo.commit({"price": 10})
    repo.branch("change")
    tried("--max-usd", 5, SECONDS_EACH=0.5, exits=6)
    assert len(repo.attempts()) == 1


def test_a_candidate_that_is_dearer_than_expected_is_stopped_in_its_call_and_goes_on_later(
    tried, repo, api, plan, branch
):
    tried()
    repo.commit({"price": 5})
    before = repo.spent()

    tried("--max-usd", 22, SECONDS_EACH=0.4, exits=6)

    assert 22 <= repo.spent() - before <= 22 + 5 * DEAREST
    assert tried("--max-usd", 200, exits=0)["cost"]["finding"] == "costlier"
    assert len(repo.attempts("candidate")) == 2 * len(TASKS)


def test_a_fresh_folder_knows_what_the_baseline_cost(tried, repo, api, branch, tmp_path):
    api.post("plans/", name="p", tasks=[{"task": f"t{at}"} for at in range(40)], stages=4)
    for _ in range(3):
        tried("--max-usd", 36, NOISE=0.3, exits=6)
        shutil.rmtree(tmp_path / "work")
    assert 0 < repo.spent() <= 36
    assert sum(each["usd"] for each in api.list("charges/")) == pytest.approx(repo.spent())


def test_an_error_without_a_cost_counts_at_its_estimate(tried, repo, plan, branch):
    tried("--max-usd", 27, "--max-retries", 50, ERRS_AT_ODD=1, exits=6)
    assert repo.spent() <= 27 + DEAREST


def test_a_command_that_exits_with_1_but_wrote_every_result_has_run(tried, plan, branch):
    assert tried(command=f"{COMMAND}; exit 1")["decision"] == "inconclusive"


@pytest.mark.parametrize("forgets", [False, True])
def test_rows_that_earlier_calls_left_in_the_harnesss_log_are_no_attempts(tried, repo, api, plan, tmp_path, forgets):
    command = f'{COMMAND}; cp "$OWN_LOG" {{output}}'
    for name, change, decision in [("gain", 0.3, "adopt"), ("loss", -0.3, "reject")]:
        repo.branch(name, change)
        found = tried(command=command, OWN_LOG=tmp_path / "own.jsonl")
        assert (found["decision"], found["score"]["candidate"]) == (decision, pytest.approx(0.5 + change, abs=0.05))
        if forgets:
            shutil.rmtree(tmp_path / "work")
    assert forgets or sum(each["usd"] for each in api.list("charges/")) == pytest.approx(repo.spent())


def test_old_rows_do_not_stand_for_attempts_that_ended_in_an_error(tried, repo, api, plan, tmp_path):
    command, own = f'{COMMAND}; cp "$OWN_LOG" {{output}}', tmp_path / "own.jsonl"
    repo.branch("gain", 0.3)
    tried(command=command, OWN_LOG=own)
    shutil.rmtree(tmp_path / "work")
    repo.branch("loss", -0.3)

    tried("--max-retries", "5", command=command, OWN_LOG=own, ERRS_AT_ODD=1)

    run = api.get(f"runs/{api.list('runs/', label='loss')[0]['id']}/")
    scores = [each["score"] for each in run["results"] if each["score"] is not None]
    assert len(scores) == len(plan["tasks"]) and max(scores) < 0.4


@pytest.mark.parametrize("forgets", [False, True])
def test_old_rows_do_not_fill_the_gaps_of_a_call_that_broke_off(tried, repo, api, plan, tmp_path, forgets):
    command, own = f'{COMMAND}; status=$?; cp "$OWN_LOG" {{output}}; exit $status', tmp_path / "own.jsonl"
    repo.branch("gain", 0.3)
    tried(command=command, OWN_LOG=own)
    if forgets:
        shutil.rmtree(tmp_path / "work")
    repo.branch("loss", -0.3)

    tried(command=command, OWN_LOG=own, DURING="kill $PPID", exits=3)

    assert [run["result_count"] for run in api.list("runs/", label="loss")] == ([] if forgets else [1])


def test_a_full_disk_gives_a_comment_that_says_so(cli, repo, plan, branch, monkeypatch):
    flags = ("--plan", "p", "--harness", "ci", "--markdown", *GATE)
    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", lambda path, content: Path("/dev/full").write_text(content.decode()))
        assert "The disk is full" in cli("try", *flags, "--command", COMMAND, exits=3).stdout
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda path: shutil._ntuple_diskusage(1, 1, 0))
        assert "The disk is full" in cli("try", *flags, "--command", "echo > /dev/full", exits=3).stdout
    cli("try", *flags, "--command", COMMAND)


def test_a_charge_that_was_lost_after_the_baseline_was_stored_is_made_good(tried, repo, api, cli):
    api.post("plans/", name="p", tasks=[{"task": f"t{at}"} for at in range(60)], stages=4)
    repo.branch("loss", -0.3)

    def network(request):
        is_second_stage = len(repo.attempts("baseline")) > len(repo.attempts("candidate")) > 0
        if is_second_stage and request.url.path.endswith("/charges/"):
            return httpx.Response(503)
        return cli.service(request)

    cli.network = network
    tried(EVALSVC_RETRY_SECONDS=0, exits=4)
    cli.network = cli.service

    assert (tried()["decision"], repo.attempts("control")) == ("reject", [])
    assert sum(each["usd"] for each in api.list("charges/")) == pytest.approx(repo.spent())
