import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from evalsvc.trying.adapters.adapter import HOOKS, Adapter, Job


class Pytest(Adapter):
    name, install = "pytest", "pip install pytest"
    unfit_flags = ("--count", "--looponfail", "--pdb")
    takes_any_folder = True

    @staticmethod
    def targets_in(files: Sequence[Path]) -> list[Path]:
        """Where a word in some paths starts with `eval`, the other tests are taken for unit tests."""
        tests = [path for path in files if path.match("test_*.py") or path.match("*_test.py")]
        named = {
            Path(*path.parts[: at + 1])
            for path in tests
            for at, part in enumerate(path.parts)
            if re.search(r"(?<![a-z])eval", part.lower())
        }
        outermost = [path for path in sorted(named) if named.isdisjoint(path.parents)]
        return outermost or ([Path(os.path.commonpath(tests))] if tests else [])

    def starts(self, attempts: Mapping[str, int]) -> list[Mapping[str, int]]:
        """A test that ran twice in one session would keep its fixtures."""
        return [{task: 1 for task, count in attempts.items() if count > lap} for lap in range(max(attempts.values()))]

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        arguments = [str(job.program), self.target, *self.args, "-p", "evalsvc_pytest", "--maxfail=0"]
        arguments += ["-o", f"cache_dir={job.scratch / 'cache'}"]
        arguments += ["--collect-only"] if job.attempts is None else ["--quiet", "--tb=line"]
        path = filter(None, [job.place.variables.get("PYTHONPATH"), str(HOOKS)])
        return arguments, {"PYTHONPATH": os.pathsep.join(path)}
