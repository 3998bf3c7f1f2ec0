"""Harbor and Pier, from PyPI, turn the export into exactly the planned trials."""

import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from planner.formats.exports import export_plan
from tests.live.environments import environment_with, output_of
from tests.planner.formats.exports.plans import plan_of

pytestmark = pytest.mark.live

PACKAGES = ("harbor==0.26.0", "datacurve-pier==0.3.1")
EVEN = {"plain": 3, "größe-🙂": 3}
UNEVEN = {"plain": 1, "star*": 4, "what?": 2, "case[ab]": 3, "no": 2}
DECOYS = ("plain-too", "starling", "whats", "casea", "caseb")  # what the names above would match as patterns


def candidate_pythons():
    yield os.environ.get("EVALSVC_TEST_PYTHON312")
    yield shutil.which("python3.12")
    if shutil.which("uv"):
        yield subprocess.run(["uv", "python", "find", "3.12"], capture_output=True, text=True).stdout.strip()
    if shutil.which("pyenv"):
        yield from Path(output_of("pyenv", "root")).glob("versions/3.12*/bin/python")


def python312():
    for python in filter(None, candidate_pythons()):
        # pyenv puts a python3.12 on the PATH that fails unless that version is selected.
        if subprocess.run([python, "--version"], capture_output=True, text=True).stdout.startswith("Python 3.12"):
            return python
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop("Harbor needs Python 3.12: put its path in EVALSVC_TEST_PYTHON312")


@pytest.fixture(scope="module")
def tools_python():
    return environment_with(PACKAGES, python312())


def write_task(folder):
    files = {
        "task.toml": 'version = "1.0"\n',
        "instruction.md": "Do nothing.\n",
        "environment/Dockerfile": "FROM scratch\n",
        "tests/test.sh": "exit 0\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize("tool", ["harbor", "pier"])
def test_the_job_yields_exactly_the_planned_trials(tool, tools_python, tmp_path):
    for name in {*EVEN, *UNEVEN, *DECOYS}:
        write_task(tmp_path / "tasks" / name)
    options = {"path": str(tmp_path / "tasks"), "agent": "codex", "model": "openai/gpt", "effort": "low"}
    uneven = export_plan(plan_of(UNEVEN, name="*", not_covered="* [z-a]"), "harbor", **options).content
    jobs = {
        "defaults.json": export_plan(plan_of(EVEN), "harbor").content,
        "uneven.json": uneven,
        "unescaped.json": uneven.replace(b"[*]", b"*").replace(b"[?]", b"?").replace(b"[[]", b"["),
    }
    for name, content in jobs.items():
        (tmp_path / name).write_bytes(content)

    offline = {"HOME": str(tmp_path), "HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    script = Path(__file__).with_name("list_trials.py")
    listed = output_of(tools_python, "-I", "-X", "utf8", script, tool, *jobs, cwd=tmp_path, env=offline)
    trials = {job: Counter(map(tuple, rows)) for job, rows in json.loads(listed.splitlines()[-1]).items()}

    assert trials["defaults"] == {(task, "mini-swe-agent", None): count for task, count in EVEN.items()}
    assert trials["uneven"] == {(task, "codex", "openai/gpt"): count for task, count in UNEVEN.items()}
    # The decoys are real tasks, so it is the escaping that keeps them out.
    assert {"starling", "whats", "casea"} <= {task for task, _, _ in trials["unescaped"]}
