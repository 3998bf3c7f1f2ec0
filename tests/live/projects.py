"""A small project for each adapter, with a scripted agent that answers well while `prompt.txt` says so.

Each attempt adds its role and its task to the file LOG. `files(names, wanted)` gives a project with those tasks, whose
grader wants that answer.
"""

import json

from tests.evalsvc.readers.harnesses.live.test_harnesses import INSPECT
from tests.live.environments import environment_with, node_package, python312
from tests.planner.formats.exports.test_harbor_live import PACKAGES as HARBOR

AGENT = """
import json, os, pathlib

def answer(task):
    with open(os.environ["LOG"], "a") as log:
        print(json.dumps([os.environ["EVALSVC_ROLE"], task, "evs_" in str(os.environ)]), file=log)
    return "right" if "carefully" in pathlib.Path(__file__).with_name("prompt.txt").read_text() else "wrong"
"""


class Pytest:
    words = ()

    def programs(self):
        return [environment_with(("pytest==9.2.0", "pytest-rerunfailures==16.7"), python312()).parent]

    def task(self, name):
        return f"evals/test_support.py::test_answer[{name}]"

    def files(self, names, wanted="right"):
        test = f"""
import pytest
from agent import answer

@pytest.mark.parametrize("question", {names!r})
def test_answer(question):
    assert answer(question) == {wanted!r}
"""
        settings = "[pytest]\npythonpath = .\naddopts = -x --reruns 2\n"
        unit = "def test_unit():\n    assert True\n"
        return {"evals/test_support.py": test, "tests/test_unit.py": unit, "agent.py": AGENT, "pytest.ini": settings}


class Inspect:
    words = ("evals/support.py", "--", "--max-connections", "4")

    def programs(self):
        return [environment_with(INSPECT, python312()).parent]

    def task(self, name):
        return name

    def files(self, names, wanted="right"):
        task = f"""
from agent import answer
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelAPI, ModelOutput, ModelUsage, modelapi
from inspect_ai.scorer import Score, accuracy, includes, scorer
from inspect_ai.solver import generate

@modelapi("scripted")
class Scripted(ModelAPI):
    def __init__(self, model_name, base_url=None, api_key=None, config=None, **_):
        super().__init__(model_name, base_url, api_key, [], config)

    async def generate(self, input, tools, tool_choice, config):
        output = ModelOutput.from_content(self.model_name, answer(input[-1].text))
        output.usage = ModelUsage(input_tokens=9, output_tokens=1, total_tokens=10)
        return output

@scorer(metrics=[accuracy()])
def graded():
    async def score(state, target):
        return Score(value=float(state.output.completion == {wanted!r}))
    return score

@task
def support():
    samples = [Sample(id=name, input=name, target="never") for name in {names!r}]
    return Task(samples, solver=generate(cache=True), scorer=[graded(), includes()], epochs=7, model="scripted/one")
"""
        return {"evals/support.py": task, "evals/agent.py": AGENT.replace('with_name("', 'parent.with_name("')}


class Promptfoo:
    words = ()

    def programs(self):
        return node_package("promptfoo@0.126.0")

    def task(self, name):
        return name

    def files(self, names, wanted="right"):
        provider = """
const fs = require("fs");
module.exports = class {
  id() { return "scripted"; }
  async callApi(prompt, { vars }) {
    const line = [process.env.EVALSVC_ROLE, vars.question, JSON.stringify(process.env).includes("evs_")];
    fs.appendFileSync(process.env.LOG, JSON.stringify(line) + "\\n");
    return { output: prompt.includes("carefully") ? "right" : "wrong", cost: 0.01 + Math.random() / 1000 };
  }
};
"""
        # Tests come described, bare, from a list of values, and from the team's own hook.
        first, second, third, fourth, *others = names
        added = json.dumps({"vars": {"question": fourth}})
        hook = f"exports.beforeAll = ({{suite}}) => ({{suite: {{...suite, tests: [...suite.tests, {added}]}}}});"
        tests = [{"vars": {"question": first}}, {"vars": {"question": [second, third]}}]
        tests += [{"description": name, "vars": {"question": name}} for name in others]
        settings = {
            "prompts": ["file://prompt.txt"],
            "providers": ["file://provider.cjs"],
            "extensions": ["file://hook.cjs:beforeAll"],
            "defaultTest": {"assert": [{"type": "equals", "value": wanted}]},
            "evaluateOptions": {"repeat": 3},
            "tests": tests,
        }
        return {"promptfooconfig.yaml": json.dumps(settings), "provider.cjs": provider, "hook.cjs": hook}


class Harbor:
    words = ()

    def programs(self):
        return [environment_with(HARBOR, python312()).parent]

    def task(self, name):
        return name

    def files(self, names, wanted="right"):
        parts = """
from pathlib import Path

from agent import answer
from harbor.agents.base import BaseAgent
from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

class Folder(BaseEnvironment):
    "It stands in for a container. A task's test script holds the answer that it wants."
    capabilities = EnvironmentCapabilities(mounted=True)
    type = staticmethod(lambda: "folder")
    is_path_mounted = lambda *_: True
    _validate_definition = lambda _: None

    async def upload_dir(self, source_dir, target_dir):
        self.wanted = Path(source_dir, "test.sh").read_text()

    async def exec(self, command, **_):
        if "test.sh" in command and not command.startswith("chmod"):
            self.trial_paths.reward_text_path.write_text(str(int(self.answer == self.wanted)))
        return ExecResult(return_code=0, stdout="", stderr="")

    async def start(self, *_, **__): ...
    stop = upload_file = download_file = download_dir = start

class Coder(BaseAgent):
    name = staticmethod(lambda: "coder")
    version = lambda _: "1"

    async def setup(self, environment): ...

    async def run(self, instruction, environment, context):
        environment.answer = answer(instruction.strip())
        context.n_input_tokens, context.n_output_tokens = 9, 1
"""
        job = """
job_name: nightly
jobs_dir: elsewhere
n_attempts: 3
environment: {import_path: "parts:Folder"}
agents: [{import_path: "parts:Coder"}]
datasets: [{path: tasks}]
"""
        # Harbor asks before it gives a task a variable of the host.
        settings = 'version = "1.0"\n[verifier.env]\nLOG = "${LOG}"\n'
        files = {"parts.py": parts, "agent.py": AGENT, "job.yaml": job}
        for name in names:
            task = {
                "task.toml": settings,
                "instruction.md": name,
                "environment/Dockerfile": "",
                "tests/test.sh": wanted,
            }
            files |= {f"tasks/{name}/{path}": text for path, text in task.items()}
        return files


PROJECTS = {"pytest": Pytest(), "inspect": Inspect(), "promptfoo": Promptfoo(), "harbor": Harbor()}
