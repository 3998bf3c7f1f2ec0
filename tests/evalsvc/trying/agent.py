"""An agent that is committed to the tests' repositories: `agent.py PLAN OUTPUT`.

Its score is the sum of the numbers in the files `*.level`, at any depth, plus PROVIDER and any switches that are
numbers. Each attempt that ends gets a
line in the file LOG, whose count seeds the next, with SEED. The shell line DURING follows a call's first attempt.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

plan, output = sys.argv[1:3]
level = sum(float(path.read_text()) for path in Path(__file__).parent.rglob("*.level"))
level += sum(float(each) for each in os.environ["EVALSVC_CHANGES"].split(",") if each[1:2] == ".")
price = float(next((path.read_text() for path in Path(__file__).parent.glob("price")), 1))
log, role, get = Path(os.environ["LOG"]), os.environ["EVALSVC_ROLE"], os.environ.get
tasks = [each["task"] for each in json.loads(Path(plan).read_text())["tasks"] for _ in range(each["repetitions"])]
rng = random.Random(f"{log.read_text().count(chr(10))} {get('SEED')}")
with Path(get("OWN_LOG") or Path(output, "results.jsonl")).open("a", buffering=1) as file, log.open("a", 1) as lines:
    for at, task in enumerate(tasks):
        time.sleep(float(get("SECONDS_EACH", 0)))
        cost = round(price * rng.uniform(0.9, 1.1), 6)
        score = min(1, max(0, level + float(get("PROVIDER", 0)) + rng.gauss(0, float(get("NOISE", 0.05)))))
        fails = role == "candidate" and get("ERRS_AT_ODD") and at % 2
        print(json.dumps({"role": role, "level": level, "task": task, "cost": cost, "in": str(Path.cwd())}), file=lines)
        print(
            json.dumps({"task": task} | ({"error": "Down"} if fails else {"score": score, "cost_usd": cost})), file=file
        )
        if at == 0 and role == get("DURING_ROLE", "candidate") and get("DURING"):
            subprocess.run(get("DURING"), shell=True, check=False)
