"""From generated trials to a verdict, with the client and with `evalsvc try`."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

from evalsvc.client import Client
from evalsvc.contract.wording import dollars
from evalsvc.ops.demo.benchmark import NAME
from evalsvc.ops.demo.files import CONFIGURATION, write_files

CANDIDATES = {"test runner tool": "test-runner", "reworded system prompt": "reworded-prompt"}
STARTING_SECONDS = 120


def tour(url: str, token: str, folder: Path) -> None:
    """`folder` gets the generated files, and an `evalsvc` that runs this installation."""
    write_files(folder)
    for name, words in {"evalsvc": ["-m", "evalsvc"], "simulated-harness": [str(folder / "harness.py")]}.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, *words])} "$@"\n')
        (folder / name).chmod(0o755)

    with Client(url, token, retry_seconds=STARTING_SECONDS) as client:
        snapshot = client.import_trials(folder / "trials.csv", name=NAME)
        _say("Import", f"{NAME}: {snapshot.trial_count:,} trials of {snapshot.configuration_count} configurations.")
        not_covered = "real work, since every task is generated"
        plan = client.freeze_plan("demo", configuration=CONFIGURATION, not_covered=not_covered)
    prices = ", ".join(dollars(stage.estimated_cost_usd or 0) for stage in plan.stages)
    _say(
        "Plan", f"{len(plan.stages)} stages, up to {prices}; the full suite costs {dollars(plan.full_suite_usd or 0)}."
    )

    for label, agent in CANDIDATES.items():
        print(f"\n$ {try_line(label, agent)}", flush=True)
        line = f"{export_line(url, token, folder)}; {try_line(label, agent)} --json"
        done = subprocess.run(["/bin/sh", "-c", line], stdout=subprocess.PIPE, check=True)
        _say("Verdict", json.loads(done.stdout)["summary"])


def export_line(url: str, token: str, folder: Path) -> str:
    path = shlex.quote(os.fspath(folder))
    return f'cd {path}; export PATH="$PWD:$PATH" EVALSVC_WORK_DIR="$PWD/work" EVALSVC_URL={url} EVALSVC_TOKEN={token}'


def try_line(label: str, agent: str) -> str:
    harness = "simulated-harness {plan} {output}"
    return (
        f"evalsvc try --plan demo --harness simulated --label {shlex.quote(label)} \\\n"
        f"    --command '{harness} --agent {agent}' \\\n"
        f"    --baseline-command '{harness}'"
    )


def _say(step: str, text: str) -> None:
    print(textwrap.fill(text, 110, initial_indent=f"{step:10}", subsequent_indent=" " * 10), flush=True)
