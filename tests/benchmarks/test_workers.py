"""A second worker's share of a queue."""

import multiprocessing
import time
from contextlib import ExitStack
from statistics import median

import pytest

from tests.live.service import wait_for
from tests.live.stacks import SERVERS, Stack, running
from tests.live.work import imported, post
from tests.shared_data import data_path

pytestmark = pytest.mark.benchmark

RANKINGS, DRAWS, ROUNDS = 16, 200_000, 3


def seconds_for_a_queue(service, client, snapshot, first_seed):
    """By the service's own timestamps, since quick polling would take CPU time from the workers."""

    def rankings(status):
        return client.get("rankings/", params={"status": status, "page_size": 1}).json()["results"]

    for seed in range(first_seed, first_seed + RANKINGS):
        post(client, "rankings/", snapshot=snapshot["id"], draws=DRAWS, seed=seed)
    wait_for(lambda: time.sleep(2) or not any(map(rankings, ("queued", "running"))), 300, "the queue")
    assert not service.count_jobs("status <> 'done'")
    span = f"SELECT max(finished_at) - min(created_at) FROM planner_ranking WHERE seed >= {first_seed}"
    return service.query(span)[0][0].total_seconds()


def spin(_):
    return sum(map(int, range(30_000_000)))


def the_machines_own_speedup():
    """For work that shares nothing. Two virtual cores are often less than two."""
    seconds = []
    for processes in (1, 2):
        with multiprocessing.Pool(processes) as pool:
            start = time.perf_counter()
            pool.map(spin, range(4), chunksize=1)
            seconds.append(time.perf_counter() - start)
    return seconds[0] / seconds[1]


def test_two_workers_against_one(tmp_path):
    one, two = [], []
    with running(SERVERS, tmp_path / "first", EVALSVC_JOB_WORKERS="1") as service:
        client = service.bootstrap()
        snapshot = imported(client, data_path("deepswe/trials.csv").read_bytes())
        shared = {name: service.environment[name] for name in ("DATABASE_URL", "REDIS_URL", "EVALSVC_JOB_WORKERS")}
        for round in range(ROUNDS):
            one.append(seconds_for_a_queue(service, client, snapshot, 2 * round * RANKINGS))
            with ExitStack() as held:
                second = Stack(tmp_path / "second", **shared)
                held.callback(second.stop)
                second.launch("serve", "--only", "worker")
                time.sleep(5)
                two.append(seconds_for_a_queue(service, client, snapshot, (2 * round + 1) * RANKINGS))
    speedup = median(one) / median(two)
    print(f"\n{RANKINGS} rankings: {median(one):.1f} s on one worker, {median(two):.1f} s on two, {speedup:.2f} times")
    print(f"A plain loop on two processes: {median(the_machines_own_speedup() for _ in range(ROUNDS)):.2f} times")
    assert speedup >= 1.7
