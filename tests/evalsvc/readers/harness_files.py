"""Files in the shape that each harness writes, with `SECRET` wherever the real ones hold prompts, paths or keys."""

import io
from collections import Counter, defaultdict
from statistics import fmean

import pytest

from evalsvc.limits import Limits
from evalsvc.readers.upload import read_results
from evalsvc.refusal import Refusal
from tests.evalsvc.readers.tables.packing import ZSTD, as_bytes, zip_of

SECRET = "sk-live-4f9Zq81LmW"


def upload(*contents, name="upload", limits=None, **options):
    sources = [(name, io.BytesIO(as_bytes(content))) for content in contents]
    return read_results(sources, limits=limits or Limits(), **options)


def results(*contents, **options):
    return upload(*contents, **options).results


def refusal(*contents, **options):
    with pytest.raises(Refusal) as caught:
        upload(*contents, **options)
    assert SECRET not in str(caught.value.as_json())
    return caught.value


def summed_up(found):
    """The counted results, their score with equal weights for the tasks, and the errors."""
    by_task = defaultdict(list)
    for result in found:
        if result.score is not None:
            by_task[result.task].append(result.score)
    errors = Counter(result.error for result in found if result.score is None)
    return sum(map(len, by_task.values())), round(fmean(map(fmean, by_task.values())), 3), dict(errors)


def note_codes(found):
    return [code for code, _ in found.notes]


def harbor_trial(number=1, task="alpha", rewards=None, error=None, cost=0.25, **more):
    exception = {"exception_type": error, "exception_message": f"Ran {SECRET}", "exception_traceback": SECRET}
    return {
        "id": f"00000000-0000-4000-8000-{number:012}",
        "task_name": f"suite/{task}",
        "trial_name": f"{task[:30]}__{number}",
        "task_checksum": f"sum-of-{task}",
        "config": {"agent": {"env": {"API_KEY": SECRET}}},
        "agent_info": {"name": "coder", "model_info": {"name": "large", "provider": None}},
        "agent_result": {"n_input_tokens": 900, "n_output_tokens": 40, "cost_usd": cost},
        "verifier_result": None if rewards is None else {"rewards": rewards},
        "exception_info": exception if error else None,
        "step_results": None,
        **more,
    }


def harbor_job(trials, folder="job"):
    files = {f"{folder}/result.json": {"id": "job", "n_total_trials": len(trials), "stats": {"evals": {}}}}
    files[f"{folder}/config.json"] = {"job_name": "job", "agents": [{"env": {"API_KEY": SECRET}}], "tasks": []}
    for trial in trials:
        home = f"{folder}/{trial['trial_name']}"
        files[f"{home}/agent/trajectory.json"] = {"steps": [{"message": SECRET}]}
        files[f"{home}/config.json"] = {"task": {}, "trial_name": trial["trial_name"], "trials_dir": folder}
        files[f"{home}/result.json"] = trial
        files[f"{home}/verifier/reward.txt"] = "1\n"
    return files


def al_attempt(arm="control", attempt=1, task="alpha", **more):
    home = f".store/arms/{arm}/attempts/{attempt}/tasks/{task}"
    result = {
        "schema_version": "benchmark-store-v1",
        "event_id": f"{arm}-{attempt}-{task}",
        "attempt": attempt,
        "task": task,
        "status": "success",
        "f2p_passed": 3,
        "f2p_total": 4,
        "f2p_score": 0.75,
        "task_checksum": f"sum-of-{task}",
        "cost_usd": 0.5,
        **more,
    }
    pier = harbor_job([harbor_trial(attempt, task, {"f2p": 0.75})], f"{home}/artifacts/jobs")
    return {**pier, f"{home}/result.json": result}


def inspect_sample(sample_id="alpha", epoch=1, value="C", **more):
    usage = {"large": {"total_tokens": 70, "total_cost": 0.25}, "grader": {"total_tokens": 9, "total_cost": 0.5}}
    scores = {"match": {"value": value, "answer": SECRET}}
    return {"id": sample_id, "epoch": epoch, "input": SECRET, "scores": scores, "model_usage": usage, **more}


def inspect_log(samples, run="run-1", task="quiz", status="success"):
    evaluation = {"run_id": run, "task_id": f"id-of-{task}", "task": task, "model": "maker/large"}
    return {"version": 2, "status": status, "eval": evaluation, "results": {"scores": []}, "samples": samples}


def inspect_eval(samples, compression=ZSTD, **options):
    header = inspect_log(None, **options)
    del header["samples"]
    files = {"_journal/start.json": {"version": 2, "eval": header["eval"]}}
    files |= {f"samples/{sample['id']}_epoch_{sample['epoch']}.json": sample for sample in samples}
    return zip_of({**files, "summaries.json": samples, "header.json": header}, compression)


def swebench_report(instance="alpha", fixed=2, unfixed=0, broken=0):
    tests = {
        "FAIL_TO_PASS": {"success": ["test"] * fixed, "failure": ["test"] * unfixed},
        "PASS_TO_PASS": {"success": ["test"] * 3, "failure": ["test"] * broken},
    }
    return {instance: {"patch_successfully_applied": True, "resolved": not unfixed + broken, "tests_status": tests}}


def swebench_summary(resolved=(), unresolved=(), empty_patch=(), error=()):
    lists = {"resolved": resolved, "unresolved": unresolved, "empty_patch": empty_patch, "error": error}
    return {"schema_version": 2, **{f"{name}_ids": list(instances) for name, instances in lists.items()}}
