import json
import random

import pytest
from django.apps import apps
from django.core import serializers

from runs.models import Harness, Run, Submission
from tests.api import codes, upload
from tests.shared_data import data_path


@pytest.fixture
def plan(api):
    return api.picked_plan("ab")


def submit(api, plan, *results, status=201, **fields):
    return api.post("runs/", status, plan=plan["id"], harness="ci", results=list(results), **fields)


def fill(api, run, *results, status=200, **fields):
    return api.post(f"runs/{run['id']}/results/", status, results=list(results), **fields)


def harbor_trial(id, task, reward=None, error=None, **agent_result):
    trial = {
        "id": id,
        "task_name": f"suite/{task}",
        "trial_name": f"{task}__{id}",
        "config": {"agent": {"env": {"API_KEY": "sk-planted-key"}}},
        "agent_result": agent_result,
        "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
        "exception_info": error and {"exception_type": error, "exception_message": "planted prompt"},
    }
    return upload(json.dumps(trial), "result.json")


def whole_database():
    return serializers.serialize("json", [row for model in apps.get_models() for row in model.objects.all()])


def test_a_run_is_filled_in_parts(api, plan):
    run = submit(api, plan, {"task": "a", "passed": 1, "total": 4, "cost_usd": 0.5})
    assert (run["status"], run["missing"], run["score"]) == ("incomplete", {"b": 1}, 0.25)
    run = fill(api, run, {"task": "b", "score": 0.75})
    assert (run["status"], run["missing"], run["score"]) == ("complete", {}, 0.5)
    assert (run["cost_usd"], run["unpriced_count"], codes(run)) == (0.5, 1, ["unpriced"])
    assert api.get(f"runs/{run['id']}/") == run
    assert api.list("runs/", harness="ci") == [{name: value for name, value in run.items() if name != "results"}]


def test_a_table_gives_the_same_run_as_json(api, plan):
    table = "\ufeffTask;Passed;Total;Cost\r\na;1;4;0,50\r\n\r\nb;3;4;$1,25\r\n"
    fields = {"plan": plan["id"], "harness": "ci", "metadata": '{"commit": "abc"}', "errors_as_zero": ["AError"]}
    run = api.post_form("runs/", file=upload(table), **fields)
    assert (run["score"], run["cost_usd"], run["metadata"], run["errors_as_zero"]) == (
        0.5,
        1.75,
        {"commit": "abc"},
        ["AError"],
    )


@pytest.mark.parametrize("identity", [{"id": "x"}, {"repetition": 0}, {"trial": "7"}])
def test_a_result_sent_again_is_dropped_supplies_its_cost_or_conflicts(api, plan, identity):
    result = {"task": "a", "score": 0.5, **identity}
    run = submit(api, plan, result)
    assert len(fill(api, run, result)["results"]) == 1
    assert fill(api, run, result | {"cost_usd": 2})["cost_usd"] == 2
    assert [
        (row.results[:1] and row.results[0].get("cost_usd"), row.late_costs) for row in Submission.objects.all()
    ] == [
        (None, []),
        ([], [[0, 2]]),
    ]
    for change in ({"score": 0.6}, {"cost_usd": 3}):
        assert fill(api, run, {"task": "b", "score": 1}, result | change, status=409)["code"] == "result_conflict"
    assert api.get(f"runs/{run['id']}/")["missing"] == {"b": 1}


def test_a_row_number_does_not_outweigh_the_repetition(api):
    run = submit(api, api.picked_plan("a", repetitions=2), {"task": "a", "score": 1, "trial": "1", "repetition": 1})
    assert fill(api, run, {"task": "a", "score": 0, "trial": "1", "repetition": 2})["score"] == 0.5


@pytest.mark.parametrize(
    ("result", "code", "named"),
    [
        ({"task": "b", "passed": 3, "total": 2}, "invalid_result", "above the `total`"),
        ({"task": "b", "score": float("nan")}, "invalid_result", "NaN"),
        ({"task": "b", "score": 1, "cost_usd": -1}, "invalid_result", "negative"),
        ({"task": "a", "score": 1}, "too_many_results", "a has 2 for 1"),
        ({"task": "bb", "score": 1}, "task_not_in_plan", "bb (did you mean b?)"),
    ],
)
def test_a_refused_submission_stores_nothing(api, plan, result, code, named):
    refusal = submit(api, plan, {"task": "a", "score": 1}, result, status=422)
    assert (refusal["code"], named in refusal["detail"]) == (code, True)
    assert not any(model.objects.exists() for model in (Run, Submission, Harness))


def test_other_tasks_are_ignored_only_on_request_and_never_all(api, plan):
    other = {"task": "z", "score": 1}
    assert "other_tasks_ignored" in codes(submit(api, plan, {"task": "a", "score": 1}, other, ignore_other_tasks=True))
    assert submit(api, plan, other, ignore_other_tasks=True, status=422)["tasks"] == ["z"]


def test_an_unknown_configuration_is_refused_where_published_ones_exist(api, ranked_plan, plan):
    assert submit(api, ranked_plan, configuration="other::low", status=422)["code"] == "unknown_configuration"
    assert submit(api, plan, configuration="other::low")["configuration"] == "other::low"


def test_a_void_run_stays_visible_and_takes_nothing_more(api, plan):
    run = submit(api, plan, {"task": "a", "score": 1})
    api.post(f"runs/{run['id']}/void/", 400)
    voided = api.post(f"runs/{run['id']}/void/", 200, reason="wrong branch")
    assert (voided["status"], voided["void_reason"], len(voided["results"])) == ("void", "wrong branch", 1)
    assert fill(api, run, {"task": "b", "score": 1}, status=409)["code"] == "run_void"


@pytest.mark.parametrize(
    ("repetitions", "trials", "score", "missing", "counted"),
    [
        (2, [(1,), (None, "ImagePullError")], 1.0, {"a": 1}, 1),
        (3, [(1,), (0, "AgentTimeoutError"), (0, "AgentTimeoutError")], 1 / 3, {}, 3),
        (2, [(1,), (-1,)], 1.0, {"a": 1}, 1),
        (1, [(None, "RuntimeError"), (1,)], 1.0, {}, 1),
    ],
)
def test_errors_are_neither_zeros_nor_forgotten(api, repetitions, trials, score, missing, counted):
    files = [harbor_trial(f"id{n}", "a", *trial) for n, trial in enumerate(trials)]
    run = api.post_form("runs/", plan=api.picked_plan("a", repetitions=repetitions)["id"], harness="ci", file=files)
    assert (run["score"], run["missing"], run["result_count"]) == (pytest.approx(score), missing, counted)
    assert len(run["results"]) == len(trials)


def test_tokens_at_no_cost_are_unpriced_not_free(api, plan):
    file = harbor_trial("id", "a", 1, cost_usd=0, n_input_tokens=900)
    run = api.post_form("runs/", plan=plan["id"], harness="ci", file=file)
    assert (run["cost_usd"], run["unpriced_count"]) == (None, 1)


def test_an_error_is_a_zero_only_by_errors_as_zero(api, plan):
    results = [{"task": "a", "score": 1}, {"task": "b", "error": "AgentCrashError", "id": "x"}]
    assert submit(api, plan, *results, errors_as_zero=["AgentCrashError"])["score"] == 0.5
    run = submit(api, plan, *results, errors_as_zero=["OtherError"])
    assert (run["score"], run["error_count"]) == (1.0, 1)
    run = fill(api, run, results[1], errors_as_zero=["AgentCrashError"])
    assert (run["score"], run["error_count"]) == (0.5, 0)


def test_a_bare_reward_on_a_calibrated_plan_warns(api, ranked_plan):
    file = harbor_trial("id", ranked_plan["tasks"][0]["task"], 1)
    assert "reward_only" in codes(api.post_form("runs/", plan=ranked_plan["id"], harness="ci", file=file))


def test_no_message_prompt_or_key_reaches_the_database(api, plan):
    table = upload("task,score,error\nb,,ValueError: planted prompt with sk-planted-key\n")
    form = {"plan": plan["id"], "harness": "ci", "file": [harbor_trial("id", "a", None, "RuntimeError"), table]}
    assert api.client.post("/api/v1/runs/", form, headers={"Idempotency-Key": "k"}).status_code == 201
    submit(api, plan, {"task": "a", "error": "planted prompt at /home/planted"})
    assert "RuntimeError" in whole_database()
    assert "planted" not in whole_database()


def test_no_text_of_a_real_trials_exception_or_environment_reaches_the_database(api):
    for name in ("harbor/trials/agent-crash-zero-cost-graded.json", "pier/trials/setup-error-no-verifier.json"):
        content = data_path(f"samples/{name}").read_text()
        trial = json.loads(content)
        plan = api.picked_plan([trial["task_name"]])
        api.post_form("runs/", plan=plan["id"], harness="ci", file=upload(content, "result.json"))
        private = [trial["exception_info"]["exception_message"], *trial["config"]["agent"].get("env", {}).values()]
        assert not [text for text in private if len(text) > 8 and json.dumps(text[:30])[1:-1] in whole_database()]


@pytest.mark.parametrize("seed", range(5))
def test_order_parts_and_repeats_leave_the_totals_unchanged(api, seed):
    rng, plan = random.Random(seed), api.picked_plan("abc", repetitions=3)
    slots = [{"task": task, "repetition": n} for task in "abc" for n in range(3)]
    results = [slot | {"score": rng.random(), "cost_usd": rng.random()} for slot in slots]
    messy = results * 2 + [result | {"cost_usd": None} for result in results] + [slots[0] | {"error": "SetupError"}] * 2
    rng.shuffle(messy)
    run = submit(api, plan, *messy[:10])
    fill(api, run, *messy[10:20])
    run = fill(api, run, *messy[20:])
    assert run["score"] == pytest.approx(sum(result["score"] for result in results) / 9)
    assert run["cost_usd"] == pytest.approx(sum(result["cost_usd"] for result in results))
    assert (run["result_count"], run["error_count"]) == (9, 1)


def attempts(*costs, score=0.5):
    return [{"task": task, "score": score, "cost_usd": cost} for task, cost in zip("abcd", costs, strict=False)]


def test_one_file_cannot_fill_two_repetitions(api):
    results = attempts(0.11, 0.27, 0.35, None)
    run = submit(api, api.picked_plan("abcd", repetitions=2), *results)
    assert fill(api, run, *reversed(results), status=409)["code"] == "same_run"
    assert fill(api, run, *attempts(0.12, 0.27, 0.35, 0.4))["status"] == "complete"


@pytest.mark.parametrize("cost", [None, 1.0])
def test_equal_scores_at_no_price_or_a_flat_one_are_further_attempts(api, cost):
    plan = api.picked_plan("ab", repetitions=2)
    run = fill(api, submit(api, plan, *attempts(cost, cost)), *attempts(cost, cost))
    assert (run["status"], set(codes(run)) - {"unpriced"}) == ("complete", set())


def test_results_without_an_identity_can_come_again_for_their_costs(api):
    error = {"task": "a", "error": "SetupError"}
    run = submit(api, api.picked_plan("ab", repetitions=2), error, *attempts(None, 2), *attempts(1, None))
    assert fill(api, run, *attempts(None, 2), status=422)["code"] == "too_many_results"
    assert fill(api, run, *attempts(4, score=0.6), status=422)["code"] == "too_many_results"
    run = fill(api, run, error, *attempts(1, 2), *attempts(4, 8))
    assert (run["cost_usd"], run["result_count"], run["error_count"], run["unpriced_count"]) == (15, 4, 1, 0)


def test_an_error_without_an_identity_that_becomes_a_zero_counts_once(api, plan):
    error = {"task": "b", "error": "AgentCrashError", "cost_usd": 2}
    run = fill(api, submit(api, plan, {"task": "a", "score": 1}, error), error, errors_as_zero=["AgentCrashError"])
    assert (run["score"], run["error_count"]) == (0.5, 0)


def test_errors_as_zero_refuses_what_it_could_never_match(api, plan):
    refusal = submit(api, plan, errors_as_zero=["httpx.ReadError", "out of memory"], status=400)
    assert "never match out of memory:" in refusal["detail"]


def test_an_error_with_a_score_casts_doubt_on_everything_made_of_it(api, plan):
    run = submit(api, plan, {"task": "a", "score": 1}, {"task": "b", "score": 0, "error": "DockerPullError"})
    baseline, verdict = api.baseline(run), api.compare(api.run(plan, 1))
    assert all("errors_scored" in codes(answer) for answer in (run, baseline, verdict))
    assert "ended in an error were scored" in verdict["summary"]
