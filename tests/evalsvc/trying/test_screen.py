"""`evalsvc screen` on real repositories."""

import csv
import io
import json
import shutil
from pathlib import Path

import httpx
import pytest

from evalsvc.client import Client
from tests.api import codes
from tests.evalsvc.admin.visiting import logged_in, read, url
from tests.evalsvc.trying.repository import COMMAND
from tests.evalsvc.trying.test_config import toml


@pytest.fixture
def screened(cli, api, repo):
    api.post("plans/", name="p", tasks=[{"task": f"t{at}"} for at in range(24)], stages=4)
    repo.commit({**toml(), "skills/pdf/own.level": 0, "notes": "1\n2\n3\n4\n5\n6\n7\n8\n9\n"})

    def run(*flags, exits=0, **variables):
        done = cli("screen", "--json", *flags, exits=exits, env={name: str(each) for name, each in variables.items()})
        run.said = done.stderr
        return json.loads(done.stdout or "null")

    return run


def branches(repo, **changes):
    for name, change in changes.items():
        repo.branch(name, change)
    repo.git("checkout", "--quiet", "main")
    return list(changes)


def differences(screen):
    return {each["name"]: each["difference"] for each in screen["changes"]}


@pytest.mark.slow
def test_from_four_kinds_of_change_to_a_merged_bundle(screened, tried, cli, api, repo):
    repo.commit({"skills/sql/own.level": -0.1})
    branches(repo, good=0.15, bad=-0.15)
    repo.commit({"later": "The main branch moves on, and a branch stands for its own difference."})
    repo.write({"agent.level": 0.4})
    repo.write({"lower.patch": repo.git("diff") + "\n"})
    repo.git("checkout", "agent.level")
    flags = ("good", "bad", "lower.patch", "--without", "skills/sql/", "--switch", "0.1")
    before, preview = repo.state(), screened(*flags, "--preview")
    assert (repo.attempts(), api.list("screens/")) == ([], [])

    screen = screened(*flags, NOISE=0.02)
    true = {"good": 0.15, "bad": -0.15, "lower.patch": -0.1, "without skills/sql": 0.1, "0.1": 0.1}
    assert differences(screen) == pytest.approx(true, abs=0.02)
    assert (screen["bundle"], screen["decision"]) == (["good", "without skills/sql", "0.1"], "adopt")
    assert (len(repo.attempts("screen")), repo.levels("candidate"), repo.levels("baseline")) == (48, {0.75}, {0.4})
    assert (preview["pairs"], preview["call_count"]) == (24, sum(c["role"] == "screen" for c in api.list("charges/")))
    assert f"Spent: ${repo.spent():.2f}" in screened.said
    assert repo.state() == before

    # Neither the bundle's patch, nor another order or label, nor a fresh folder is another screen.
    paid = repo.spent()
    shutil.copy(screen["patch"], "bundle.patch")
    again = screened(*flags[2:], "bad", "good", "--label", "again", "--work-dir", repo.path.parent / "other")
    assert (again["id"], again["comparison"], repo.spent()) == (screen["id"], screen["comparison"], paid)

    rows = list(csv.DictReader(io.StringIO(cli("results", "p").stdout)))
    own = [row for row in rows if row["status"] == "screen"]
    assert (len(own), len(rows)) == (48, len(repo.attempts()))
    assert sum("good" in row["changes"].split(",") for row in own) == 24
    assert [each["id"] for each in api.list("results/", page_size=7)] == [row["id"] for row in rows[:7]]
    assert "The screen good, bad, lower.patch and 2 more ended. Better: good" in cli("history", "p", "--all").stdout
    assert api.post("comparisons/", 404, candidate=[screen["id"]])["code"] == "not_found"
    page = read(logged_in("owner"), url("runs_screen_change", screen)).text
    for text in (page, cli("show", "screen", screen["id"]).stdout, cli("screen", *flags, "--markdown").stdout):
        assert all(f"{100 * each:+.1f}".replace("-", "−") in text for each in differences(screen).values())
        assert "Adopt" in text and "an average over the other changes" in text

    repo.git("apply", "bundle.patch")
    assert repo.git("status", "--porcelain", "--", "*.level").split() == [
        "D",
        "skills/sql/own.level",
        "??",
        "good.level",
    ]


def test_a_merged_bundle_becomes_the_baseline(screened, tried, api, repo):
    tried()
    screen = screened(*branches(repo, a=0.15, b=0.15))
    repo.git("apply", screen["patch"])
    merge = repo.commit({})
    repo.branch("idle")
    tried()
    assert api.list("baselines/")[0]["commit"] == merge


def test_the_bundle_meets_its_own_start_and_the_teams_baseline_is_left_alone(screened, api, repo):
    changes = branches(repo, good=0.2, idle=0)
    repo.branch("feature", -0.3)
    verdict = api.get(f"comparisons/{screened(*changes, NOISE=0.02)['comparison']}/")
    assert (verdict["decision"], verdict["score"]["difference"]) == ("adopt", pytest.approx(0.2, abs=0.04))
    assert ("other_base" in codes(verdict), api.list("baselines/")) == (False, [])


def test_a_rename_merges_with_an_edit_and_a_patch_is_read_as_people_save_it(screened, repo, monkeypatch):
    repo.git("checkout", "--quiet", "-b", "renamed")
    repo.git("mv", "notes", "memo")
    repo.commit({})
    repo.git("checkout", "--quiet", "main")
    repo.write({"notes": (repo.path / "notes").read_text().replace("5", "fünf")})
    patch = repo.git("diff") + "\n"
    repo.git("checkout", "notes")
    for encoding, newline in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")):
        (repo.path / "edit.patch").write_text(patch, encoding, newline=newline)
        assert screened("renamed", "edit.patch", "--preview")["pairs"] == 24

    repo.commit({f"bot/{name}": text for name, text in toml().items()})
    monkeypatch.chdir(repo.path / "bot")
    Path("new.patch").write_text("--- /dev/null\n+++ b/own.level\n@@ -0,0 +1 @@\n+0.3\n")
    assert "must start at the repository's root" in screened("renamed", "new.patch", exits=3)["detail"]


def test_changes_that_crash_only_together_are_named_and_no_further_step_is_paid(screened, repo):
    command = f"echo {{changes}} | grep -q a,b || {COMMAND}"
    flags = ("--switch", "a", "--switch", "b", "--switch", "c", "--command", command)
    assert "a + b + c" in screened(*flags, exits=5)["detail"]
    paid = repo.spent()
    assert screened(*flags, "--accept", "run_incomplete", exits=3)["code"] == "too_few_pairs"
    assert repo.spent() == paid


def test_what_cannot_be_screened_is_refused_before_anything_is_paid(screened, api, repo):
    def edit(name, line, start="main"):
        repo.git("checkout", "--quiet", "-b", name, start)
        repo.commit({"notes": (repo.path / "notes").read_text().replace(line, name)})
        repo.git("checkout", "--quiet", "main")

    for arguments in (("one", "1"), ("other", "1"), ("near", "3"), ("stacked", "9", "one"), ("sibling", "6", "one")):
        edit(*arguments)
    branches(repo, idle=0)
    assert screened("idle", "one", "other", exits=3)["changes"] == ["one", "other"]
    assert "one and stacked make the same edit" in screened("one", "stacked", exits=3)["detail"]
    assert "make the same edit" in screened("sibling", "stacked", exits=3)["detail"]
    assert screened("one", "main", exits=3)["code"] == "empty_change"
    assert screened("one", "idle", "--paths", "*.level", exits=3)["changes"] == ["one"]
    switches = [word for at in range(7) for word in ("--switch", f"s{at}")]
    assert screened(*switches, exits=3)["repeat"] == 2
    assert "No combination with idle" in screened("one", "idle", "--setup", "! ls idle.level", exits=3)["detail"]
    for flags in (
        ["one"],
        ["one", "one"],
        ["one", "absent"],
        ["one", "--without", "absent"],
        ["one", "--without", "/etc"],
        ["one", "--switch", "a,b"],
    ):
        screened(*flags, exits=2)
    repo.write({"notes": "edited"})
    assert screened("one", "idle", exits=3)["files"] == ["notes"]
    repo.git("checkout", "notes")

    api.baseline(api.run(api.get(f"plans/{api.list('plans/')[0]['id']}/"), 0.5, 1.0))
    assert "The screen needs about $48.00" in screened("one", "near", "--max-usd", 47, exits=6)["detail"]
    assert screened("one", "near", "--preview")["estimated_cost_usd"] == pytest.approx(48)
    assert (repo.attempts(), api.list("screens/")) == ([], [])


@pytest.mark.parametrize("files", [{"ruin.level": -9}, {"agent.py": "raise SystemExit(1)"}], ids=["fails", "crashes"])
def test_a_broken_change_is_dropped_and_the_rest_is_judged(screened, repo, files):
    repo.git("checkout", "--quiet", "-b", "ruin")
    repo.commit(files)
    screen = screened("ruin", *branches(repo, good=0.2, idle=0), "--no-confirm", "--repeat", 2)
    assert [each["finding"] for each in screen["changes"]][:2] == ["broken", "better"]
    assert (screen["comparison"], repo.attempts("candidate"), screen["pairs"]) == (None, [], 24)
    assert "Dropped as broken: ruin" in screened.said
    page = read(logged_in("owner"), url("runs_screen_attempts", screen) + "?change=ruin")
    assert page.html.count("On: ruin") == 24


def test_a_command_that_always_fails_stops_after_one_round_and_goes_on_once_mended(screened, repo):
    flags = ("--switch", "0.2", "--switch", "idle", "--command", f'test -z "$DOWN" && {COMMAND}', "--no-confirm")
    assert screened(*flags, exits=3, DOWN=1)["code"] == "command_failed"
    assert screened.said.count("Screen, with") == 4
    assert screened(*flags)["changes"][0]["finding"] == "better"
    assert len(repo.attempts()) == 48


def test_a_task_that_always_errs_stops_it_unless_that_is_accepted(screened, repo):
    spoil = """sed -i '/"t7"/s/"score": [0-9.]*/"error": "Down"/' {output}/results.jsonl"""
    flags = ("--switch", "0.2", "--switch", "idle", "--command", f"{COMMAND}; {spoil}", "--no-confirm")
    assert screened(*flags, exits=5)["missing"] == {"t7": 2}
    assert screened(*flags, "--accept", "run_incomplete", "--max-retries", 0)["pairs"] == 23


def test_the_cap_covers_the_screen_and_its_bundle(screened, repo):
    flags = ("--switch", "0.2", "--switch", "idle", "--max-usd")
    assert screened(*flags, 20, exits=6)["code"] == "over_budget"
    assert len(repo.attempts()) == 3  # Nothing had shown a price.
    assert (screened(*flags, 52, exits=6)["status"], len(repo.attempts())) == ("done", 48)
    assert (screened(*flags, 200)["decision"], len(repo.attempts("screen"))) == ("adopt", 48)


def test_results_that_could_not_be_sent_are_not_paid_for_again(screened, cli, repo):
    def failing(request):
        is_third = request.url.path.endswith("/results/") and len(cli.posts("/results/")) >= 3
        return httpx.Response(503) if is_third else cli.service(request)

    flags, cli.network = (*branches(repo, a=0.2, b=0), "--no-confirm"), failing
    screened(*flags, exits=4, EVALSVC_RETRY_SECONDS=0)
    cli.network = cli.service
    screen = screened(*flags)
    assert (len(repo.attempts()), len(screen["results"])) == (48, 48)
    assert f"Spent: ${repo.spent():.2f}" in screened.said


def test_a_branch_that_edits_the_command_and_a_bundle_that_fails_the_gate(screened, repo):
    repo.git("checkout", "--quiet", "-b", "model")
    repo.commit(toml(command=f"PROVIDER=$(test $EVALSVC_ROLE = screen && echo 0.2 || echo -0.3) {COMMAND}"))
    screen = screened("model", *branches(repo, idle=0), exits=1, NOISE=0.01)
    assert (differences(screen)["model"], screen["decision"]) == (pytest.approx(0.2, abs=0.02), "reject")


def test_switches_need_no_repository_and_python_has_it_too(screened, repo, tmp_path, monkeypatch):
    shutil.copytree(repo.path, tmp_path / "plain", ignore=shutil.ignore_patterns(".git"))
    monkeypatch.chdir(tmp_path / "plain")
    with Client() as client:
        assert client.preview_screen(switch=["0.2", "idle"]).pairs == 24
        screen = client.screen(switch=["0.2", "idle"], label="mine")
        assert (screen.changes[0].finding, screen.decision, screen.patch) == ("better", "adopt", None)
        assert client.get_screen("mine").comparison == screen.comparison
    assert (repo.levels("baseline"), repo.levels("candidate")) == ({0.5}, {0.7})
    assert Path(repo.attempts()[0]["in"]).name == "plain"
