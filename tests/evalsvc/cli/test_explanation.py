"""A comparison explains itself alike in the API, the admin, the terminal and the pull-request comment."""

import json

import pytest

from tests.api import CONFIGURATION, benchmark, codes, upload
from tests.evalsvc.admin.visiting import logged_in, read, send, url

TASKS = [f"task-{at:02}" for at in range(20)]
GROUPS = {task: "hard" if at < 10 else "easy" for at, task in enumerate(TASKS)}


def results(side, scores, tokens):
    return [
        {
            "task": task,
            "score": score,
            "cost_usd": 1,
            "url": f"https://traces.example/{side}/{task}?a=(1)",
            "metrics": {"input_tokens": tokens * (1 + at), "retries": at % 2} | ({"steps": 5} if at else {}),
        }
        for at, (task, score) in enumerate(zip(TASKS, scores, strict=True))
    ]


@pytest.fixture
def comparison(api):
    """The hard tasks fall, the first by most, while the easy ones wobble and tokens halve."""
    run = {"plan": api.picked_plan(TASKS, groups=GROUPS)["id"], "harness": "ci"}
    api.baseline(api.post("runs/", **run, results=results("old", [0.6] * 20, 1000)))
    scores = [*(0.1 + at / 50 for at in range(10)), *[0.61, 0.59] * 5]
    crash = {"task": TASKS[0], "error": "SetupError", "url": "https://traces.example/crash"}
    return api.compare(api.post("runs/", **run, label="new", results=[crash, *results("new", scores, 500)]))


def test_metrics_and_groups_are_in_the_answer(comparison):
    tokens, retries, steps = comparison["metrics"]
    assert (tokens["baseline"], tokens["change"], tokens["ratio"]) == pytest.approx((10_500, -0.5, 0.5))
    assert (retries["ratio"], retries["difference"], steps["tasks"]) == (None, 0, 19)
    easy, hard = comparison["groups"]
    assert (easy["differs"], hard["differs"], hard["exploratory"]) == (False, True, True)
    assert (easy["difference"] + hard["difference"]) / 2 == pytest.approx(comparison["score"]["difference"])


def test_tasks_are_narrowed_and_paged_with_their_attempts(api, comparison):
    route = f"comparisons/{comparison['id']}/tasks/"
    assert [len(api.list(route, **query)) for query in ({}, {"change": "fell"}, {"change": "rose"})] == [20, 15, 5]
    page = api.get(route, change="fell", page_size=2)
    first, _ = page["results"]
    assert [(each["score"], each["error"]) for each in first["candidate_attempts"]] == [
        (0.1, None),
        (None, "SetupError"),
    ]
    assert first["baseline_attempts"][0]["metrics"]["input_tokens"] == 1000
    assert [each["task"] for each in api.client.get(page["next"]).json()["results"]] == TASKS[2:4]


def test_every_front_end_shows_the_same_figures(cli, comparison):
    address = url("runs_comparison_change", comparison)
    page, terminal = read(logged_in("owner"), address), cli("show", "comparison", comparison["id"]).stdout
    comment = cli("compare", "new", "--markdown").stdout
    for text in (page.text, terminal, comment.replace("|", " ")):
        words = " ".join(text.split())
        assert "Input tokens 10,500 5,250 −50.0% −50.0%" in words
        assert "Steps on 19 of 20 tasks" in words
        assert "hard 10 60.0% 19.0% −41 points" in words
        assert "exploratory" in words
    assert "- task-00: 60.0% → 10.0% (−2.5 points), [trace](https://traces.example/new/task-00?a=%281%29)" in comment
    assert comment.partition("<details>")[2].count("[trace]") == 5

    risen = read(logged_in("owner"), f"{address}?change=rose")
    assert len([link for link in risen.links if "traces.example" in link]) == 10
    attempts = cli("attempts", "picked", "--change", "fell")
    assert all(part in attempts.stdout for part in ("SetupError", "https://traces.example/crash", "Input tokens 500"))
    assert len(cli.json("attempts", "picked", "--change", "fell", "--all")["results"]) == 15


def test_a_void_comparison_marks_no_group(api, comparison):
    address = url("runs_comparison_change", comparison)
    assert 'class="badge warn">Fell' in read(logged_in("owner"), address).html
    api.post(f"runs/{comparison['candidate'][0]}/void/", 200, reason="wrong branch")
    assert 'class="badge warn">Fell' not in read(logged_in("owner"), address).html


def test_groups_are_no_part_of_the_fingerprint_and_are_checked(api):
    plain = api.picked_plan("abc")
    grouped = api.picked_plan("abc", groups={"org/a": ["web", "hard"], "b": "web", "other": "x"})
    assert grouped["fingerprint"] == plain["fingerprint"]
    assert grouped["groups"] == {"a": ["hard", "web"], "b": ["web"]}
    assert "ungrouped_tasks" in codes(grouped)
    for groups, status in [({"hard": ["a"]}, 422), (["a"], 400), ({"a": {"b": 1}}, 400), ({"a": "x\n" * 2}, 400)]:
        assert "groups" in api.post("plans/", status, name="p", tasks=[{"task": "a"}], groups=groups)["detail"]


@pytest.mark.parametrize(
    "text", ['{"a": "hard", "b": "easy"}', "\ufefftask;group\r\na;hard\r\nb;easy\r\n", "a, hard\nb, easy"]
)
def test_groups_come_from_a_file_or_a_form(api, cli, tmp_path, text):
    (tmp_path / "groups").write_text(text)
    cli("plan", "typed", "--tasks", "a,b", "--groups", "groups")
    send(logged_in("owner"), url("planner_plan_pick"), name="pasted", tasks="a\nb", groups=text)
    stored = [api.get(f"plans/{plan['id']}/")["groups"] for plan in api.list("plans/")]
    assert stored == [{"a": ["hard"], "b": ["easy"]}] * 2


def test_a_staged_comparison_is_explained_by_its_own_stage_and_its_snapshots_languages(api):
    details = [{"id": task.name, "language": ("go", "rust")[at % 2]} for at, task in enumerate(benchmark().tasks)]
    snapshot = api.snapshot(tasks_file=upload(json.dumps({"rows": details}), "tasks.json"))
    source = {"ranking": api.job("rankings/", snapshot=snapshot["id"], draws=50)["id"], "configuration": CONFIGURATION}
    plan = api.post("plans/", name="staged", **source, method="targeted", budget_share=2, stages=4)

    def run(stage, score):
        slots = [each["task"] for each in plan["stages"][stage - 1]["tasks"] for _ in range(each["repetitions"])]
        made = [{"task": task, "score": score, "metrics": {"steps": 10 * score}} for task in slots]
        return api.post("runs/", plan=plan["id"], harness="ci", results=made)

    comparison = api.compare(run(2, 0.6), run(4, 0.5))
    judged = plan["stages"][1]["tasks"]
    assert [(group["name"], group["source"]) for group in sorted(comparison["groups"], key=lambda g: g["name"])] == [
        ("go", "language"),
        ("rust", "language"),
    ]
    assert sum(group["tasks"] for group in comparison["groups"]) == comparison["metrics"][0]["tasks"] == len(judged)
    tasks = api.list(f"comparisons/{comparison['id']}/tasks/")
    assert {each["task"]: len(each["baseline_attempts"]) for each in tasks} == {
        each["task"]: each["repetitions"] for each in judged
    }
