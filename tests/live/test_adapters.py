"""Each adapter with its real tool, from `init` beside a fresh service to a failed gate."""

import json
import os
import shutil
import subprocess
from collections import Counter

import httpx
import pytest

from evalsvc.client import Listener, Refusal
from evalsvc.trying.adapters import Promptfoo
from evalsvc.trying.command import Place
from tests.evalsvc.trying.repository import GIT_VARIABLES, Repository
from tests.live.projects import PROJECTS
from tests.live.service import Service, free_port
from tests.live.work import everything

pytestmark = pytest.mark.live

AWKWARD = ["two words", "a,b", "a", "case[a]", "casea", "-x", "--help", "star*", "starling", "it's", "(1|2)", "05"]
NAMES = [*AWKWARD, *(f"t{at}" for at in range(12))]
OFFLINE = {
    "HARBOR_TELEMETRY": "0",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
}


class Team:
    """It has a repository and a running service, and has set no variable of evalsvc's."""

    def __init__(self, service, folder, project):
        self.service, self.project, self.repo = service, project, Repository(folder / "bot", folder / "log")
        self.repo.commit({**project.files(NAMES), "prompt.txt": "Answer carefully: {{question}}"})
        path = os.pathsep.join([*map(str, project.programs()), os.defpath])
        service.environment = {"PATH": path, "HOME": str(folder), "EVALSVC_HOME": str(service.home)}
        service.environment |= OFFLINE | GIT_VARIABLES | {"LOG": str(self.repo.log)}
        self.logins = folder / ".config/evalsvc/logins.json"

    def __call__(self, *arguments, exits=0):
        """What it printed, and the attempts that it made by role."""
        self.repo.log.write_text("")
        done = self.service.run(*arguments, cwd=self.repo.path, stdin=subprocess.DEVNULL, timeout=600)
        assert done.returncode == exits, done.stdout + done.stderr
        attempts = {}
        for role, task, has_token in map(json.loads, self.repo.log.read_text().splitlines()):
            assert not has_token
            attempts.setdefault(role, Counter())[self.project.task(task)] += 1
        return done, attempts

    def api(self):
        [(address, token)] = json.loads(self.logins.read_text()).items()
        return httpx.Client(base_url=f"{address}/api/v1/", headers={"Authorization": f"Bearer {token}"})


@pytest.fixture(params=PROJECTS)
def team(request, tmp_path, monkeypatch):
    for name, value in GIT_VARIABLES.items():
        monkeypatch.setenv(name, value)
    with Service(tmp_path / "service") as service:
        yield Team(service, tmp_path, PROJECTS[request.param])


def test_from_init_to_a_failed_gate(team):
    repo, project = team.repo, team.project
    repo.commit({".gitignore": "*.log"})
    repo.write({"tasks/t1/debug.log": "Only the work tree has this."})
    done, attempts = team("init", "--repetitions", 2, "--json", *project.words)
    plan = json.loads(done.stdout)
    stages = [Counter({each["task"]: each["repetitions"] for each in stage["tasks"]}) for stage in plan["stages"]]
    assert (attempts, stages[-1]) == ({}, dict.fromkeys(map(project.task, NAMES), 2))
    assert repo.git("status", "--porcelain") == "?? evalsvc.toml"

    # The commit is on the main branch, and brings the file in too.
    repo.commit({"prompt.txt": "Answer: {{question}}"})
    done, attempts = team("try", exits=1)
    assert "Gate failed: reject" in done.stderr
    [last, *_] = everything(team.api(), "comparisons/")
    assert last["stage"] < len(stages)
    assert attempts == dict.fromkeys(["baseline", "candidate"], stages[last["stage"] - 1])

    repo.commit({**project.files([*NAMES, "new"]), "prompt.txt": "Answer carefully: {{question}}"})
    done, attempts = team("try", "--json")
    assert f"not run: {project.task('new')}. `evalsvc init --update`" in done.stderr
    assert attempts["candidate"] == stages[json.loads(done.stdout)["stage"] - 1]

    repo.write(project.files(NAMES[:-1], wanted="other"))
    shutil.rmtree(repo.path / "tasks" / NAMES[-1], ignore_errors=True)
    done, attempts = team("try", "--json", exits=3)
    refusal = json.loads(done.stdout)
    assert (attempts, refusal["code"], refusal["removed"]) == ({}, "task_set_changed", [project.task(NAMES[-1])])
    assert sorted(refusal["changed"]) == sorted(map(project.task, NAMES[:-1]))

    files = (path for path in repo.path.rglob("*") if path.is_file())
    [token] = json.loads(team.logins.read_text()).values()
    assert not any(token.encode() in path.read_bytes() for path in files)
    assert not (repo.path / "elsewhere").exists()


def test_promptfoos_rows_keep_their_names_and_a_local_server_is_refused(tmp_path):
    path = os.pathsep.join([*map(str, PROJECTS["promptfoo"].programs()), os.defpath])
    place = Place({"PATH": path, "HOME": str(tmp_path), **OFFLINE}, tmp_path)
    settings = {"prompts": ["{{question}}"], "providers": ["echo"], "tests": "file://tests.csv"}
    (tmp_path / "tests.csv").write_text("question,__expected\nwhy,because\nhow,so\n")
    (tmp_path / "rows.json").write_text(json.dumps(settings))
    assert list(Promptfoo("rows.json").tasks(place, Listener()).checksums) == ["why", "how"]

    server = {"id": "http", "config": {"url": f"http://127.0.0.1:{free_port()}/", "body": {"q": "{{prompt}}"}}}
    (tmp_path / "server.json").write_text(json.dumps(settings | {"providers": [server]}))
    with pytest.raises(Refusal, match="both sides would call"):
        Promptfoo("server.json").tasks(place, Listener())
