"""A real Git repository that holds an agent."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

COMMAND = f"{shlex.quote(sys.executable)} -S agent.py {{plan}} {{output}}"
GATE = ("--fail-on", "reject,worse,suspected_loss")
GIT_VARIABLES = {
    **{f"GIT_{who}_{what}": "t@example.org" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
}


class Repository:
    """Its main branch has an agent that scores 0.5."""

    def __init__(self, path, log):
        self.path, self.log = path, log
        path.mkdir()
        log.touch()
        self.git("init", "--quiet", "--initial-branch=main")
        shutil.copy(Path(__file__).with_name("agent.py"), path)
        self.first = self.commit({"agent.level": 0.5, ".gitignore": ".env\n.venv\nnode_modules\n"})

    def git(self, *arguments):
        command = ["git", "-c", "protocol.file.allow=always", *map(str, arguments)]
        return subprocess.run(command, cwd=self.path, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(str(content))

    def commit(self, files, message="A change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, name, change=0.0, start="main"):
        """A pull request that adds `change` to the score."""
        self.git("checkout", "--quiet", "-b", name, start)
        return self.commit({f"{name}.level": change}, name)

    def merge(self, name, how="--squash"):
        self.git("checkout", "--quiet", "main")
        self.git("merge", "--quiet", how, "--no-edit", name)
        return self.commit({}, f"{name} is merged") if how == "--squash" else self.git("rev-parse", "HEAD")

    def attempts(self, role=None):
        return [each for each in map(json.loads, self.log.read_text().splitlines()) if role in (None, each["role"])]

    def levels(self, role):
        return {round(each["level"], 6) for each in self.attempts(role)}

    def spent(self):
        return sum(each["cost"] for each in self.attempts())

    def state(self):
        """All that `try` must leave alone."""
        files = {
            path: path.read_bytes() for path in self.path.rglob("*") if path.is_file() and ".git" not in path.parts
        }
        refs = [self.git(*arguments) for arguments in (["for-each-ref"], ["stash", "list"], ["worktree", "list"])]
        return files, refs, (self.path / ".git/index").read_bytes(), (self.path / ".git/HEAD").read_bytes()
