"""Sequences of pull requests: the baseline stays, a control gives the blame, and a merged gain moves the baseline."""

import shlex
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from runs.baselines.schedules import open_due_rebaselines
from runs.models import Schedule
from tests.evalsvc.admin.visiting import logged_in, read, url
from tests.evalsvc.trying.conftest import TASKS
from tests.evalsvc.trying.repository import COMMAND, GATE


@pytest.fixture
def started(tried, repo, plan):
    """The baseline was measured for a first pull request, which did nothing and was merged."""
    repo.branch("first")
    assert tried(*GATE)["control"] is None
    repo.merge("first")


def moves(api):
    return api.list("events/", kind="baseline.moved")


def current(api):
    [baseline] = api.list("baselines/", current=True)
    return baseline


def test_a_finding_against_a_baseline_that_this_try_made_needs_no_control(tried, repo, plan):
    repo.branch("loss", -0.3)
    assert (tried(*GATE, exits=1)["control"], repo.attempts("control")) == (None, [])


def test_a_loss_of_its_own_stands_and_others_on_that_base_reuse_the_control_for_a_day(tried, repo, api, started):
    for name in ("one", "two"):
        repo.branch(name, -0.3)
        found = tried(*GATE, exits=1)
        assert (found["control"]["outcome"], found["against"]) == ("stands", current(api)["id"])
        assert len(repo.attempts("control")) == len(TASKS)
    assert "shows that the change is the cause" in found["summary"]
    assert [each["data"]["decision"] for each in api.list("events/", kind="comparison.created")[:2]] == [
        "reject",
        "continue",
    ]

    with time_machine.travel(timezone.now() + timedelta(days=2)):
        assert tried(*GATE, exits=1)["id"] == found["id"]
        repo.branch("three", -0.3)
        assert tried(*GATE, exits=1)["control"]["runs"] != found["control"]["runs"]
    assert (moves(api), current(api)["commit"]) == ([], repo.first)


def test_a_slip_of_the_provider_is_not_blamed_on_a_change_that_does_nothing(tried, repo, api, started, cli):
    base = repo.git("rev-parse", "main")
    repo.branch("idle")
    found = tried(*GATE, PROVIDER=-0.3)

    assert (found["control"]["outcome"], found["baseline"]) == ("moved", found["control"]["runs"])
    baseline, [event] = current(api), moves(api)
    assert (baseline["reason"], baseline["commit"], baseline["drift"]) == ("moved", base, None)
    assert (event["data"]["cause"], "provider" in event["detail"]) == ("environment", True)
    assert event["data"]["score_difference"] == pytest.approx(-0.3, abs=0.05)
    assert (api.list("events/", kind="baseline.drifted"), repo.levels("recheck")) == ([], {0.5})
    paid = len(repo.attempts())
    assert (tried(*GATE, PROVIDER=-0.3)["id"], len(repo.attempts())) == (found["id"], paid)

    shown = cli("trend", "p").stdout
    assert "Moved: provider or environment" in shown and "Controls" in shown and base[:12] in shown
    assert [each["label"] for each in cli.json("trend", "p")["changes"]] == ["idle", "first", "baseline"]
    api.post(f"runs/{baseline['move']['recheck'][0]}/void/", 200, reason="Wrong image.")
    assert current(api)["move"]["cause"] == "unknown"


def test_a_loss_of_its_own_is_still_stopped_after_a_slip(tried, repo, api, started):
    repo.branch("loss", -0.2)
    assert tried(*GATE, PROVIDER=-0.25, exits=1)["score"]["finding"] == "worse"


def test_small_losses_add_up_and_the_move_lists_their_commits_with_their_verdicts(tried, repo, api, started):
    repo.branch("small", -0.01)
    small = tried(*GATE)
    merged = [repo.git("rev-parse", "main"), repo.merge("small", "--no-ff"), repo.commit({"pushed.level": -0.25})]
    repo.branch("idle")

    assert tried(*GATE)["control"]["outcome"] == "moved"

    move = current(api)["move"]
    assert (move["cause"], [each["commit"] for each in move["commits"]]) == ("commits", merged)
    assert [each["decision"] for each in move["commits"]] == ["inconclusive", "inconclusive", None]
    assert move["commits"][1]["comparison"] == small["id"]
    owner = logged_in("owner")
    assert "small" in read(owner, url("runs_baseline_change", current(api))).text
    assert "The controls" in read(owner, url("planner_plan_history", {"id": small["plan"]})).text


@pytest.mark.parametrize("how", ["--squash", "--no-ff", "--ff-only", "uncommitted"])
def test_a_merged_change_that_was_adopted_moves_the_baseline_once(tried, repo, api, started, cli, how):
    repo.git("checkout", "--quiet", "-b", "gain")
    (repo.write if how == "uncommitted" else repo.commit)({"gain.level": 0.3})
    assert tried()["decision"] == "adopt"
    if how != "--ff-only":
        repo.commit({})
        repo.git("checkout", "--quiet", "main")
        repo.commit({"README": "Meanwhile."})
    merged = repo.merge("gain", "--squash" if how == "uncommitted" else how)

    for name, change, exits in [("undo", -0.3, 1), ("idle", 0, 0)]:
        repo.branch(name, change)
        tried(*GATE, exits=exits)
        baseline = current(api)
        assert (baseline["commit"], baseline["reason"], len(api.list("baselines/"))) == (merged, "adopted", 2)
    assert (moves(api), api.list("events/", kind="baseline.drifted")) == ([], [])
    changes = cli.json("trend", "p")["changes"]
    assert [each["label"] for each in changes if each["adopted"]] == ["gain", "baseline"]


def test_a_pull_request_from_before_the_baseline_does_not_move_it_back(tried, repo, api, started):
    old_base = repo.git("rev-parse", "main")
    repo.branch("gain", 0.3)
    tried()
    merged = repo.merge("gain")
    repo.branch("new")
    tried()
    repo.branch("old", start=old_base)

    assert tried(*GATE)["control"]["outcome"] == "moved"
    assert (current(api)["commit"], moves(api), "merge the main branch" in tried.said) == (merged, [], True)


def test_an_adopt_that_may_be_luck_is_confirmed_against_the_control(tried, repo, api, started):
    api.post("schedules/", plan=current(api)["plan"], harness="ci")
    Schedule.objects.update(next_due_at=timezone.now())
    open_due_rebaselines()  # An overdue baseline withholds `adopt`.
    repo.branch("gain", 0.3)

    found = tried()

    first = api.get(f"comparisons/{found['confirms']}/")
    assert (found["decision"], first["decision"], found["baseline"]) == (
        "adopt",
        "inconclusive",
        first["control"]["runs"],
    )
    assert [len(repo.attempts(role)) for role in ("control", "confirmation")] == [len(TASKS)] * 2
    assert (tried()["id"], len(repo.attempts("confirmation"))) == (found["id"], len(TASKS))
    merged = repo.merge("gain")
    repo.branch("idle")
    tried()
    assert current(api)["commit"] == merged


def test_a_cap_that_leaves_no_room_for_the_control_blames_nobody(tried, repo, started):
    repo.branch("idle")
    stopped = tried(*GATE, "--max-usd", 18, PROVIDER=-0.3, exits=6)
    assert (stopped["decision"], stopped["next_step"]["action"], repo.attempts("control")) == (
        "continue",
        "control",
        [],
    )
    assert "worse" not in stopped["summary"]


def test_attempts_from_before_a_slip_are_not_held_against_the_baseline_after_it(tried, repo, started):
    repo.branch("waiting")
    first = tried()
    with time_machine.travel(timezone.now() + timedelta(days=3)):
        repo.branch("idle")
        tried(PROVIDER=-0.3)
        repo.git("checkout", "--quiet", "waiting")
        again = tried(PROVIDER=-0.3)
    assert (again["decision"], again["candidate"] != first["candidate"]) == ("inconclusive", True)


def test_a_baseline_takes_no_attempts_of_another_command_or_code(tried, repo, api):
    api.post("plans/", name="p", tasks=[{"task": f"t{at}"} for at in range(40)], stages=4)
    repo.branch("loss", -0.4)
    assert tried()["stage"] < 4
    before = api.get(f"runs/{current(api)['runs'][0]}/")
    repo.branch("mild", 0.01)

    refusal = tried("--json", command=f"{COMMAND} --variant", exits=3, NOISE=0.2)
    results = [{"task": "t0", "score": 1}]
    assert api.post(f"runs/{before['id']}/results/", 409, results=results, code="other")["code"] == "code_changed"
    assert "another command" in tried.said, refusal
    assert api.get(f"runs/{before['id']}/")["result_count"] == before["result_count"]


@pytest.fixture
def adopts_meanwhile(cli, api, plan):
    """Somebody sets a baseline as soon as the first results of a call are sent."""
    made = []

    def network(request):
        if request.method == "POST" and request.url.path.endswith("/runs/") and not made:
            made.append(api.baseline(api.run(plan, [0.9 + at / 1000 for at in range(len(TASKS))], label="adopted")))
        return cli.service(request)

    def begin():
        cli.network = network
        return made

    return begin


@pytest.mark.parametrize("flags", [[], ["--baseline-command", COMMAND]])
def test_a_baseline_that_is_adopted_during_a_try_stays_and_gets_none_of_its_attempts(
    tried, repo, api, adopts_meanwhile, flags
):
    repo.branch("idle")
    made = adopts_meanwhile()
    found = tried(*flags)
    assert current(api) == made[0] == api.get(f"baselines/{found['against']}/")


def due(api):
    api.post("schedules/", plan=current(api)["plan"], harness="ci")
    Schedule.objects.update(next_due_at=timezone.now())
    open_due_rebaselines()


def test_the_runner_does_not_undo_an_adoption(cli, repo, api, started, adopts_meanwhile):
    due(api)
    made = adopts_meanwhile()
    assert "baseline_changed" in cli("runner", "--once", "--command", COMMAND, exits=3).stderr
    assert current(api) == made[0]


@pytest.mark.parametrize(("provider", "drifted"), [("0", False), ("-0.3", True)])
def test_the_runner_measures_the_baselines_commit_so_that_no_merge_is_drift(cli, repo, api, started, provider, drifted):
    repo.commit({"pushed.level": -0.3})
    due(api)
    assert "another command" in cli("runner", "--once", "--command", f"{COMMAND} -x", exits=3).stderr

    cli("runner", "--once", "--command", COMMAND, env={"PROVIDER": provider})

    baseline = current(api)
    assert (baseline["commit"], baseline["drift"]["significant"], repo.levels("baseline")) == (
        repo.first,
        drifted,
        {0.5},
    )


def test_remeasuring_other_code_by_hand_is_no_drift(api, plan):
    api.baseline(api.run(plan, 0.8, code="a"))
    again = api.baseline(api.run(plan, 0.2, code="b"), reason="remeasured")
    assert (again["drift"], api.list("events/", kind="baseline.drifted")) == (None, [])


def test_submit_says_that_the_change_may_not_be_the_cause_and_takes_a_control(cli, repo, api, plan, sheet):
    setting = ("--plan", "p", "--harness", "ci")
    cli("submit", sheet(0.8, tasks=TASKS), *setting, "--commit", "HEAD", "--set-baseline")
    base = repo.commit({"README": "Later."})
    repo.branch("idle")
    flags = ("--commit", "HEAD", "--base", "main", "--label", "idle", *GATE)

    found = cli.json("submit", sheet(0.4, 1.001, TASKS), *setting, *flags, exits=1)

    assert (found["next_step"]["action"], found["decision"]) == ("control", "reject")
    assert "the change may not be the cause" in found["summary"]
    cli(
        "submit",
        sheet([0.4 + at % 3 / 100 for at in range(12)], 0.999, TASKS),
        *setting,
        "--commit",
        base,
        "--label",
        "control",
    )
    done = cli("compare", "idle", "--control", "control", "--fail-on", "worse")
    cli(*shlex.split(done.stderr.partition("the baseline: evalsvc ")[2].splitlines()[0]))
    assert (current(api)["commit"], moves(api)[0]["data"]["cause"]) == (base, "unknown")
    assert api.post("baselines/", 409, runs=found["candidate"], reason="moved")["code"] == "no_move"


def test_with_rounds_the_control_has_a_run_for_each(tried, repo, api):
    api.picked_plan(TASKS, name="p", rounds=4)
    repo.branch("first", 0.3)
    tried()
    repo.branch("idle")
    found = tried(*GATE, PROVIDER=-0.3)
    assert (len(moves(api)), found["score"]["finding"] != "worse") == (1, True)


def test_a_stacked_pull_request_does_not_move_the_baseline_onto_an_open_one(tried, repo, api, started):
    repo.branch("loss", -0.3)
    repo.branch("stacked", start="loss")
    assert tried(*GATE, "--base", "loss")["control"]["outcome"] == "moved"
    repo.branch("gain", 0.3)
    tried()
    repo.branch("on-gain", start="gain")
    tried("--base", "gain")
    assert (current(api)["commit"], moves(api)) == (repo.first, [])


@pytest.fixture
def pushed(repo, tmp_path):
    repo.git("clone", "--quiet", "--bare", ".", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.git("fetch", "--quiet")


def test_commits_that_are_not_pushed_are_the_change_and_never_the_baseline(tried, repo, api, started, pushed):
    repo.commit({"loss.level": -0.3})
    assert tried(*GATE, exits=1)["control"]["commit"] == repo.git("rev-parse", "origin/main")
    tried(*GATE, "--paths", "*.level", exits=1)

    repo.branch("idle")
    assert tried(*GATE)["control"]["outcome"] == "moved"
    assert (current(api)["commit"], "not pushed" in tried.said) == (repo.first, True)
    tried(*GATE, "--base", "origin/main", exits=1)

    repo.git("push", "--quiet", "origin", "main")
    tried(*GATE)
    assert current(api)["commit"] == repo.git("rev-parse", "main")


def test_a_team_whose_line_is_another_branch_moves_its_baseline_there(tried, repo, api, plan):
    repo.branch("dev")
    repo.branch("first", start="dev")
    tried("--base", "dev")
    repo.branch("idle", start="dev")
    tried(*GATE, "--base", "dev", PROVIDER=-0.3)
    assert len(moves(api)) == 1


@pytest.mark.parametrize("cause", ["environment", "commits"])
def test_a_rejected_change_is_rejected_again_after_the_main_line_fell_to_its_level(tried, repo, api, started, cause):
    provider = -0.2 if cause == "environment" else 0
    repo.branch("loss", -0.2)
    tried(*GATE, exits=1)
    repo.git("checkout", "--quiet", "main")
    repo.commit({"pushed.level": -0.2 - provider})
    repo.branch("idle")
    tried(*GATE, PROVIDER=provider)
    assert current(api)["move"]["cause"] == cause

    repo.git("checkout", "--quiet", "loss")
    again = tried(*GATE, PROVIDER=provider, exits=1)
    assert tried(*GATE, PROVIDER=provider, exits=1)["id"] == again["id"]


def test_a_loss_that_follows_a_merged_gain_is_not_taken_in_with_it(tried, repo, api, started):
    repo.branch("gain", 0.3)
    tried()
    repo.merge("gain")
    hotfix = repo.commit({"hotfix.level": -0.3})
    repo.commit({"README": "Later."})
    repo.branch("idle")

    tried(*GATE)

    [event] = moves(api)
    assert (event["data"]["cause"], event["data"]["commits"][0]["commit"]) == ("commits", hotfix)


def test_a_finding_that_can_have_no_control_says_so(tried, repo, started):
    repo.branch("idle")
    tried(*GATE, command=f"{COMMAND} --verbose", PROVIDER=-0.3, exits=1)
    assert "may not be the cause" in tried.said and "another command" in tried.said
