import io
import uuid

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from evalsvc.core.models import Team
from tests.api import Api, checked
from tests.rows import every_row
from tests.world import populate


def purge(*arguments):
    call_command("purge", *arguments, stdout=io.StringIO())


def test_a_purged_team_leaves_no_row_and_takes_none_of_anothers(api):
    api.run(api.picked_plan(), 0.5)
    api.snapshot()
    before = every_row()
    populate(leaving := Api("leaving", "leaver"))
    checked(leaving.send("POST", "harnesses/", {"name": "keyed"}, HTTP_IDEMPOTENCY_KEY="key"), 201)
    Api("leaving", "owner")
    purge("--team", "leaving", "--yes")
    assert every_row() == before
    assert list(User.objects.values_list("username", flat=True)) == ["owner"]


def test_purged_metadata_is_nowhere_and_the_rest_of_the_run_stays(api):
    plan = api.picked_plan("ab")
    baseline = api.run(plan, 0.1, metadata={"commit": "kept"})
    body = {"plan": plan["id"], "harness": "ci", "results": [], "metadata": {"key": "hunter2"}}
    run = checked(api.send("POST", "runs/", body, HTTP_IDEMPOTENCY_KEY="first"), 201)
    results = {"results": [{"task": task, "score": 1} for task in "ab"]}
    run = checked(api.send("POST", f"runs/{run['id']}/results/", results, HTTP_IDEMPOTENCY_KEY="second"), 200)
    checked(api.send("POST", "baselines/", {"runs": [run["id"]]}, HTTP_IDEMPOTENCY_KEY="third"), 201)
    arms = {"baseline": [baseline["id"]], "candidate": [run["id"]]}
    checked(api.send("POST", "comparisons/", arms, HTTP_IDEMPOTENCY_KEY="fourth"), 201)
    assert "hunter2" in str(every_row())

    purge("--run", run["id"], "--yes")
    assert "hunter2" not in str(every_row())
    assert api.get(f"runs/{run['id']}/") == run | {"metadata": {}}
    assert api.get(f"runs/{baseline['id']}/") == baseline
    assert checked(api.send("POST", "runs/", body, HTTP_IDEMPOTENCY_KEY="first"), 201)["id"] == run["id"]
    assert api.list("events/", subject=run["id"])[0]["kind"] == "run.purged"


@pytest.mark.parametrize("typed", ["", "y\n", "no\n"])
def test_only_yes_erases(api, monkeypatch, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    with pytest.raises(CommandError, match="Nothing was erased"):
        purge("--team", "acme")
    assert Team.objects.exists()


@pytest.mark.parametrize("target", [("--team", "acne"), ("--run", str(uuid.UUID(int=1)))])
def test_an_unknown_target_is_named(api, target):
    with pytest.raises(CommandError, match=target[1]):
        purge(*target, "--yes")
