"""Time and memory as snapshots and history grow tenfold, and submissions during a large import."""

import time
from contextlib import closing
from functools import partial
from statistics import median

import pytest

from tests.benchmarks.load import Connection, megabytes, rate, watched
from tests.live.service import answer
from tests.live.stacks import STACKS, running
from tests.live.work import done, imported, meanwhile, new_run, picked_plan, post, ranked
from tests.shared_data import ROOT, data_path

pytestmark = [pytest.mark.benchmark, pytest.mark.parametrize("stack", STACKS)]

REFERENCE, CONTRAST = "gpt-5-6-luna::low", "gpt-5-6-luna::high"


def real_trials(copies):
    """With each task that many times, under new names."""
    header, *rows = data_path("deepswe/trials.csv").read_bytes().splitlines(keepends=True)
    return header + b"".join(b"%d-" % n + row.replace(b",", b",%d-" % n, 1) for n in range(copies) for row in rows)


def planning_costs(stack, home, copies):
    """Step → what it used, on a service that has done nothing else."""
    content, used = real_trials(copies), {}
    with running(stack, home) as service:
        client = service.bootstrap()
        with watched(service) as used["import"]:
            snapshot = imported(client, content)
        with watched(service) as used["ranking"]:
            ranking = ranked(client, snapshot)
        with watched(service) as used["20 previews"]:
            for budget in range(1, 21):
                post(client, "plans/preview/", ranking=ranking["id"], configuration=REFERENCE, budget_usd=budget / 10)
        with watched(service) as used["search"]:
            pair = {"reference": REFERENCE, "contrast": CONTRAST}
            done(client, "searches/", post(client, "searches/", snapshot=snapshot["id"], budget_usd=3, **pair))
    return used


def test_ten_times_the_real_snapshot(stack, tmp_path):
    small, large = (planning_costs(stack, tmp_path / str(copies), copies) for copies in (1, 10))
    for step in small:
        print(
            f"\n{stack}, {step}: {small[step].seconds:.2f} s and {small[step].peak:.0f} MB, "
            f"then {large[step].seconds:.2f} s and {large[step].peak:.0f} MB",
            end="",
        )
    for step in small:
        assert large[step].seconds <= 12 * small[step].seconds, step
        assert large[step].peak <= 2 * small[step].peak, step


def milliseconds_of_requests(service, client, plan, seed):
    """Request → its median time."""
    run = new_run(plan, seed)
    oldest = service.query("SELECT id FROM runs_run ORDER BY id LIMIT 1 OFFSET 100")[0][0]
    requests = {
        "list 100 runs": ("runs/?page_size=100",),
        "list the oldest 100": (f"runs/?page_size=100&cursor={oldest}",),
        "list a plan's runs": (f"runs/?plan={plan['id']}&harness=ci",),
        "list the void runs": ("runs/?status=void",),
        "find a run by its label": ("runs/?label=rare",),
        "history": (f"plans/{plan['id']}/history/",),
        "power": (f"plans/{plan['id']}/power/",),
        "compare": ("comparisons/", {"candidate": [post(client, "runs/", **run)["id"]]}),
        "submit": ("runs/", run),
    }

    def timed(request):
        start = time.perf_counter()
        connection.send(*request)
        return 1000 * (time.perf_counter() - start)

    with closing(Connection.to(service)) as connection:
        return {name: median(timed(request) for _ in range(15)) for name, request in requests.items()}


def test_ten_times_the_stored_runs(stack, tmp_path):
    with running(stack, tmp_path) as service:
        client = service.bootstrap()
        plan = picked_plan(client, tasks=32)
        post(client, "baselines/", runs=[post(client, "runs/", **new_run(plan, 0))["id"]])
        submit = partial(Connection.send, route="runs/", body=new_run(plan, 1))
        figures = []
        for more in (10_000, 90_000):
            post(client, "runs/", **new_run(plan, 1))
            fill = f"from tests.benchmarks.many_runs import *; copy_the_newest_run({more - 1000})"
            service.run("manage", "shell", "--command", fill, cwd=ROOT).check_returncode()
            speed = rate(partial(Connection.to, service), submit, times=1000)
            stored = service.query("SELECT count(*) FROM runs_run")[0][0]
            figures.append((milliseconds_of_requests(service, client, plan, more), megabytes(service)))
            print(f"\n{stack}: {stored:,} runs, the last at {speed:.0f} a second; {figures[-1][1]:.0f} MB in memory")
        size = (
            service.query("SELECT pg_database_size(current_database())")[0][0]
            if service.postgres
            else (service.home / "evalsvc.sqlite3").stat().st_size
        )
    (few, memory_with_few), (many, memory_with_many) = figures
    print(
        f"{size / 1e6:.0f} MB on disk",
        *(f"{name}: {few[name]:.1f} ms, then {many[name]:.1f}" for name in few),
        sep="\n",
    )
    assert all(many[name] <= 2 * few[name] for name in few)
    assert memory_with_many <= 1.2 * memory_with_few


def test_submissions_during_a_large_import(stack, tmp_path):
    content, waits = real_trials(89), []
    with running(stack, tmp_path) as service:
        client = service.bootstrap()
        run = new_run(picked_plan(client, tasks=32), 1)

        def submit():
            waits.append(client.post("runs/", json=run).raise_for_status().elapsed.total_seconds())

        with meanwhile(submit), watched(service) as used:
            snapshot = imported(client, content, seconds=600)
        stored = service.query("SELECT count(*) FROM runs_run")[0][0]
        assert answer(client.get(f"snapshots/{snapshot['id']}/"))["trial_count"] == 89 * 22_417
    print(
        f"\n{stack}: {snapshot['trial_count']:,} trials in {used.seconds:.0f} s and {used.peak:.0f} MB. Meanwhile "
        f"{stored} runs were stored, in a median {1000 * median(waits):.0f} ms and at most {1000 * max(waits):.0f} ms"
    )
    assert stored == len(waits)
    assert max(waits) < used.seconds / 20
