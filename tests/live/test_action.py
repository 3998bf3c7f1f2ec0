"""The Action's own steps, on merge commits of a real repository, with a real service and a mock of GitHub's API."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.evalsvc.trying.repository import COMMAND, GIT_VARIABLES, Repository
from tests.live import github
from tests.live.servers import program
from tests.live.service import Service, wait_for
from tests.live.work import everything, post
from tests.shared_data import ROOT

pytestmark = pytest.mark.live

BRANCH = "$(touch${IFS}made);@all"
FILE = {
    "plan": "p@1",
    "harness": "ci",
    "max_usd": 200,
    "paths": ["*.level"],
    "command": f'env > "$LOG.env"; {COMMAND}',
}


def toml(**keys):
    return {"evalsvc.toml": "".join(f"{key} = {json.dumps(value)}\n" for key, value in (FILE | keys).items())}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment that the Action's first step makes."""
    temporary = tmp_path_factory.mktemp("runner")
    variables = os.environ | {"RUNNER_TEMP": temporary, "GITHUB_ACTION_PATH": ROOT}
    assert github.start(github.steps()["Install the client"], temporary, variables, {}).wait() == 0
    return temporary / "evalsvc"


class PullRequest:
    def __init__(self, service, api, repo, installed):
        self.service, self.api, self.repo, self.installed = service, api, repo, installed
        self.client = service.bootstrap()
        post(self.client, "plans/", name="p", tasks=[{"task": f"t{at}"} for at in range(24)], stages=4)

    def open(self, **keys):
        self.base = self.repo.commit(toml(**keys))
        self.repo.git("checkout", "--quiet", "-b", BRANCH)

    def push(self, files):
        """GitHub merges it into the base, on no branch."""
        repo = self.repo
        self.head = repo.commit(files)
        self.merge = repo.git("commit-tree", "HEAD^{tree}", "-p", self.base, "-p", self.head, "-m", "Merge")
        repo.git("update-ref", "refs/pull/7/merge", self.merge)

    def begin(self, ref=None, **variables):
        """A job on a fresh machine, up to the start of `try`."""
        self.machine = Path(tempfile.mkdtemp(dir=self.repo.path.parent))
        (self.machine / "evalsvc").symlink_to(self.installed)
        self.repo.git("init", "--quiet", clone := self.machine / "clone")
        self.repo.git("-C", clone, "fetch", "--quiet", self.repo.path, "refs/heads/*:refs/remotes/origin/*", self.merge)
        self.repo.git("-C", clone, "checkout", "--quiet", ref or self.merge)
        self.variables = variables | {
            **{"PATH": os.defpath, "HOME": self.machine, "RUNNER_TEMP": self.machine, "LOG": self.repo.log},
            **{"GITHUB_ACTION_PATH": ROOT, "GITHUB_STEP_SUMMARY": self.machine / "summary"},
            **{"GITHUB_API_URL": self.api.url, "GITHUB_REPOSITORY": github.REPOSITORY},
            **{"GITHUB_EVENT_NAME": "pull_request", "GITHUB_SHA": self.merge, "GITHUB_HEAD_REF": BRANCH},
        }
        return self._step("Try")

    def _step(self, name):
        contexts = {
            "inputs.url": self.service.url,
            "inputs.token": self.service.environment["EVALSVC_TOKEN"],
            "inputs.working-directory": ".",
            "github.event.pull_request.number": github.NUMBER,
            "github.event.pull_request.html_url": "https://github.example/acme/bot/pull/7",
            "github.event.pull_request.head.sha": self.head,
        }
        return github.start(github.steps()[name], self.machine / "clone", self.variables, contexts)

    def job(self, **options):
        """The exit code of its gate."""
        code = self.begin(**options).wait(120)
        assert self._step("Comment").wait(60) == 0
        assert not list(self.machine.glob("**/made"))
        return code

    @property
    def comment(self):
        [own] = [each["body"] for each in self.api.comments if each["user"]["login"] != "sam"]
        return own


@pytest.fixture
def pull(installed, tmp_path, monkeypatch):
    for name, value in GIT_VARIABLES.items():
        monkeypatch.setenv(name, value)
    with Service(tmp_path / "service") as service, github.GitHub() as api:
        yield PullRequest(service, api, Repository(tmp_path / "repo", tmp_path / "log"), installed)
        api.shutdown()


def test_one_comment_follows_the_pushes_and_no_edit_of_the_gate_helps(pull):
    quote = {"user": {"login": "sam"}, "body": "> <!-- evalsvc in . -->"}
    pull.api.comments += [{"id": at, **quote} for at in range(130)]
    pull.open()
    pull.push({"worse.level": -0.3})
    assert pull.job() == 1
    above = pull.comment.partition("<details>")[0]
    assert len(above.splitlines()) <= 15
    assert f"`{pull.merge[:8]}` on `{pull.base[:8]}`" in above
    assert f"${pull.repo.spent():.2f}" in above
    [verdict, *_] = everything(pull.client, "comparisons/")
    assert f"({pull.service.url}/admin/runs/comparison/{verdict['id']}/change/)" in above
    run = pull.client.get(f"runs/{verdict['candidate'][0]}/").json()
    assert (run["commit"], run["base"], run["label"]) == (pull.merge, pull.base, BRANCH)
    assert pull.comment.startswith((pull.machine / "summary").read_text())
    given = Path(f"{pull.repo.log}.env").read_text()
    assert github.TOKEN not in given and pull.service.environment["EVALSVC_TOKEN"] not in given

    paid = pull.repo.spent()
    pull.push(toml(fail_on="adopt", paths=["agent.py"], harness="other", base=BRANCH, max_usd=0))
    assert (pull.job(), pull.repo.spent()) == (1, paid)
    assert "This change edits harness, base, max_usd, fail_on, paths" in pull.comment

    pull.push({"worse.level": 0, **toml()})
    assert pull.job() == 0
    assert "Gate passed" in pull.comment and "1 other version" in pull.comment
    assert all(each["body"] == quote["body"] for each in pull.api.comments[:130])

    assert pull.job(ref=pull.head) == 2
    assert pull.comment.startswith("### evalsvc: no verdict")


def test_the_cap_holds_over_jobs_that_are_cancelled_and_run_again(pull):
    pull.open(max_usd=20)
    pull.push({"idle.level": 0})
    job = pull.begin(SECONDS_EACH=0.3)
    wait_for(lambda: len(pull.repo.attempts("candidate")) == 5)
    job.send_signal(signal.SIGINT)  # The runner sends it to the step's process alone.
    assert job.wait(7.5) == 130
    [run] = everything(pull.client, "runs/", label=BRANCH)
    assert run["result_count"] == len(pull.repo.attempts("candidate")) == 5

    assert pull.job() == 6
    paid = pull.repo.spent()
    assert len({each["task"] for each in pull.repo.attempts("candidate")}) == len(pull.repo.attempts("candidate")) == 6
    pull.push(toml(max_usd=500))
    assert (pull.job(), pull.repo.spent()) == (6, paid)
    assert f"${paid:.2f}" in pull.comment and "would pass the cap of \\$20.00" in pull.comment


@pytest.mark.parametrize(
    "keys",
    [
        'command = "./run {plan}"',
        'adapter = "inspect"\ntarget = "a.py"',
        'adapter = "promptfoo"\ntarget = "a.yaml"',
        'adapter = "pytest"\ntarget = "a"\nsetup = "uv sync && echo \'a: b\'"',
    ],
)
def test_actionlint_accepts_the_workflow_and_its_use_of_the_action(keys, tmp_path, monkeypatch):
    for name, value in GIT_VARIABLES.items():
        monkeypatch.setenv(name, value)
    repo = Repository(tmp_path / "repo", tmp_path / "log")
    repo.commit({"my bot/evalsvc.toml": keys})
    assert Service(tmp_path).run("init", "--github", cwd=repo.path / "my bot").returncode == 0
    [path] = (repo.path / ".github/workflows").iterdir()
    # As a local action, its file is checked too, and the workflow's inputs against it.
    shutil.copy(ROOT / "action.yml", repo.path)
    path.write_text(re.sub(r"uses: \S+/evalsvc@\S+", "uses: ./", path.read_text()))

    # It lints no step of an action, so those also stand in a workflow.
    text = json.dumps(yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]).replace("inputs.", "vars.")
    job = {"runs-on": "ubuntu-latest", "steps": json.loads(text.replace("vars.working-directory", "vars.folder"))}
    path.with_name("steps.yml").write_text(yaml.safe_dump({"on": "pull_request", "jobs": {"steps": job}}))
    done = subprocess.run([program("actionlint")], cwd=repo.path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    assert yaml.safe_load(path.read_text())["jobs"]["try"]["steps"][-1]["with"]["working-directory"] == "my bot"


def test_the_documented_gitlab_job_gates(pull, tmp_path):
    job = yaml.safe_load(re.search(r"```yaml\n(evalsvc:.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1])["evalsvc"]
    pull.open()
    pull.push({"worse.level": -0.3, **toml(fail_on="adopt")})
    variables = {"PATH": f"{pull.installed / 'bin'}:{os.defpath}", "HOME": str(tmp_path), "LOG": str(pull.repo.log)}
    variables |= {"CI_MERGE_REQUEST_DIFF_BASE_SHA": pull.base, "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": BRANCH}
    variables |= {name: pull.service.environment[name] for name in ("EVALSVC_URL", "EVALSVC_TOKEN")} | {"CI": "true"}
    done = subprocess.run(["bash", "-ec", job["script"][-1]], cwd=pull.repo.path, env=variables)
    assert done.returncode == 1
    assert "**Gate failed:** reject" in (pull.repo.path / job["artifacts"]["paths"][0]).read_text()
