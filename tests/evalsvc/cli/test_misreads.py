"""Inputs that were once misread, through the command line and against the right values that come with them."""

import shlex

import pytest

from tests.shared_data import data_path

RIGHT = {
    "harbor-tokens-not-reported": (6, 0.5),
    "harbor-tokens-partly-reported": (8, 0.5),
    "harbor-timeout-no-tokens/after": (18, 0.533),
    "terminal-bench-timeout": (4, 0.25),
    "table-tokens-not-reported": (6, 0.5),
    "mini-swe-agent-cost": (4, 0.5, 1.5),
    "two-benchmarks --column prefix=file": (8, 0.75),
    "ids-per-category --column prefix=category": (8, 0.625),
    "harbor-two-datasets --column prefix=dataset": (5, 0.6),
    "harbor-two-versions --where version=1.0.0": (3, 0),
    "harbor-two-versions --where version=2.0.0": (3, 1),
    "critic-attempts --column score=test_result.score": (4, 0.75),
    "resume-appends/resumed.jsonl": (4, 0.75),
    "resume-appends/stale-first.csv --where tries=last": (4, 0.25),
    "task-is-the-suite --column task=item --column prefix=task": (8, 0.625),
    "pytest-reruns": (4, 0.25),
    "gotestsum-reruns": (4, 0.75),
    "harbor-exit-code-old": (8, 0.625),
    "harbor-retry-failures": (4, 0.75),
    "harbor-refilled-job": (4, 0.75),
    "harbor-run-id": (6, 0.667),
    "surefire-error": (4, 0.25),
    "jest-todo": (4, 0.75),
    "promptfoo-csv": (4, 0.5),
    "inspect-custom-values --scale partial=0.5": (4, 0.625),
    "inspect-likert --scale 1..5": (5, 0.65),
    "percent-json --scale 0..100": (5, 0.6),
    "status-words --column score=status --scale ACCEPTED=1 --scale JUDGE_DOWN=error --scale *=0": (5, 0.6),
    "evalplus": (5, 0.4),
    "aider-folder": (4, 0.75, 0.4),
    "bfcl-score": (5, 0.6),
    "swebench-flat-report": (4, 0.75),
    "lists-per-language": (5, 0.6),
    "parquet": (4, 0.75, 1),
}


def misread(name):
    return data_path(f"misreads/{name}")


@pytest.mark.parametrize("line", RIGHT)
def test_counts_scores_and_costs(cli, line):
    name, *flags = shlex.split(line)
    shown = cli.json("inspect", misread(name), *flags)
    found = shown["result_count"], shown["score"], shown["cost_usd"]
    assert found[: len(RIGHT[line])] == pytest.approx(RIGHT[line], abs=5e-4)
    if flags:  # Without them it must be refused, and with the first as the way out.
        assert flags[0] in cli.json("inspect", misread(name), exits=3)["detail"]


@pytest.mark.parametrize(("name", "cause"), [("lfs-pointer", "git lfs pull"), ("torn-row", "cut off")])
def test_refusals(cli, name, cause):
    assert cause in cli.json("inspect", misread(name), exits=3)["detail"]


def submit(cli, name, *flags):
    if not cli.posts("plans/"):
        cli("plan", "p", "--tasks-from", misread(name))
    return cli.json("submit", misread(name), "--plan", "p", "--harness", "ci", *flags)


@pytest.mark.parametrize(
    ("name", "cost"),
    [
        ("thinking-tokens/before.jsonl", 0.48),
        ("thinking-tokens/after.jsonl", 2.256),
        ("cache-details", 0.116),
        ("cache-counted-twice", 0.116),
        ("cache-writes", 0.46),
    ],
)
def test_prices(cli, name, cost):
    cli("rate", "m", "--input", "1", "--cached", "0.10", "--cache-write", "1.25", "--output", "10")
    assert submit(cli, name)["cost_usd"] == pytest.approx(cost)


def test_timeouts_without_tokens_are_a_loss(cli):
    submit(cli, "harbor-timeout-no-tokens/before", "--set-baseline")
    assert submit(cli, "harbor-timeout-no-tokens/after", "--compare")["decision"] == "reject"


def test_a_filtered_test_keeps_its_name(cli):
    full, filtered = (cli.json("inspect", misread(f"promptfoo-filtered/{name}.json")) for name in ("full", "filtered"))
    assert [each["task"] for each in full["results"][2:]] == [each["task"] for each in filtered["results"]]


@pytest.mark.parametrize(
    ("name", "flags", "score"), [("resumed.jsonl", [], 0.75), ("stale-first.csv", ["--where", "tries=last"], 0.25)]
)
def test_try_keeps_the_later_rows(cli, api, name, flags, score):
    plan = api.picked_plan(["sort-ledger", "mend-clock", "pack-crates", "trace-leak"])
    api.baseline(api.run(plan, [0.5] * 4))
    command = f"cp {shlex.quote(str(misread(f'resume-appends/{name}')))} {{output}}"
    cli("try", "--plan", "picked", "--harness", "ci", "--label", "new", "--command", command, *flags)
    assert sorted(run["score"] for run in api.list("runs/")) == sorted([0.5, score])
