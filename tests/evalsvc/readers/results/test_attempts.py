"""One name in two benchmarks is two tasks, and a retry is no repetition."""

import random

import pytest

from tests.evalsvc.readers import harness_files as files
from tests.evalsvc.readers import more_harness_files as more
from tests.evalsvc.readers import one_run
from tests.evalsvc.readers.harness_files import note_codes, refusal, results, summed_up, upload
from tests.evalsvc.readers.one_run import Attempt
from tests.evalsvc.readers.tables.packing import zip_of
from tests.evalsvc.readers.tables.rows import scores, table, trial_scores
from tests.planner.formats import trial_files

every_format = pytest.mark.parametrize("write", one_run.EVERY_FORMAT)


def run(write, **outcomes):
    return write([Attempt(task, score) for task, score in outcomes.items()])


def folder(write, **runs):
    """A folder for each run."""
    suffix = {one_run.table: "csv", one_run.junit: "xml"}.get(write, "json")
    inner = "trials/" if write is one_run.harbor else ""
    return zip_of({f"{name}/{inner}out.{suffix}": content for name, content in runs.items()})


@every_format
def test_a_second_run_of_only_the_failures_is_a_retry(write):
    both = folder(write, whole=run(write, a=1, b=0, c=0, d=1), again=run(write, b=1, c=0))
    assert refusal(both).code == "retried_attempts"
    assert summed_up(results(both, where={"tries": "last"})) == (4, 0.75, {"Replaced": 2})
    assert summed_up(results(both, where={"tries": "first"})) == (4, 0.5, {})


@every_format
def test_a_second_run_of_all_tasks_is_a_repetition(write):
    both = folder(write, monday=run(write, a=1, b=0, c=0), tuesday=run(write, a=0, b=1, c=1))
    assert summed_up(results(both)) == (6, 0.5, {})


@every_format
def test_a_file_that_is_named_as_a_retry_is_one(write):
    both = folder(write, run=run(write, a=1, b=0), run_retry=run(write, b=1))
    assert refusal(both).code == "retried_attempts"
    assert summed_up(results(both, where={"tries": "last"})) == (2, 1, {"Replaced": 1})


def test_a_retry_that_fills_the_slot_of_an_error_needs_no_choice():
    first, second = table("task,score,error", "a,1,", "a,0,", "b,0,", "b,,OSError"), table("task,score", "b,1")
    assert summed_up(results(zip_of({"run.csv": first, "retry.csv": second}))) == (4, 0.5, {"OSError": 1})


def test_uneven_repetitions_are_seldom_taken_for_retries():
    refused = 0
    for seed in range(300):
        rng = random.Random(seed)
        chances = {f"t{at}": rng.betavariate(0.5, 0.5) for at in range(12)}
        rows = [f"{task},{int(rng.random() < p)}" for task, p in chances.items() for _ in range(rng.randint(1, 3))]
        try:
            assert len(results(table("task,score", *rows))) == len(rows)
        except files.Refusal:
            refused += 1
    assert refused <= 3


def test_a_critics_passes_are_tries_at_one_attempt():
    def rows(**outcomes):
        return [
            {"instance_id": task, "test_result": {"ok": ok}, "metrics": {"accumulated_cost": cost}}
            for task, (ok, cost) in outcomes.items()
        ]

    passes = [rows(a=(1, 1), b=(0, 2), c=(0, 4), d=(1, 8)), rows(b=(1, 16), c=(0, 32)), rows(c=(0, 64))]
    logs = {f"output.critic_attempt_{number}.jsonl": each for number, each in enumerate(passes, 1)}
    for final in ({"output.jsonl": rows(a=(1, 1), b=(1, 16), c=(0, 64), d=(1, 8))}, {}):
        found = results(zip_of(logs | final), columns={"score": "test_result.ok"})
        assert (summed_up(found), sum(result.cost_usd for result in found)) == ((4, 0.75, {"Replaced": 3}), 127)


@pytest.mark.parametrize("identity", ["repetition", "trial"])
def test_a_resumed_row_replaces_the_earlier_one(identity):
    rows = ["a,1,1,0.3,2026-03-02T11:00", "a,1,0,0.2,2026-03-02T09:00", "b,1,0,0.1,2026-03-02T09:05"]
    found = upload(table(f"task,{identity},score,cost,finished_at", *rows))
    assert ([(r.score, r.error) for r in found.results], note_codes(found)) == (
        [(1, None), (None, "Replaced"), (0, None)],
        ["retried"],
    )


def test_so_it_does_in_a_harnesss_file():
    tau2 = more.tau2_run([more.tau2_simulation(n, reward=n) | {"trial": 0} for n in (0, 1)])
    earlier, later = (files.inspect_sample(value=value, uuid=value) for value in "IC")
    tau_bench = [more.tau_trial(reward=0.0), more.tau_trial(reward=1.0)]
    logs = files.inspect_log([earlier, later]), files.inspect_log([later | {"error_retries": [{"message": "Down"}]}])
    for content in (tau2, tau_bench, *logs):
        assert summed_up(results(content)) == (1, 1, {"Replaced": 1})


def test_one_repetition_in_two_files_is_a_retry_unless_each_is_said_to_be_its_own():
    both = zip_of({f"{n}.csv": table("task,repetition,score", "a,1,1", f"b,1,{n}") for n in (0, 1)})
    assert refusal(both).code == "retried_attempts"
    assert summed_up(results(both, where={"tries": "last"})) == (2, 1, {"Replaced": 1})
    assert len(set(results(both, where={"tries": "*"}))) == 4


def test_a_file_that_starts_over_was_resumed():
    content = table("task,score", "a,1", "b,0", "a,1", "b,1", "c,0", "d,1")
    assert refusal(content).code == "retried_attempts"
    assert summed_up(results(content, where={"tries": "last"})) == (4, 0.75, {"Replaced": 2})
    assert len(results(content, where={"tries": "*"})) == 6


def test_rows_of_weeks_before_are_another_run_unless_a_column_numbers_them():
    rows = [
        f"{task},{score},{n},2026-03-{day}" for day, score in (("02", 1), ("23", 0)) for n in (1, 2) for task in "ab"
    ]
    assert refusal(table("task,score,x,date", *rows)).code == "retried_attempts"
    assert scores(table("task,score,x,date", *rows), where={"tries": "last"}) == [0] * 4
    assert len(results(table("task,score,seed,date", *rows))) == 8
    assert len(results(table("task,score,x,date", *(row.replace("-23", "-04") for row in rows)))) == 8


@pytest.mark.parametrize("header", ["category", "Dataset", "subject", "lang", "repo", "exam"])
def test_names_that_start_over_in_each_category_are_different_tasks(header):
    rows = [
        f"m,{name},{at},{score}"
        for name, score, n in (("sums", 1, 5), ("plants", 0, 2), ("chess", 0, 1))
        for at in range(n)
    ]
    content = table(f"model,{header},task_id,score", *rows)
    assert refusal(content).facts["column"] == trial_files.refusal(content).facts["column"] == header
    found = results(content, columns={"prefix": header})
    assert (summed_up(found), found[-1].task) == ((8, 0.625, {}), "chess/0")
    assert len(trial_scores(content, columns={"prefix": header})) == 8


def test_a_category_that_only_describes_its_task_changes_nothing():
    content = table("task,category,question,score", *["a,sums,Add it,1", "b,plants,Name it,0"] * 2)
    assert (scores(content), upload(content).notes) == ([1, 0, 1, 0], [])


@pytest.mark.parametrize("write", [one_run.table, one_run.nested_rows, one_run.tau_bench, one_run.lm_eval])
def test_numbered_tasks_in_files_of_different_names_are_different_tasks(write):
    sums, riddles = run(write, **dict.fromkeys("012", 1)), run(write, **{"0": 0})
    both = zip_of({"sums.txt": sums, "riddles.txt": riddles})
    assert refusal(both).facts["column"] == "file"
    assert summed_up(results(both, columns={"prefix": "file"})) == (4, 0.75, {})
    assert len(results(zip_of({"run-1.txt": sums, "run-2.txt": riddles}))) == 4


@pytest.mark.parametrize(("first", "second"), [("q1 q2 q3", "q1 q2"), ("anagram bob", "anagram zipper")])
def test_so_are_tasks_that_a_second_run_would_not_have(first, second):
    tables = [table("task,score", *(f"{task},1" for task in tasks.split())) for tasks in (first, second)]
    assert refusal(zip_of(dict(zip(["python/r.csv", "go/r.csv"], tables, strict=True)))).facts["column"] == "file"
    assert len(results(zip_of({"python/r.csv": tables[0], "go/r.csv": tables[0]}))) == 2 * len(first.split())


def test_the_category_of_an_error_or_a_judges_prompt_is_not_the_tasks():
    rows = [
        {"task": "a", "score": 0, "miss": {"category": word}, "judge": {"prompt": word}} for word in ("slow", "odd")
    ]
    assert scores(rows) == [0, 0]
    assert refusal([row | {"metadata": row["miss"]} for row in rows]).facts["column"] == "metadata.category"


def test_the_text_of_a_task_decides_where_it_is_given():
    def rows(question):
        return [{"task_id": 0, "question": question, "score": 1}]

    assert len(results(zip_of({"monday.json": rows("Why?"), "tuesday.json": rows("Why?")}))) == 2
    assert refusal(zip_of({"1.json": rows("Why?"), "2.json": rows("Who?")})).facts["column"] == "file"
    assert refusal(rows("Why?") + rows("Who?")).facts["column"] == "question"


def harbor_in(dataset, number, score, checksum=None):
    return files.harbor_trial(number, rewards={"reward": score}, source=dataset, task_checksum=checksum or dataset)


def inspect_in(dataset, number, score):
    log = files.inspect_log([files.inspect_sample(value=score)], run=str(number))
    log["eval"]["dataset"] = {"name": dataset}
    return log


def terminal_in(dataset, number, score):
    return zip_of(more.terminal_run([more.terminal_trial(number, resolved=bool(score))], dataset, dataset_name=dataset))


def tau2_in(dataset, number, score):
    return more.tau2_run([more.tau2_simulation(number, reward=score)], domain=dataset)


def junit_in(dataset, number, score):
    return more.junit_report(more.junit_case(inside="" if score else "<failure/>"), name=dataset)


def inspect_task(dataset, number, score):
    return files.inspect_log([files.inspect_sample(value=score)], task=dataset)


@pytest.mark.parametrize(
    ("write", "column"),
    [
        *((write, "dataset") for write in (harbor_in, inspect_in, terminal_in)),
        *((tau2_in, "domain"), (junit_in, "suite"), (inspect_task, "task")),
    ],
)
def test_one_name_in_two_of_a_harnesss_datasets_is_two_tasks(write, column):
    both = write("chores", 1, 1), write("errands", 2, 0)
    assert f"--column prefix={column}" in refusal(*both).detail
    assert {r.task.partition("/")[0]: r.score for r in results(*both, columns={"prefix": column})} == {
        "chores": 1,
        "errands": 0,
    }


def test_one_dataset_under_two_names_is_known_by_its_checksums():
    assert len(results(harbor_in("hub", 1, 1, "same"), harbor_in("folder", 2, 0, "same"))) == 2


def test_two_versions_are_two_conditions():
    def harbor(number, version, rewards):
        return files.harbor_trial(number, rewards=rewards, agent_info={"name": "coder", "version": version})

    trials = [harbor(1, "1.0", {"reward": 0}), harbor(2, "2.0", {"reward": 1})]
    logs = [files.inspect_log([files.inspect_sample(value=version)], run=str(version)) for version in (0, 1)]
    logs[1]["eval"]["task_version"] = 1
    exercises = [zip_of(more.aider_exercise(outcomes=[name == "new"], commit_hash=name)) for name in ("old", "new")]
    for contents, column, value in (
        (trials, "version", "2.0"),
        (logs, "task_version", "1"),
        (exercises, "version", "new"),
    ):
        assert refusal(*contents).facts["column"] == column
        assert [result.score for result in results(*contents, where={column: value})] == [1]
    assert len(results(trials[0], harbor(3, "unknown", {"reward": 1}), harbor(4, "0.9", None))) == 3
