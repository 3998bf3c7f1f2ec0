"""Names in place of ids, and the sources of a plan."""

import json

from tests.api import CONFIGURATION, CONTRAST, benchmark_csv
from tests.evalsvc.readers.harness_files import harbor_job, harbor_trial
from tests.evalsvc.readers.tables.packing import zip_of


def repetitions(plan):
    return {task["task"]: task["repetitions"] for task in plan["tasks"]}


def test_a_plan_is_its_newest_version_unless_one_is_named(cli, api):
    first, second = api.picked_plan("ab"), api.picked_plan("abc")
    odd = api.picked_plan(name="picked@9")
    names = {"picked": second, "picked@1": first, first["id"]: first, first["id"][-8:]: first, "picked@9": odd}
    for name, plan in names.items():
        assert cli.json("show", "plan", name)["id"] == plan["id"]
    assert "Did you mean picked" in cli("power", "pikced", exits=3).stderr
    assert "picked@2" in cli("power", "picked@3", exits=3).stderr


def test_an_ambiguous_label_is_refused_until_it_is_narrowed(cli, api):
    plan = api.picked_plan()
    here, there = (api.run(plan, 0.5, label="main, again", harness=harness) for harness in ("here", "there"))

    refusal = cli("baseline", "main, again", exits=3).stderr
    assert here["id"] in refusal and there["id"] in refusal
    assert not cli.posts()

    assert cli.json("baseline", "main, again", "--harness", "here")["runs"] == [here["id"]]
    cli("void", here["id"][-8:], "--reason", "Wrong image.")
    assert cli.json("baseline", "main, again")["runs"] == [there["id"]]


def test_an_arm_is_labels_ids_or_a_baseline(cli, api):
    plan = api.picked_plan()
    a, b, c, d = (api.run(plan, at / 5, label=label) for at, label in enumerate("abcd"))
    baseline = api.baseline(a, b)
    for arms in (["c", d["id"], "--baseline", "a,b"], ["--candidate", "c,d", "--baseline", baseline["id"]]):
        comparison = cli.json("compare", *arms, "--accept", "mixed_labels")
        assert (comparison["baseline"], comparison["candidate"]) == ([a["id"], b["id"]], [c["id"], d["id"]])


def test_two_bare_runs_are_not_guessed_to_be_one_side(cli):
    assert "--baseline OLD" in cli("compare", "before", "after", exits=2).stderr
    assert not cli.requests


def test_a_margin_of_1_is_not_taken_for_a_hundred_points(cli):
    assert "write 1%" in cli("plan", "p", "--tasks", "a,b", "--margin", 1, exits=2).stderr
    assert not cli.requests


def test_a_snapshot_is_the_newest_of_its_name_that_did_not_fail(cli, api):
    api.snapshot()
    newer = api.snapshot(benchmark_csv() + b"\n")
    api.snapshot("no,trials\n1,2\n")
    assert cli.json("rank", "trials", "--draws", 100)["snapshot"] == newer["id"]
    api.snapshot(name="other")
    assert "other, trials" in cli("rank", exits=2).stderr


def test_a_snapshot_is_ranked_once_and_its_newest_ranking_is_used(cli, api, snapshot):
    flags = ["--configuration", CONFIGURATION, "--max-tasks", 6]
    first = cli.json("plan", "p", "--ranking", "trials", *flags)
    assert api.get(f"rankings/{first['ranking']}/")["draws"] == 10_000
    newer = cli.json("rank", "--snapshot", snapshot["id"], "--draws", 200)
    assert cli.json("plan", "--name", "p", "--snapshot", "trials", *flags)["ranking"] == newer["id"]
    assert len(api.list("rankings/")) == 2


def test_a_preview_stores_nothing(cli, api, ranking):
    shown = cli("plan", "--preview", "--configuration", CONFIGURATION, "--budget", 2, "--method", "information").stdout
    assert "Likely score" in shown and "over budget" in shown and "One run" in shown
    assert not api.list("plans/")


def test_a_plan_from_a_list_from_all_tasks_or_from_a_search(cli, snapshot):
    listed = cli.json("plan", "p", "--tasks", 'a,b=3\n"c,d"', "--tasks", "e", "--repetitions", 2, "--margin", "2%")
    assert (repetitions(listed), listed["margin"]) == ({"a": 2, "b": 3, "c,d": 2, "e": 2}, 0.02)
    assert cli.json("plan", "p", "--tasks", "all")["task_count"] == 24
    pair = ["--reference", CONFIGURATION, "--contrast", CONTRAST]
    search = cli.json("search", "trials", *pair, "--budget-usd", 6, "--chance-checks", 0)
    for name in (search["id"], "latest", "trials"):
        assert repetitions(cli.json("plan", "p", "--search", name)) == repetitions(search)
    assert "one source" in cli("plan", "p", "--tasks", "all", "--search", "latest", exits=2).stderr


def test_a_plan_from_a_job_takes_that_job(cli, tmp_path):
    good, crash = {"rewards": {"reward": 1}}, {"error": "DockerError"}
    attempts = {"retried": [good, crash, good], "gap": [good, crash], "plain": [good, good]}
    flat = [(task, how) for task, hows in attempts.items() for how in hows]
    trials = [harbor_trial(at, task, **how) for at, (task, how) in enumerate(flat)]
    (tmp_path / "job.zip").write_bytes(zip_of(harbor_job(trials)))

    assert repetitions(cli.json("plan", "p", "--tasks-from", "job.zip")) == dict.fromkeys(attempts, 2)
    assert cli.json("submit", "job.zip", "--plan", "p", "--harness", "ci", exits=5)["missing"] == {"gap": 1}


def test_a_selection_goes_out_and_comes_back(cli, trials, tmp_path):
    source = ["--source-url", "https://deepswe.datacurve.ai/artifacts/v1.1/trials.json", "--source-sha256", "a" * 64]
    cli("import", trials, *source)
    cli("rank", "--draws", 200)
    plan = cli.json("plan", "p", "--configuration", CONFIGURATION, "--budget", 2, "--method", "correlation")
    (tmp_path / "al.json").write_text(json.dumps(cli.json("export", "p", "--as", "al")), encoding="utf-8-sig")

    assert cli.json("plan", "q", "--selection", "al.json")["fingerprint"] == plan["fingerprint"]
    assert "not valid JSON" in cli("plan", "q", "--selection", trials, exits=3).stderr


def test_prices_come_from_a_plan_s_current_baseline(cli, api, ranked_plan):
    baseline = api.baseline(api.run(ranked_plan, 0.5, 2.0))
    flags = ["--configuration", CONFIGURATION, "--max-tasks", 8, "--prices-from", "ranked", "--method", "correlation"]
    plan = cli.json("plan", "repriced", *flags)
    assert (plan["prices_from"], plan["estimated_cost_usd"]) == (baseline["id"], 16)
