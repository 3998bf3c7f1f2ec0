"""From import to a verdict with the command line alone."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.api import CONFIGURATION, CONTRAST, benchmark
from tests.shared_data import data_path


def test_generated_trials_lead_to_a_verdict(cli, trials, tmp_path):
    assert "1,536 trials, 24 tasks" in cli("import", trials).stdout
    assert "Ranking of trials" in cli("rank", "trials", "--draws", 300).stdout
    cli("plan", "nightly", "--ranking", "trials", "--configuration", CONFIGURATION, "--max-tasks", 12)
    tasks = [task["task"] for task in json.loads(cli("export", "nightly").stdout)["tasks"]]
    for seed, (label, ability, cost) in enumerate([("before", -1.5, 1), ("after", 1.5, 0.4)]):
        results = benchmark().draw_results(tasks, ability=ability, cost_factor=cost, seed=seed)
        (tmp_path / f"{label}.json").write_text(json.dumps(results))
        cli("submit", f"{label}.json", "--plan", "nightly", "--harness", "ci", "--label", label)
    cli("baseline", "before")

    shown = cli("compare", "after", "--fail-on", "reject,worse,suspected_loss")

    assert "Adopt: " in shown.stdout
    assert all(task in shown.stdout for task in tasks)
    assert "Adopt: " in cli("history", "nightly").stdout
    assert cli.json("show", "comparison", "nightly")["cost"]["finding"] == "cheaper"


def test_the_case_study_gives_its_reported_figures(cli):
    cli("import", data_path("deepswe/trials.csv"), "--name", "deepswe")
    source = ["--ranking", "deepswe", "--configuration", "gpt-5-6-luna::low", "--budget-usd", "0.65"]
    assert "8 tasks" in cli("plan", "study", *source, "--method", "correlation", "--test", "transferred").stdout
    setting = ["--plan", "study", "--harness", "ours", "--configuration", "gpt-5-6-luna::medium"]
    cli("submit", data_path("case-study/before.csv"), *setting, "--set-baseline")

    shown = cli("submit", data_path("case-study/after.csv"), *setting, "--compare").stdout

    rows = {
        line.split()[0]: line.split() for line in shown.splitlines() if line.startswith(("Score ", "Cost ", "Typical "))
    }
    assert rows["Score"][1:4] + rows["Score"][-3:] == ["36.5%", "42.4%", "+5.9", "0.33", "No", "worse"]
    assert rows["Cost"][1:] + rows["Typical"][-1:] == ["$4.18", "$1.75", "−58.1%", "Cheaper", "0.008"]


def test_every_command_prints_for_people_and_the_api_object_for_scripts(cli, api, ranked_plan):
    run = api.run(ranked_plan, 0.5, 1.0, label="first")
    api.baseline(run)
    api.compare(api.run(ranked_plan, [0.1 * at for at in range(8)], 0.5))
    pair = ["--reference", CONFIGURATION, "--contrast", CONTRAST]
    plan = f"plans/{ranked_plan['id']}"
    commands = [
        (["search", *pair, "--budget", "$9", "--chance-checks", 2], "searches/{id}/", "Detectability"),
        (["backtest", "--budget-shares", "30%", "--methods", "correlation"], "backtests/{id}/", "30%"),
        (["power", "ranked"], f"{plan}/power/", "Power of ranked@1"),
        (["capacity", "ranked", "--monthly-budget-usd", 100], f"{plan}/capacity/?monthly_budget_usd=100", " 11\n"),
        (["history", "--plan", "ranked@1"], f"{plan}/history/", "first was submitted"),
        (["check", "ranked"], f"{plan}/check/?ranking={ranked_plan['ranking']}", "0 gone"),
        (["schedule", "ranked", "--harness", "ci", "--day-of-month", 31], "schedules/{id}/", "day 31"),
        (["baseline", "--plan", "ranked"], "baselines/?current=true", "current"),
        (["show", "run", "first"], "runs/{id}/", "50.0%"),
        (["show", "plan", "ranked"], "plans/{id}/", "correlation"),
        (["show", "baseline", "ranked"], "baselines/{id}/", "$8.00 a run"),
        (["show", "schedule", "ranked"], "schedules/{id}/", "day 31"),
        (["show", "snapshot", "trials"], "snapshots/{id}/", "24 tasks"),
        *[(["show", one, "trials"], f"{many}/{{id}}/", one.title()) for one, many in ANALYSES.items()],
        (["archive", "ranked"], "plans/{id}/", "is archived"),
    ]
    for arguments, route, words in commands:
        assert words in cli(*arguments).stdout, arguments
        answer = cli.json(*arguments)
        if arguments[0] == "schedule":  # Only the answer to a write has warnings.
            assert answer.pop("warnings") == []
        assert answer == api.send("GET", route.format(id=answer.get("id"))).json(), arguments
    assert "eligible" in cli("evidence", *pair).stdout
    assert "confirmed" in cli("defect", "x", "--kind", "execution", "--evidence", "No image.", "--confirm").stdout
    assert "withdrawn" in cli("defect", "x", "--withdraw").stdout
    for kind in (*ANALYSES.values(), *OTHER_KINDS):
        assert cli.json("list", kind)["results"] == api.list(f"{kind}/", page_size=25)
        assert api.list(f"{kind}/")[0]["id"][-8:] in cli("list", kind).stdout
    assert CONTRAST in cli("list", "configurations").stdout
    assert len(cli.json("list", "tasks", "--snapshot", "trials")["results"]) == 24


ANALYSES = {"ranking": "rankings", "search": "searches", "backtest": "backtests"}
OTHER_KINDS = ("plans", "runs", "baselines", "comparisons", "snapshots", "schedules", "defects", "harnesses", "events")


@pytest.mark.parametrize("format", ["json", "csv", "harbor"])
def test_an_export_is_the_api_s_bytes(cli, api, tmp_path, format):
    plan = api.picked_plan(name="../naïve plan")
    expected = api.send("GET", f"plans/{plan['id']}/export/?as={format}").content

    assert cli("export", plan["name"], "--as", format).stdout_bytes == expected
    cli("export", plan["id"], "--as", format, "-o", tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("naive-plan-v1.*")] == [expected]


def test_a_job_can_be_left_and_cancelled(cli, snapshot, monkeypatch):
    monkeypatch.setattr("tests.evalsvc.cli.conftest.run_jobs", lambda: None)
    job = cli.json("rank", "--no-wait")
    assert job["status"] == "queued"
    assert "is cancelled" in cli("cancel", job["id"]).stdout
    assert "cancelled" in cli("plan", "p", "--ranking", job["id"], "--config", CONFIGURATION, exits=3).stderr


def test_a_schedule_is_changed_and_not_doubled(cli, api):
    api.picked_plan()
    assert "no baseline yet" in cli("schedule", "picked", "--harness", "ci", "--timezone", "Europe/Berlin").stderr
    cli("schedule", "picked", "--harness", "ci", "--time", "06:30")
    assert "paused" in cli("schedule", "picked", "--pause").stdout

    [schedule] = cli.json("schedule")["results"]
    assert (schedule["timezone"], schedule["time"][:5], schedule["active"]) == ("Europe/Berlin", "06:30", False)
    cli("schedule", "picked", "--harness", "other")
    assert "several schedules" in cli("schedule", "picked", "--active", exits=3).stderr
    assert cli.json("schedule", "--id", schedule["id"][-8:], "--active")["active"]


def test_a_name_and_a_configuration_give_a_plan_in_stages_and_a_verdict(cli, tmp_path):
    cli("import", data_path("deepswe/trials.csv"), "--name", "deepswe")
    plan = cli.json("plan", "nightly", "--configuration", "gpt-5-6-luna::medium")
    assert (plan["method"], len(plan["stages"])) == ("targeted", 4)
    assert 0.95 < plan["share_of_pass"] <= 1

    def replaying(effort):
        script, trials = Path(__file__).with_name("replaying_harness.py"), data_path("deepswe/trials.csv")
        return shlex.join([sys.executable, "-S", str(script), str(trials), "gpt-5-6-luna", effort]) + " {plan} {output}"

    setting = ["--plan", "nightly", "--harness", "ours", "--label", "more effort"]
    found = cli.json("try", *setting, "--command", replaying("high"), "--baseline-command", replaying("medium"))

    assert (found["score"]["finding"], found["cost"]["finding"]) == ("better", "costlier")
    assert found["stage"] < 4
