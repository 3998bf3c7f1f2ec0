"""evalsvc.toml: its errors, and what it does over a sequence of changes."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from evalsvc.client import Client, Misuse
from evalsvc.trying.config import parse
from runs.baselines.schedules import open_due_rebaselines
from runs.models import Schedule
from tests.evalsvc.trying.repository import COMMAND


def toml(**keys):
    keys = {"plan": "p@1", "harness": "ci", "command": COMMAND} | keys
    return {"evalsvc.toml": "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())}


def with_model(shift):
    """The change lies in the command alone, as another model's name would."""
    return toml(command=f"PROVIDER={shift} {COMMAND}")


@pytest.fixture
def bare(cli, repo, plan):
    """`evalsvc try` with no flag but --json."""

    def run(*flags, exits=0, **variables):
        done = cli("try", "--json", *flags, exits=exits, env=variables)
        run.said = done.stderr
        return json.loads(done.stdout or "null")

    return run


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('plan = "p"\n\nmax_used = 5', "line 3: there is no key max_used. Did you mean max_usd?"),
        ('# plan\n[tool.evalsvc]\nplan = "p"', "line 2: there is no table [tool]"),
        ('plan = "p"\nmax_usd = "20"', "line 2: max_usd must be a number"),
        ("max_usd = -1", "line 1: max_usd must be a number of 0 or more"),
        ("max_usd = nan", "line 1: max_usd must be a number"),
        ("timeout = true", "line 1: timeout must be a whole number"),
        ('plan = " "', "line 1: plan must be text"),
        ('fail_on = "reject,wrose"', "not 'wrose'. Did you mean worse"),
        ('fail_on = ""', "line 1: fail_on takes"),
        ("fail_on = []", "line 1: fail_on takes"),
        ('target = "a"\nadapter = "inspec"', "line 2: adapter takes inspect, promptfoo, harbor, pytest"),
        ('args = "--model x"', "line 1: args must be a list"),
        ('command = "x"\nadapter = "pytest"\ntarget = "a"', "line 2: give adapter or command, not both"),
        ('adapter = "pytest"', "line 1: adapter needs a target"),
        ('command = "x"\n"args" = ["a"]', "line 2: target and args go with an adapter"),
        ('plan = "p"\nplan = p', "(at line 2"),
        ('token = "evs_secret"', "line 1: token does not belong in a repository"),
        ('url = "http://evs_secret"', "line 1: url does not belong in a repository"),
    ],
)
def test_a_wrong_key_is_named_with_its_line(text, message):
    with pytest.raises(Misuse) as caught:
        parse(text, "evalsvc.toml")
    assert message in caught.value.detail
    assert "evs_secret" not in caught.value.detail


def test_a_file_as_an_editor_on_windows_saves_it_is_the_same():
    clean = 'plan = "größe@1"\nfail_on = ["reject", "worse"]\npaths = ["a", "b"]\nmax_usd = 2.0'
    saved = '\ufeffplan="größe@1" # ours\r\n\r\n  fail_on = "reject, worse"\r\npaths = \'a,b\'\r\nmax_usd = 2\r\n'
    assert parse(saved, "") == parse(clean, "")


def test_the_file_gates_by_default_from_any_folder_and_flags_win(bare, repo, monkeypatch):
    repo.commit({**toml(max_usd=0), "docs/notes": ""})
    repo.branch("worse", -0.3)
    monkeypatch.chdir(repo.path / "docs")
    assert bare(exits=6)["code"] == "over_budget"
    assert bare("--max-usd", 99, exits=1)["decision"] == "reject"
    paid = repo.spent()
    repo.write(toml(max_usd=99))
    assert bare("--fail-on", "adopt")["decision"] == "reject"
    with Client() as client:
        assert client.try_change().decision == "reject"
    assert repo.spent() == paid


def test_without_the_file_or_a_flag_the_error_names_init(cli, repo):
    assert "`evalsvc init`" in cli("try", exits=2).stderr
    assert "Give --plan" in cli("try", "--command", "true", exits=2).stderr


@pytest.mark.parametrize("paths", [{}, {"paths": ["agent.level"]}])
def test_each_commit_runs_its_own_command_and_an_adopted_one_becomes_the_baseline(bare, repo, api, paths):
    def model(shift):
        return toml(command=f"PROVIDER={shift} {COMMAND}", **paths)

    repo.commit(model(0))
    repo.git("checkout", "--quiet", "-b", "smaller")
    repo.commit(model(-0.3))
    assert bare(exits=1)["score"]["baseline"] == pytest.approx(0.5, abs=0.06)

    repo.git("checkout", "--quiet", "-b", "larger", "main")
    repo.commit(model(0.3))
    found = bare()
    assert found["decision"] == "adopt"
    merge = repo.merge("larger")

    repo.git("checkout", "--quiet", "-b", "back")
    repo.commit(model(0))
    assert bare(exits=1)["score"]["baseline"] == pytest.approx(0.8, abs=0.06)
    assert api.list("baselines/")[0]["commit"] == merge


def test_an_uncommitted_command_is_not_taken_for_its_commits(bare, repo, api):
    repo.commit(with_model(0))
    repo.write(with_model(0.3))
    found = bare()
    assert (found["decision"], api.get(f"runs/{found['candidate'][0]}/")["commit"]) == ("adopt", None)


def test_a_baseline_from_before_the_file_keeps_the_command_that_measured_it(bare, repo, api):
    api.post("plans/", name="p", tasks=[{"task": f"t{at}"} for at in range(48)], stages=4)

    def model(shift):
        return toml(plan="p@2", command=f"PROVIDER={shift} {COMMAND}")

    repo.write({**model(0), "worse.level": -0.4})
    early = bare(exits=1)
    repo.commit({"worse.level": 0})
    repo.git("checkout", "--quiet", "-b", "other")
    repo.commit({**model(0.2), "worse.level": -0.2})
    late = bare()
    assert late["stage"] > early["stage"]
    assert (late["baseline"], late["score"]["baseline"]) == (early["baseline"], pytest.approx(0.5, abs=0.04))


def test_each_commit_has_its_own_setup_and_a_missing_share_is_passed_over(bare, repo):
    repo.commit(toml(setup="echo 0.25 > made.level", share=[".env"]))
    repo.git("checkout", "--quiet", "-b", "other")
    repo.commit({**toml(setup="false", share=[".env"]), "more.level": 0.25})
    bare()
    assert repo.levels("baseline") == repo.levels("candidate") == {0.75}


def test_without_a_remote_the_commits_since_the_baseline_are_the_change(bare, repo):
    repo.commit(toml())
    bare()
    repo.commit({"worse.level": -0.3})
    repo.commit({"notes": "A later commit hides nothing."})
    assert bare(exits=1)["decision"] == "reject"


def test_in_ci_the_gate_is_that_of_the_base(bare, repo):
    repo.commit(toml())
    repo.branch("worse", -0.3)
    repo.commit(toml(fail_on="adopt", base="worse", paths=["agent.py"]))
    assert bare() is None
    assert bare(exits=1, CI="true")["decision"] == "reject"
    assert "edits base, fail_on, paths" in bare.said


def test_the_runner_measures_the_baselines_commit_with_its_own_command(bare, cli, repo, api):
    repo.commit(with_model(0))
    bare()
    repo.commit(with_model(-0.4))
    cli("schedule", "p", "--harness", "ci")
    Schedule.objects.update(next_due_at=timezone.now() - timedelta(seconds=1))
    open_due_rebaselines()
    assert cli.json("runner", "--once")["score"] == pytest.approx(0.5, abs=0.06)


def test_a_baseline_that_scores_nothing_passes_no_gate_and_is_not_kept(bare, repo, api):
    api.post("plans/", name="p", tasks=[{"task": f"t{at}"} for at in range(24)], stages=4)
    keys = {"plan": "p@2", "command": f"PROVIDER=$(cat .env || echo -9) {COMMAND}"}
    repo.commit({**toml(**keys), ".env": 0})
    repo.branch("worse", -0.3)
    assert bare(exits=3)["code"] == "baseline_scores_nothing"
    assert (repo.attempts("candidate"), api.list("comparisons/")) == ([], [])
    repo.write(toml(**keys, share=[".env"]))
    assert bare(exits=1)["score"]["baseline"] == pytest.approx(0.5, abs=0.06)

    # Nor does a control that scores nothing become the baseline.
    repo.git("checkout", "--quiet", "evalsvc.toml")
    repo.git("checkout", "--quiet", "main")
    repo.commit({"notes": ""})
    repo.branch("also", -0.3)
    assert bare(exits=3)["decision"] == "continue"
    assert "baseline_scores_nothing" in bare.said
    assert api.list("baselines/")[0]["score"] > 0.4
