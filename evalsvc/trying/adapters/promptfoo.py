from collections.abc import Sequence
from pathlib import Path

from evalsvc.trying.adapters.adapter import HOOKS, Adapter, Job

CONFIGURATIONS = (".yaml", ".yml", ".json", ".js", ".cjs", ".mjs", ".ts")


class Promptfoo(Adapter):
    name, install = "promptfoo", "npm install --global promptfoo"
    unfit_flags = ("--repeat", "--resume", "--retry-errors", "--watch", "-w", "--output", "-o", "--suggest-prompts")

    @staticmethod
    def targets_in(files: Sequence[Path]) -> list[Path]:
        return [path for path in files if "promptfoo" in path.stem and path.suffix in CONFIGURATIONS]

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        job.output.mkdir(exist_ok=True)
        arguments = [
            *(str(job.program), "eval", f"--config={self.target}", *self.args),
            *("--extension", f"file://{HOOKS / 'evalsvc_promptfoo.cjs'}:beforeAll"),
            *("--output", str(job.output / "results.jsonl")),  # This format is written as each attempt ends.
            *("--no-cache", "--no-share", "--no-write", "--no-table", "--no-progress-bar"),
        ]
        return arguments, {"PROMPTFOO_FAILED_TEST_EXIT_CODE": "0", "PROMPTFOO_DISABLE_UPDATE": "1"}
