"""Real trials and expected values, which lie outside the repository."""

import csv
import functools
import json
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from planner.method.trials import TaskTrials, Trials, configuration_name

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("EVALSVC_TEST_DATA", ROOT.parent / "shared" / "data"))


def data_path(relative):
    """Skips the test when the data is absent, or fails it where EVALSVC_REQUIRE_TEST_DATA is set, as in CI."""
    path = DATA / relative
    if not path.exists():
        stop = pytest.fail if os.environ.get("EVALSVC_REQUIRE_TEST_DATA") else pytest.skip
        stop(f"{relative} is not in EVALSVC_TEST_DATA")
    return path


def expected(name):
    return json.loads(data_path(f"expected/{name}.json").read_text())


@functools.cache
def deepswe_trials():
    """Read without the product's reader, so that tests of the method do not depend on it."""
    with data_path("deepswe/trials.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    full = {configuration_name(row["model"], row["effort"]): float(row["full_score"]) for row in rows}
    names = sorted(full)
    runs = defaultdict(list)
    for row in rows:
        configuration = names.index(configuration_name(row["model"], row["effort"]))
        runs[row["task"]].append(
            (configuration, int(row["f2p_passed"]) / int(row["f2p_total"]), float(row["cost_usd"]))
        )
    tasks = tuple(TaskTrials.of(task, *zip(*runs[task], strict=True)) for task in sorted(runs))
    return Trials(tuple(names), np.array([full[name] for name in names]), tasks)
