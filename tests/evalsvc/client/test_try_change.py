import random
import types

import pytest

from evalsvc.client import Misuse, Refusal
from tests.evalsvc.trying.conftest import TASKS, plan, repo  # noqa: F401
from tests.evalsvc.trying.repository import COMMAND

pytestmark = pytest.mark.usefixtures("plan")

WHERE = {"plan": "p", "harness": "ci"}


def old(task):
    return {"score": random.uniform(0.45, 0.55), "cost_usd": 1}


def scoring(level, cost=1):
    return lambda task: {"score": level + random.uniform(-0.05, 0.05), "cost_usd": cost}


def test_a_command_is_tried_as_on_the_command_line(client, repo, cli):  # noqa: F811
    repo.branch("loss", -0.3)
    comparison = client.try_change(COMMAND, **WHERE, max_usd=50)
    assert (comparison.decision, repo.levels("baseline")) == ("reject", {0.5})
    assert cli.json("try", "--plan", "p", "--harness", "ci", "--command", COMMAND)["id"] == comparison.id


def test_a_function_goes_on_only_while_all_that_it_refers_to_is_the_same(client):
    first = client.try_change(scoring(0.8), baseline_command=old, **WHERE)
    assert (first.decision, client.try_change(scoring(0.8), baseline_command=old, **WHERE).id) == ("adopt", first.id)
    worse = client.try_change(scoring(0.2), baseline_command=old, **WHERE)
    assert (worse.decision, worse.control.outcome) == ("reject", "stands")

    class Agent:
        level = 0.8

        def __call__(self, task):
            return self.level + random.uniform(-0.05, 0.05)

    agent = Agent()
    assert client.try_change(agent, baseline_command=old, **WHERE).score.finding == "better"
    agent.level = 0.2
    assert client.try_change(agent, baseline_command=old, **WHERE).score.finding == "worse"


def test_an_exception_is_an_attempts_error_and_is_run_again(client):
    calls = []

    def flaky(task):
        calls.append(task)
        if len(calls) == 2:
            raise TimeoutError("The key sk-secret was refused.")
        return len(calls) % 3 > 0

    comparison = client.try_change(flaky, baseline_command=old, **WHERE)
    assert (comparison.errors.candidate.types, len(calls)) == ({"TimeoutError": 1}, len(TASKS) + 1)


def test_the_cap_stops_a_function_between_two_attempts(client, api):
    with pytest.raises(Refusal) as stopped:
        client.try_change(scoring(0.5, cost=10), baseline_command=old, **WHERE, max_usd=40)
    assert (stopped.value.code, sum(each["usd"] for each in api.list("charges/"))) == ("over_budget", 42)


def test_a_slip_costs_nothing(client, api):
    with pytest.raises(Misuse, match="max_usd"):
        client.try_change(old, **WHERE, max_used=1)
    with pytest.raises(Refusal, match="baseline-command"):
        client.try_change(old, **WHERE)
    assert api.list("charges/") == []


def test_a_function_that_uses_a_module_of_the_users_own_is_measured_afresh(client):
    module = types.ModuleType("own")

    def agent(task):
        return module.level + random.uniform(-0.05, 0.05)

    findings = []
    for module.level in (0.8, 0.2):
        findings.append(client.try_change(agent, baseline_command=old, **WHERE).score.finding)
    assert findings == ["better", "worse"]
