"""A harness for the runner's tests: `harness.py PLAN OUTPUT SCORE [TASKS]` writes one result a task."""

import json
import sys
from pathlib import Path

plan, output, score, *most = sys.argv[1:]
tasks = json.loads(Path(plan).read_text())["tasks"][: int(most[0]) if most else None]
results = [{"task": each["task"], "score": float(score), "cost_usd": 1 + at / 10} for at, each in enumerate(tasks)]
Path(output, "results.json").write_text(json.dumps(results))
