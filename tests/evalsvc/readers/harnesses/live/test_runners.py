"""lm-evaluation-harness and pytest's reruns, from PyPI, write their own output."""

import json
import os
import subprocess

import pytest

from evalsvc.limits import Limits
from evalsvc.readers.upload import read_paths
from tests.evalsvc.readers.tables.packing import write_folder
from tests.live.environments import environment_with, output_of, python312

pytestmark = pytest.mark.live

QUIZ = {
    "task": "quiz",
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": "questions.jsonl"}},
    "test_split": "test",
    "output_type": "generate_until",
    "doc_to_text": "question",
    "doc_to_target": "answer",
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
}
TESTS = """
tries = []

def test_passes(): pass
def test_fails(): assert False
def test_passes_at_last():
    tries.append(1)
    assert len(tries) > 1
"""


def test_lm_evals_chosen_samples_are_those_of_a_whole_run(tmp_path):
    answers = ["lol" if at % 2 else "no" for at in range(8)]  # Its dummy model always says the first.
    questions = "".join(json.dumps({"question": f"q{at}", "answer": each}) + "\n" for at, each in enumerate(answers))
    write_folder(tmp_path, {"tasks/quiz.yaml": QUIZ, "questions.jsonl": questions})
    python = environment_with(("lm-eval==0.4.13",), python312())
    command = [python, "-m", "lm_eval", "--model=dummy", "--tasks=quiz", "--include_path=tasks", "--log_samples"]
    offline = {"HOME": str(tmp_path), "PATH": os.defpath, "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    outcomes = {}
    for name, flags in {"whole": [], "chosen": ["--samples", '{"quiz": [5, 2, 7, 0]}']}.items():
        output_of(*command, f"--output_path={name}/mine.json", *flags, cwd=tmp_path, env=offline)
        outcomes[name] = {(r.task, r.score, r.checksum) for r in read_paths([tmp_path / name], limits=Limits()).results}
    assert outcomes["chosen"] == {each for each in outcomes["whole"] if each[0][-1] in "5270"}
    assert sorted(each[:2] for each in outcomes["chosen"]) == [(f"quiz/{at}", at % 2) for at in (0, 2, 5, 7)]


def test_pytests_reruns_count_by_their_last_try(tmp_path):
    write_folder(tmp_path, {"test_it.py": TESTS})
    python = environment_with(("pytest==9.2.0", "pytest-rerunfailures==16.7"), python312())
    subprocess.run([python, "-m", "pytest", "--reruns=2", "--junitxml=report.xml"], cwd=tmp_path, capture_output=True)
    found = read_paths([tmp_path / "report.xml"], limits=Limits()).results
    assert [(result.task.removeprefix("test_it.test_"), result.score) for result in found] == [
        ("passes", 1),
        *[("fails", None)] * 2,
        ("fails", 0),
        ("passes_at_last", None),
        ("passes_at_last", 1),
    ]
