"""Screens of simulated agents, drawn from each benchmark's curves, through the product's own design and analysis."""

import math
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from statistics import median

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr

from planner.method.compare import Arm, Context, Result, compare_arms
from planner.method.measure import Rules, equal_measure
from planner.method.screen.analysis import bundle_of
from planner.method.select.bank import Request
from planner.method.select.selection import select
from tests.benchmarks.published_sets import TRIALS, every_set
from tests.planner.method.screen.playing import played
from tests.planner.method.snapshots import bank_of

pytestmark = pytest.mark.benchmark

SCREENS = int(os.environ.get("EVALSVC_TEST_SCREENS", 1000))
LEVELS = {"DeepSWE": 0.5, "Terminal-Bench": 0.5, "bash-only": 0.6, "Verified": 0.65}
QUIRK_SHARE = 0.02  # of an attempt's latent variance, for each change that does something
USUAL, STRONG = 0.25, 1.0  # an interaction's deviation, as a share of the large effect


@pytest.fixture(autouse=True)
def fewer_permutations(monkeypatch):
    """The exact test keeps its level with any number."""
    monkeypatch.setattr("planner.method.compare.exact._resample_count", lambda *_: 2000)


@cache
def world_of(name):
    """The default plan, which is one pass, so that its pairs are two. And the curves of every task."""
    bank = bank_of(TRIALS[name]())
    plan = select(bank, Request(method="targeted", level=LEVELS[name], budget_share=1, stages=4)).measure
    return plan, bank.curves.standing


class Agent:
    """An attempt passes if a normal draw lies under its curve. A part of the draw is the agent's own for that task."""

    def __init__(self, name, sizes, rng, interaction=USUAL, ruinous=None):
        (self.plan, self.curves), self.level, self.rng, self.ruinous = world_of(name), LEVELS[name], rng, ruinous
        self.large = 0.05 if len(self.curves.tasks) > 200 else 0.10
        self.effects = self.large * np.array(sizes, float)
        count, tasks, is_active = len(sizes), len(self.curves.tasks), self.effects != 0
        self.together = np.triu(rng.normal(0, interaction * self.large, (count, count)), 1) * np.outer(
            is_active, is_active
        )
        self.own = math.sqrt(self.curves.between_share) * rng.standard_normal(tasks)
        self.quirks = math.sqrt(QUIRK_SHARE) * rng.standard_normal((tasks, count)) * is_active
        self.noise = math.sqrt(1 - self.curves.between_share - QUIRK_SHARE * is_active.sum())
        self._at = cache(self._at)

    def _at(self, combination):
        on = (combination >> np.arange(len(self.effects)) & 1) - 0.5
        level = np.clip(self.level + on @ self.effects + on @ self.together @ on, 0.02, 0.98)
        chances = expit(self.curves.intercept + self.curves.steepness * logit(level))
        is_ruined = self.ruinous is not None and on[self.ruinous] > 0
        return chances * (0.02 if is_ruined else 1), self.own + 2 * self.quirks @ on

    def attempt(self, task, combination):
        at, (chances, lean) = self.curves.places[task], self._at(combination)
        draw, cost = self.rng.standard_normal(2)
        return float(ndtr(lean[at] + self.noise * draw) < chances[at]), math.exp(0.3 * cost)

    def arm(self, repetitions, combination):
        return Arm(
            1, {task: [Result(*self.attempt(task, combination)) for _ in range(n)] for task, n in repetitions.items()}
        )

    def screen(self, seed):
        return played(self.plan, len(self.effects), self.attempt, seed=seed).effects

    def finds_alone(self, changes):
        """With a full pass of the baseline, and one of each change."""
        suite = dict.fromkeys(self.curves.tasks, 1)
        measure, baseline = equal_measure(suite), self.arm(suite, 0)
        scores = (compare_arms(measure, Rules(), baseline, self.arm(suite, 1 << at), Context()).score for at in changes)
        return [
            each.is_significant and each.difference * self.effects[at] > 0
            for at, each in zip(changes, scores, strict=True)
        ]

    def adopts(self, combination):
        """The bundle's own `try`, a stage at a time."""
        arms = [self.arm(self.plan.stages[-1].repetitions, each) for each in (0, combination)]
        for stage in self.plan.stages:
            cut = [Arm(1, {task: arm.results[task][:n] for task, n in stage.repetitions.items()}) for arm in arms]
            if (decision := compare_arms(self.plan, Rules(), *cut, Context()).decision) != "continue":
                break
        return decision == "adopt"


def sizes_of(count):
    """Two large effects and two of half the size, as far as one change stays idle."""
    return [*[1, -1, 0.5, -0.5][: count - 1], *[0] * count][:count]


def usual(name, count, interaction, seed):
    rng = np.random.default_rng([seed, count])
    agent = Agent(name, rng.permutation(sizes_of(count)), rng, interaction)
    effects, truth = agent.screen(seed), agent.effects
    large = [at for at in range(count) if abs(truth[at]) == agent.large]
    judged = [(each, true) for each, true in zip(effects, truth, strict=True) if each.finding != "broken"]
    return {
        "found": [
            (effects[at].p_value or 0) <= 0.05 and (effects[at].difference or -1) * truth[at] > 0 for at in large
        ],
        "found one at a time": agent.finds_alone(large),
        "false positives": [each.p_value <= 0.05 for each, true in judged if not true],
        "coverage": [each.interval[0] <= true <= each.interval[1] for each, true in judged],
        "harmless dropped": [each.finding == "broken" for each, true in zip(effects, truth, strict=True) if true >= 0],
    }


def idle(name, seed):
    agent = Agent(name, [0] * 8, np.random.default_rng([seed, 100]))
    bundle = bundle_of(agent.screen(seed))
    return {"adopt": [bool(bundle) and agent.adopts(sum(1 << int(each[1:]) for each in bundle))]}


def ruined(name, seed):
    rng = np.random.default_rng([seed, 101])
    agent = Agent(name, [*rng.permutation(sizes_of(7)), 0], rng, ruinous=7)
    *others, last = agent.screen(seed)
    idle_ones = [each for each, true in zip(others, agent.effects, strict=False) if not true]
    return {
        "dropped": [last.finding == "broken"],
        "false positives": [each.p_value <= 0.05 for each in idle_ones if each.finding != "broken"],
        "harmless dropped": [each.finding == "broken" for each in idle_ones],
    }


def rates(title, play, *arguments, screens=SCREENS):
    world_of(arguments[0])
    with ProcessPoolExecutor() as pool:
        outcomes = list(pool.map(play, *([each] * screens for each in arguments), range(screens), chunksize=25))
    found = {key: np.mean([each for outcome in outcomes for each in outcome[key]]) for key in outcomes[0]}
    print(f"\n{arguments[0]}, {title}:", ", ".join(f"{key} {rate:.1%}" for key, rate in found.items()), end="")
    return found


@every_set
def test_eight_changes_for_two_passes(name):
    found = rates("8 changes", usual, name, 8, USUAL)
    assert found["found"] >= found["found one at a time"]
    assert found["false positives"] <= 0.065
    assert found["coverage"] >= 0.93
    assert found["harmless dropped"] < 0.01
    assert rates("8 idle changes", idle, name)["adopt"] <= 0.05


@every_set
def test_one_ruinous_change(name):
    found = rates("one of 8 is ruinous", ruined, name)
    assert found["dropped"] >= 0.9
    assert found["false positives"] <= 0.065
    assert found["harmless dropped"] < 0.01


@every_set
@pytest.mark.parametrize(("count", "interaction"), [(2, USUAL), (5, USUAL), (16, USUAL), (8, STRONG)])
def test_other_queues_keep_their_level(name, count, interaction):
    title = f"{count} changes" + ", strong interactions" * (interaction == STRONG)
    # Half as many screens leave a rate of 5% known to within 2 points.
    assert rates(title, usual, name, count, interaction, screens=SCREENS // 2)["false positives"] <= 0.08


def test_the_analysis_takes_no_longer_than_a_comparison_of_as_many_results(monkeypatch):
    monkeypatch.undo()
    rng, tasks = np.random.default_rng(0), {f"t{at}": 1 for at in range(5000)}
    measure = equal_measure(tasks)

    def attempt(*_):
        return float(rng.random() < 0.5), rng.lognormal()

    progress = played(measure, 16, attempt)
    arms = [Arm(1, {task: [Result(*attempt())] for task in tasks}) for _ in range(2)]

    def analyse():
        progress.effects = None
        progress.advance()
        assert len(progress.effects) == 16

    def seconds(work):
        start = time.process_time()
        work()
        return time.process_time() - start

    times = [(seconds(analyse), seconds(lambda: compare_arms(measure, Rules(), *arms, Context()))) for _ in range(5)]
    ours, comparison = map(median, zip(*times, strict=True))
    print(f"\nThe analysis takes {ours:.3f} s, which is {ours / comparison:.2f} of a comparison.")
    assert ours <= comparison
