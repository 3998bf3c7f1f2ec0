"""The API, the admin, the terminal and the pull-request comment tell one verdict."""

import html
import re
from importlib import import_module

import numpy as np
import pytest
from django.apps import apps

from evalsvc.cli.terminal import Styled
from evalsvc.cli.views.verdicts import cells_of
from runs.models import Baseline, Comparison
from tests.api import CONFIGURATION, CONTRAST, codes
from tests.evalsvc.admin.visiting import logged_in, read, url
from tests.staged import staged_plan, start

EIGHT = [0.3, 0.5, 0.7, 0.4, 0.6, 0.35, 0.55, 0.65]


def squeezed(text):
    return " ".join(text.split())


def words(text):
    """The admin shows the API's names in plain words."""
    return re.sub("[`“”]", "", text).replace("_", " ").lower()


def tellings(cli, comparison):
    """The text of the admin's page, the terminal and the comment."""
    shown = cli("show", "comparison", comparison["id"], "--all")
    comment = cli("show", "comparison", comparison["id"], "--markdown").stdout
    return {
        "admin": read(logged_in("owner"), url("runs_comparison_change", comparison)).text,
        "terminal": squeezed(shown.stdout + shown.stderr),
        "comment": squeezed(html.unescape(re.sub(r"\\(.)", r"\1", comment)).replace("\u2060", "")),
    }


def listings(cli, plan):
    """Every place that lists decisions."""
    owner = logged_in("owner")
    pages = [url("index"), url("runs_comparison_changelist"), url("planner_plan_history", plan)]
    commands = [("list", "comparisons"), ("history", plan["name"])]
    return [read(owner, page).text for page in pages] + [squeezed(cli(*command).stdout) for command in commands]


def figure_rows(comment):
    """The comment's rows of score, cost and a typical task's cost, by their first word."""
    rows = re.findall(r"\| ((?:Score|Full score|Cost|Typical)(?: on [^|]*| task's cost)? (?:\|[^|]*){6})\|", comment)
    return {row.split()[0]: [cell.strip() for cell in row.split("|")] for row in reversed(rows)}


def number(text):
    return float(re.search(r"[-+]?[\d.]+", text.replace("−", "-").replace(",", ""))[0])


def random_comparison(api, seed):
    rng = np.random.default_rng(seed)
    kind = ("equal", "uneven", "rounds", "correlation", "information", "staged")[seed % 6]
    shift, factor = rng.choice([-0.25, -0.02, 0, 0.25]), rng.choice([0.5, 1, 1.6])
    if kind == "staged":
        plan = staged_plan(api)
        candidate = start(api, plan, rng.integers(1, 5), seed=1, shift=shift, price=factor)
        return api.compare(candidate, start(api, plan, 4))
    if kind in ("correlation", "information"):
        ranking = api.job("rankings/", snapshot=api.snapshot()["id"], draws=200)
        plan = api.post(
            "plans/", name="p", ranking=ranking["id"], configuration=CONFIGURATION, method=kind, max_tasks=9
        )
    else:
        tasks = [
            {"task": f"t{at}", "repetitions": int(rng.integers(1, 4)) if kind == "uneven" else 1} for at in range(12)
        ]
        plan = api.post("plans/", name="p", tasks=tasks, rounds=4 if kind == "rounds" else 1)
    prices = rng.choice([0.004, 0.3, 40]) * rng.lognormal(0, 0.5, len(plan["tasks"]))

    def run(shift, factor, label):
        results = [
            {"task": task["task"], "score": 0.5 + shift + rng.uniform(-0.03, 0.03), "cost_usd": cost}
            for task, price in zip(plan["tasks"], prices, strict=True)
            for cost in price * factor * rng.lognormal(0, 0.05, task["repetitions"])
        ]
        if rng.random() < 0.25:
            results[0]["cost_usd"] = None
        gap = rng.random() < 0.2
        return api.post("runs/", plan=plan["id"], harness="ci", label=label, results=results[: -1 if gap else None])

    runs = range(2 if kind == "rounds" else 1)
    arms = [run(shift, factor, f"try {at}") for at in runs], [run(0, 1, "before") for _ in runs]
    return api.compare(*arms, accept=["run_incomplete", "mixed_labels"])


@pytest.mark.parametrize("seed", range(18))
@pytest.mark.slow
def test_every_front_end_gives_the_apis_figures_labels_and_doubts(cli, api, seed):
    answer = random_comparison(api, seed)
    told, score, cost = tellings(cli, answer), answer["score"], answer["cost"]
    rows = figure_rows(told["comment"])
    sentences = [
        answer["headline"],
        *answer["doubts"],
        *(each["detail"] for each in answer["warnings"]),
    ]
    for place, text in told.items():
        for part in (*sentences, answer["candidate_name"], *(cell for row in rows.values() for cell in row)):
            assert words(re.sub(r" \([\d.]+%\)$", "", part)) in words(text), place
    assert all(doubt in answer["summary"] for doubt in answer["doubts"])
    above_the_fold = told["comment"].partition("<details>")[0]
    assert all(words(part) in words(above_the_fold) for part in (answer["headline"], *answer["doubts"]))

    label, before, after = rows["Score"][:3]
    change, interval, p, _ = rows.get("Full", rows["Score"])[3:]
    factor = score["full_score_factor"]
    assert [number(before), number(after)] == pytest.approx(
        [100 * score["baseline"], 100 * score["candidate"]], abs=0.051
    )
    assert number(change) == pytest.approx(100 * factor * (score["candidate"] - score["baseline"]), abs=0.051)
    evidence = score["tests"][score["test"]]
    assert number(p) == pytest.approx(evidence["p_value"], abs=0.0051)
    if ends := evidence["interval"]:
        assert list(map(number, interval.split(" to "))) == pytest.approx(
            [100 * factor * end for end in ends], abs=0.051
        )
    assert (label != "Score") == any(task["left_out"] for task in answer["tasks"])
    for text in told.values():
        levels = [
            float(level)
            for level in re.findall(r"([\d.]+)% interval|\d \(([\d.]+)%\)", text)
            for level in level
            if level
        ]
        true_levels = [100 * (1 - alpha) for alpha in (score["alpha"], cost["alpha"])]
        assert all(min(abs(level - true) for true in true_levels) < 0.051 for level in levels)
        assert levels or not ends

    label, before, after, change, interval, _, _ = rows["Cost"]
    assert [number(before), number(after)] == pytest.approx([cost["baseline_usd"], cost["candidate_usd"]], rel=0.0051)
    assert 1 + number(change) / 100 == pytest.approx(number(after) / number(before), rel=0.011)
    assert (label != "Cost", interval) == (cost["tasks_priced"] < len(answer["tasks"]), "")
    assert number(rows["Typical"][3]) == pytest.approx(100 * (cost["ratio"] - 1), abs=0.051)


def test_a_verdict_that_release_0_1_0_stored_wrongly_is_shown_right(cli, api):
    plan = api.post("plans/", name="p", tasks=[{"task": f"t{at}", "repetitions": 1 if at else 6} for at in range(12)])
    scores = [0.5 + at / 1000 for at in range(17)]
    before = api.run(plan, scores, [1 + at / 1000 for at in range(17)])
    made = api.compare(api.run(plan, scores[::-1], [2 + at / 1000 for at in range(6)] + [0.7] * 11), before)
    old_cost = {name: value for name, value in made["cost"].items() if name not in ("alpha", "filled_p_value")}
    old = {"decision": "adopt", "headline": "Adopt: 19.2% cheaper.", "summary": "Adopt: 19.2% cheaper. And more."}
    Comparison.objects.update(**old, cost=old_cost | {"finding": "cheaper", "change": -0.192})
    import_module("runs.migrations.0016_costs_follow_their_sums").correct(apps, None)

    assert api.get(f"comparisons/{made['id']}/").items() >= old.items()
    change = f"+{100 * (made['cost']['candidate_usd'] / made['cost']['baseline_usd'] - 1):.1f}%"
    for text in (*tellings(cli, made).values(), *listings(cli, plan)):
        assert "19.2" not in text
        assert change in text
        assert "the cost of a run contradicts the stored finding" in text


def test_a_drift_in_cost_that_release_0_1_0_stored_wrongly_is_no_drift(api):
    plan = api.picked_plan()
    api.baseline(api.run(plan, EIGHT, [1 + at / 10 for at in range(8)]))
    again = api.run(plan, EIGHT[::-1], [3 + at / 10 for at in range(8)])
    right = api.post("baselines/", runs=[again["id"]], reason="remeasured")
    stored = Baseline.objects.filter(pk=right["id"])
    stored.update(drift=right["drift"] | {"cost": right["drift"]["cost"] | {"finding": "cheaper", "change": -0.2}})
    assert right["drift"]["significant"]

    import_module("runs.migrations.0016_costs_follow_their_sums").correct(apps, None)

    drift = api.get(f"baselines/{right['id']}/")["drift"]
    assert (drift["significant"], drift["cost"]["finding"], codes(drift)[-1]) == (
        False,
        "unresolved",
        "cost_contradicted",
    )
    assert drift["cost"]["change"] == pytest.approx(right["drift"]["cost"]["change"])


def test_a_doubt_from_history_and_the_candidates_name_reach_every_decision(cli, api):
    plan = api.picked_plan()
    api.baseline(api.run(plan, EIGHT))
    first, second = (api.run(plan, [x + gain for x in EIGHT], label="shorter prompt") for gain in (0.01, 0.02))
    api.compare(first)
    again = api.compare([first, second])
    assert codes(again) == ["repeated_look"]
    event = api.list("events/", kind="comparison.created")[0]
    gate = cli("compare", f"{first['id']},{second['id']}", "--fail-on", "reject", "--json").stderr
    for text in (again["summary"], event["detail"], squeezed(gate)):
        assert "this candidate was looked at before" in text
    for text in (*tellings(cli, again).values(), *listings(cli, plan)):
        assert "this candidate was looked at before" in text
        assert "shorter prompt" in text

    api.baseline(second)
    assert "It takes in “shorter prompt”." in api.get(f"plans/{plan['id']}/history/")["results"][0]["description"]


def test_runs_with_different_labels_in_one_arm_are_named(api):
    plan = api.picked_plan()
    api.baseline(*(api.run(plan, [x + at / 100 for x in EIGHT], label=f"base {at}") for at in (1, 2)))
    runs = [api.run(plan, [x + at / 1000 for x in EIGHT], label=label) for at, label in enumerate(("a", "b", "c"))]
    assert api.compare(runs, status=409)["code"] == "mixed_labels"
    answer = api.compare(runs, accept=["mixed_labels"])
    assert (codes(answer), answer["candidate_name"]) == (["mixed_labels"], "a, b, c")
    assert "“a”, “b”, “c”" in answer["summary"]


def test_a_run_that_names_no_configuration_hears_of_the_newer_baseline(api):
    plan = api.picked_plan(configuration=CONFIGURATION)
    api.baseline(api.run(plan, EIGHT))
    unnamed = api.run(plan, [x + 0.1 for x in EIGHT])
    newer = api.baseline(api.run(plan, [x + 0.3 for x in EIGHT], configuration=CONTRAST))
    api.baseline(api.run(plan, [x + 0.01 for x in EIGHT[::-1]], configuration=CONFIGURATION), reason="remeasured")
    assert api.compare(unnamed, status=409)["code"] == "newer_baseline"
    answer = api.compare(unnamed, accept=["newer_baseline"])
    assert codes(answer) == ["newer_baseline"]
    assert CONTRAST in answer["summary"] and newer["id"] in answer["summary"]
    assert codes(api.compare(api.run(plan, [x + 0.11 for x in EIGHT], configuration=CONFIGURATION))) == []


def test_a_small_significant_loss_has_one_tone(cli, api):

    plan = api.picked_plan()
    answer = api.compare(api.run(plan, [x - 0.02 - x / 100 for x in EIGHT]), api.run(plan, EIGHT))
    assert answer["score"]["finding"] == "no_worse"
    finding = cells_of(Comparison.objects.get().presentation.findings.table())[0][-1]
    assert (finding.text, finding.style) == ("Lower, within the margin", "yellow")
    assert 'class="size warn"' in read(logged_in("owner"), url("runs_comparison_change", answer)).html


def test_a_gate_never_passes_on_continue(cli, api):
    plan = staged_plan(api)
    api.baseline(start(api, plan, 4))
    run = start(api, plan, 1, seed=1, shift=-0.4)
    done = cli("compare", run["id"], "--fail-on", "reject,worse", "--markdown", exits=6)
    assert all("Gate undecided" in text and "passed" not in text for text in (done.stdout, done.stderr))
    cli("compare", run["id"], "--fail-on", "reject,continue", exits=1)
    cli("compare", run["id"])


def test_a_gate_that_passes_on_inconclusive_says_in_no_colour_which_loss_is_left_open(cli, api, monkeypatch):
    plan, notes = api.picked_plan(), []
    api.baseline(api.run(plan, EIGHT))
    monkeypatch.setattr("evalsvc.cli.terminal.note", lambda *parts: notes.append(parts))
    found = cli.json("compare", api.run(plan, EIGHT[::-1])["id"], "--fail-on", "reject,worse,suspected_loss")

    loss = round(-100 * found["score"]["tests"]["exact"]["lower_bound"], 1)
    assert (found["decision"], notes[-1][0]) == ("inconclusive", Styled("Gate passed: ", "bold"))
    assert f"A loss of up to {loss:g} points is not ruled out" in notes[-1][1]
