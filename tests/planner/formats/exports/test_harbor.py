import json
import random
from collections import Counter
from fnmatch import fnmatchcase

import pytest
import yaml

from evalsvc.refusal import Refusal
from planner.formats.exports import export_plan
from tests.planner.formats.exports.plans import exported, plan_of


def trials_of(job, available):
    def matches(name, patterns):
        return any(fnmatchcase(name, pattern) for pattern in patterns)

    assert all(dataset["task_names"] for dataset in job["datasets"]), "an empty list runs every task"
    return Counter(
        name
        for dataset in job["datasets"] * job["n_attempts"]
        for name in available
        if matches(name, dataset["task_names"]) and not matches(name, dataset.get("exclude_task_names", []))
    )


def notes_of(job):
    return " ".join(job["datasets"][0]["exclude_task_names"])


@pytest.mark.parametrize("seed", range(20))
def test_the_patterns_choose_exactly_the_planned_trials(seed):
    rng = random.Random(seed)
    available = sorted({"".join(rng.choices("ab*?[]!-", k=rng.randint(1, 4))) for _ in range(80)})
    planned = {name: rng.randint(1, 1 + seed % 4) for name in rng.sample(available, 10)}
    assert trials_of(exported(plan_of(planned, name="*", not_covered="*"), "harbor"), available) == planned


def test_even_repetitions_are_attempts_of_one_dataset():
    job = exported(plan_of({"a": 3, "b": 3}), "harbor", path="deep-swe/tasks")
    [dataset] = job["datasets"]
    assert (job["n_attempts"], dataset["path"], dataset["task_names"]) == (3, "deep-swe/tasks", ["a", "b"])
    assert "job_name" not in job


def test_yaml_and_json_parsers_read_the_same_job():
    names = ["no", "1e3", "a: b #c", 'q"\\', "größe", "🙂", "a\x85b", "a\u2028 b", "\x9f\ufeff\uffff"]
    content = export_plan(plan_of(dict.fromkeys(names, 1), not_covered="\x1b\x7f"), "harbor").content
    assert yaml.safe_load(content) == json.loads(content)
    assert json.loads(content)["datasets"][0]["task_names"] == names


@pytest.mark.parametrize("options", [{}, {"agent": None}, {"agent": " "}, {"model": "openai/gpt"}])
def test_the_agent_is_never_oracle_by_omission(options):
    job = exported(plan_of(), "harbor", **options)
    assert [agent["name"] for agent in job["agents"]] == ["mini-swe-agent"]
    assert "No `agent` was given" in notes_of(job)


def test_oracle_on_request_says_that_it_measures_nothing():
    assert "cannot be a baseline" in notes_of(exported(plan_of(), "harbor", agent="oracle"))


@pytest.mark.parametrize(("agent", "key"), [("codex", "name"), ("acp:goose", "name"), ("my.code:Agent", "import_path")])
def test_an_agent_is_a_name_or_a_class(agent, key):
    job = exported(plan_of(), "harbor", agent=agent, model="openai/gpt", effort="low", path="x")
    assert job["agents"] == [{key: agent, "model_name": "openai/gpt", "kwargs": {"reasoning_effort": "low"}}]
    assert "was given" not in notes_of(job)


@pytest.mark.parametrize(
    ("options", "source", "names"),
    [
        ({}, {"path": "tasks"}, ["a", "b"]),
        ({"dataset": "lab/suite"}, {"name": "lab/suite"}, ["lab/a", "other/b"]),
        ({"dataset": "lab/suite@3", "task_prefix": "x/"}, {"name": "lab/suite", "ref": "3"}, ["x/a", "x/b"]),
        ({"dataset": "suite@2.0"}, {"name": "suite", "version": "2.0"}, ["a", "b"]),
    ],
)
def test_tasks_are_named_as_their_source_names_them(options, source, names):
    [dataset] = exported(plan_of({"a": 1, "other/b": 1}), "harbor", **options)["datasets"]
    del dataset["exclude_task_names"]
    assert dataset == {**source, "task_names": names}


def test_two_tasks_that_would_be_one_folder_are_refused():
    with pytest.raises(Refusal, match="x/a, y/a") as refused:
        export_plan(plan_of({"x/a": 1, "y/a": 2, "b": 1}), "harbor")
    assert (refused.value.status, refused.value.code) == (422, "not_exportable")
