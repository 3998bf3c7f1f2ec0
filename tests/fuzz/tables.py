"""The fuzzer of `tests.fuzz.readers`, on workbooks, plain JSON, wide tables and submissions, with their options.

python -m tests.fuzz.tables --seconds 600 [--seed 0] [--case 1234]
"""

import io
import random
import zipfile

from evalsvc.refusal import Refusal
from tests.evalsvc.readers import harness_files as harness
from tests.evalsvc.readers.tables.packing import workbook_of, zip_of
from tests.fuzz import readers
from tests.fuzz.readers import LIMITS, check_results, check_storable, mutate_bytes, mutate_value, mutate_xml, written
from tests.planner.formats import trial_files

BOOK = workbook_of(
    {"one": [["task", "score", "cost"], ["a", 1, 0.5], ["b", True]], "two": [["task", "m", "n"], ["a", 1, 0]]}
)
OPTIONS = [
    *[{}] * 6,
    {"where": {"agent": "x"}},
    {"where": {"attempt": "last"}},
    {"where": {"sheet": "one"}},
    {"where": {"info.arm": "*"}},
    {"columns": {"rows": "report.items", "task": "case.name", "score": "checks.0"}},
    {"columns": {"rows": "large"}},
    {"columns": {"rows": "*", "prefix": "list"}},
    {"columns": {"task": "file", "score": "valid&score"}},
    {"where": {"tries": "*"}},
    {"scale": "0..input_tokens,pass=1"},
    {"columns": {"finished_at": "finished_at", "url": "url", "input_tokens": "input_tokens"}},
]


def originals():
    header = "task,model,agent,trial,attempt,score,status,error_text,valid,cached,style,input_tokens,output_tokens"
    signs = [
        [*header.split(","), "cache_read_input_tokens", "finished_at", "url"],
        [
            "a",
            "m",
            "x",
            1,
            1,
            0,
            "error",
            harness.SECRET,
            "true",
            "false",
            "neat",
            9,
            0,
            4,
            "2026-03-01",
            "https://a.example",
        ],
        ["a", "m", "x", 1, 2, 1, "ok", "", "true", "true", "messy", 0, 0, "", 1772323200, ""],
        ["Total", "", "", "", "", 1],
    ]
    row = {"task": "a", "model": "m", "reward": 1, "info": {"error": "quota", "arm": 1}, "usage": {"output_tokens": 3}}
    job = harness.harbor_job([harness.harbor_trial(n, task, {"reward": 1}) for n, task in enumerate("ab")], "first")
    return [
        {"table.csv": signs},
        {"retries.csv": [["task", "trial", "attempt", "score"], ["a", 1, 1, 0], ["a", 1, 2, 1], ["b", 1, 1, 1]]},
        {"wide.csv": [["task", "small", "large", "note"], ["a", 1, "pass", "x"], ["# b", 0, "not run", "y"]]},
        {"wide.csv": [["model", "a", "b"], ["small", 1, 0], ["large", 1, ""]]},
        {
            "tally.csv": [
                ["task", "agent", "model", "successes", "trials", "cost"],
                ["a", "x", "m", 2, 3, 1],
                ["a", "y", "m", 0, 1, 1],
            ]
        },
        {"rows.json": {"n_tasks": 2, "summary": {"accuracy": 1}, "results": [row, {**row, "task": "b", "info": {}}]}},
        {"keyed.json": {"a": {"resolved": True, "cost": 0.4}, "b": [1, 0], "c": None}},
        {"keyed.json": {"large": {"a": True, "b": {"score": 0.5}}, "small": {"a": [1, 0]}}},
        {"lists.json": {"go": [row], "c": [{**row, "question": "Why?", "date": "3/2/26", "repetition": 1}] * 2}},
        {"columns.json": {"task": ["a", "b"], "model": ["m", "m"], "score": [1, 0]}},
        {"promptfoo.csv": [["Description", "[m] Say", "Status", "Score", "Named Scores"], ["a", "x", "PASS", 1, ""]]},
        {"deep.json": {"report": {"items": [{"case": {"name": "a"}, "checks": [True]}]}}},
        {**job, "second.csv": [["task", "score"], ["a", 1], ["b", 0]], "third/scores.json": {"a": 1, "b": 0}},
    ]


def damaged_workbook(rng):
    with zipfile.ZipFile(io.BytesIO(BOOK)) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    for _ in range(rng.choice([0, 1, 1, 2])):
        name = rng.choice([name for name in parts if "theme" not in name])
        if rng.random() < 0.8 and b">" in parts[name]:
            parts[name] = mutate_xml(rng, parts[name].decode(errors="replace")).encode(errors="replace")
        else:
            parts[name] = mutate_bytes(rng, parts[name])
    return mutate_bytes(rng, zip_of(parts)) if rng.random() < 0.1 else zip_of(parts)


def damaged_file(rng):
    if rng.random() < 0.1:
        return damaged_workbook(rng)
    files = rng.choice(originals())
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        mutate_value(rng, rng.choice([content for content in files.values() if not isinstance(content, str)]))
    contents = {name: written(rng, name, content) for name, content in files.items()}
    data = zip_of(contents) if len(contents) > 1 else next(iter(contents.values()))
    return mutate_bytes(rng, data) if rng.random() < 0.15 else data


def as_upload(rng, data):
    metrics = rng.choice([None, None, None, {"used": "output_tokens"}])
    upload = harness.upload(data, limits=LIMITS, metrics=metrics, **rng.choice(OPTIONS))
    check_results(upload.results)
    return upload.notes


def as_trials(rng, data):
    imported = trial_files.imported(data, limits=LIMITS, **rng.choice([*OPTIONS, {"columns": {"agents": "*a*"}}]))
    runs, full_scores = trial_files.plain(imported.trials)
    check_storable([runs, full_scores])
    assert {configuration for _, configuration, _, _ in runs} == set(full_scores)
    assert all(0 <= score <= 1 for score in [*full_scores.values(), *(score for _, _, score, _ in runs)])
    return imported.notes


def run_case(seed, case):
    rng = random.Random(f"tables/{seed}/{case}")
    data = damaged_file(rng)
    outcomes = []
    for reader in (as_upload, as_trials):
        try:
            said, outcome = reader(rng, data), "read"
        except Refusal as refusal:
            said, outcome = refusal.as_json(), refusal.code
            assert refusal.status in (400, 413, 422)
        assert harness.SECRET not in check_storable(said)
        assert len(check_storable(said)) < 10_000
        outcomes.append(f"{reader.__name__}: {outcome}")
    return outcomes


if __name__ == "__main__":
    readers.main(run_case)
