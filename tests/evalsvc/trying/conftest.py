import json

import pytest

from tests.evalsvc.cli.conftest import cli, sheet, submit, trials  # noqa: F401
from tests.evalsvc.trying.repository import COMMAND, GIT_VARIABLES, Repository

TASKS = [f"t{at:02}" for at in range(12)]


@pytest.fixture
def repo(cli, tmp_path, monkeypatch):  # noqa: F811
    """It is the current folder."""
    for name, value in (GIT_VARIABLES | {"LOG": str(tmp_path / "log")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("CI", raising=False)
    repository = Repository(tmp_path / "repo", tmp_path / "log")
    monkeypatch.chdir(repository.path)
    return repository


@pytest.fixture
def plan(api):
    return api.picked_plan(TASKS, name="p")


@pytest.fixture
def tried(cli, repo):  # noqa: F811
    """Runs `try` on the plan `p`, and gives its JSON. `tried.said` is what it wrote to standard error."""

    def run(*flags, command=COMMAND, exits=0, **variables):
        flags = ("--plan", "p", "--harness", "ci", "--command", command, "--json", *flags)
        done = cli("try", *flags, exits=exits, env={name: str(value) for name, value in variables.items()})
        run.said = done.stderr
        return json.loads(done.stdout or "null")

    return run
