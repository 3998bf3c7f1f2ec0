"""A harness for `try`: `logging_harness.py PLAN OUTPUT AGENT SCORE COST`.

An attempt's result depends only on which attempt it is, and each that finishes gets a line in ./attempts.log.
TROUBLE in the environment is `WHAT:AGENT:N`. It strikes at the agent's Nth attempt of a call, counted from 0.
"""

import json
import os
import random
import sys
import time
from pathlib import Path

plan, output, agent, score, cost = sys.argv[1:]
document = json.loads(Path(plan).read_text())
trouble, victim, place = os.environ.get("TROUBLE", "::0").split(":")
stage = os.environ["EVALSVC_STAGE"]
lap = stage if document["rounds"] > 1 else 1
if (role := os.environ["EVALSVC_ROLE"]) not in ("baseline", "candidate"):
    agent = f"{agent}-{role}"
attempts = [
    (each["task"], each.get("first_repetition", 1) + done)
    for each in document["tasks"]
    for done in range(each["repetitions"])
]
with Path(output, "results.jsonl").open("w", buffering=1) as file, Path("attempts.log").open("a", buffering=1) as log:
    for at, (task, repetition) in enumerate(attempts):
        rng = random.Random(name := f"{agent} {task} {repetition} {lap}")
        result = {"task": task, "cost_usd": round(float(cost) * rng.uniform(0.8, 1.2), 4) or None}
        strikes = trouble if victim in (agent, "*") and at == int(place) else ""
        if strikes.endswith("-once") and not (mark := Path(f"struck-{agent}-{stage}")).exists():
            mark.touch()
            strikes = strikes.removesuffix("-once")
        if strikes == "error":
            print(json.dumps(result | {"error": "DockerError"}), file=file)
            continue
        if strikes == "fail":
            sys.exit(1)
        if strikes == "hang":
            print('{"task": "', end="", file=file, flush=True)
            time.sleep(600)
        # Like Inspect's epochs, the repetitions are numbered from 1 in every call.
        numbered = {"repetition": sum(each == task for each, _ in attempts[: at + 1])}
        outcome = {"score": min(1, max(0, float(score) + rng.uniform(-0.3, 0.3)))}
        outcome["metrics"] = {"duration_s": random.random()}  # by which two calls are known to be two
        print(json.dumps(result | numbered | outcome), file=file)
        print(name, result["cost_usd"] or 0, file=log)
