"""A harness that gives published runs back: `replaying_harness.py TRIALS MODEL EFFORT PLAN OUTPUT`."""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

trials, model, effort, plan, output = sys.argv[1:]
published = defaultdict(list)
with Path(trials).open() as file:
    for row in csv.DictReader(file):
        if (row["model"], row["effort"]) == (model, effort):
            published[row["task"]].append(
                {
                    "task": row["task"],
                    "score": int(row["f2p_passed"]) / int(row["f2p_total"]),
                    "cost_usd": float(row["cost_usd"] or 0),
                }
            )
results = [
    published[each["task"]][each.get("first_repetition", 1) - 1 + done]
    for each in json.loads(Path(plan).read_text())["tasks"]
    for done in range(each["repetitions"])
]
Path(output, "results.json").write_text(json.dumps(results))
