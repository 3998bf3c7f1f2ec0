"""A candidate is its code. Other code is measured afresh or refused, and never gets an old verdict."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.evalsvc.trying.repository import COMMAND, Repository

pytestmark = pytest.mark.usefixtures("plan")


def run_of(api, comparison):
    return api.get(f"runs/{comparison['candidate'][0]}/")


def test_a_run_records_its_code_commit_and_base_and_the_baseline_is_its_base(tried, repo, api):
    commit = repo.branch("gain", 0.3)
    repo.git("checkout", "--quiet", "main")
    repo.commit({"later.level": 0.1})
    repo.git("checkout", "--quiet", "gain")

    run = run_of(api, found := tried())

    assert (run["label"], run["commit"], run["base"], found["decision"]) == ("gain", commit, repo.first, "adopt")
    [baseline] = api.list("baselines/")
    assert (baseline["commit"], repo.levels("baseline"), repo.levels("candidate")) == (repo.first, {0.5}, {0.8})
    assert None not in (baseline["code"], run["code"]) and baseline["code"] != run["code"]


def test_uncommitted_work_has_no_commit_and_stays_the_same_candidate_once_committed(tried, repo, api, tmp_path):
    repo.write({"new.level": 0.3, "agent.level": 0.4, 'odd "name"\n\\ü': "x"})
    (repo.path / "link").symlink_to("agent.level")
    first = tried()
    assert (run_of(api, first)["commit"], run_of(api, first)["base"]) == (None, repo.first)
    paid = len(repo.attempts())

    repo.git("checkout", "--quiet", "-b", "work")
    for step in (lambda: repo.commit({}), lambda: repo.commit({}, "Empty"), lambda: shutil.rmtree(tmp_path / "work")):
        step()
        again = tried("--label", "another", "--metadata", f"commit={repo.git('rev-parse', 'HEAD')}")
        assert (again["id"], len(repo.attempts())) == (first["id"], paid)
    assert f"Spent: ${repo.spent():.2f}" in tried.said


def test_another_command_a_named_version_or_a_void_run_starts_afresh(tried, repo, cli):
    repo.branch("idle")
    seen = [tried()["candidate"][0], tried(command=f"{COMMAND} ")["candidate"][0]]
    assert seen[0] == seen[1]
    cli("void", seen[0], "--reason", "Wrong image.")
    for options, flags in [({}, []), ({"command": f"{COMMAND} -x"}, []), ({}, ["--metadata", "commit=prompt-v2"])]:
        seen.append(tried(*flags, **options)["candidate"][0])
    assert len(set(seen)) == 4


EDITS = {
    "untracked": lambda repo: repo.write({"notes/draft.level": -0.2}),
    "deleted": lambda repo: (repo.path / "notes/draft.level").unlink(),
    "mode": lambda repo: (repo.path / "agent.py").chmod(0o755),
    "unwatched": lambda repo: (
        repo.git("update-index", "--assume-unchanged", "agent.level"),
        repo.write({"agent.level": 0.2}),
    ),
    "skipped": lambda repo: (
        repo.git("update-index", "--skip-worktree", "agent.level"),
        repo.write({"agent.level": 0.2}),
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_measured_afresh(tried, repo, edit):
    repo.write({"notes/draft.level": 0.2})
    first = tried()
    EDITS[edit](repo)
    assert tried()["candidate"] != first["candidate"]


def test_a_submodule_is_part_of_the_code_and_of_the_checkout(tried, repo, tmp_path):
    skills = Repository(tmp_path / "skills", repo.log)
    skills.commit({"agent.level": 0.1})
    repo.git("submodule", "add", skills.path, "skills")
    repo.commit({})
    seen = []
    for files in ({"skills/agent.level": 0.2}, {"skills/agent.level": 0.3}, {"skills/new.level": -0.3}):
        repo.write(files)
        seen.append(tried()["candidate"][0])
    assert (len(set(seen)), repo.levels("baseline"), repo.levels("candidate")) == (3, {0.6}, {0.7, 0.8, 0.5})


@pytest.mark.parametrize(
    ("during", "named"),
    [
        ("git checkout --quiet main", "gain.level"),
        ("git checkout --quiet main; git checkout --quiet gain", "gain.level"),
        ("echo 0.2 > agent.level", "agent.level"),
        ("echo more >> notes.txt", "notes.txt"),
    ],
)
def test_results_wait_if_a_file_changes_during_the_call(tried, repo, api, during, named):
    repo.branch("gain", 0.3)
    repo.write({"notes.txt": ""})
    refusal = tried(DURING=during, exits=3)
    assert (refusal["code"], refusal["files"], api.list("runs/", label="gain")) == ("code_changed", [named], [])
    assert list(Path(refusal["detail"].partition("wait in ")[2].partition(". If")[0]).iterdir())

    repo.git("checkout", "--quiet", "--force", "gain")
    repo.write({"notes.txt": ""})
    assert tried()["decision"] == "adopt"
    assert len(repo.attempts("candidate")) == 24
    assert f"Spent: ${repo.spent():.2f}" in tried.said


def test_what_the_command_and_try_write_is_no_code_until_somebody_edits_it(tried, repo):
    repo.branch("gain", 0.3)
    command = f"mkdir -p logs; date >> logs/calls; {COMMAND}"
    first = tried("--work-dir", "inside", "--max-usd", 100, command=command)
    assert tried("--work-dir", "inside", command=command)["id"] == first["id"]
    repo.write({"logs/calls": "Now it is a prompt."})
    assert tried("--work-dir", "inside", command=command, exits=3)["files"] == ["logs/calls"]


def test_git_refusing_a_folder_of_another_owner_stops_it(tried, repo):
    repo.branch("gain", 0.3)
    tried()
    repo.write({"gain.level": -0.3})
    refusal = tried(GIT_TEST_ASSUME_DIFFERENT_OWNER=1, exits=3)
    assert (refusal["code"], "dubious ownership" in refusal["detail"]) == ("git_failed", True)
    assert tried(PATH="/nowhere", exits=3)["code"] == "git_failed"


@pytest.mark.parametrize("has_baseline", [False, True])
@pytest.mark.parametrize("options", [["--single-branch"], ["--no-single-branch"]])
def test_a_shallow_clone_without_the_base_pays_nothing(tried, repo, tmp_path, monkeypatch, has_baseline, options):
    repo.branch("gain", 0.3)
    if has_baseline:
        tried()
    repo.commit({"gain.level": -0.3})
    paid = len(repo.attempts())
    repo.git("clone", "--quiet", "--depth=1", *options, repo.path.as_uri(), tmp_path / "shallow")
    monkeypatch.chdir(tmp_path / "shallow")

    refusal = tried(exits=3)

    assert (refusal["code"], "fetch-depth" in refusal["detail"], len(repo.attempts())) == ("no_base", True, paid)
    subprocess.run(["git", "fetch", "--quiet", "--unshallow", "origin", "main:main", "gain"], check=True)
    assert tried()["decision"] == "reject"


@pytest.mark.parametrize("is_ignored", [False, True])
def test_outside_a_repository_the_code_is_the_folders_files(tried, repo, monkeypatch, tmp_path, is_ignored):
    folder = repo.path / "node_modules" / "mine" if is_ignored else tmp_path / "plain"
    shutil.copytree(repo.path, tmp_path / "old", ignore=shutil.ignore_patterns(".git"))
    shutil.copytree(tmp_path / "old", folder)
    monkeypatch.chdir(folder)
    flags = ("--baseline-command", f"cd {tmp_path / 'old'} && {COMMAND}")
    Path("agent.level").write_text("0.8")
    first = tried(*flags)
    assert tried(*flags)["id"] == first["id"]
    Path("agent.level").write_text("0.2")
    assert (first["decision"], tried(*flags)["decision"]) == ("adopt", "reject")

    monkeypatch.setattr("evalsvc.trying.code.files.MOST_FILES", 2)
    assert "--metadata commit=" in tried(*flags, exits=3)["detail"]
    assert tried(*flags, "--metadata", "commit=v2")["decision"] == "reject"


def test_a_change_outside_the_paths_passes_at_no_cost_and_a_misspelt_path_does_not(tried, repo):
    repo.git("checkout", "--quiet", "-b", "docs")
    repo.commit({"README": "Words."})
    assert (tried("--paths", "agent.py,*.level", "--fail-on", "reject"), repo.attempts()) == (None, [])
    tried("--paths", "agnet.py", exits=2)

    repo.commit({"loss.level": -0.3})
    first = tried("--paths", "agent.py,*.level")
    repo.commit({"README": "More words."})
    assert (first["decision"], tried("--paths", "agent.py,*.level")["id"]) == ("reject", first["id"])


def test_a_verdict_counts_the_earlier_versions_of_its_pull_request(tried, repo):
    repo.branch("idea", -0.3)
    tried()
    repo.commit({"idea.level": -0.2})
    tried()
    repo.commit({"idea.level": 0.3})
    found = tried()
    assert [each["decision"] for each in found["earlier_versions"]] == ["reject", "reject"]
    assert "2 other versions of the change had a verdict: 2 reject." in found["summary"]
    repo.branch("other", 0.3)
    assert tried()["earlier_versions"] == []


def test_it_runs_in_the_same_subfolder_of_a_linked_work_tree(tried, repo, tmp_path, monkeypatch):
    (repo.path / "evals").mkdir()
    repo.git("mv", "agent.py", "agent.level", "evals")
    repo.commit({})
    repo.git("worktree", "add", "--quiet", "-b", "side", tmp_path / "side")
    monkeypatch.chdir(tmp_path / "side" / "evals")
    Path("gain.level").write_text("0.3")
    assert tried(GIT_DIR=os.devnull)["decision"] == "adopt"
    assert repo.levels("baseline") == {0.5}


def test_the_same_command_in_another_folder_is_another_candidate(tried, repo, monkeypatch):
    agent = {"agent.py": (repo.path / "agent.py").read_text(), "agent.level": 0.5}
    repo.commit({f"{folder}/{name}": content for folder in "ab" for name, content in agent.items()})
    repo.write({"b/agent.level": 0.2})
    decisions = []
    for folder in "ab":
        monkeypatch.chdir(repo.path / folder)
        decisions.append(tried()["decision"])
    assert decisions == ["inconclusive", "reject"]


def test_a_file_that_appears_meanwhile_is_named(tried, repo):
    repo.branch("idle")
    tried(DURING="echo 0 > mine.txt")
    assert "no part of the code: mine.txt" in tried.said
