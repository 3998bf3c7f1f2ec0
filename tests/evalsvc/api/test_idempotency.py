import pytest

from evalsvc.core.models import Receipt
from runs.baselines import setting
from tests.api import Api, checked, run_jobs, upload


def post(api, route, key="key", **body):
    return api.send("POST", route, body, HTTP_IDEMPOTENCY_KEY=key)


@pytest.fixture
def run(api):
    return {"plan": api.picked_plan("ab")["id"], "harness": "ci", "results": [{"task": "a", "score": 1}]}


def test_a_repeat_gets_the_first_answer_even_after_the_object_has_changed(api, run):
    first = post(api, "runs/", **run)
    api.post(f"runs/{first.json()['id']}/void/", 200, reason="changed")
    again = post(api, "runs/", **dict(reversed(run.items())))
    assert (again.status_code, again.content, again["Idempotent-Replayed"]) == (201, first.content, "true")
    assert len(api.list("runs/")) == 1


def test_the_same_key_with_other_fields_is_refused(api, run):
    post(api, "runs/", **run)
    assert checked(post(api, "runs/", **run, label="other"), 422)["code"] == "idempotency_key_reused"


def test_files_count_by_their_hashes(api):
    def send(content):
        form = {"name": "s", "file": upload(content)}
        return api.client.post("/api/v1/snapshots/", form, headers={"Idempotency-Key": "key"})

    first = send("task,model,score\na,m,1\n")
    run_jobs()
    assert api.get(f"snapshots/{first.json()['id']}/")["trial_count"] == 1
    assert checked(send("task,model,score\na,m,1\n"), 202) == first.json()
    checked(send("task,model,score\na,m,0\n"), 422)


def test_a_key_is_scoped_to_team_user_and_route(api):
    answers = [post(who, "harnesses/", name="ci") for who in (api, Api(user="other"), Api(team="other"))]
    answers.append(post(api, "plans/", name="p", tasks=[{"task": "a"}]))
    assert [(answer.status_code, "Idempotent-Replayed" in answer) for answer in answers] == [
        (201, False),
        (200, False),
        (201, False),
        (201, False),
    ]


def test_a_refusal_does_not_use_up_the_key(api, run):
    checked(post(api, "runs/", **run | {"results": [{"task": "z", "score": 1}]}), 422)
    checked(post(api, "runs/", **run), 201)


def test_the_effect_is_rolled_back_if_its_receipt_cannot_be_stored(api, run, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError

    monkeypatch.setattr(Receipt, "save", fail)
    checked(post(api, "runs/", **run), 500)
    assert not api.list("runs/")


def test_a_twin_that_overtakes_a_baseline_leaves_one(api, monkeypatch):
    runs, place = [api.run(api.picked_plan("ab"), 0.5)["id"]], setting._place
    twins = []

    def overtaken(*arguments, **options):
        monkeypatch.undo()
        found = place(*arguments, **options)
        twins.append(checked(post(api, "baselines/", runs=runs), 201))
        return found

    monkeypatch.setattr(setting, "_place", overtaken)
    assert [checked(post(api, "baselines/", runs=runs), 201)] == twins == api.list("baselines/")


def test_routes_that_show_a_secret_keep_no_copy(api):
    assert post(api, "tokens/").json()["token"] != post(api, "tokens/").json()["token"]
    checked(post(api, "webhooks/", url="https://hooks.example/a"), 201)
    checked(post(api, "members/", username="new"), 201)
    assert not Receipt.objects.exists()


def test_a_receipt_of_the_first_release_still_answers(api, run):
    first = post(api, "runs/", **run)
    assert len(Receipt.objects.get().body) < len(first.content)
    Receipt.objects.update(body=first.content)
    assert post(api, "runs/", **run).content == first.content
