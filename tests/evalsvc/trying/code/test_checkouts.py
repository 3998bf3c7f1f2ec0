"""The baseline runs its own commit, in a folder that leaves the user's alone."""

import os
import venv
from pathlib import Path

import pytest

from tests.evalsvc.trying.repository import COMMAND

pytestmark = pytest.mark.usefixtures("plan")

BY_IMPORT = "python -c 'import runpy, the_agent; runpy.run_path(the_agent.SCRIPT)' {plan} {output}"


def test_the_work_tree_index_branches_and_stash_are_untouched_and_the_checkout_is_gone(tried, repo):
    repo.branch("gain", 0.2)
    repo.write({"agent.level": 0.1})
    repo.git("stash")
    repo.write({"staged.level": 0.05})
    repo.git("add", "staged.level")
    repo.write({"agent.level": 0.55, "untracked.level": 0.05, ".env": "KEY=1"})
    before = repo.state()

    tried(DURING="git stash clear; git branch mine; echo 0 > agent.level", DURING_ROLE="baseline")

    assert repo.state() == before
    [folder] = {Path(each["in"]) for each in repo.attempts("baseline")}
    assert (repo.levels("baseline"), folder.exists()) == ({0.5}, False)


def test_ignored_files_reach_the_checkout_only_by_share_and_setup_runs_there(tried, repo, tmp_path):
    repo.branch("gain", 0.3)
    repo.write({".env": "KEY=1"})
    command = f'test -f .env && {{ test "$EVALSVC_ROLE" = candidate || test -f built; }} && {COMMAND}'
    assert "exited with 1" in tried("--setup", "touch built", command=command, exits=3)["detail"]
    assert "The setup" in tried("--setup", "false", "--share", ".env", command=command, exits=3)["detail"]
    for path in ("agent.py", "absent", "../log"):
        tried("--share", path, command=command, exits=2)

    assert tried("--setup", "touch built", "--share", ".env", command=command)["decision"] == "adopt"
    assert [(repo.path / name).exists() for name in (".env", "built")] == [True, False]
    assert not list(tmp_path.rglob("evalsvc-checkout-*"))


def test_a_checkout_that_a_killed_try_left_is_removed(tried, repo, tmp_path):
    (left := tmp_path / "work" / "try" / "evalsvc-checkout-left").mkdir(parents=True)
    (left / "lock").touch()
    repo.branch("gain", 0.3)
    tried()
    assert not left.exists()


@pytest.fixture
def editable(repo, tmp_path, monkeypatch):
    """An active environment in which the repository's package is installed as pip does it, by a .pth file."""
    package = "from pathlib import Path\nSCRIPT = str(Path(__file__).parents[1] / 'agent.py')\n"
    repo.commit({"src/the_agent.py": package})
    repo.branch("loss", -0.3)
    venv.create(tmp_path / "env", symlinks=True)
    [packages] = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "__editable__.the_agent.pth").write_text(f"{repo.path / 'src'}\n")
    monkeypatch.setenv("PATH", f"{tmp_path / 'env' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return packages


@pytest.mark.parametrize("flags", [[], ["--setup", "true"]])
@pytest.mark.parametrize("command", [BY_IMPORT, "sh run.sh {plan} {output}"])
def test_an_editable_install_is_refused_before_anything_is_paid(tried, repo, editable, command, flags):
    repo.write({"run.sh": BY_IMPORT.format(plan="$1", output="$2")})
    refusal = tried(*flags, command=command, exits=3)
    assert (refusal["code"], "--setup" in refusal["detail"], repo.attempts()) == ("same_code", True, [])


def test_a_setup_that_builds_an_environment_gives_each_side_its_own_code(tried, repo, editable):
    setup = 'python -m venv --without-pip .venv && echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/own.pth"'
    assert tried("--setup", setup, command=BY_IMPORT)["decision"] == "reject"
    assert (repo.levels("baseline"), repo.levels("candidate")) == ({0.5}, {0.2})


def test_a_setup_that_turns_the_users_environment_to_the_checkout_is_noticed(tried, repo, editable):
    setup = f'echo "$PWD/src" > {editable}/__editable__.the_agent.pth'
    assert "the candidate would run the baseline's" in tried("--setup", setup, command=BY_IMPORT, exits=3)["detail"]
    assert repo.attempts() == []


def test_a_python_that_a_variable_names_is_held_to_the_same_rule(tried, repo, editable, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"].partition(os.pathsep)[2])
    refusal = tried(exits=3, PROMPTFOO_PYTHON=editable.parents[2] / "bin/python")
    assert (refusal["code"], repo.attempts()) == ("same_code", [])


def test_a_candidate_whose_installed_copy_is_stale_is_refused(tried, repo, editable):
    (editable / "__editable__.the_agent.pth").unlink()
    (about := editable / "the_agent-1.dist-info").mkdir()
    (about / "direct_url.json").write_text(f'{{"url": "{repo.path.as_uri()}", "dir_info": {{}}}}')
    (about / "METADATA").write_text("Name: the-agent")
    (about / "RECORD").write_text("the_agent.py,,")
    (editable / "the_agent.py").write_text("# It is as it was when it was installed.")
    assert "whose the_agent.py differs" in tried(command=BY_IMPORT, exits=3)["detail"]


def test_a_copy_that_was_installed_from_the_repository_is_refused(tried, repo, editable):
    (editable / "__editable__.the_agent.pth").unlink()
    (about := editable / "the_agent-1.dist-info").mkdir()
    (about / "direct_url.json").write_text(f'{{"url": "{repo.path.as_uri()}", "dir_info": {{}}}}')
    assert tried(command=BY_IMPORT, exits=3)["code"] == "same_code"


def test_a_variable_that_points_into_the_repository_follows_into_the_checkout(tried, repo, editable):
    (editable / "__editable__.the_agent.pth").unlink()
    assert tried(command=BY_IMPORT, PYTHONPATH=repo.path / "src")["decision"] == "reject"
    assert repo.levels("baseline") == {0.5}


def test_an_absolute_path_or_a_linked_package_is_refused(tried, repo):
    absolute = COMMAND.replace("agent.py", str(repo.path / "agent.py"))
    repo.commit({"run.sh": absolute.format(plan="$1", output="$2"), "packages/core/index.js": ""})
    repo.branch("loss", -0.3)
    (repo.path / "node_modules/@acme").mkdir(parents=True)
    (repo.path / "node_modules/@acme/core").symlink_to("../../packages/core")
    refusals = [
        tried("--setup", "true", command=absolute, exits=3),
        tried(command="sh run.sh {plan} {output}", exits=3),
        tried("--share", "node_modules", exits=3),
    ]
    assert ({each["code"] for each in refusals}, repo.attempts()) == ({"same_code"}, [])


@pytest.mark.parametrize("copying", [["worktree", "add", "--detach"], ["clone", "."]])
def test_another_copys_environment_is_refused(tried, repo, editable, tmp_path, monkeypatch, copying):
    repo.git(*copying, tmp_path / "second")
    monkeypatch.chdir(tmp_path / "second")
    setup = 'python -m venv --without-pip .venv && echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/own.pth"'
    assert (tried("--setup", setup, command=BY_IMPORT, exits=3)["code"], repo.attempts()) == ("same_code", [])


def test_what_is_shared_or_lies_outside_the_paths_cannot_lead_to_the_working_copy(tried, repo, editable, tmp_path):
    (tmp_path / "env").rename(repo.path / ".venv")
    repo.write({".env": f"PYTHONPATH={repo.path / 'src'}\n"})
    refusals = [
        tried("--share", ".venv", exits=3),
        tried("--share", ".env", exits=3),
        tried("--paths", "*.level", command=COMMAND.replace("agent.py", str(repo.path / "agent.py")), exits=3),
    ]
    assert ({each["code"] for each in refusals}, repo.attempts()) == ({"same_code"}, [])
