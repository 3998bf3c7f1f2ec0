"""The command line as a user waits for it: whole processes, by the wall clock, against a real service."""

import json
import time
from statistics import median

import pytest

from tests.evalsvc.readers.harness_files import harbor_job, harbor_trial
from tests.evalsvc.readers.tables.packing import write_folder
from tests.live.service import Service
from tests.live.work import post

pytestmark = pytest.mark.benchmark

ROUNDS = 5


def timed(service, *arguments):
    start = time.perf_counter()
    done = service.run(*arguments, cwd=service.home)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start, done.stdout


def test_help_beside_django_s_start(tmp_path):
    idle = Service(tmp_path)
    turns = [(timed(idle, "--help")[0], timed(idle, "manage", "check")[0]) for _ in range(ROUNDS)]
    helping, checking = map(median, zip(*turns, strict=True))
    print(f"\n--help: {helping:.3f} s; manage check: {checking:.3f} s; ratio {helping / checking:.2f}")
    assert helping <= checking / 5


def test_submitting_a_job_folder(tmp_path):
    settings = {f"setting_{at}": {"value": None, "path": "a/b/c"} for at in range(60)}  # a real file has 4 KB
    rewards = [{"f2p_passed": at % 5, "f2p_total": 4} for at in range(452)]
    files = harbor_job([harbor_trial(at, f"task-{at % 113}", rewards[at], settings=settings) for at in range(452)])
    files |= {name: json.dumps(["x" * 200_000]) for name in files if name.endswith("trajectory.json")}
    job = write_folder(tmp_path / "jobs", files) / "job"
    with Service(tmp_path / "home") as service:
        tasks = [{"task": f"task-{at}", "repetitions": 4} for at in range(113)]
        post(service.bootstrap(), "plans/", name="full", tasks=tasks)
        turns = [timed(service, "submit", job, "--plan", "full", "--harness", "ci", "--json") for _ in range(ROUNDS)]

    seconds, outputs = zip(*turns, strict=True)
    print(f"\n452 trials submitted: {median(seconds):.2f} s, and at worst {max(seconds):.2f} s")
    run = json.loads(outputs[-1])
    assert (run["status"], run["result_count"]) == ("complete", 452)
    assert run["score"] == pytest.approx(sum(each["f2p_passed"] / 4 for each in rewards) / 452)
    assert median(seconds) < 3
