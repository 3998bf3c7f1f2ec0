"""From generated trials to a verdict, through the REST API."""

import io
import textwrap
import time
from contextlib import suppress
from typing import Any

import httpx

from evalsvc.demo.benchmark import NAME, generate_benchmark

CONFIGURATION = "generated-plover::medium"
BUDGET_USD = 5.0
HARNESS_EDGE = 0.3  # the team's harness suits the model better than the publisher's did
# The invented candidates: a label, the true change in ability, and the true change in cost.
CANDIDATES = (("reworded system prompt", 0.0, 1.0), ("test runner tool", 1.2, 0.7))


def tour(url: str, token: str) -> None:
    api = _Api(url, token)
    benchmark, table = generate_benchmark(), io.StringIO(newline="")
    benchmark.write_csv(table)
    snapshot = api.job("snapshots/", data={"name": NAME}, files={"file": ("generated.csv", table.getvalue().encode())})
    _say("Import", f"{NAME}: {snapshot['trial_count']:,} trials of {snapshot['configuration_count']} configurations.")

    ranking = api.job("rankings/", json={"snapshot": snapshot["id"]})
    _say("Rank", f"{ranking['cleared_count']} of {snapshot['task_count']} tasks track the whole benchmark reliably.")

    source = {"ranking": ranking["id"], "configuration": CONFIGURATION, "budget_usd": BUDGET_USD}
    plan = api.post(
        "plans/", json={"name": "demo", "not_covered": "real work, since every task is generated", **source}
    )
    bought = f"{plan['task_count']} tasks for ${plan['estimated_cost_usd']:.2f}"
    _say("Plan", f"{bought}; the full suite costs ${plan['full_suite_usd']:.2f}.")

    published = benchmark.configuration(CONFIGURATION)

    def run(label: str, gain: float, cost: float, seed: int) -> str:
        results = benchmark.draw_results(
            [task["task"] for task in plan["tasks"]],
            ability=published.ability + HARNESS_EDGE + gain,
            cost_factor=published.cost_factor * cost,
            seed=seed,
        )
        return api.post("runs/", json={"plan": plan["id"], "harness": "generated", "label": label, "results": results})[
            "id"
        ]

    baseline = api.post("baselines/", json={"runs": [run("unchanged agent", 0.0, 1.0, 0)]})
    _say(
        "Baseline",
        f"{baseline['score']:.1%} in the team's harness, against {baseline['published_score']:.1%} published.",
    )

    for seed, (label, gain, cost) in enumerate(CANDIDATES, 1):
        verdict = api.post("comparisons/", json={"candidate": [run(label, gain, cost, seed)]})
        print()
        _say("Candidate", label)
        _say("Verdict", verdict["summary"])


def _say(step: str, text: str) -> None:
    print(textwrap.fill(text, 110, initial_indent=f"{step:10}", subsequent_indent=" " * 10), flush=True)


class _Api:
    def __init__(self, url: str, token: str) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        self.client = httpx.Client(base_url=f"{url}/api/v1/", headers=headers, timeout=60, trust_env=False)
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if self.client.get(f"{url}/readyz").is_success:
                    return
            time.sleep(0.1)
        raise RuntimeError("The service did not become ready.")

    def post(self, route: str, **request: Any) -> dict[str, Any]:
        return self.client.post(route, **request).raise_for_status().json()

    def job(self, route: str, **request: Any) -> dict[str, Any]:
        job = self.post(route, **request)
        while job["status"] in ("queued", "running"):
            time.sleep(0.1)
            job = self.client.get(f"{route}{job['id']}/").raise_for_status().json()
        if job["status"] != "done":
            raise RuntimeError(f"A job ended as {job['status']}: {job['error']}")
        return job
