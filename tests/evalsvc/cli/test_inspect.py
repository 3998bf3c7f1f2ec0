import pytest

from tests.evalsvc.readers.harness_files import SECRET, harbor_job, harbor_trial, inspect_log, inspect_sample
from tests.evalsvc.readers.tables.packing import write_folder


@pytest.fixture
def job(tmp_path):
    rewards = [("a", 1), ("a", 1), ("b", 0)]
    trials = [harbor_trial(at, task, {"reward": reward}) for at, (task, reward) in enumerate(rewards)]
    return write_folder(tmp_path, harbor_job([*trials, harbor_trial(9, "c", {"reward": 1}, "OSError")])) / "job"


def test_it_shows_what_would_be_sent_with_no_service(cli, job, monkeypatch):
    monkeypatch.delenv("EVALSVC_URL")
    monkeypatch.delenv("EVALSVC_TOKEN")
    done = cli("inspect", job)
    for words in ("3 results of 3 tasks", "harbor", "1, not counted: OSError (1)", "50.0%", "$0.75"):
        assert words in done.stdout
    assert "Note: Graded, but not counted" in done.stderr
    assert (cli.requests, SECRET in done.output) == ([], False)


def test_its_figures_are_those_of_the_run_that_the_files_give(cli, job):
    shown = cli.json("inspect", job)
    cli("plan", "own", "--tasks-from", job)
    run = cli.json("submit", job, "--plan", "own", "--harness", "ci", exits=5)
    figures = ("result_count", "error_count", "score", "cost_usd", "unpriced_count")
    assert [shown[name] for name in figures] == [run[name] for name in figures]


def test_it_takes_the_options_of_reading_and_refuses_as_submit_does(cli, tmp_path):
    (table := tmp_path / "both.csv").write_text("task,agent,grade,calls\na,old,0,3\na,new,1,4\n")
    assert "--where agent=" in cli("inspect", table, "--column", "score=grade", exits=3).stderr
    shown = cli.json("inspect", table, "--column", "score=grade", "--where", "agent=new", "--metric", "n=calls")
    assert (shown["score"], shown["results"][0]["metrics"]) == (1, {"n": 4})


TWO_SCORERS = [
    inspect_sample(task, epoch, scores={"a": {"value": 7}, "b": {"value": 1}}) for task in "ab" for epoch in (1, 2)
]
TWO_AGENTS = [harbor_trial(at, "ab"[at % 2], {"reward": 1}, agent_info={"name": f"agent-{at // 2}"}) for at in range(4)]


@pytest.mark.parametrize(
    ("files", "repetitions"),
    [
        ({"in/names.csv": "task\na\nb\n"}, 1),
        ({"in/sheet.csv": "task_id,old,new\na,1,0\nb,0,1\n"}, 1),
        ({"in/arms.csv": "task,agent,score\na,old,0\na,new,60\nb,old,0\nb,new,1\n"}, 1),
        ({"in/log.json": inspect_log(TWO_SCORERS)}, 2),
        (harbor_job(TWO_AGENTS, "in"), 1),
    ],
)
def test_a_plan_needs_only_the_tasks_names(cli, tmp_path, files, repetitions):
    plan = cli.json("plan", "own", "--tasks-from", write_folder(tmp_path, files) / "in")
    assert {task["task"]: task["repetitions"] for task in plan["tasks"]} == {"a": repetitions, "b": repetitions}


def test_a_plan_takes_the_tasks_of_the_rows_that_where_selects(cli, tmp_path):
    (table := tmp_path / "both.csv").write_text("task,agent,score\na,old,0\nb,new,1\nc,new,1\n")
    plan = cli.json("plan", "own", "--tasks-from", table, "--where", "agent=new")
    assert [task["task"] for task in plan["tasks"]] == ["b", "c"]
