"""Harbor, Inspect and SWE-bench, from PyPI, write their own output. Our counts and scores are held to theirs."""

import json
import os
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import pytest

from evalsvc.limits import Limits
from evalsvc.readers.upload import read_paths
from evalsvc.refusal import Refusal
from tests.live.environments import environment_with, output_of, python312
from tests.planner.formats.exports.test_harbor_live import PACKAGES as HARBOR

pytestmark = pytest.mark.live

INSPECT, SWEBENCH = ("inspect-ai==0.3.298",), ("swebench==5.0.2",)
DUMP_HEADER = "import sys, inspect_ai.log as l; print(l.read_eval_log(sys.argv[1], header_only=True).model_dump_json())"


def written_by(packages, script, folder, *arguments):
    offline = {"HOME": str(folder), "PATH": os.defpath, "HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    python = environment_with(packages, python312())
    output_of(python, "-I", Path(__file__).with_name(script), *arguments, cwd=folder, env=offline)
    return folder


def upload(*paths, **options):
    return read_paths(paths, limits=Limits(), **options)


def read(*paths, **options):
    return upload(*paths, **options).results


def counted(results):
    return [result for result in results if result.score is not None]


def errors(results):
    return {result.task: result.error for result in results if result.score is None}


def mean(results):
    by_task = defaultdict(list)
    for result in counted(results):
        by_task[result.task].append(result.score)
    return pytest.approx(fmean(map(fmean, by_task.values())))


def refusal(*paths):
    with pytest.raises(Refusal) as caught:
        read(*paths)
    return caught.value


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return written_by(HARBOR, "write_harbor.py", tmp_path_factory.mktemp("harbor")) / "jobs"


@pytest.mark.parametrize("job", ["errors", "retries", "counts", "first", "stricter"])
def test_harbors_count_score_cost_and_tokens_are_ours(jobs, job):
    stats, results = json.loads((jobs / job / "result.json").read_text())["stats"], read(jobs / job)
    [group] = stats["evals"].values()
    [metrics] = group["metrics"]
    assert (len(results), len(counted(results))) == (stats["n_completed_trials"], group["n_trials"])
    assert mean(results) == metrics.get("mean", metrics.get("f2p"))
    assert sum(result.error is not None for result in results) == group["n_errors"]
    assert sum(result.cost_usd for result in results) == stats["cost_usd"]
    assert sum(result.metrics["cached_tokens"] for result in results) == stats["n_cache_tokens"]


def test_harbors_invalid_trials_are_named_errors(jobs):
    assert errors(read(jobs / "errors")) == {
        "rate-limited": "ApiRateLimitError",
        "no-key": "AgentAuthenticationError",
        "no-reward": "RewardFileNotFoundError",
        "overruled": "ContextWindowExceededError",
        "step-rate-limited": "ApiRateLimitError",
        "step-without-reward": "RewardFileNotFoundError",
    }
    assert errors(read(jobs / "idle")) == {"idle": "NoTokensUsed"}  # which Harbor counts as 0


def test_harbors_retries_regrades_and_agents_are_no_fresh_attempts(jobs):
    assert "retried" in dict(upload(jobs / "retries").notes)
    assert {result.id for result in read(jobs / "first")} == {result.id for result in read(jobs / "stricter")}
    assert refusal(jobs / "first", jobs / "stricter").facts["values"] == ["first", "stricter"]
    assert refusal(jobs / "agents").facts["values"] == ["coder", "rival"]
    assert len(read(jobs / "agents", where={"agent": "rival"})) == 4
    assert refusal(jobs / "settings").facts["column"] == "kwargs.temperature"


@pytest.fixture(scope="module", params=["eval", "json"])
def logs(request, tmp_path_factory):
    return written_by(INSPECT, "write_inspect.py", tmp_path_factory.mktemp("inspect"), request.param)


@pytest.mark.parametrize("name", ["errors", "scored-errors", "edited", "rescored", "resumed"])
def test_inspects_count_and_score_are_ours(logs, name):
    newest = max((logs / name).iterdir(), key=lambda log: log.stat().st_mtime)
    stated = json.loads(output_of(environment_with(INSPECT, python312()), "-c", DUMP_HEADER, newest))["results"]
    assert sum(result.error != "Replaced" for result in read(newest)) == stated["total_samples"]
    assert mean(read(newest)) == mean(read(logs / name)).expected == stated["scores"][0]["metrics"]["accuracy"]["value"]
    assert len({result.task for result in counted(read(logs / name))}) == stated["scores"][0]["scored_samples"]
    assert len(counted(read(logs / name))) == len(counted(read(newest)))


def test_inspects_errors_and_invalid_samples(logs):
    found = upload(logs / "errors")
    replaced = [result for result in found.results if result.error == "Replaced"]
    assert sorted(result.task for result in replaced) == [*["crash-fail"] * 2, *["crash-pass"] * 2, "flaky-pass"]
    assert errors(result for result in found.results if result not in replaced) == {
        "crash-pass": "ConnectionError",
        "crash-fail": "ConnectionError",
        "unscored": "Unscored",
    }
    assert {"limit_reached", "retried"} <= dict(found.notes).keys()
    assert errors(read(logs / "invalidated")) == {"pass": "Invalidated"}  # which Inspect's own score still counts
    assert errors(read(logs / "ungraded", logs / "invalidated")) == {"pass": "Invalidated"}


@pytest.mark.parametrize("name", ["graded-by-role", "graded-by-itself"])
def test_a_grader_adds_nothing_to_the_agents_cost_or_tokens(logs, name):
    def usage(folder):
        return sorted(
            (r.task, round(r.cost_usd, 9), r.metrics["input_tokens"], r.metrics["steps"]) for r in read(folder)
        )

    assert usage(logs / name) == usage(logs / "ungraded")


def test_inspects_replays_regrades_and_models_are_no_fresh_attempts(logs):
    assert [result.error for result in read(logs / "cached")].count("CachedRepeat") == 4
    assert [result.cached for result in read(logs / "cached-again")] == [True, True]
    assert {result.id for result in read(logs / "rescored")} == {result.id for result in read(logs / "ungraded")}
    assert refusal(logs / "models").facts["column"] == "model"


def test_an_eval_set_as_a_shell_lists_it(logs):
    listed = sorted(path for path in (logs / "set").iterdir() if not path.name.startswith("."))
    assert {"eval-set.json", "logs.json"} < {path.name for path in listed}
    assert read(*listed) == read(logs / "set")
    assert len(counted(read(*listed))) == 3


def test_swebenchs_count_and_score_differ_only_by_the_errors(tmp_path):
    folder = written_by(SWEBENCH, "write_swebench.py", tmp_path)
    [summary] = folder.glob("*.json")
    stated, results = json.loads(summary.read_text()), read(folder, scorer="resolved")
    assert len(results) == stated["total_instances"]
    assert sum(result.score for result in counted(results)) == stated["resolved_instances"]
    assert (
        errors(results)
        == errors(read(summary))
        == {
            **dict.fromkeys(stated["infra_failure_ids"], "InfrastructureError"),
            **dict.fromkeys(stated["error_ids"], "EvaluationError"),
            **dict.fromkeys(stated["incomplete_ids"], "NoResult"),
        }
    )
    assert len(errors(results)) == 4
    shares = {result.task: (result.score, result.broken) for result in read(folder)}
    assert (shares["half"], shares["regression"], shares["empty-patch"]) == ((0.5, 0), (1, 1), (0, None))
