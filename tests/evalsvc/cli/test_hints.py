"""Each way out that a refusal offers, typed as it stands, must lead to the right value."""

import re
import shlex

import pytest

from tests.evalsvc.readers import harness_files as files
from tests.evalsvc.readers import more_harness_files as more
from tests.evalsvc.readers.tables.packing import write_folder
from tests.evalsvc.readers.tables.rows import arms, table

FLAG = r"--(?:column|where|scale) (?:'[^']*'|[^\s()]*[^\s().,])"


def trial(number, reward, **fields):
    return {f"job/{number}/result.json": files.harbor_trial(number, rewards={"reward": reward}, **fields)}


def rows(*pairs, padding=0):
    return [{"task": task, "score": score, "log": "x" * padding} for task, score in pairs]


# The files, what the user puts for a placeholder, and for each hint in turn the results, the tasks and the score.
CASES = {
    "two agents": ({"r.csv": arms("agent", "old", "new")}, {}, [(3, 3, 1), (6, 3, 0.5)]),
    "an unknown condition": ({"r.csv": arms("tone", "terse", "chatty")}, {}, [(3, 3, 1), (6, 6, 0.5), (6, 3, 0.5)]),
    "ids in each category": (
        {"r.csv": table("category,task_id,score", "sums,1,1", "sums,2,1", "sums,3,1", "chess,1,0")},
        {},
        [(4, 4, 0.75), (1, 1, 0), (4, 3, 5 / 6)],
    ),
    "a suite for a task": (
        {"r.csv": table("task,item,score", "words,w1,1", "words,w2,1", "words,w3,1", "shapes,w1,0")},
        {},
        [(4, 4, 0.75), (4, 2, 0.5)],
    ),
    "two questions": (
        {"r.csv": table("task,question,exam,score", "1,Why?,7,1", "1,Who?,8,0", "2,How?,8,1")},
        {"HEADER": "exam"},
        [(3, 3, 2 / 3), (3, 2, 0.75)],
    ),
    "two files": ({"sums.json": rows((0, 1), (1, 1)), "riddles.json": rows((0, 0))}, {}, [(3, 3, 2 / 3), (3, 2, 0.75)]),
    "two folders": (
        {"sums/r.json": rows((0, 1), (1, 1)), "chess/r.json": rows((0, 0))},
        {},
        [(3, 3, 2 / 3), (3, 2, 0.75)],
    ),
    "two datasets": (
        trial(1, 1, source="chores", task_checksum="x") | trial(2, 0, source="errands"),
        {},
        [(1, 1, 1), (2, 2, 0.5), (2, 1, 0.5)],
    ),
    "two versions": (
        trial(1, 0, agent_info={"version": "1.0"}) | trial(2, 1, agent_info={"version": "2.0"}),
        {},
        [(1, 1, 0), (2, 1, 0.5)],
    ),
    "two Inspect tasks": (
        {f"{task}.json": files.inspect_log([files.inspect_sample(value=task)], task=task) for task in "CI"},
        {"NAME": "C"},
        [(1, 1, 1), (2, 2, 0.5)],
    ),
    "two arms of al": (files.al_attempt("old") | files.al_attempt("new"), {"NAME": "new"}, [(1, 1, 0.75)]),
    "an older run": (
        {"r.csv": table("task,score,date", "a,1,2026-03-02", "b,1,2026-03-02", "a,1,2026-03-23", "b,0,2026-03-23")},
        {},
        [(2, 2, 0.5), (2, 2, 1), (4, 2, 0.75)],
    ),
    "numbered tries": (
        {"r.csv": table("task,attempt,score", "a,1,0", "a,2,1", "b,1,1")},
        {},
        [(2, 2, 0.5), (2, 2, 1), (3, 2, 0.75)],
    ),
    "a date": ({"r.csv": table("task,score,date", "a,1,02/03/2026")}, {}, [(1, 1, 1)] * 2),
    "a scale": ({"r.json": rows(("a", 5), ("b", 2))}, {"WORST": "1", "BEST": "5"}, [(2, 2, 0.625)]),
    "a word": (
        {"r.json": rows(("a", "correct"), ("b", "partial"))},
        {"WORD": "partial", "SCORE": "0.5"},
        [(2, 2, 0.75)],
    ),
    "another header": ({"r.csv": table("task,grade", "a,1")}, {"HEADER": "grade"}, [(1, 1, 1)]),
    "two scores": ({"r.csv": table("task,score,f2p", "a,1,0.5")}, {"HEADER": "f2p"}, [(1, 1, 0.5)]),
    "rows elsewhere": ({"r.json": {"report": {"items": rows(("a", 1), ("b", 0))}}}, {}, [(2, 2, 0.5)]),
    "large lists": ({"r.json": {"go": rows(("a", 1), padding=600_000), "c": rows(("b", 0))}}, {}, [(2, 2, 0.5)]),
    "lists by task": ({"r.json": {"runs": {"a": rows(("a", 1)), "b": rows(("b", 0))}}}, {}, [(2, 2, 0.5)]),
    "bare lists by task": ({"r.json": {"runs": {"a": [{"score": 1}], "b": [{"score": 0}]}}}, {}, [(2, 2, 0.5)]),
    "a file for each task": ({"a/a.json": {"score": 1}, "b/b.json": {"score": 0}}, {}, [(2, 2, 0.5)] * 2),
    "a wrong total": ({"r.json": {"n_tasks": 9, "results": rows(("a", 1), ("b", 0))}}, {}, [(2, 2, 0.5)]),
    "reordered samples": ({"r.json": [more.lm_eval_sample(n, acc=n % 2) for n in (5, 2, 7, 0)]}, {}, [(4, 4, 0.5)]),
}


@pytest.mark.parametrize("case", CASES)
def test_each_hint_leads_to_the_right_value(cli, tmp_path, case):
    contents, filled, right = CASES[case]
    folder = write_folder(tmp_path / "out", contents)
    detail = cli.json("inspect", folder, exits=3)["detail"]
    hints = re.findall(rf"{FLAG}(?: {FLAG})*", re.sub(r"[A-Z]{4,}", lambda word: filled.get(word[0], word[0]), detail))
    shown = [cli.json("inspect", folder, *shlex.split(hint)) for hint in hints]
    found = [(each["result_count"], each["task_count"], pytest.approx(each["score"])) for each in shown]
    assert found == right, detail
