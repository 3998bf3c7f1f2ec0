"""Published trials in the shapes that people keep them in."""

import csv
import io
from collections import defaultdict

import pytest

from evalsvc.limits import Limits
from evalsvc.readers.survey import files_worth_sending
from planner.formats.published import read_trials
from planner.method.common import no_progress
from tests.evalsvc.readers import harness_files as harness
from tests.evalsvc.readers.tables.packing import as_bytes, tar_gz_of, workbook_of, write_folder, zip_of
from tests.planner.formats.trial_files import deepswe_file, deepswe_row, imported, plain, refusal
from tests.shared_data import data_path

SCORES = {"small": {"a": 1, "b": 0}, "large": {"a": 1, "b": 1}}
RUNS = [("a", "large::n/a", 1), ("a", "small::n/a", 1), ("b", "large::n/a", 1), ("b", "small::n/a", 0)]


def runs(content, **options):
    found, _ = plain(imported(content, **options).trials)
    return [(task.removeprefix("suite/"), configuration, score) for task, configuration, score, _ in found]


def table(scores):
    return "task,score\n" + "".join(f"{task},{score}\n" for task, score in scores.items())


def trials(scores, model, start=0):
    info = {"name": "coder", "model_info": model and {"name": model}}
    numbered = enumerate(scores.items(), start)
    return [harness.harbor_trial(n, task, {"reward": score}, agent_info=info) for n, (task, score) in numbered]


def job(folder, scores, model, start=0):
    return harness.harbor_job(trials(scores, model, start), folder)


def summary(scores):
    return harness.swebench_summary(*([task for task in scores if scores[task] == wanted] for wanted in (1, 0)))


SHAPES = {
    "a column for each agent": "Results\ntask,small,large,difficulty,Average\na,pass,1,easy,1\nb,0,TRUE,hard,0.5\n",
    "a column for each task": "model,a,b\nsmall,1,0\nlarge,100%,1\n",
    "a workbook of that": workbook_of({"S": [["task", "small", "large"], ["a", 1, 1], ["b", 0, 1]]}),
    "a sheet for each": workbook_of({name: [["task", "score"], *scores.items()] for name, scores in SCORES.items()}),
    "keyed by model": SCORES,
    "keyed, with objects": {
        name: {task: {"resolved": bool(x)} for task, x in of.items()} for name, of in SCORES.items()
    },
    "keyed, with rows": {name: [{"task": t, "score": x} for t, x in of.items()] for name, of in SCORES.items()},
    "successes of trials": "task,agent,successes,trials\na,small,1,1\nb,small,0,1\na,large,1,1\nb,large,1,1\n",
    "a table in each file": zip_of({f"v1/{name}.csv": table(scores) for name, scores in SCORES.items()}),
    "tables that name their model": zip_of(
        {
            f"{n}/{t}.json": {"task": t, "model": name, "score": x}
            for n, name in enumerate(SCORES)
            for t, x in SCORES[name].items()
        }
    ),
    "a job in each subfolder": tar_gz_of(
        job("x", SCORES["small"], "small") | job("y/jobs/1", SCORES["large"], "large", start=5)
    ),
    "one job of two models": zip_of(
        harness.harbor_job(trials(SCORES["small"], "small") + trials(SCORES["large"], "large", 5))
    ),
    "summaries": zip_of({f"{name}/results/results.json": summary(scores) for name, scores in SCORES.items()}),
    "mixed": zip_of({"small.json": SCORES["small"], "README.txt": "About", **job("large", SCORES["large"], None)}),
    "archives in an archive": zip_of({f"{name}.zip": zip_of({"r.csv": table(of)}) for name, of in SCORES.items()}),
}


@pytest.mark.parametrize("content", SHAPES.values(), ids=SHAPES)
def test_every_shape_gives_the_same_trials(content):
    assert runs(content) == RUNS


@pytest.mark.parametrize("name", ["terminal-bench", "swe-bench-verified", "swe-bench-bash-only"])
def test_the_real_benchmarks_import_as_they_lie(name):
    content = data_path(f"benchmarks/{name}.csv").read_bytes()
    expected = defaultdict(list)
    for row in csv.DictReader(io.StringIO(content.decode())):
        if "successes" in row:
            expected[row["model"], row["agent"]] += [int(n < int(row["successes"])) for n in range(int(row["trials"]))]
        else:
            for model, cell in [(row["model"], row["resolved"])] if "model" in row else list(row.items())[1:]:
                expected[model].append(int(cell))
    found = imported(content)
    assert (found.trials.trial_count, found.excluded, found.notes) == (sum(map(len, expected.values())), {}, [])
    assert sorted(found.trials.full_scores) == pytest.approx(sorted(sum(x) / len(x) for x in expected.values()))


def test_the_agents_of_one_model_are_configurations_of_it():
    content = "task,model,effort,agent,score\na,m,,x,1\na,m,high,y,0\na,other,,x,1\n"
    assert imported(content).trials.configurations == ("m::x", "m::y/high", "other::n/a")
    assert imported(content, where={"agent": "y"}).trials.configurations == ("m::high",)


def test_another_condition_is_selected_or_named_as_the_agent():
    content = "task,model,scaffold,score\na,m,x,1\na,m,y,0\n"
    assert "--column agent=HEADER" in refusal(content).detail
    assert runs(content, columns={"agent": "scaffold"}) == [("a", "m::x", 1), ("a", "m::y", 0)]
    assert runs(content, where={"scaffold": "y"}) == [("a", "m::n/a", 0)]


def test_a_wide_table_names_what_it_leaves_out_and_refuses_an_impossible_cell():
    assert "difficulty, Average" in dict(imported(SHAPES["a column for each agent"]).notes)["columns_not_read"]
    content = "task,m1,m2,weight\na,1,,0.5\nb,1,0,0.2\nc,not run,1,0.1\n"
    found = imported(content, columns={"agents": "m?"})
    assert (found.trials.configurations, found.excluded) == (("m1::n/a", "m2::n/a"), {"unscored": 2})
    assert refusal(content + "d,1,7,0.1\n").facts["row"] == 5


def test_two_submissions_of_one_model_stay_apart_unless_they_are_shards():
    twice = job("may", SCORES["small"], "m") | job("june", SCORES["large"], "m", start=5)
    assert imported(zip_of(twice)).trials.configurations == ("m::june", "m::may")
    shards = job("one", SCORES["small"], "m") | job("two", {"c": 1, "d": 1}, "m", start=5)
    assert plain(imported(zip_of(shards)).trials)[1] == {"m::n/a": 0.75}


def test_a_trial_that_failed_early_is_excluded_from_its_submission():
    failed = harness.harbor_trial(9, "c", error="OSError", agent_info=None)
    first = harness.harbor_job([failed, *trials(SCORES["small"], "small")], "x")
    found = imported(zip_of(first | job("y", SCORES["large"], "large", start=5)))
    assert (found.trials.configurations, found.excluded, found.format) == (
        ("large::n/a", "small::n/a"),
        {"errored": 1},
        "harbor",
    )


def test_a_faulty_submission_refuses_the_import_and_a_stray_file_is_named():
    files = {f"{name}.csv": table(scores) for name, scores in SCORES.items()}
    assert "odd.csv, row 2" in refusal(zip_of({**files, "odd.csv": "task,score\na,60\n"})).detail
    assert "about.json" in dict(imported(zip_of({**files, "about.json": {"name": "x"}})).notes)["files_skipped"]


def test_a_table_of_the_whole_benchmark_is_not_joined_by_the_files_beside_it():
    found = imported(zip_of({"all.csv": SHAPES["successes of trials"], "mine.csv": table(SCORES["small"])}))
    assert (found.trials.trial_count, [code for code, _ in found.notes]) == (4, ["files_skipped"])


def test_a_leaderboard_beside_the_trials_is_not_taken_for_tasks():
    board = {"board.csv": "model,low,high\nsmall,0.1,0.9\n", "board.json": {"large": {"pass@1": 1, "pass@5": 1}}}
    assert runs(zip_of({**board, "all.csv": SHAPES["successes of trials"]})) == RUNS
    assert (
        runs(zip_of({**board, **job("x", SCORES["small"], "small"), **job("y", SCORES["large"], "large", 5)})) == RUNS
    )


def test_where_selects_deepswe_rows():
    content = deepswe_file([deepswe_row(1), deepswe_row(2, model="small")])
    assert imported(content, where={"model": "small"}).trials.configurations == ("small::high",)
    assert refusal(content, where={"model": "tiny"}).code == "no_rows_selected"


@pytest.mark.parametrize("packed", [False, True])
def test_trials_with_tokens_and_no_cost_are_priced(packed):
    rows = "score,cost,input_tokens,output_tokens,task\n1,,100,5,a\n1,2,100,5,b\n1,,,,c\n"
    content = (
        zip_of({"m.csv": rows, "n.csv": table(SCORES["small"])}) if packed else "model," + rows.replace("\n1", "\nm,1")
    )
    options = {"columns": None, "limits": Limits(), "progress": no_progress}
    found = read_trials(
        io.BytesIO(as_bytes(content)), "t", **options, price=lambda m, used: len(m) * sum(used.values())
    )
    assert ([cost for _, name, _, cost in plain(found.trials)[0] if name == "m::n/a"], found.priced) == (
        [105, 2, None],
        1,
    )


def test_a_folder_is_sent_without_what_lies_below_its_trials(tmp_path):
    write_folder(tmp_path, job("x", SCORES["small"], "small") | {"y/scores.csv": "", "y/video.mp4": ""})
    sent = {path.relative_to(tmp_path).as_posix() for path in files_worth_sending(tmp_path, Limits())}
    assert {"y/scores.csv", "x/result.json", "x/a__0/result.json"} <= sent
    assert not [name for name in sent if name.count("/") > 2 or name.endswith(".mp4")]
