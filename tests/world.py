"""A team with one of everything, made through the API from generated data."""

from datetime import timedelta

import time_machine
from django.utils import timezone

from runs.baselines.schedules import open_due_rebaselines
from tests.api import CONFIGURATION, CONTRAST, benchmark


def screened(api, plan, comparison):
    """A finished screen of three changes, of which the first helps and the last is broken."""
    changes = ["<b>bold</b>", "=cheap", "without skills/pdf"]
    screen = api.post("screens/", plan=plan["id"], harness="ci", changes=changes, repeat=10)
    for call in (call for _ in range(6) for call in screen["calls"]):
        on, attempts = call["changes"], call["attempts"]
        results = benchmark().draw_results(attempts, ability=2.0 * (changes[0] in on), seed=len(screen["results"]))
        results = [{"task": each["task"], "error": "Crash"} for each in results] if changes[2] in on else results
        screen = api.post(f"screens/{screen['id']}/results/", 200, changes=on, results=results)
    assert screen["status"] == "done"
    return api.patch(f"screens/{screen['id']}/", comparison=comparison["id"])


def populate(api):
    """Returns an object of each collection, by the collection's name."""
    webhook = api.post("webhooks/", url="https://hooks.example/evalsvc", events=["comparison.created"])
    snapshot = api.snapshot(name="Generated benchmark")
    ranking = api.job("rankings/", snapshot=snapshot["id"], draws=200)
    pair = {"reference": CONFIGURATION, "contrast": CONTRAST}
    search = api.job("searches/", snapshot=snapshot["id"], **pair, budget_usd=6, chance_checks=2)
    backtest = api.job("backtests/", snapshot=snapshot["id"], methods=["correlation"], budget_shares=[0.3])
    source = {"ranking": ranking["id"], "configuration": CONFIGURATION, "max_tasks": 6}
    plan = api.post("plans/", name="ranked", **source, not_covered="real work")
    others = [api.post("plans/", name="ranked", **source, method="information", rounds=4)]
    others.append(api.post("plans/", name="searched", search=search["id"]))

    def run(plan, seed, ability=0.0, **fields):
        slots = {task["task"]: task["repetitions"] for task in plan["tasks"]}
        results = benchmark().draw_results(slots, ability=ability, seed=seed)
        results = [result | {"id": f"{plan['version']}-{seed}-{n}"} for n, result in enumerate(results)]
        unpriced = [result | {"cost_usd": None} for result in results[:2]]
        first = [*unpriced, {"task": results[0]["task"], "error": "SetupError"}]
        made = api.post("runs/", plan=plan["id"], harness="ci", results=first, **fields)
        return api.post(f"runs/{made['id']}/results/", 200, results=results)

    for seed, each in enumerate([*others, plan]):
        api.baseline(run(each, 10 * seed))
        baseline = api.baseline(run(each, 10 * seed + 1), reason="remeasured")
        candidate = run(each, 10 * seed + 2, 1.0, label="größer ≠ <b>", metadata={"commit": "0abc", "n": [1, 0.1]})
        comparison = api.compare(candidate)
    rival = run(plan, 97, 0.5, label="=rival")
    experiment = api.post("experiments/", name="<i>which</i>", candidates=[[candidate["id"]], [rival["id"]]])
    api.compare(candidate, run(others[0], 98), 409)
    api.post(f"runs/{run(plan, 99)['id']}/void/", 200, reason="wrong branch")
    api.patch(f"webhooks/{webhook['id']}/", active=False)  # so that nothing is ever sent to it
    defect = api.post("defects/", task=benchmark().tasks[0].name, kind="execution", evidence="The image never builds.")
    with time_machine.travel(timezone.now() - timedelta(days=32)):
        schedule = api.post("schedules/", plan=plan["id"], harness="ci")
    open_due_rebaselines()
    made = {
        "snapshots": snapshot,
        "rankings": ranking,
        "searches": search,
        "backtests": backtest,
        "plans": plan,
        "runs": candidate,
        "baselines": baseline,
        "comparisons": comparison,
        "experiments": experiment,
        "screens": screened(api, plan, comparison),
        "defects": defect,
        "schedules": schedule,
        "webhooks": webhook,
        "rates": api.post("rates/", model="generated-plover", input=3, output=15),
        "charges": api.post(
            "charges/", candidate="c", call="1", role="candidate", run=candidate["id"], usd=1, attempts=1
        ),
        "claims": api.post("claims/", work="baseline"),
        "members": api.post("members/", username=f"guest-of-{api.actor.member.team}", role="viewer"),
        "tokens": api.post("tokens/", name="spare"),
    }
    return made | {
        name: api.list(f"{name}/")[0] for name in ("results", "rebaselines", "harnesses", "events", "deliveries")
    }
