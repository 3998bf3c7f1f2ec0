"""Results that are no fresh attempts, and arms that were not scored alike."""

import random

import pytest

from tests.api import codes, upload

TASKS = "abcdefgh"


@pytest.fixture
def plan(api):
    return api.picked_plan(TASKS)


def submit(api, plan, result_for, **fields):
    results = [{"task": task} | result_for(at) for at, task in enumerate(TASKS)]
    return api.post("runs/", plan=plan["id"], harness="ci", results=results, **fields)


def test_counts_of_tests_and_bare_rewards_are_compared_on_whether_tasks_were_solved(api, plan):
    bare = submit(api, plan, lambda at: {"score": 0, "reward_only": True})
    partial = submit(api, plan, lambda at: {"passed": 9 + (at == 0), "total": 10, "broken": int(at == 0)})
    solved = submit(api, plan, lambda at: {"passed": 10, "total": 10})
    assert api.compare(partial, bare)["score"]["difference"] == 0
    assert api.compare(solved, bare)["score"]["finding"] == "better"
    api.baseline(bare)
    assert not api.baseline(partial, reason="remeasured")["drift"]["significant"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"score": 0, "scoring": "exact"}, {"score": 1, "scoring": "judge"}),
        ({"score": 0.2, "reward_only": True}, {"passed": 9, "total": 10}),
    ],
)
def test_scorings_that_have_nothing_in_common_get_no_verdict(api, plan, before, after):
    first, second = submit(api, plan, lambda at: before), submit(api, plan, lambda at: after)
    refusal = api.compare(second, first, 409)
    assert (refusal["code"], refusal["tasks"]) == ("scored_differently", list(TASKS))
    api.baseline(first)
    again = api.baseline(second, reason="remeasured")
    assert (again["drift"], "drift_not_measured" in codes(again)) == (None, True)


def test_an_error_cannot_be_a_zero_on_one_side_and_be_run_again_on_the_other(api, plan):
    crashes = [{"task": task, "error": "AgentCrashError"} for task in TASKS]
    strict = api.post("runs/", plan=plan["id"], harness="ci", results=crashes, errors_as_zero=["AgentCrashError"])
    retries = [{"task": task, "score": 1} for task in TASKS]
    lenient = api.post("runs/", plan=plan["id"], harness="ci", results=crashes + retries)
    assert "errors_as_zero" in api.compare(lenient, strict, 409)["detail"]


def test_errors_as_zero_that_come_with_a_fill_stay_with_the_run(api, plan):
    crashes = [{"task": task, "error": "AgentCrashError"} for task in TASKS]
    retries = [{"task": task, "score": 1} for task in TASKS]
    strict = api.post("runs/", plan=plan["id"], harness="ci", results=retries[:1])
    api.post(f"runs/{strict['id']}/results/", 200, results=crashes[1:], errors_as_zero=["AgentCrashError"])
    assert api.get(f"runs/{strict['id']}/")["errors_as_zero"] == ["AgentCrashError"]
    lenient = api.post("runs/", plan=plan["id"], harness="ci", results=crashes + retries)
    assert api.compare(lenient, strict, 409)["code"] == "scored_differently"


def test_a_withheld_grade_is_not_erased_by_errors_as_zero(api, plan):
    error = {"task": "a", "error": "ToolError", "withheld_score": 1.0}
    run = api.post("runs/", plan=plan["id"], harness="ci", results=[error])
    run = api.post(f"runs/{run['id']}/results/", 200, results=[error], errors_as_zero=["ToolError"])
    assert (run["score"], run["error_count"]) == (1, 0)


def test_a_cached_run_is_not_pooled_with_the_run_that_it_replays(api, plan):
    paid = submit(api, plan, lambda at: {"score": at % 2, "cost_usd": 1 + at})
    replayed = submit(api, plan, lambda at: {"score": at % 2, "cached": True})
    other = api.run(plan, 0.3)
    assert api.compare([paid, replayed], other, 409)["code"] == "same_run"
    assert api.compare(replayed, other, 409)["code"] == "cached_repetitions"
    assert "cached_repetitions" in codes(api.compare(replayed, other, accept=["cached_repetitions"]))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda at, repeat: {"cost_usd": 1 + at},
        lambda at, repeat: {"metrics": {"duration_s": 31.7 + at}},
        lambda at, repeat: {"cost_usd": None if repeat else 2, "metrics": {"output_tokens": 700 + at}},
    ],
    ids=["costs", "seconds", "tokens, paid once"],
)
def test_copies_count_once_within_a_run_and_are_refused_across_runs(api, plan, attempt):
    runs = [submit(api, plan, lambda at, repeat=repeat: {"score": at % 2} | attempt(at, repeat)) for repeat in (0, 1)]
    assert api.compare(runs, api.run(plan, 0.3), 409)["code"] == "same_run"
    twice = api.picked_plan(TASKS, repetitions=2)
    results = [{"task": t, "score": at % 2} | attempt(at, repeat) for at, t in enumerate(TASKS) for repeat in (0, 1)]
    run = api.post("runs/", plan=twice["id"], harness="ci", results=results)
    assert (run["result_count"], run["missing"]) == (8, dict.fromkeys(TASKS, 1))


@pytest.mark.parametrize("seed", range(5))
def test_fresh_attempts_without_costs_are_not_taken_for_repeats(api, plan, seed):
    rng = random.Random(seed)

    def attempt(at):
        tokens = {"input_tokens": 900 + at, "output_tokens": rng.randint(200, 900)}
        return {"score": float(rng.random() < at / 7), "metrics": tokens}

    assert "cached_repetitions" not in codes(api.baseline(*(submit(api, plan, attempt) for _ in range(3))))


def test_a_retry_that_carries_earlier_attempts_says_so_until_they_are_void(api, plan):
    def run(ids):
        return submit(api, plan, lambda at: {"score": 1, "id": ids[at]}, label=ids)

    first = run("12345678")
    assert "also in 12345678" in str(run("abcdefg8")["warnings"])
    api.post(f"runs/{first['id']}/void/", 200, reason="retried")
    assert "attempts_shared" not in codes(run("1234567z"))


def test_a_readers_notes_stay_with_the_run(api, plan):
    note = {"code": "files_skipped", "detail": "Not read as results: notes.csv."}
    run = api.post("runs/", plan=plan["id"], harness="ci", results=[{"task": "a", "score": 1}], notes=[note])
    api.post(f"runs/{run['id']}/results/", 200, results=[{"task": "b", "score": 1}])
    assert note in api.get(f"runs/{run['id']}/")["warnings"]
    for notes in ([{"code": "x"}], "text", [note | {"code": "<b>"}], [note] * 101):
        api.post("runs/", 400, plan=plan["id"], harness="ci", results=[], notes=notes)


def table(rows):
    return upload("task,score,cost\n" + "".join(f"{row}\n" for row in rows))


@pytest.mark.parametrize(
    ("repetitions", "part", "rest"),
    [
        (1, ["a,1,", "b,0,"], ["c,1,"]),
        (2, ["a,1,", "b,0,", "a,1,"], ["b,0,", "c,1,", "c,0,"]),
        (3, ["a,1,0.1", "b,0,0.2", "c,1,0.3"], ["a,1,0.4", "b,1,0.5"]),  # There would be room to count them twice.
    ],
)
def test_a_completed_copy_of_a_table_has_its_new_rows_taken(api, repetitions, part, rest):
    plan = api.picked_plan("abc", repetitions=repetitions)
    whole = api.post_form("runs/", plan=plan["id"], harness="ci", file=table(part + rest))
    run = api.post_form("runs/", plan=plan["id"], harness="ci", file=table(part))
    run = api.post_form(f"runs/{run['id']}/results/", 200, file=table(reversed(part + rest)))
    assert [run[name] for name in ("score", "cost_usd", "missing")] == [
        whole[n] for n in ("score", "cost_usd", "missing")
    ]


def test_a_table_whose_earlier_rows_changed_is_no_completed_copy(api):
    run = api.post_form("runs/", plan=api.picked_plan("abc")["id"], harness="ci", file=table(["a,1,", "b,0,"]))
    refusal = api.post_form(f"runs/{run['id']}/results/", 422, file=table(["a,1,", "b,1,", "c,1,"]))
    assert refusal["code"] == "too_many_results"


def test_runs_of_one_label_and_commit_are_repeats_whatever_job_made_them(api, plan):
    rng = random.Random(1)

    def noise_after(commits):
        for job, commit in enumerate(commits):
            metadata = {"commit": commit, "job": job, "url": f"https://ci.example/{job}"}
            api.run(plan, [rng.random() for _ in TASKS], label="main", metadata=metadata)
        return api.get(f"plans/{plan['id']}/power/")["variance_source"]

    assert noise_after("abc") != "repeated_runs"
    assert noise_after("ddd") == "repeated_runs"
