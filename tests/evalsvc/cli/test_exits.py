"""Each exit code, and the gate."""

import json

import httpx
import pytest

from tests.staged import added_by, staged_plan, start

GATE = ("--fail-on", "reject,worse,suspected_loss")


@pytest.fixture
def measured(submit, sheet):
    submit(sheet(0.8), "--set-baseline")


def test_0_when_the_gate_passes(measured, submit, sheet):
    assert "Gate passed" in submit(sheet(0.9), "--compare", *GATE).stderr


def test_6_on_an_undecided_stage_whose_run_is_not_adopted(cli, api, tmp_path):
    plan, path = staged_plan(api), tmp_path / "stage.jsonl"
    baseline = api.baseline(start(api, plan, 1))
    path.write_text("\n".join(map(json.dumps, added_by(plan, 1, seed=1))))
    done = cli("submit", path, "--plan", "staged", "--harness", "ci", *GATE, "--set-baseline", "--json", exits=6)
    assert json.loads(done.stdout)["decision"] == "continue"
    assert [each["id"] for each in api.list("baselines/")] == [baseline["id"]]
    assert "Gate undecided" in done.stderr and "Gate passed" not in done.output


def test_1_when_the_gate_fails_and_only_with_a_gate(measured, submit, sheet, api):
    failed = submit(sheet(0.3), *GATE, "--json", "--set-baseline", exits=1)
    assert json.loads(failed.stdout)["decision"] == "reject"
    assert "Gate failed: reject, worse" in failed.stderr
    assert len(api.list("baselines/")) == 1
    submit(sheet(0.2), "--compare")


def test_1_on_a_suspected_loss_that_no_finding_names(submit, sheet, cli):
    submit(sheet([1] * 8), "--set-baseline")
    submit(sheet([0] * 5 + [1] * 3), "--label", "fallen", "--fail-on", "reject,worse")
    assert "**Gate failed:** suspected_loss" in cli("compare", "fallen", *GATE, "--markdown", exits=1).stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--fail-on", "reject,wrose"], "Did you mean worse?"),
        (["--fail-on", ""], "empty"),
        (["--accept", "everything"], "run_incomplete"),
        (["--into", ""], "empty"),
        (["--baseline", ""], "empty"),
        (["--markdown", "--json"], "Choose one"),
        (["--column", "score"], "FIELD=HEADER"),
        (["--metadata", "{"], "not valid JSON"),
        (["--reason", "remeasured"], "--set-baseline"),
        (["nowhere.csv"], "does not exist"),
    ],
)
def test_2_on_usage_before_anything_is_sent(cli, submit, sheet, flags, words):
    assert words in submit(sheet(0.5), *flags, exits=2).stderr
    assert not cli.requests


@pytest.mark.parametrize(
    ("name", "value"),
    [("TOKEN", None), ("TOKEN", "naïve"), ("URL", ""), ("URL", "testserver:8000"), ("RETRY_SECONDS", "soon")],
)
def test_2_on_a_wrong_variable(cli, name, value):
    assert f"EVALSVC_{name}" in cli("list", "plans", env={f"EVALSVC_{name}": value}, exits=2).stderr
    assert not cli.requests


def test_2_on_an_unknown_command_or_a_path_that_cannot_be_used(cli, submit):
    assert "Did you mean submit?" in cli("sumbit", exits=2).stderr
    assert "No such file" in cli("export", "picked", "-o", "no/such/folder.json", exits=2).stderr
    assert "No such file" in cli("import", "nowhere.csv", exits=2).stderr
    assert "UTF-8" in cli("history", "\udcff", exits=2).stderr


def test_3_with_the_cause_and_the_way_out(submit, sheet, cli):
    refused = submit(sheet(0.5, tasks="abcdefghz"), exits=3)
    assert "task_not_in_plan" in refused.stderr
    assert "--ignore-other-tasks" in refused.stderr
    assert not refused.stdout

    refused = submit(sheet(0.5), "--compare", "--json", exits=3)
    assert json.loads(refused.stdout)["code"] == "no_baseline"
    assert cli.json("list", "runs")["results"][0]["id"] in refused.stderr
    assert "no verdict" in submit(sheet(0.6), "--markdown", exits=3).stdout
    assert "EVALSVC_TOKEN" in cli("list", "runs", env={"EVALSVC_TOKEN": "wrong"}, exits=3).stderr
    assert "budget_usd" in cli("capacity", "picked", "--budget", "nan", exits=3).stderr


def test_3_when_a_job_fails(cli, tmp_path):
    (tmp_path / "odd.csv").write_text("task,model,metric\na,m,1\n")
    refused = cli("import", "odd.csv", "--json", exits=3)
    assert json.loads(refused.stdout)["status"] == "failed"
    assert "--column" in refused.stderr


def refuse_connection(request):
    raise httpx.ConnectError("Connection refused")


@pytest.mark.parametrize(
    "network",
    [
        refuse_connection,
        lambda request: httpx.Response(502, text="<h1>Bad Gateway</h1>"),
        lambda request: httpx.Response(200, text="<h1>Sign in</h1>"),
        lambda request: httpx.Response(404, text="<h1>Not here</h1>"),
        lambda request: httpx.Response(301, headers={"Location": "https://elsewhere.invalid/"}),
    ],
)
def test_4_without_a_usable_answer(cli, submit, sheet, network):
    cli.network = network
    assert "Unreachable" in submit(sheet(0.5), *GATE, env={"EVALSVC_RETRY_SECONDS": "0"}, exits=4).stderr
    assert len(cli.requests) == 1


@pytest.mark.parametrize("status", [500, 503, 507])
def test_4_with_the_service_s_own_words_when_it_fails(cli, status):
    cli.network = lambda request: httpx.Response(status, json={"code": "disk_full", "detail": "Free some space."})
    said = cli("list", "plans", env={"EVALSVC_RETRY_SECONDS": "0"}, exits=4).stderr
    assert "Free some space." in said and "Check the address" not in said


def test_5_until_the_run_is_filled(measured, submit, sheet, cli, api):
    stored = submit(sheet(0.3, tasks="abcdef"), "--label", "half", *GATE, "--json", exits=5)
    assert json.loads(stored.stdout)["missing"] == {"g": 1, "h": 1}
    assert not api.list("comparisons/")
    assert "incomplete" in cli("submit", sheet(0.3, tasks="g"), "--into", "half", "--markdown", exits=5).stdout
    cli("submit", sheet(0.3, tasks="h"), "--into", "half", *GATE, exits=1)


def test_an_accepted_gap_is_compared_but_never_a_baseline(measured, submit, sheet):
    assert "left out" in submit(sheet(0.9, tasks="abcdefg"), "--accept", "run_incomplete").stdout
    submit(sheet(0.7, tasks="abcdefg"), "--set-baseline", exits=5)


def test_a_fault_or_an_interrupt_is_not_a_failed_gate(cli):
    cli.network = lambda request: httpx.Response(200, json={"unheard": "of"})
    assert "Traceback" not in cli("list", "plans", exits=70).stderr

    def interrupt(request):
        raise KeyboardInterrupt

    cli.network = interrupt
    cli("list", "plans", exits=130)
