"""Has Harbor run scripted agents in a folder that stands in for a container. Run by Harbor's own Python."""

import asyncio
import json
import shutil
from pathlib import Path

from harbor.agents.base import BaseAgent
from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities
from harbor.job import Job
from harbor.models.job.config import JobConfig

PASS, FAIL = {"reward": 1}, {"reward": 0}


def counts(passed, total):
    return {"reward": int(passed == total), "f2p_passed": passed, "f2p_total": total, "f2p": passed / total}


# Job → task → its steps: what the agent raises, and what the verifier then writes.
TASKS = {
    "errors": {
        "passes": [(None, PASS)],
        "fails": [(None, FAIL)],
        "exits": [("NonZeroAgentExitCodeError", PASS)],
        "times-out": [("AgentTimeoutError", FAIL)],
        "unknown-error": [("SomethingNewError", PASS)],
        "rate-limited": [("ApiRateLimitError", FAIL)],
        "no-key": [("AgentAuthenticationError", FAIL)],
        "no-reward": [(None, None)],
        "overruled": [("ContextWindowExceededError", PASS)],
        "steps": [(None, PASS), (None, FAIL)],
        "step-rate-limited": [(None, PASS), ("ApiRateLimitError", FAIL)],
        "step-without-reward": [(None, PASS), (None, None)],
    },
    "retries": {"flaky": [("ApiOverloadedError", PASS)], "passes": [(None, PASS)]},
    "counts": {"uneven": [(None, counts(1, 2)), (None, counts(5, 5))]},
    "idle": {"passes": [(None, PASS)], "idle": [(None, FAIL)]},
    "agents": {"passes": [(None, PASS)], "fails": [(None, FAIL)]},
    "first": {"passes": [(None, PASS)], "fails": [(None, FAIL)]},
    "stricter": {"passes": [(None, FAIL)], "fails": [(None, FAIL)]},
}
FLAKY = ["flaky"]


class Folder(BaseEnvironment):
    """Runs nothing. A task's test script holds the rewards to write."""

    @staticmethod
    def type():
        return "folder"

    @property
    def capabilities(self):
        return EnvironmentCapabilities(mounted=True)

    def is_path_mounted(self, environment_path, host_path):
        return True

    def _validate_definition(self):
        self.rewards = None

    async def start(self, force_build):
        script = self.environment_dir / "test.sh"  # a verifier of its own is built from the tests
        if script.exists():
            self.rewards = json.loads(script.read_text())

    async def upload_dir(self, source_dir, target_dir):
        if (script := Path(source_dir, "test.sh")).exists():
            self.rewards = json.loads(script.read_text())

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        reward = self.trial_paths.reward_json_path
        if "test.sh" in command and not command.startswith("chmod"):
            reward.unlink(missing_ok=True)
            if self.rewards:
                reward.write_text(json.dumps(self.rewards))
        return ExecResult(return_code=0, stdout="", stderr="")

    async def stop(self, delete): ...

    async def upload_file(self, source_path, target_path): ...

    async def download_file(self, source_path, target_path): ...

    async def download_dir(self, source_dir, target_dir): ...


class Coder(BaseAgent):
    """Its instruction names the task, and the error to end in."""

    @staticmethod
    def name():
        return "coder"

    def version(self):
        return "1"

    async def setup(self, environment): ...

    async def run(self, instruction, environment, context):
        task, error = instruction.split()[:2]
        used = task != "idle"
        context.n_input_tokens, context.n_cache_tokens, context.n_output_tokens = 100 * used, 40 * used, 7 * used
        context.cost_usd = 0.25 * used
        if task == "flaky" and not FLAKY:
            return
        if task == "flaky":
            FLAKY.pop()
        if error != "None":
            from harbor.agents.installed import base
            from harbor.trial import errors

            known = getattr(base, error, None) or getattr(errors, error, None)
            raise (known or type(error, (base.NonZeroAgentExitCodeError,), {}))("scripted")


class Rival(Coder):
    @staticmethod
    def name():
        return "rival"


def write_tasks(job):
    for task, steps in TASKS[job].items():
        home = Path("tasks", job, task)
        settings = 'version = "1.0"\n'
        if job in ("first", "stricter"):
            settings += f'[task]\nname = "suite/{task}"\n[verifier]\nenvironment_mode = "separate"\n'
        files = {"environment/Dockerfile": "FROM scratch\n"}
        for number, (error, rewards) in enumerate(steps):
            inside = f"steps/s{number}/" if len(steps) > 1 else ""
            settings += f'[[steps]]\nname = "s{number}"\n' if inside else ""
            files |= {f"{inside}instruction.md": f"{task} {error}", f"{inside}tests/test.sh": json.dumps(rewards)}
            files[f"{inside}tests/Dockerfile"] = "FROM scratch\n"
        for name, text in {**files, "task.toml": settings}.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
    return [{"path": f"tasks/{job}"}]


def agent(name="Coder", **kwargs):
    return {"import_path": f"__main__:{name}", "model_name": "maker/large", "kwargs": kwargs}


async def run(name, tasks=None, **settings):
    settings = {"agents": [agent()], "environment": {"import_path": "__main__:Folder"}, "quiet": True, **settings}
    config = JobConfig.model_validate({"job_name": name, "datasets": write_tasks(tasks or name), **settings})
    await (await Job.create(config)).run()


async def main():
    shutil.rmtree("jobs", ignore_errors=True)
    await run("errors", override_error_policy={"ContextWindowExceededError": {"has_valid_reward": False}})
    await run("retries", retry={"max_retries": 2, "min_wait_sec": 0, "max_wait_sec": 0})
    await run("counts")
    await run("idle")
    await run("agents", agents=[agent(), agent("Rival")], n_attempts=2)
    await run("settings", "agents", agents=[agent(temperature=0), agent(temperature=1)])
    await run("first")
    await run("stricter", source_jobs=[{"action": "regrade", "type": "local", "path": "jobs/first"}])


asyncio.run(main())
