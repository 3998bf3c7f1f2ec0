import re
from collections.abc import Sequence
from pathlib import Path

from evalsvc.trying.adapters.adapter import HOOKS, Adapter, Job, text_of


class Inspect(Adapter):
    name, install = "inspect", "pip install inspect-ai"
    unfit_flags = ("--sample-id", "--sample-shuffle", "--epochs", "--detach", "--no-score")

    @staticmethod
    def targets_in(files: Sequence[Path]) -> list[Path]:
        texts = ((path, text_of(path)) for path in files if path.suffix == ".py")
        return [path for path, text in texts if "inspect_ai" in text and re.search(r"^@(\w+\.)?task\b", text, re.M)]

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        hook = [job.python, str(HOOKS / "evalsvc_inspect.py")]
        variables = {"INSPECT_CACHE_DIR": str(job.scratch), "INSPECT_EVAL_DETACH": "false"}
        return [*hook, "eval", self.target, "--display", "plain", *self.args], variables
