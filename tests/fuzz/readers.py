"""Feeds the readers damaged files. Each must give sound values or a refusal by name.

python -m tests.fuzz.readers --seconds 600 [--seed 0]
python -m tests.fuzz.readers --seed 7 --case 1234      (one case again)
"""

import argparse
import html
import io
import itertools
import json
import math
import random
import re
import time
from collections import Counter
from copy import deepcopy

from evalsvc.limits import Limits
from evalsvc.readers.results.result import results_from_json
from evalsvc.refusal import Refusal
from planner.formats.selection import read_selection
from planner.formats.task_details import read_task_details
from tests.evalsvc.readers import harness_files as harness
from tests.evalsvc.readers.more_harness_files import examples, trajectory
from tests.evalsvc.readers.tables.packing import ZSTD, as_bytes, gzip_of, tar_gz_of, tar_of, zip_of
from tests.planner.formats import trial_files

LIMITS = Limits(upload_bytes=20_000_000, snapshot_bytes=20_000_000)
OTHER_READINGS = [{"where": {"model": "large"}}, {"pooled": True}, {"names_only": True}]
OTHER_READINGS += [{"scale": "0..total,C=1,*=0"}, {"columns": {"prefix": "folder"}}, {"where": {"tries": "last"}}]
REWARDS = {"reward": 0, "f2p_passed": 3, "f2p_total": 4, "f2p": 0.75, "p2p_passed": 8, "p2p_total": 9}
ODD_VALUES = [
    *(None, True, False, 0, -1, 1, 2, 0.5, -0.0, 60, 1e308, 5e-324, 10**30, 10**400, math.nan, math.inf),
    *("", " ", "a\0b", "\ud800", "x" * 300, "60%", "1,234", "$1.20", "unscored", "pass", "NaN", "1e999", "a::b", "::"),
    *("C", "٣", "1_0", "Total", "#", '"', "\n", [], {}, [[]], [{}], [1], {"value": {}}, {"": None}, {"type": 1}),
]
ODD_BYTES = [
    b'"',
    b",",
    b";",
    b"\t",
    b"\r",
    b"\n",
    b"\0",
    b"\xff\xfe",
    b"\xe9",
    b"\\",
    b"{",
    b"]",
    b"[" * 3000,
    b"9" * 5000,
]
ODD_ELEMENTS = [
    "<error/>",
    "<rerun/>",
    "<testcase/>",
    "<testsuite/>",
    "<!DOCTYPE a>",
    "&a;",
    '<property name="cost_usd" value="x"/>',
]
ODD_KEYS = ["task", "id", "score", "passed", "total", "error", "rows", "samples", "reward", "eval", "\ud800", "cost"]


def originals():
    """Folders of files. A table is a list of rows, and anything else is JSON."""
    steps = [{"agent_result": {"n_input_tokens": 5, "cost_usd": 0.1}}]
    trials = [
        harness.harbor_trial(1, rewards=REWARDS, step_results=steps),
        harness.harbor_trial(2, rewards={"reward": 1}, error="AgentTimeoutError"),
    ]
    samples = [harness.inspect_sample(), harness.inspect_sample(2, error={"message": f"OSError('{harness.SECRET}')"})]
    rows = [
        ["trial", "task", "model", "effort", "passed", "total", "score", "cost", "full_score", "error", "repetition"],
        [1, "alpha", "large", "low", 3, 4, 0.75, 0.5, 0.6, "", 1],
        [2, "beta", "large", "low", "", "", 0.5, "", 0.6, f"OSError: {harness.SECRET}", 1],
    ]
    objects = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    report = harness.swebench_report(unfixed=1)
    config = {"source_trial": {"trial_id": "first"}, "agent": {**trials[0]["config"]["agent"], "kwargs": {"a": None}}}
    ruled = {"exception_type": "OddError", "policy": {"has_valid_reward": True}}
    regrade = harness.harbor_trial(3, "beta", REWARDS, config=config, exception_info=ruled, reward_valid=True)
    listed = {"reward_stats": {"reward": {"1": ["alpha__2"]}}, "exception_stats": {"E": ["gamma__4"]}, "n_trials": 3}
    job_stats = {"n_retries": 1, "evals": {"coder__large__adhoc": listed}}
    return [
        {"table.csv": rows},
        {"table.csv": [["task", "configuration", "reward", "score_value"], ["a", "b::c", 1, 1], ["a", "d", -1, 0]]},
        {"table.csv": [["task", "model", "Score (%)", "price"], ["a", "b", 60, 1], ["a", "b", "1%", 2]]},
        {"trials.csv": [list(trial_files.deepswe_row()), list(trial_files.deepswe_row(error_category="").values())]},
        {"table.json": objects},
        {"table.jsonl": objects},
        {
            "results.json": [
                {"task": "a", "passed": 1, "total": 2, "id": "x", "cost_usd": 1},
                {"task": "a", "error": "E"},
            ]
        },
        {"trials.json": trial_files.deepswe_file([trial_files.deepswe_row(1), trial_files.deepswe_row(2)])},
        {"tasks.json": {"rows": [{"id": "alpha", "problem_title": "Title", "repository_url": "https://example.org"}]}},
        {"selection.json": selection()},
        {"result.json": trials[0]},
        harness.harbor_job(trials),
        harness.al_attempt(),
        {"log.json": harness.inspect_log(samples)},
        {"log.json": full_inspect_log()},
        harness.harbor_job([regrade, *trials]) | {"job/result.json": {"n_total_trials": 3, "stats": job_stats}},
        {"large.run.json": harness.swebench_summary(["a"], ["b"]) | {"infra_failure_ids": ["b"], "error_instances": 0}},
        *examples().values(),
        {"a/report.json": harness.swebench_report()["alpha"], "a.traj.json": trajectory("a")},
        {"header.json": harness.inspect_log([]), "samples/alpha_epoch_1.json": samples[0]},
        {
            "run/large/alpha/report.json": report,
            "large.run.json": harness.swebench_summary(["b"], ["alpha"], ["c"], ["d"]),
        },
    ]


def full_inspect_log():
    usage = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7, "total_cost": 0.5}
    call = {"event": "model", "model": "grader", "cache": None, "output": {"usage": usage}}
    events = [call | {"cache": "read"}, {"event": "span_begin", "type": "scorers"}, call]
    samples = [
        harness.inspect_sample(events=events, completed_at="2026-03-01T10:00:00Z", total_time=1.5, turn_count=1),
        harness.inspect_sample("beta", scores=None, role_usage={"grader": usage}, invalidation={}),
    ]
    log = harness.inspect_log(samples)
    log["eval"] |= {
        "dataset": {"sample_ids": ["alpha", 3]},
        "config": {"epochs": 1},
        "model_roles": {"grader": "grader"},
    }
    stated = {"total_samples": 2, "scores": [{"name": "match", "metrics": {"accuracy": {"value": 0.5}}}]}
    return log | {
        "results": stated,
        "reductions": [{"scorer": "match", "samples": [{"sample_id": "beta", "value": 0}]}],
    }


def mutate_xml(rng, text):
    """Changes one attribute, or puts in an element."""
    spot = rng.choice(list(re.finditer(r'(?<==")[^"]*|(?<=>)', text)))
    is_value = text[spot.start() - 1] == '"'
    odd = html.escape(str(rng.choice(ODD_VALUES))) if is_value else rng.choice(ODD_ELEMENTS)
    return text[: spot.start()] + odd + text[spot.end() :]


def selection():
    task = {"repetitions": 1, "weight": 0.5, "publishedMeanCostUsd": 1}
    return {
        "schema": "deepswe-benchmark-selection",
        "schemaVersion": 2,
        "snapshot": {"url": "https://example.org/trials.json", "sha256": "a" * 64},
        "selector": {"model": "large", "reasoning": "low", "budgetUsd": 3, "iterationsPerTask": 1},
        "estimatedPublishedSpendUsd": 2,
        "manualExclusions": ["gamma"],
        "tasks": [{"id": name, "calibration": {"intercept": 0.1, "slope": 0.7}, **task} for name in ("alpha", "beta")],
    }


def mutate_value(rng, container):
    """Changes one place, at any depth."""
    if not container:
        return
    key = rng.choice(list(container) if isinstance(container, dict) else range(len(container)))
    odd, roll = deepcopy(rng.choice(ODD_VALUES)), rng.random()
    if isinstance(container[key], dict | list) and roll < 0.8:
        mutate_value(rng, container[key])
    elif (roll := rng.random()) < 0.1:
        del container[key]
    elif roll < 0.2 and isinstance(container, dict):
        container[rng.choice(ODD_KEYS)] = odd
    elif roll < 0.2:
        container.insert(key, deepcopy(container[key]))
    elif roll < 0.21:  # past the JSON reader's window
        container[key] = rng.choice(
            ["y" * 600_000, [odd] * 1000 + ["y" * 600_000], {"a": {"b": "y" * 600_000, "c": odd}}]
        )
    else:
        container[key] = odd


def mutate_bytes(rng, data):
    at = rng.randrange(len(data) + 1)
    change = rng.choice([rng.choice(ODD_BYTES), rng.randbytes(rng.choice([1, 2, 4])), b"\xff" * 4, b"\0" * 4, b""])
    return rng.choice(
        [data[:at], data[:at] + change + data[at:], *[data[:at] + change + data[at + len(change or b".") :]] * 3]
    )


def written(rng, name, content):
    if name.endswith(".csv"):
        delimiter = rng.choice(",;\t")
        text = "".join((delimiter.join(map(str, row)) if isinstance(row, list) else str(row)) + "\n" for row in content)
        return text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]), "surrogatepass")
    if name.endswith(".xml"):
        return content.encode("utf-8", "surrogatepass")
    return as_bytes("\n".join(map(json.dumps, content)) if name.endswith(".jsonl") else content)


def damaged_file(rng):
    files = rng.choice(originals())
    targets = [name for name, content in files.items() if not isinstance(content, str) or name.endswith(".xml")]
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        if (name := rng.choice(targets)).endswith(".xml"):
            files[name] = mutate_xml(rng, files[name])
        else:
            mutate_value(rng, files[name])
    files = {name: written(rng, name, content) for name, content in files.items()}
    while rng.random() < 0.25:
        name = rng.choice(targets)
        files[name] = mutate_bytes(rng, files[name])
    if len(files) == 1 and rng.random() < 0.8:
        return next(iter(files.values()))
    data = rng.choice([zip_of, tar_of, tar_gz_of, lambda files: zip_of(files, ZSTD)])(files)
    while rng.random() < 0.35:
        data = mutate_bytes(rng, data)
    return rng.choice([data, data, data, gzip_of(data), zip_of({"inner.zip": data})])


def check_storable(value):
    """Neither a database nor a JSON answer takes NaN, NUL or a lone surrogate."""
    text = json.dumps(value, allow_nan=False, ensure_ascii=False)
    text.encode()
    assert "\\u0000" not in text.replace("\\\\", "")
    return text


def check_results(results):
    assert results_from_json([result.as_json() for result in results], limits=LIMITS) == results
    check_storable([result.as_json() for result in results])
    for result in results:
        assert 0 <= result.score <= 1 if result.score is not None else result.error
        assert result.cost_usd is None or result.cost_usd > 0
        assert harness.SECRET not in (result.error or "")


def as_upload(rng, data):
    options = rng.choice([{}] * 6 + [{"scorer": "match"}, {"columns": {"score": "cost"}}, *OTHER_READINGS])
    upload = harness.upload(data, limits=LIMITS, **options)
    assert upload.results
    check_results(upload.results)
    check_storable(upload.notes)


def parsed(data):
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def as_request(rng, data):
    check_results(results_from_json(parsed(data), limits=LIMITS))


def as_selection(rng, data):
    found = read_selection(parsed(data), limits=LIMITS)
    check_storable([found.prices, found.configuration, found.budget_usd, found.source_url, found.excluded])
    assert math.isclose(sum(task.weight for task in found.measure.tasks), 1)


def as_trials(rng, data):
    runs, full_scores = trial_files.plain(trial_files.imported(data, limits=LIMITS).trials)
    check_storable([runs, full_scores])
    assert {configuration for _, configuration, _, _ in runs} == set(full_scores)
    assert all(0 <= score <= 1 for score in [*full_scores.values(), *(score for _, _, score, _ in runs)])


def as_task_details(rng, data):
    check_storable(read_task_details(io.BytesIO(data), "tasks", limits=LIMITS))


def run_case(seed, case):
    """The outcome of each reader: `read`, or the refusal's code."""
    rng = random.Random(f"{seed}/{case}")
    data = damaged_file(rng)
    outcomes = []
    for reader in (as_upload, as_request, as_trials, as_task_details, as_selection):
        try:
            reader(rng, data)
            outcomes.append(f"{reader.__name__}: read")
        except Refusal as refusal:
            answer = check_storable(refusal.as_json())
            assert refusal.status in (400, 413, 422)
            assert len(answer) < 5000
            assert harness.SECRET not in answer
            outcomes.append(f"{reader.__name__}: {refusal.code}")
    return outcomes


def main(run_case=run_case):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", type=int)
    options = parser.parse_args()
    outcomes, slowest, deadline = Counter(), (0.0, 0), time.monotonic() + options.seconds
    for cases, case in enumerate(itertools.count() if options.case is None else [options.case], 1):
        start = time.process_time()
        try:
            outcomes.update(run_case(options.seed, case))
        except Exception as error:
            error.add_note(f"Again: run it with --seed {options.seed} --case {case}")
            raise
        slowest = max(slowest, (time.process_time() - start, case))
        if time.monotonic() > deadline or options.case is not None:
            print(f"{cases:,} files; the slowest, case {slowest[1]}, took {slowest[0]:.2f} s of CPU")
            break
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:>9,}  {outcome}")


if __name__ == "__main__":
    main()
